"""Several files of one election, as one table.

Each borough's or town's workbook has only the contests that its voters had. A list of the
candidates' names by id may lie among them.
"""

from dataclasses import dataclass

import polars as pl

from tastemix.data import Labels
from tastemix.errors import InputError, listed
from tastemix.readers.columns.catalogue import describe_items
from tastemix.readers.framework import Request
from tastemix.readers.tables.joined import Joined
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.table import Table

FILE = "file"  # the column that says which file a row came from


@dataclass(eq=False)
class Election(Joined):
    """The ballots of every file, and the table that names the candidates if there is one."""

    names: Table | None = None


def load(origin: Origin, request: Request) -> Table | None:
    """Several files as one table with all their columns, in which spellings do not count."""
    if not origin.files or not (parts := list(origin.pieces())):
        return None
    usual = {squash(column): column for column in max(parts, key=lambda p: p.frame.width).columns}
    strangers = [part for part in parts if usual.keys().isdisjoint(map(squash, part.columns))]
    names = next((part for part in strangers if _lists_names(part)), None)
    for part in strangers:
        if part is not names:
            raise InputError(
                f"{part.name} has the columns {listed(part.columns)}, and shares none with the "
                "other files. Read files of one layout together."
            )
    parts = [part for part in parts if part is not names]
    several = len({part.name for part in parts}) > 1 and FILE not in usual
    for part in parts:
        if len(keys := {squash(column): column for column in part.columns}) == len(part.columns):
            spelt = {column: usual.setdefault(key, column) for key, column in keys.items()}
            part.frame = part.frame.rename(spelt)
        if several:
            part.frame = part.frame.with_columns(pl.lit(part.name).alias(FILE))
    table = Election.of(parts, origin.name, alike=False)
    table.names = names
    return table


def _lists_names(table: Table) -> bool:
    return len(table.columns) == 2 and table.frame[:, 0].is_unique().all()


def note_files_without(table: Table, columns: list[str]) -> None:
    """Name the files that lack a ranking's columns, as a heading may merely be spelt otherwise."""
    parts = table.parts if isinstance(table, Joined) else []
    if files := dict.fromkeys(p.name for p in parts if {*columns}.isdisjoint(p.columns)):
        table.say("files-without-ranking", f"This ranking is not in {listed(files)}.")


def catalogue_of(table: Table, items: Labels) -> pl.DataFrame | None:
    """The items' names, if a file lists them."""
    if not isinstance(table, Election) or table.names is None:
        return None
    table.say("names-found", f"Took the candidates' names from {table.names.name}.")
    about = describe_items(table.names.frame, items)
    return about.with_columns(pl.first().fill_null(items.values.cast(pl.String)))
