"""Fits with no options, in yardsticks: the time of choix for one segment of Dublin West.

py-spy samples a fit on one thread, to find the part of its time for which it holds the GIL.
"""

import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from ballots import ward
from timing import judge, public, table, timed

import tastemix as tm

SAMPLES_A_SECOND, WATCHED = 500, 3.0


def yardstick(ballots):
    import choix

    lists = [part.tolist() for part in np.split(ballots.item, ballots.entry_bounds[1:-1])]
    lists = [
        one for one, count in zip(lists, ballots.head_count, strict=True) for _ in range(count)
    ]
    return timed(lambda: choix.ilsr_rankings(9, lists), 2)[0]


def jobs(dublin):
    yield "Dublin West", dublin
    yield "64,000 simulated ballots, in party blocs", ward([3, 2, 2, *[1] * 7], 64_000, 14, 0.1)
    tastes = np.exp(1.2 * np.random.default_rng(0).standard_normal((5, 14)))
    yield "64,000 simulated top-5 rankings", tm.from_tastes(tastes).simulate(64_000, length=5)
    for name in ("camera", "electricity", "issues-maxdiff"):
        yield name, (survey := tm.read_choices(public(f"choices/{name}.csv")))
    simulated = tm.fit(survey).simulate(10_000, offered=4, tasks=13, worst=True)
    yield "10,000 people simulated from that fit", simulated
    answers, design, levels = (
        public(f"choices/cruise-{part}.csv") for part in ("answers", "design", "levels")
    )
    yield "cruise", tm.read_choices(answers, design=design, levels=levels)
    log = judge().log().select("person", "item")
    for lines in (log.filter(pl.col("person") < 720), log):
        yield f"{len(lines):,} lines of Complete Journey", tm.read_purchases(lines)


def holding_the_gil(data):
    with tempfile.TemporaryDirectory() as folder:
        given, stacks = Path(folder, "data"), Path(folder, "stacks")
        given.write_bytes(pickle.dumps(data))
        spy = Path(sys.executable).with_name("py-spy")
        flags = f"record --gil --nonblocking --format raw --rate {SAMPLES_A_SECOND}".split()
        program = [sys.executable, __file__, given]
        subprocess.run(
            [spy, *flags, "-o", stacks, "--", *program], capture_output=True, check=False
        )
        lines = [line for line in stacks.read_text().splitlines() if "watched (" in line]
        seconds = float(given.read_text())
    return sum(int(line.split()[-1]) for line in lines) / SAMPLES_A_SECOND / seconds


def watched(data):
    start = time.perf_counter()
    while time.perf_counter() < start + WATCHED:
        tm.fit(data, threads=1)
    return time.perf_counter() - start


def rows():
    dublin = tm.read_rankings(public("rankings/dublin-west.soi"), unranked="worse")
    unit = yardstick(dublin)
    for name, data in jobs(dublin):
        two, fit = timed(partial(tm.fit, data, threads=2))
        one, _ = timed(partial(tm.fit, data, threads=1), 2)
        held = f"{holding_the_gil(data):.0%}"
        yield name, f"{fit.model}, {len(fit.segments())}", two, two / unit, one / two, held


if __name__ == "__main__" and sys.argv[1:]:
    given = Path(sys.argv[1])
    tm.fit(data := pickle.loads(given.read_bytes()))
    given.write_text(str(watched(data)))
elif __name__ == "__main__":
    header = "model, segments", "s", "yardsticks", "gain from a second thread", "holding the GIL"
    table(["data", *header], rows())
