"""`tastemix check`: how a file would be read, without fitting anything."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from tastemix.cli.output import print_json, say
from tastemix.cli.reading import AnyFlags, read
from tastemix.errors import AmbiguousError, InputError, listed, logger

if TYPE_CHECKING:
    from tastemix.data import Data


def check(
    file: Path,
    /,
    *,
    kind: Literal["rankings", "choices", "purchases"] | None = None,
    json: Annotated[bool, Parameter(negative=())] = False,
    reading: AnyFlags | None = None,
) -> None:
    """Show how a file would be read: its shape, a few people's answers, and what was dropped.

    For example:

      tastemix check export.csv
      tastemix check till.xlsx --kind purchases --person "Card No"

    Args:
        file: The file to read.
        kind: What it holds. Guessed from its columns if left out.
        json: Print JSON, for programs.
    """
    from tastemix.readers.wording import examples

    data = _read_quietly(file, kind, reading.options() if reading else {})
    facts = {
        "file": data.source.name,
        "kind": data.kind,
        "summary": data.describe(),
        "layout": data.source.layout,
        "people": len(data.people),
        "items": len(data.items),
        "options": data.source.options,
        "other_columns": [] if data.columns is None else data.columns.columns,
        "examples": examples(data),
        "notes": list(data.source.notes),
    }
    if json:
        print_json(facts)
    else:
        say(_in_words(facts))


def _read_quietly(file: Path, kind: str | None, options: dict[str, Any]) -> "Data":
    """Read the likeliest kind that works. Its notes are part of the result, so none is said."""
    from tastemix.readers import arguments
    from tastemix.readers.kinds import likely_kinds
    from tastemix.readers.tables.table import CellError

    allowed = [k for k in ("rankings", "choices", "purchases") if options.keys() <= arguments(k)]
    kinds = [kind] if kind else likely_kinds(file, options.get("sheet"))
    if not kind:
        kinds = [k for k in kinds if k in allowed] or allowed or kinds
    errors = []
    was_disabled, logger.disabled = logger.disabled, True
    try:
        for guess in kinds:
            try:
                return read(guess, file, options)
            except (AmbiguousError, CellError):
                raise
            except InputError as error:
                errors.append(error)
    finally:
        logger.disabled = was_disabled
    hint = "" if kind else f"\nIt was taken for {kinds[0]}. If it holds another kind, give --kind."
    raise InputError(f"{errors[0]}{hint}")


def _in_words(facts: dict[str, Any]) -> str:
    lines = [f"{facts['file']}: {facts['summary']}", facts["layout"]]
    if facts["other_columns"]:
        lines.append(f"Also known about each person: {listed(facts['other_columns'], 12)}.")
    lines += ["", *(f"  {example}" for example in facts["examples"]), ""]
    return "\n".join(lines + (facts["notes"] or ["Nothing was dropped or merged."]))
