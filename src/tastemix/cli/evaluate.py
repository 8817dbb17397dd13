"""tastemix evaluate."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tastemix as tm
from tastemix.cli.fitting import FitFlags
from tastemix.cli.models import read_for, side_files
from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags, read
from tastemix.errors import InputError

_KINDS = ("rankings", "choices", "purchases")


def evaluate(
    what: Annotated[str, Parameter(name="KIND-OR-MODEL")],
    file: Path | None = None,
    /,
    *,
    last: int | None = None,
    n: Annotated[int, Parameter(name="-n")] = 10,
    fitting: FitFlags | None = None,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Hold out part of a file, fit to the rest, and score that fit beside simple baselines.

    For example:

      tastemix evaluate purchases orders.csv --last 8
      tastemix evaluate choices maxdiff.csv --model hierarchical
      tastemix evaluate shop.tmx orders.csv -o scores.csv

    Args:
        what: rankings, choices or purchases, or a model whose settings and columns to use again.
        file: People's answers or purchases.
        last: The weeks of a log to hold out, or the tasks of each person.
        n: For purchases, the length of the lists.
    """
    if file is None:
        raise InputError(
            "Give rankings, choices, purchases or a model, and then the data. For example: "
            "tastemix evaluate purchases orders.csv"
        )
    if what not in _KINDS and not Path(what).suffix and not Path(what).exists():
        raise InputError(f"{what!r} is not rankings, choices, purchases or a model file.")
    output.guard(what, file, *side_files(reading))
    options = (fitting or FitFlags()).options()
    if what in _KINDS:
        like, data = None, read(what, file, reading.options() if reading else {})
    else:
        like = tm.load(what)
        data = read_for(like, file, reading)
    output.emit(tm.evaluate(data, like, last=last, n=n, **options))
