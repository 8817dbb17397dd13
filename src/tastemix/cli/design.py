"""tastemix design: the tasks of a MaxDiff or conjoint study, and the precision they will give."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

import tastemix as tm
from tastemix.cli.output import PRINT, Output, guard

if TYPE_CHECKING:
    from tastemix import Design

_HELP = """\
Write the tasks of a MaxDiff or conjoint study, and say its precision.

For example:

  tastemix design maxdiff items.csv -o design.csv
  tastemix design conjoint levels.csv --respondents 400 -o design.csv"""

design = App("design", _HELP)


@Parameter(name="*", group="Precision and labels")
@dataclass(frozen=True, kw_only=True)
class Extras:
    """What is said and written beside the design."""

    respondents: int = 300
    """The sample size for which precision is stated."""
    utilities: Annotated[
        list[float] | None, Parameter(consume_multiple=True, allow_leading_hyphen=False)
    ] = None
    """A guess at each item's or level's utility, in order (default all equal)."""
    precision: Path | None = None
    """Also write each item's or level's standard error to this file."""
    labels: Path | None = None
    """Also write what the design's numbers stand for to this file."""


_USUAL = Extras()


@design.command(sort_key=0)
def maxdiff(
    items: list[str],
    /,
    *,
    offered: int | None = None,
    tasks: int | None = None,
    versions: int = 300,
    prohibited: list[tuple[str, str]] | None = None,
    sparse: bool = False,
    seed: int = 0,
    extras: Extras = _USUAL,
    output: Output = PRINT,
) -> None:
    """Sets in which items, pairs and positions are balanced.

    For example:

      tastemix design maxdiff 20 -o design.csv
      tastemix design maxdiff items.csv --prohibited tea coffee --respondents 400 -o design.csv

    Args:
        items: A count, a table with a label column, or the labels themselves.
        offered: The items in a task (default half of the items, but from 3 to 5).
        tasks: In each version (default enough to show each item three times).
        versions: How many different questionnaires.
        prohibited: Two items, by label or number, that never share a task. Repeat it for more.
        sparse: Allow versions too short to link all the items.
        seed: The same seed gives the same design.
    """
    source: object = items
    if len(items) == 1:
        source = int(items[0]) if items[0].isdecimal() else Path(items[0])
    guard([output.output, extras.precision, extras.labels], (source,))
    made = tm.design_maxdiff(
        source,
        offered=offered,
        tasks=tasks,
        versions=versions,
        prohibited=prohibited,
        sparse=sparse,
        seed=seed,
    )
    _deliver(made, extras, output)


@design.command(sort_key=1)
def conjoint(
    attributes: Path,
    /,
    *,
    concepts: int = 4,
    tasks: int = 12,
    versions: int = 300,
    prohibited: list[tuple[str, str]] | None = None,
    none: float = 0.0,
    overlap: float = 0.2,
    seed: int = 0,
    extras: Extras = _USUAL,
    output: Output = PRINT,
) -> None:
    """Concepts with balanced levels and a low D-error.

    For example:

      tastemix design conjoint levels.csv -o design.csv
      tastemix design conjoint levels.csv --prohibited brand=A price=600 --none 0.2 -o design.csv

    Args:
        attributes: A table of attribute, level, label, with a row for each level.
        concepts: The products in a task, apart from "none".
        tasks: In each version.
        versions: How many different questionnaires.
        prohibited: Two levels, each as attribute=label or attribute=number, that never share a
            concept. Repeat it for more.
        none: If tasks also offer "none", the share of answers that you expect it to take.
        overlap: How often a level is repeated in a task, from 0 (least) to 1 (as if at random).
        seed: The same seed gives the same design.
    """
    guard([output.output, extras.precision, extras.labels], (attributes,))
    made = tm.design_conjoint(
        attributes,
        concepts=concepts,
        tasks=tasks,
        versions=versions,
        prohibited=prohibited,
        none=none,
        overlap=overlap,
        seed=seed,
    )
    _deliver(made, extras, output)


def _deliver(made: "Design", extras: Extras, output: Output) -> None:
    summary = made.summary(extras.respondents, utilities=extras.utilities)
    output.emit(made.to_frame())
    if extras.labels:
        Output(output=extras.labels).emit(made.labels())
    if extras.precision:
        table = made.precision(extras.respondents, utilities=extras.utilities)
        Output(output=extras.precision).emit(table)
    print(summary, file=sys.stdout if output.output and not output.json else sys.stderr)
