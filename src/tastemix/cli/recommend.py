"""tastemix recommend."""

from pathlib import Path
from typing import Annotated, Literal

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
    only: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    exclude: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    by: Literal["score", "lift"] = "score",
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """List what each person will like.

    For example:

      tastemix recommend ballots.tmx ballots.soi -n 3
      tastemix recommend shop.tmx orders.csv --repeats -o recommendations.csv
      tastemix recommend shop.tmx orders.csv --only in-stock.csv --exclude P101 P102 --by lift

    Args:
        model: A model saved by fit.
        file: People's answers or purchases. It is read as the model's own file was.
        n: The most items for each person.
        repeats: Also offer what they have already ranked or bought.
        only: The items to choose among: their ids, or a file that lists them.
        exclude: Items never to offer: their ids, or a file that lists them.
        by: Order by the chance of being picked next, or by its lift over the population.
    """
    from tastemix.recommend.stock import as_ids

    output.guard(model, file, *side_files(reading), *(only or ()), *(exclude or ()))
    fit = tm.load(model)
    wanted, unwanted = (as_ids(fit.estimate, words) for words in (only, exclude))
    data = read_for(fit, file, reading)
    output.emit(fit.recommend_parts(data, n, repeats, only=wanted, exclude=unwanted, by=by))
