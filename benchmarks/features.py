"""Every feature on awkward shapes of simulated data, through Python and the command line.

With words as its arguments, it runs only the shapes whose names hold one of them.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import command, table, timed

import tastemix as tm
from tastemix.models import MODELS


def sample(kind, items, people, model="mixture", **design):
    tastes = np.random.default_rng(0).lognormal(0, 1.5, (3, items))
    data = tm.from_tastes(tastes, kind=kind, model=model).simulate(people, **design)
    return data.to_frame().drop("weight", "count", strict=False)


def tied(rankings, size):
    return rankings.with_columns((pl.col("rank") - 1) // size * size + 1)


SHAPES = {
    "small survey": ("rankings", {}, lambda: sample("rankings", 12, 500)),
    "rankings of 2,000 items": ("rankings", {}, lambda: sample("rankings", 2_000, 200)),
    "top 5 of 100,000 items": (
        "rankings",
        {"unranked": "worse"},
        lambda: sample("rankings", 100_000, 5_000, length=5),
    ),
    "ties of 4": ("rankings", {}, lambda: tied(sample("rankings", 24, 5_000), 4)),
    "ties of 25": ("rankings", {}, lambda: tied(sample("rankings", 100, 300), 25)),
    "a million pairs": ("choices", {}, lambda: sample("choices", 500, 50_000, offered=2, tasks=20)),
    "MaxDiff, 20,000 people": (
        "choices",
        {},
        lambda: sample("choices", 30, 20_000, offered=5, tasks=12, worst=True),
    ),
    "one person, a million lines": (
        "purchases",
        {},
        lambda: sample("purchases", 20_000, 1, length=10**6),
    ),
    "a million people, one line": (
        "purchases",
        {},
        lambda: sample("purchases", 2_000, 10**6, length=1),
    ),
    "200,000 products": (
        "purchases",
        {},
        lambda: sample("purchases", 200_000, 5_000, "lda", length=100),
    ),
}


def once(job):
    """Seconds. A quick job runs again, in case the first run was loading kernels."""
    seconds, result = timed(job, 1)
    return min(seconds, timed(job, 1)[0]) if seconds < 0.5 else seconds, result


def in_python(kind, options, path):
    model, page = path.with_suffix(".tmx"), path.with_suffix(".html")
    read, data = once(partial(getattr(tm, f"read_{kind}"), path, **options))
    fitting, fit = once(partial(tm.fit, data, 3))
    choosing, _ = once(partial(tm.fit, data))
    saving, _ = timed(partial(fit.save, model), 1)  # with what a model works out when first saved
    jobs = [
        partial(tm.load, model),
        partial(fit.assign, data),
        partial(fit.recommend, data),
        partial(tm.evaluate, data, segments=3, starts=2),
        partial(fit.simulate, 10_000, **({"length": 5} if kind == "rankings" else {})),
        partial(fit.report, page, data, resamples=0),
    ]
    return [read, fitting, choosing, saving, *(attempt(job) for job in jobs)]


def attempt(job):
    try:
        return once(job)[0]
    except tm.InputError:
        return "refused"


def at_the_command_line(kind, options, path):
    flags = " ".join(f"--{name} {value}" for name, value in options.items())
    model, out = path.with_suffix(".tmx"), path.with_name("out.csv")
    lines = [
        f"fit {kind} {path} {flags} --segments 3 -o {model}",
        f"assign {model} {path} -o {out}",
        f"recommend {model} {path} -o {out}",
    ]
    return [timed(partial(command, line), 1)[0] for line in lines]


def every_model():
    designs = {
        "rankings": {"offered": 6, "tasks": 6},
        "choices": {"tasks": 12, "worst": True},
        "purchases": {},
    }
    for kind, models in MODELS.items():
        options = {"unranked": "unseen"} if kind == "rankings" else {}
        data = getattr(tm, f"read_{kind}")(
            sample(kind, 20, 3_000, "lda", **designs[kind]), **options
        )
        jobs = {name: partial(tm.fit, data, 3, model=name) for name in models}
        yield kind, *(once(jobs[name])[0] if name in jobs else "" for name in MODELS["rankings"])


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (kind, options, make) in SHAPES.items():
            if any(word in name for word in sys.argv[1:] or [""]):
                make().write_csv(path := Path(folder) / "data.csv")
                rows.append(
                    (name, in_python(kind, options, path), at_the_command_line(kind, options, path))
                )
    steps = "read, fit 3, choose, save, load, assign, recommend, evaluate, simulate, report"
    table(["in Python, s", *steps.split(", ")], [(name, *times) for name, times, _ in rows])
    table(
        ["whole process, s", "fit 3", "assign", "recommend"],
        [(name, *times) for name, _, times in rows],
    )
    if not sys.argv[1:]:
        table(["3,000 people, 3 segments, s", *MODELS["rankings"]], every_model())


if __name__ == "__main__":
    main()
