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

import tastemix as tm
from tastemix._kernels.locks import turn


def rehearse(scene: str) -> None:
    """Run the jobs of a scene, such as "rankings-open"."""
    kind, *traits = scene.split("-")
    if kind == "purchases":
        _shop()
    else:
        _study(kind, "open" in traits, "tied" in traits)


def _study(kind: str, is_open: bool, tied: bool) -> None:
    import numpy as np
    import polars as pl

    from tastemix.estimation.driver import Driver
    from tastemix.fitted.scoring import conform

    rng = np.random.default_rng(0)
    person, task, place = np.indices((40, 4, 3)).reshape(3, -1)
    item = rng.random((160, 5)).argsort()[:, :3].ravel()
    frame = pl.DataFrame({"person": person, "task": task, "item": item})
    data: tm.Rankings | tm.Choices
    if kind == "choices":
        data = tm.read_choices(frame.with_columns(chosen=place == 0))
    else:
        frame = frame.with_columns(rank=np.maximum(place, tied) + 1 - tied)
        data = tm.read_rankings(frame, unranked="worse" if is_open else "unseen")
    known = tm.from_tastes(np.ones(5), items=range(5), kind=kind).estimate
    personal = replace(known, model_name="hierarchical")
    model, shards = personal.model, personal.pack(conform(personal, data)).shards
    Driver().optimise(model, shards, model.theta(personal.parameters)[None], 4, 0.0)

    tm.fit(data, threads=1)
    fit = tm.fit(data, 2, model="hierarchical", starts=1, threads=1)
    fit.scores(data)
    fit.recommend(data)
    fit.simulate(2)
    if kind == "choices":
        with_price = frame.drop("item").with_columns(chosen=place == 0, price=item)
        tm.fit(tm.read_choices(with_price), 1, model="mixture", threads=1)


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
