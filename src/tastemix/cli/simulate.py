"""tastemix simulate."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import tastemix as tm
from tastemix.cli.output import PRINT, Output, guard_tables, wrote
from tastemix.errors import InputError

if TYPE_CHECKING:
    from tastemix import Fit


def simulate(
    source: Path | None = None,
    /,
    *,
    people: int = 1_000,
    length: int | None = None,
    offered: int | None = None,
    tasks: int | None = None,
    worst: bool = False,
    like: Path | None = None,
    seed: int = 0,
    truth: Path | None = None,
    kind: Literal["rankings", "choices", "purchases"] | None = None,
    model: str | None = None,
    alpha: float | None = None,
    items: int | None = None,
    segments: int | None = None,
    ratio: float | None = None,
    output: Output = PRINT,
) -> None:
    """Draw simulated people from a saved model, from known tastes, or from geometric tastes.

    For example:

      tastemix simulate ballots.tmx --people 5000 --length 3 -o simulated.csv
      tastemix simulate tastes.json --offered 4 --tasks 5 -o subsets.csv
      tastemix simulate --items 1000 --segments 4 --ratio 1.5 --length 10 -o top10.csv
      tastemix simulate --kind purchases --model lda --alpha 0.2 --items 200 -o log.csv

    Args:
        source: A model saved by fit, or a .json file such as {"tastes": [{"tea": 3, "coffee": 1}],
            "shares": [1]}. Without one, each segment's weights fall by a ratio, in a random order.
        people: How many.
        length: The places in every ranking, or each person's purchases (default 50). By default a
            ballot model's rankings stop where real ones do, and other models rank every item.
        offered: The items in each random subset to be ranked, or chosen from (default 4).
        tasks: The rankings (default 1) or choice tasks (10) of each person.
        worst: Also pick the worst of each choice task.
        like: A file whose tasks are answered anew. Rankings keep its lengths. Models with
            attributes need it.
        seed: The same seed gives the same data.
        truth: Also write each person's true segment to this file.
        kind: Without a saved model: the data to draw (default rankings).
        model: Without a saved model: mixture (default), shared, plsa or lda.
        alpha: Without a saved model: LDA's prior on profiles.
        items: For geometric tastes: how many items (default 10).
        segments: For geometric tastes: how many, with equal shares (default 3).
        ratio: For geometric tastes: each weight over the next (default 1.5).
    """
    import polars as pl

    from tastemix.fitted import export

    guard_tables([output.output, truth], (source, like))
    story = _given(kind=kind, model=model, alpha=alpha)
    fit = _model(source, story, _given(items=items, segments=segments, ratio=ratio), seed)
    data = fit.simulate(
        people, length=length, offered=offered, tasks=tasks, worst=worst, like=like, seed=seed
    )
    output.emit(data.to_frame().drop("weight", "count", strict=False).cast({pl.Boolean: pl.Int8}))
    if truth and data.columns is not None:
        export.write(data.people.values.to_frame("person").hstack(data.columns), truth)
        wrote(truth, "the true segments")


def _given(**flags: object) -> dict[str, object]:
    return {name: value for name, value in flags.items() if value is not None}


def _model(
    source: Path | None, story: dict[str, object], geometry: dict[str, object], seed: int
) -> "Fit":
    import json

    if source is None:
        sizes = {"items": 10, "segments": 3, "ratio": 1.5} | geometry
        return tm.uniform_geometric(**sizes, **story, seed=seed)  # type: ignore[arg-type]
    stated = source.suffix.lower() == ".json"
    if unused := list(geometry if stated else geometry | story):
        raise InputError(f"--{unused[0]} does not apply to {source}, which settles that already.")
    if not stated:
        return tm.load(source)
    try:
        return tm.from_tastes(**json.loads(source.read_bytes()) | story)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot take tastes from {source}: {error}") from error
