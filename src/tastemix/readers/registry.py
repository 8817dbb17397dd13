"""Every layout of every kind of data, and the choice among the readings that they offer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module

from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.readers.framework import LIKELY, SURE, Layout, Reading, Request
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table

KINDS = ("rankings", "choices", "purchases")

Offer = tuple[Layout, Reading]


def layouts(kind: str) -> Sequence[Layout]:
    """A kind's layouts, the most particular first."""
    found: Sequence[Layout] = import_module(f"tastemix.readers.{kind}").LAYOUTS
    return found


def tables(origin: Origin, request: Request) -> dict[str, Table]:
    """An origin's tables by sheet. Each of a kind's own FORMATS gives a table, or None."""
    for load in getattr(import_module(f"tastemix.readers.{request.kind}"), "FORMATS", ()):
        if (table := load(origin, request)) is not None:
            return {"": table}
    return origin.sheets()


def usual(kind: str) -> Mapping[str, Sequence[str]]:
    """For each of a kind's roles, the headings that its column usually has."""
    found: Mapping[str, Sequence[str]] = import_module(f"tastemix.readers.{kind}").USUAL
    return found


def detect(source: Table | Origin, request: Request) -> Offer | None:
    """The one good reading, or None if no layout offers any. Several are a question.

    The search ends at the first layout that is sure, or that raises.
    """
    takes, named = "table" if isinstance(source, Table) else "origin", request.options.get("layout")
    rows = [layout for layout in layouts(request.kind) if layout.takes == takes]
    if "layout" in request.given:
        rows = [layout for layout in rows if layout.name == named]
    offers: list[Offer] = []
    for layout in sorted(rows, key=lambda layout: layout.name != named):
        try:
            offers += [
                (layout, replace(r, layout=layout.name)) for r in layout.detect(source, request)
            ]
        except InputError:
            if not offers:
                raise
            break
        if any(reading.evidence == SURE or layout.name == named for _, reading in offers):
            break
    if not offers:
        return None
    most = max(reading.evidence for _, reading in offers)
    best = [(layout, reading) for layout, reading in offers if reading.evidence == most]
    if len(best) == 1 and (most >= LIKELY or best[0][0].name == named):
        return best[0]
    problem = f"Nothing in {source.name} shows its layout for certain. If one is right, say so"
    raise question(problem, "layout", {layout.name: reading.shape for layout, reading in best})


def unknown_layout(table: Table, request: Request) -> InputError:
    """The error for a table of which no layout offers a reading."""
    named = request.given.get("layout")
    return InputError(
        f"{table.name} does not have " + (f"the layout {named!r}" if named else "a known layout"),
        *(f" of {request.kind}. Say what its columns hold with ", Option("roles"), ". "),
        table.contents(),
    )
