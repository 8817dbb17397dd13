"""tastemix show and switch."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import tastemix as tm
from tastemix.cli.output import PRINT, Output, guard, print_json, say
from tastemix.errors import InputError

Table = Literal[
    "segments", "tastes", "coefficients", "selection", "solutions", "flows", "directions"
]


def show(
    model: Path,
    table: Table | None = None,
    /,
    *,
    segments: int | None = None,
    top: int = 3,
    output: Output = PRINT,
) -> None:
    """Print a model's summary, or one of its tables.

    For example:

      tastemix show ballots.tmx
      tastemix show ballots.tmx selection
      tastemix show ballots.tmx solutions
      tastemix show ballots.tmx --segments 4
      tastemix show ballots.tmx tastes -o tastes.xlsx

    Args:
        model: A model saved by fit.
        table: A table to give in place of the summary.
        segments: Show the runner-up with this many segments.
        top: How many items the summary names for each segment.
    """
    from tastemix.fitted.summary import as_values

    output.guard(model)
    fit = tm.load(model) if segments is None else tm.load(model).with_segments(segments)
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


def switch(
    model: Path,
    segments: int,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
) -> None:
    """Take a runner-up with another number of segments, without refitting.

    For example:

      tastemix show ballots.tmx solutions
      tastemix switch ballots.tmx 4 -o four.tmx

    Args:
        model: A model saved by fit.
        segments: The number of segments to take.
        output: Where to save it. The model itself is left as it is.
    """
    if output is None:
        raise InputError(f"Name the new model, as in: tastemix switch {model} {segments} -o FILE")
    guard([output], (model,))
    fit = tm.load(model).with_segments(segments)
    fit.save(output)
    say(fit.summary())
