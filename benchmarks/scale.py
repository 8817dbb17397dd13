"""Growth with size, with files and on Dask. Name the parts to run, or none for them all.

caller: the time and memory of the process that hands a job to two Dask workers (2 minutes)
capped: 40 million lines in this process, under a cap on memory (40 s)
files: a folder of 400 and of 4,000 small files (20 s)
growth: fits of 1, 10 and 100 times the people (30 s)
update: a fit from last month's model (5 s)
"""

import resource
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import apart, peak_megabytes, table, timed

import tastemix as tm

DESIGNS = {
    "rankings": ("mixture", 5_000, {"length": 10}),
    "choices": ("mixture", 1_000, {"tasks": 12}),
    "purchases": ("lda", 2_000, {"length": 50}),
}
OPTIONS = {"rankings": {"unranked": "worse"}, "choices": {}, "purchases": {}}
CAP = 2 * 10**9
FILE = 2_000_000  # rows


def truth(kind, model, segments, items):
    tastes = np.random.default_rng(0).lognormal(0, 2, (segments, items))
    return tm.from_tastes(tastes, kind=kind, model=model, alpha=0.1 if model == "lda" else None)


def read(kind, source, **options):
    return getattr(tm, f"read_{kind}")(source, **OPTIONS[kind], **options)


def write_log(folder, people, lines):
    """A simulated log of 8 types and 5,000 items. Each person has lines in every file."""
    shop, rng = truth("purchases", "lda", 8, 5_000).estimate, np.random.default_rng(0)
    stock = np.array([rng.choice(5_000, 100_000, p=taste / taste.sum()) for taste in shop.weights])
    profiles = rng.dirichlet(np.full(8, 0.1), people).cumsum(axis=1).astype(np.float32)
    for file in range(lines // FILE):
        person = rng.integers(people, size=FILE)
        segment = (profiles[person, :-1] < rng.random((FILE, 1), np.float32)).sum(axis=1)
        item = stock[segment, rng.integers(100_000, size=FILE)] + 1
        pl.DataFrame({"person": person, "item": item}).write_parquet(f"{folder}/{file:03}.parquet")


def write_rankings(folder, people, lines):
    """Simulated top 10s of 200 items, one for each person, whose rows lie in any file."""
    rows = truth("rankings", "mixture", 4, 200).simulate(people, length=lines // people).to_frame()
    rows = rows.select("person", "item", "rank").sample(fraction=1, shuffle=True, seed=0)
    for file, part in enumerate(rows.iter_slices(FILE)):
        part.write_parquet(f"{folder}/{file:03}.parquet")


@contextmanager
def two_workers():
    """The scheduler's address. It runs in this process, and each caller in another."""
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=40,
        **loopback,
    ) as cluster:
        yield cluster.scheduler_address


def call(address, kind, folder, model):
    """For each step, the caller's CPU time and the time that it waited. Then its peak memory."""
    from distributed import Client

    cells = []

    def step(job):
        began = time.process_time()
        waited, result = timed(job, 1)
        cells.append(f"{time.process_time() - began:.2f} of {waited:.1f}")
        return result

    saved = tm.load(model) if Path(model).exists() else None
    with Client(address) as client, tempfile.TemporaryDirectory() as out:
        data = step(lambda: read(kind, folder, client=client, store=out))
        fit = step(lambda: tm.fit(data, client=client))
        if saved is None:
            fit.save(model)
        saved = saved or fit
        step(lambda: saved.assign_parts(data, client=client).write(f"{out}/people/*.parquet"))
        step(lambda: saved.recommend_parts(data, 3, client=client).write(f"{out}/lists/*.parquet"))
    return len(fit.segments()), *cells, peak_megabytes()


def caller():
    """The first and smallest job of each kind is not shown. It compiles, and saves a model."""
    jobs = {
        "purchases": (write_log, [(20_000, 2), (40_000, 6), (120_000, 18), (360_000, 54)]),
        "rankings": (
            write_rankings,
            [(50_000, 0.5), (500_000, 5), (1_000_000, 10), (2_000_000, 20)],
        ),
    }
    rows = []
    with two_workers() as address, tempfile.TemporaryDirectory() as models:
        for kind, (write, sizes) in jobs.items():
            for people, millions in sizes:
                with tempfile.TemporaryDirectory() as folder:
                    apart(write, folder, people, int(millions * 10**6))
                    cells, _ = apart(call, address, kind, folder, f"{models}/{kind}.tmx")
                rows += [(kind, millions, f"{people:,}", *cells)] * (millions != sizes[0][1])
    steps = [f"{step}: CPU s of wall s" for step in ("read", "default fit", "assign", "recommend")]
    table(["kind", "million lines", "people", "segments", *steps, "peak MB"], rows)


def under_a_cap(folder):
    """The cap covers all private memory. Pages of mapped files can always be given back."""
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    reading, log = timed(partial(tm.read_purchases, folder), 1)
    fitting, fit = timed(partial(tm.fit, log, 8), 1)
    assigning, _ = timed(lambda: sum(map(len, fit.assign_parts(log))), 1)
    true = truth("purchases", "lda", 8, 5_000).estimate.weights[:, log.items.values - 1]
    gaps = np.array([abs(fit.estimate.weights - taste).sum(axis=1).min() / 2 for taste in true])
    return reading, fitting, assigning, f"{(gaps < 0.25).sum()} of 8", float(np.median(gaps))


def capped():
    with tempfile.TemporaryDirectory() as folder:
        apart(write_log, folder, 800_000, 40_000_000)
        result, peak = apart(under_a_cap, folder)
    found = ["types found", "their median total variation", "peak MB, with mapped files"]
    table(["40 million lines: read, s", "fit, s", "assign, s", *found], [[*result, peak]])


def in_files(kind):
    """Files of 100 rows or so, and the same rows as one file."""
    model, _, design = DESIGNS[kind]
    people = {"rankings": 10, "choices": 2, "purchases": 2}[kind]  # in a file
    rows = truth(kind, model, 5, 200).simulate(4_000 * people, **design).to_frame()
    rows = rows.drop("count", "weight", strict=False)
    for count in (400, 4_000):
        some = rows.head(len(rows) * count // 4_000)
        with tempfile.TemporaryDirectory() as folder:
            (many := Path(folder, "many")).mkdir()
            for file, part in enumerate(some.iter_slices(len(rows) // 4_000)):
                part.write_csv(many / f"{file:04}.csv")
            some.write_csv(one := Path(folder, "one.csv"))
            whole = timed(partial(read, kind, one))[0]
            seconds = timed(partial(read, kind, many), 1)[0]
        yield kind, f"{count:,}", seconds, 1_000 * seconds / count, whole


def files():
    rows = [row for kind in DESIGNS for row in in_files(kind)]
    table(["kind", "files", "s", "ms a file", "the same rows in one file, s"], rows)


def grown(kind, factor):
    model, people, design = DESIGNS[kind]
    population = truth(kind, model, 5, 200)
    fit = partial(tm.fit, model=population.model)
    fit(population.simulate(50, **design), 2)
    return timed(partial(fit, population.simulate(people * factor, **design), 5), 1)[0]


def growth():
    rows = []
    for kind, (_, people, _) in DESIGNS.items():
        runs = [apart(grown, kind, factor) for factor in (1, 10, 100)]
        rows.append((kind, f"{people:,}", *(f"{s:.2f} s, {peak:,.0f} MB" for s, peak in runs)))
    table(["kind", "people at 1x", "1x", "10x", "100x"], rows)


def update():
    shop, rows = truth("purchases", "lda", 16, 5_000), []
    last_month, log = tm.fit(shop.simulate(30_000), 16), shop.simulate(30_000, seed=1)
    for name, options in (
        ("afresh", {"segments": 16}),
        ("from last month's model", {"start": last_month}),
    ):
        steps = []
        seconds, fit = timed(partial(tm.fit, log, progress=steps.append, **options), 1)
        rows.append((name, len(steps), seconds, fit.selection()["log_likelihood"].item()))
    table(["1.5 million new lines", "passes", "s", "log-likelihood"], rows)


PARTS = {part.__name__: part for part in (caller, capped, files, growth, update)}

if __name__ == "__main__":
    if not PARTS.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
