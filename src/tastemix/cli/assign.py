"""tastemix assign and tastemix predict."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tastemix as tm
from tastemix.cli.models import read_for, side_files
from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags
from tastemix.errors import InputError


def assign(
    model: Path,
    file: Path,
    /,
    *,
    lines: bool = False,
    columns: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    cluster: str | None = None,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Say which segment each person is in, whether or not the model has seen them.

    For example:

      tastemix assign ballots.tmx ballots.soi -o people.csv
      tastemix assign ward.tmx ward.csv --columns precinct -o voters.csv
      tastemix assign shop.tmx orders.csv --lines -o lines.parquet
      tastemix assign shop.tmx logs/ --cluster tcp://127.0.0.1:8786 -o "people/*.parquet"

    Args:
        model: A model saved by fit.
        file: People's answers or purchases. It is read as the model's own file was.
        lines: For purchases, give the segment behind each line.
        columns: Columns about people to carry along, such as a precinct. With no names, all.
        cluster: The address of a Dask scheduler, whose workers then read, assign and write.
    """
    from tastemix.workers import connected

    output.guard(model, file, *side_files(reading), parts=True)
    if lines and columns is not None:
        raise InputError("--columns is for a table of people. Leave out either it or --lines.")
    fit = tm.load(model)
    kept = columns is not None and (columns or True)
    parts = fit.assign_purchases_parts if lines else partial(fit.assign_parts, columns=kept)
    with connected(cluster) as client:
        output.emit(parts(read_for(fit, file, reading, client), client=client))


def predict(
    model: Path, tasks: Path, /, *, history: Path | None = None, output: Output = PRINT
) -> None:
    """Give the chance that each alternative is picked from its task.

    For example:

      tastemix predict cbc.tmx new-tasks.csv --history cbc.csv -o chances.csv

    Args:
        model: A model saved by fit.
        tasks: A row per person, task and item on offer. Answers are not needed.
        history: The same people's earlier answers, which place them in segments.
    """
    output.guard(model, tasks, history)
    output.emit(tm.load(model).predict(tasks, history))
