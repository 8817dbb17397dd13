"""tastemix recommend."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tastemix as tm
from tastemix.cli.models import read_for, side_files
from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags


def recommend(
    model: Path,
    file: Path,
    /,
    *,
    n: Annotated[int, Parameter(name=["-n", "--n"])] = 10,
    repeats: bool = False,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """List what each person will like.

    For example:

      tastemix recommend ballots.tmx ballots.soi -n 3
      tastemix recommend shop.tmx orders.csv --repeats -o recommendations.csv

    Args:
        model: A model saved by fit.
        file: People's answers or purchases. It is read as the model's own file was.
        n: The most items for each person.
        repeats: Also offer what they have already ranked or bought.
    """
    output.guard(model, file, *side_files(reading))
    fit = tm.load(model)
    output.emit(fit.recommend(read_for(fit, file, reading), n, repeats=repeats))
