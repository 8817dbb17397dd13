"""The process that `_kernels.ahead` starts: toy jobs, run only for the kernels that they compile.

Its arguments are the markers to leave, each named after its scene. A real job compiles its first
kernels itself, so each scene starts with the slowest of the later ones.
"""

import gc
import os
import sys
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

import tastemix as tm
from tastemix._kernels.locks import turn

if TYPE_CHECKING:  # a process that finds its scenes taken ends before it imports anything heavy
    import polars as pl


def rehearse(scene: str) -> None:
    """Run the jobs of a scene, such as "rankings-open"."""
    kind, *traits = scene.split("-")
    if kind == "purchases":
        _shop()
    elif kind == "extras":
        _extras()
    else:
        _study(kind, "open" in traits, "tied" in traits)


def _tasks() -> "pl.DataFrame":
    """Forty people each put three of five items in order, four times."""
    import numpy as np
    import polars as pl

    person, task, place = np.indices((40, 4, 3)).reshape(3, -1)
    item = np.random.default_rng(0).random((160, 5)).argsort()[:, :3].ravel()
    return pl.DataFrame({"person": person, "task": task, "item": item, "rank": place + 1})


def _study(kind: str, is_open: bool, tied: bool) -> None:
    """It stops where a default fit's kernels do, so as to give that fit its core back."""
    from tastemix.estimation.driver import Driver
    from tastemix.fitted.scoring import conform

    tasks = _tasks()
    data: tm.Rankings | tm.Choices
    if kind == "choices":
        data = tm.read_choices(tasks.with_columns(chosen=tasks["rank"] == 1).drop("rank"))
    else:
        tasks = tasks.with_columns(tasks["rank"].replace(2, 1)) if tied else tasks
        data = tm.read_rankings(tasks, unranked="worse" if is_open else "unseen")
    known = tm.from_tastes([1] * 5, items=range(5), kind=kind).estimate
    personal = replace(known, model_name="hierarchical")
    model, shards = personal.model, personal.pack(conform(personal, data)).shards
    Driver().optimise(model, shards, model.theta(personal.parameters)[None], 4, 0.0)
    tm.fit(data, threads=1)


def _extras() -> None:
    """For the app, which has time to spare: attributes, and what follows a fit."""
    tasks = _tasks().rename({"item": "price"})
    data = tm.read_choices(tasks.with_columns(chosen=tasks["rank"] == 1).drop("rank"))
    fit = tm.fit(data, 2, model="hierarchical", starts=1, threads=1)
    fit.predict(data, data)
    tm.from_tastes([1] * 5).recommend(tm.from_tastes([1] * 5).simulate(2, length=2))


def _shop() -> None:
    import numpy as np
    import polars as pl

    # Each shopper keeps to a few neighbouring items, which gives the ranker something to learn.
    rng = np.random.default_rng(0)
    person, day, _ = np.indices((300, 6, 3)).reshape(3, -1)
    item = (person + rng.integers(8, size=len(person))) % 60
    lines = {"person": person, "item": item, "order": 6 * person + day}
    dates = np.datetime64("2020-01-01") + 10 * day + person % 10
    data = tm.read_purchases(pl.DataFrame(lines | {"date": dates}))
    known = tm.from_tastes(np.ones(60), items=range(60), kind="purchases").estimate
    fit = tm.Fit(known, data)
    fit.also_bought([0])
    fit.audience([0], data)
    fit.recommend(data)

    tm.fit(data, 2, starts=1, threads=1).recommend(data)


def _end_with_the_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


def main(markers: list[Path]) -> None:
    """Rehearse each scene that no other process is at, unless there is only one core."""
    Thread(target=_end_with_the_parent, daemon=True).start()
    gc.disable()  # importing and compiling make many objects, and little garbage
    for marker in markers:
        with turn(marker.with_suffix(".lock"), 0) as mine:
            if mine and not marker.exists():
                import polars as pl

                if pl.thread_pool_size() > 1:
                    rehearse(marker.name.split(".")[0])
                marker.touch()
    os._exit(0)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
