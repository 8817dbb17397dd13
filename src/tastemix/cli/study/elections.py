"""The tables of an election."""

from pathlib import Path

from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags
from tastemix.cli.study.common import Several, emit


def transfers(
    model: Path,
    file: Path | None = None,
    /,
    *,
    level: float | None = None,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Show where each candidate's voters go next, as counted and as modelled.

    A blank target stands for the ballots that are exhausted. For example:

      tastemix study transfers ward.tmx ward.csv -o transfers.csv

    Args:
        model: A model saved by fit.
        file: The ballots. Without them, only the modelled figures are given.
        level: Add intervals for the modelled figures with this coverage, such as 0.95.
    """
    emit(model, file, output, "transfers", {"level": level}, reading)


def agreement(
    model: Path, file: Path, /, *, output: Output = PRINT, reading: AnyFlags | None = None
) -> None:
    """Check a model's first choices, transfers and lengths against the ballots.

    For example:

      tastemix study agreement ward.tmx ward.csv

    Args:
        model: A model saved by fit.
        file: The ballots.
    """
    emit(model, file, output, "agreement", {}, reading)


def blocs(
    model: Path,
    file: Path,
    /,
    *,
    by: Several,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Give each segment's share of each precinct, or of any other group.

    For example:

      tastemix study blocs ward.tmx ward.csv --by precinct -o precincts.csv

    Args:
        model: A model saved by fit.
        file: People's answers, with columns about them.
        by: The column, or columns, that name the groups.
    """
    emit(model, file, output, "blocs", {"by": by}, reading)
