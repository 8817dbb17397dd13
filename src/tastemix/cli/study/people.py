"""Who is in which segment."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags
from tastemix.cli.study.common import Several, emit


def people(
    model: Path, file: Path, /, *, output: Output = PRINT, reading: AnyFlags | None = None
) -> None:
    """Give each person's segment and scores, and mark those who seem to answer at random.

    For example:

      tastemix study people hotel.tmx maxdiff.csv -o people.csv

    Args:
        model: A model saved by fit.
        file: People's answers. It is read as the model's own file was.
    """
    emit(model, file, output, "people", {}, reading)


def part_worths(
    model: Path, file: Path, /, *, output: Output = PRINT, reading: AnyFlags | None = None
) -> None:
    """Give each person's utility for each level, as zero-centred differences.

    For example:

      tastemix study part-worths laptops.tmx laptops.csv -o utilities.csv

    Args:
        model: A model with attributes, saved by fit.
        file: People's answers. It is read as the model's own file was.
    """
    emit(model, file, output, "part_worths", {}, reading)


def holdouts(
    model: Path, file: Path, /, *, output: Output = PRINT, reading: AnyFlags | None = None
) -> None:
    """Compare predicted and observed shares in the tasks that stayed out of the fit.

    For example:

      tastemix fit choices laptops.csv --holdout 1 2 -o checked.tmx
      tastemix study holdouts checked.tmx laptops.csv

    Args:
        model: A model saved by fit.
        file: People's answers, with the holdout tasks. It is read as the model's own file was.
    """
    emit(model, file, output, "holdouts", {}, reading)


def profiles(
    model: Path,
    file: Path,
    /,
    *,
    by: Several = None,
    codes: Several = None,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Describe the segments by columns such as age or region.

    For example:

      tastemix study profiles laptops.tmx laptops.csv --by age use

    Args:
        model: A model saved by fit.
        file: People's answers, with columns about them.
        by: Which of those columns. By default all.
        codes: Columns whose numbers stand for categories.
    """
    emit(model, file, output, "profiles", {"columns": by, "categorical": codes or ()}, reading)


def questionnaire(
    model: Path,
    file: Path | None = None,
    /,
    *,
    tasks: int = 4,
    offered: int | None = None,
    worst: Annotated[bool | None, Parameter(negative="--no-worst")] = None,
    seed: int = 0,
    output: Output = PRINT,
) -> None:
    """Choose the few tasks that best place a new person in a segment.

    For example:

      tastemix study questionnaire hotel.tmx --tasks 3
      tastemix study questionnaire laptops.tmx laptops.csv

    Args:
        model: A model saved by fit.
        file: For a model with attributes, the tasks to choose from.
        tasks: How many.
        offered: The items in a task. By default as in the study, up to 5.
        worst: Whether people also pick a worst. By default, if they did in the study.
        seed: The same seed gives the same questionnaire.
    """
    options = {"tasks": tasks, "offered": offered, "worst": worst, "seed": seed}
    emit(model, file, output, "questionnaire", options)
