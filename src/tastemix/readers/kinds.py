"""Which kind of data a file seems to hold."""

from tastemix.readers.choices.designs import design_answers
from tastemix.readers.choices.displays import display_orders
from tastemix.readers.rankings.preflib import is_preflib
from tastemix.readers.tables import folders
from tastemix.readers.tables.load import open_source, tables_of
from tastemix.readers.tables.names import USUAL
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.text import Text


def likely_kinds(source: object, sheet: str | None = None) -> list[str]:
    """The kinds that a file's headings allow, the likeliest first."""
    files = folders.log_files(source)
    first = next(folders.pieces(files), None) if files else None
    opened = {"": first} if first else open_source(source, sheet)
    if isinstance(opened, Text) and is_preflib(opened):
        return ["rankings"]
    table = max(tables_of(opened).values(), key=len)
    if _has(table, "rankings", "item") and _has(table, "rankings", "rank"):
        shop = not table.matches("rank") and _has(table, "purchases", "quantity")  # as its "Place"
        return ["purchases"] if shop else ["rankings", "purchases"]
    if _has(table, "choices", "best") or _has(table, "choices", "winner"):
        return ["choices", "rankings"]
    if design_answers(table) or display_orders(table):
        return ["choices"]
    if _has(table, "choices", "chosen"):
        return ["choices", "rankings", "purchases"]
    log = _has(table, "purchases", "item")
    return ["purchases", "rankings"] if log else ["rankings", "purchases"]


def _has(table: Table, kind: str, role: str) -> bool:
    return any(map(table.matches, USUAL[kind][role]))
