"""tastemix evaluate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tastemix as tm
from tastemix.cli.fitting import FitFlags, RunFlags
from tastemix.cli.models import read_for, side_files
from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags, read
from tastemix.errors import InputError

_KINDS = ("rankings", "choices", "purchases")


@dataclass(frozen=True, kw_only=True)
class FreshRunFlags(RunFlags):
    """Where the fit runs. It cannot start from a model, which may have seen the held-out part."""

    start: Annotated[Path | None, Parameter(show=False)] = None


def evaluate(
    what: Annotated[str, Parameter(name="KIND-OR-MODEL")],
    file: Path | None = None,
    /,
    *,
    last: int | None = None,
    n: Annotated[int, Parameter(name="-n")] = 10,
    fitting: FitFlags | None = None,
    running: FreshRunFlags | None = None,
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
    like = None if what in _KINDS else tm.load(what)
    with (running or FreshRunFlags()).connected() as where:
        if like is None:
            data = read(what, file, reading.options() if reading else {})
        else:
            data = read_for(like, file, reading)
        table = tm.evaluate(data, like, last=last, n=n, **options, **where)
    output.emit(table)
