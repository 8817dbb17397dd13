"""`tastemix check`: how a file would be read, without fitting anything."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from tastemix.cli.output import print_json, say
from tastemix.cli.reading import AnyFlags, answer
from tastemix.cli.spelling import as_flag
from tastemix.errors import AmbiguousError, InputError
from tastemix.messages import Option, Part


def check(
    file: Path,
    /,
    *,
    kind: Literal["rankings", "choices", "purchases"] | None = None,
    json: Annotated[bool, Parameter(negative=())] = False,
    reading: AnyFlags | None = None,
) -> None:
    """Show how a file would be read: each column's role, some answers, and what was dropped.

    For example:

      tastemix check export.csv
      tastemix check till.xlsx --kind purchases --person "Card No"
      tastemix check survey.csv --roles Token=person Weight=about

    Args:
        file: The file to read.
        kind: What it holds. Guessed from its columns if left out.
        json: Print JSON, for programs.
    """
    from tastemix.readers import checking

    options = reading.options() if reading else {}
    while isinstance(
        problem := (found := checking.check(file, kind, **options)).problem, AmbiguousError
    ):
        options |= answer(problem)
    if problem:
        hint: list[Part] = [
            f"\nIt was taken for {found.kind}. If it holds another kind, give ",
            Option("kind"),
            ".",
        ]
        raise InputError(*problem.parts, *([] if kind or not found.columns else hint))
    if json:
        print_json(found.to_json(as_flag))
    else:
        say(found.worded(as_flag))
