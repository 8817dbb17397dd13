"""Growth with size, threads and Dask workers, and 100 million lines under a memory cap."""

import resource
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster
from timing import apart, table, timed

import tastemix as tm
from tastemix.estimation.cluster import Cluster
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem

DESIGNS = {
    "rankings": ("mixture", 10_000, {"length": 10}),
    "choices": ("mixture", 2_000, {"tasks": 12}),
    "purchases": ("lda", 4_000, {"length": 50}),
}
CAP = 4 * 10**9


def truth(kind, model, segments, items):
    tastes = np.random.default_rng(0).lognormal(0, 2, (segments, items))
    return tm.from_tastes(tastes, kind=kind, model=model, alpha=0.1 if model == "lda" else None)


def grown(kind, factor):
    model, people, design = DESIGNS[kind]
    population = truth(kind, model, 5, 200)
    fit = partial(tm.fit, model=population.model)
    fit(population.simulate(50, **design), 2)
    return timed(partial(fit, population.simulate(people * factor, **design), 5), 1)[0]


def growth():
    for kind, (_, people, _) in DESIGNS.items():
        runs = [apart(grown, kind, factor) for factor in (1, 10, 100)]
        yield kind, f"{people:,}", *(f"{seconds:.2f} s, {peak:,.0f} MB" for seconds, peak in runs)


def write_log(folder):
    """20 files of 5 million lines, over which each of 2 million people is spread."""
    shop, parts = truth("purchases", "lda", 32, 50_000), []
    for block in range(20):
        lines = shop.simulate(100_000, length=50, seed=block).to_frame()
        parts.append(lines.select(pl.col("person") + block * 100_000, "item").cast(pl.Int32))
    log = pl.concat(parts)
    for file in range(20):
        log.gather_every(20, file).write_parquet(Path(folder) / f"{file:02}.parquet")


def capped(folder):
    """The cap covers all private memory. Pages of mapped files can always be given back."""
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    reading, log = timed(partial(tm.read_purchases, folder), 1)
    fitting, fit = timed(partial(tm.fit, log, 32), 1)
    assigning, _ = timed(lambda: sum(map(len, fit.assign_parts(log))), 1)
    true = truth("purchases", "lda", 32, 50_000).estimate.weights[:, log.items.values - 1]
    gaps = np.array([abs(fit.estimate.weights - taste).sum(axis=1).min() / 2 for taste in true])
    return reading, fitting, assigning, f"{(gaps < 0.25).sum()} of 32", float(np.median(gaps))


def passes(folder):
    """One pass over the whole log."""
    problem = Problem.of(tm.read_purchases(folder), Options("lda"), Driver())
    model = problem.model(32)
    theta = model.start(problem.centre, np.random.default_rng(0))[None]

    def one_pass(executor):
        return timed(partial(executor.expect, model, theta, problem.packed.shards))

    for count in (1, 2):
        with Threads(count) as threads:
            seconds, local = one_pass(threads)
        yield f"{count} local thread{'s' * (count > 1)}", seconds, ""
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as workers,
        Client(workers) as client,
    ):
        seconds, remote = one_pass(Cluster(client))
    assert all(map(np.array_equal, local, remote))
    sent = (
        f"{theta.nbytes / 1e6:.1f} MB out, {sum(part.nbytes for part in remote) / 1e6:.1f} MB back"
    )
    yield "2 Dask workers of one thread", seconds, sent


def warm_start():
    shop = truth("purchases", "lda", 16, 5_000)
    last_month, log = tm.fit(shop.simulate(30_000), 16), shop.simulate(30_000, seed=1)
    for name, options in (
        ("afresh", {"segments": 16}),
        ("from last month's model", {"start": last_month}),
    ):
        steps = []
        seconds, fit = timed(partial(tm.fit, log, progress=steps.append, **options), 1)
        yield name, len(steps), seconds, fit.selection()["log_likelihood"].item()


def main():
    table(["kind", "people at 1x", "1x", "10x", "100x"], growth())
    table(["1.5 million new lines", "passes", "s", "log-likelihood"], warm_start())
    with tempfile.TemporaryDirectory() as folder:
        apart(write_log, folder)
        result, peak = apart(capped, folder)
        header = [
            "read, s",
            "fit, s",
            "assign, s",
            "types found",
            "their median total variation",
            "peak MB, with mapped files",
        ]
        table(header, [[*result, peak]])
        table(
            ["a pass over 100 million lines on", "s", "parameters and statistics"], passes(folder)
        )


if __name__ == "__main__":
    main()
