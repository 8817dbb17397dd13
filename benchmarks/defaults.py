"""Fits with no options, in yardsticks: the time of choix for one segment of Dublin West."""

from functools import partial

import choix
import numpy as np
import polars as pl
from timing import judge, public, table, timed

import tastemix as tm


def yardstick(ballots):
    lists = [part.tolist() for part in np.split(ballots.item, ballots.entry_bounds[1:-1])]
    lists = [
        one for one, count in zip(lists, ballots.head_count, strict=True) for _ in range(count)
    ]
    return timed(lambda: choix.ilsr_rankings(9, lists), 2)[0]


def jobs(dublin):
    yield "Dublin West", dublin
    tastes = np.exp(1.2 * np.random.default_rng(0).standard_normal((5, 14)))
    yield "64,000 simulated ballots", tm.from_tastes(tastes).simulate(64_000, length=5)
    for name in ("camera", "electricity", "issues-maxdiff"):
        yield name, tm.read_choices(public(f"choices/{name}.csv"))
    lines = judge().log().select("person", "item").filter(pl.col("person") < 720)
    yield f"{len(lines):,} lines of Complete Journey", tm.read_purchases(lines)


def rows():
    dublin = tm.read_rankings(public("rankings/dublin-west.soi"), unranked="worse")
    unit = yardstick(dublin)
    for name, data in jobs(dublin):
        two, fit = timed(partial(tm.fit, data, threads=2), 2)
        one, _ = timed(partial(tm.fit, data, threads=1), 1)
        yield name, fit.model, len(fit.segments()), two, two / unit, one / two


if __name__ == "__main__":
    table(["data", "model", "segments", "s", "yardsticks", "gain from a second thread"], rows())
