"""tastemix show."""

from pathlib import Path
from typing import Literal

import tastemix as tm
from tastemix.cli.output import PRINT, Output, print_json, say
from tastemix.errors import InputError


def show(
    model: Path,
    table: Literal["segments", "tastes", "coefficients", "selection"] | None = None,
    /,
    *,
    top: int = 3,
    output: Output = PRINT,
) -> None:
    """Print a model's summary, or one of its tables.

    For example:

      tastemix show ballots.tmx
      tastemix show ballots.tmx selection
      tastemix show ballots.tmx tastes -o tastes.xlsx

    Args:
        model: A model saved by fit.
        table: A table to give in place of the summary.
        top: How many items the summary names for each segment.
    """
    from tastemix.fitted.summary import as_values

    output.guard(model)
    fit = tm.load(model)
    if table:
        output.emit(getattr(fit, table)())
    elif output.output:
        raise InputError(f"Name the table to write, as in: tastemix show {model} tastes -o FILE")
    elif output.json:
        print_json(as_values(fit.estimate, top))
    else:
        say(fit.summary(top))
        for note in (*fit.estimate.source.notes, *fit.notes):
            say(f"Note: {note}")
