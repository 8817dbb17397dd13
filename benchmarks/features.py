"""Every feature on awkward shapes of simulated data, through Python and the command line.

With words as its arguments, it runs only the shapes whose names hold one of them.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import command, once, table, timed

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
# These also get the slow columns: the bootstrap, and commands, which only add a start to Python's.
IN_FULL = ("small survey", "MaxDiff, 20,000 people", "a million people, one line")


def attempt(job):
    try:
        return once(job)[0] if job else ""
    except (tm.InputError, subprocess.CalledProcessError):
        return "refused"


def in_python(kind, options, path, in_full):
    """Two tables' rows: the main jobs, and what a study goes on to ask."""
    model, page, book = (path.with_suffix(ending) for ending in (".tmx", ".html", ".xlsx"))
    read, data = once(partial(getattr(tm, f"read_{kind}"), path, **options))
    fitting, fit = once(partial(tm.fit, data, 3))
    choosing, _ = once(partial(tm.fit, data))
    saving, _ = timed(partial(fit.save, model), 1)  # with what a model works out when first saved
    main = {
        "load": partial(tm.load, model),
        "assign": partial(fit.assign, data),
        "recommend": partial(fit.recommend, data),
        "evaluate": partial(tm.evaluate, data, segments=3, starts=2),
        "simulate": partial(fit.simulate, 10_000, **({"length": 5} if kind == "rankings" else {})),
    }
    study = {
        "errors": lambda: tm.Fit(fit.estimate, data).coefficients(),
        "scores": partial(fit.scores, data),
        "TURF": partial(fit.turf, 5),
        "questionnaire": partial(fit.questionnaire, 4),
        "page": partial(fit.report, page, data),
        "workbook": partial(fit.report, book, data),
        "page with a bootstrap": partial(fit.report, page, data, resamples=5) if in_full else None,
    }
    first = {"read": read, "fit 3": fitting, "choose": choosing, "save": saving}
    main, study = ({name: attempt(job) for name, job in jobs.items()} for jobs in (main, study))
    return first | main, study


def at_the_command_line(kind, options, path):
    flags = " ".join(f"--{name} {value}" for name, value in options.items())
    model, out = path.with_suffix(".tmx"), path.with_name("out.csv")
    short = "--length 5" if kind == "rankings" else ""
    lines = {
        "fit 3": f"fit {kind} {path} {flags} --segments 3 -o {model}",
        "show": f"show {model}",
        "assign": f"assign {model} {path} -o {out}",
        "recommend": f"recommend {model} {path} -o {out}",
        "evaluate": f"evaluate {kind} {path} {flags} --segments 3 --starts 2",
        "simulate": f"simulate {model} --people 10000 {short} -o {out}",
        "TURF": f"study turf {model} -k 5",
        "report": f"report {model} {path} -o {path.with_suffix('.html')}",
    }
    return {name: attempt(partial(command, line)) for name, line in lines.items()}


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
        yield kind, *(attempt(jobs.get(name)) for name in MODELS["rankings"])


def main():
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, (kind, options, make) in SHAPES.items():
            if any(word in name for word in sys.argv[1:] or [""]):
                make().write_csv(path := Path(folder) / "data.csv")
                results[name] = (
                    *in_python(kind, options, path, name in IN_FULL),
                    at_the_command_line(kind, options, path) if name in IN_FULL else {},
                )
    for place, title in enumerate(["in Python, s", "a study in Python, s", "whole process, s"]):
        rows = {name: parts[place] for name, parts in results.items() if parts[place]}
        table(
            [title, *next(iter(rows.values()), ())],
            [(name, *row.values()) for name, row in rows.items()],
        )
    if not sys.argv[1:]:
        table(["3,000 people, 3 segments, s", *MODELS["rankings"]], every_model())


if __name__ == "__main__":
    main()
