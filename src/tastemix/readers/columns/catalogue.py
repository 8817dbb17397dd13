"""The table of items that gives them readable names and categories."""

from dataclasses import replace

import polars as pl

from tastemix.data import Data, Labels, Purchases
from tastemix.errors import InputError, listed
from tastemix.readers.columns.ids import encode
from tastemix.readers.framework import Draft, Request
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.names import OF_ITEMS
from tastemix.readers.tables.notices import counting
from tastemix.readers.tables.table import Table


def item_column(table: Table, heading: str | None = None) -> str:
    """The column of ids in a table of items: headed as in the data, or as usual, or the first."""
    named = next(iter(table.matches(heading) if heading else ()), None)
    return named or Draft(table, Request("items", OF_ITEMS)).usual("item") or table.columns[0]


def describe_items(source: object, items: Labels, heading: str | None = None) -> pl.DataFrame:
    """A row for each item, with `name`, `category` or both. Null where the table is silent."""
    return _known_and_other(source, items, heading)[0]


def _known_and_other(
    source: object, items: Labels, heading: str | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`describe_items`, and the table's rows for any other items, with their ids."""
    table = side_table(source)
    draft, key = Draft(table, Request("items", OF_ITEMS)), item_column(table, heading)
    draft.give("item", [key])
    found = {role: column for role in ("name", "category") if (column := draft.find(role))}
    if "name" not in found and len(rest := draft.others()) == 1:
        found = {"name": rest[0]} | found
    if not found:
        raise InputError(
            f"{table.name} needs a column called 'name' or 'category'. {table.contents()}"
        )
    table.drop(table.empty(key))
    ids, code = encode(table, table.cells(key))
    position = items.match(ids)[code]
    if len(items) and (position < 0).all():
        raise InputError(
            f"{table.name}, column {key!r}: it holds {listed(ids.values, 3)}, and none of the "
            f"data's items, which are {listed(items.values, 3)}. Put those ids in it."
        )
    cells = {role: table.cells(column) for role, column in found.items()}
    about = {role: c.values.cast(pl.String).gather(c.codes) for role, c in cells.items()}
    rows = pl.DataFrame(about).with_columns(item=position).group_by("item").min()
    everything = pl.select(item=pl.int_range(len(items), dtype=pl.Int32))
    other = pl.DataFrame({"item": ids.take(code)} | about).filter(position < 0)
    known = everything.join(rows, "item", "left", maintain_order="left").drop("item")
    return known, other.group_by("item").min().sort("item")


def with_catalogue(data: Data, source: object) -> Data:
    """The data with its items described. A log also keeps the products that have yet to sell."""
    catalogue, other = _known_and_other(source, data.items, data.source.options.get("item"))
    if isinstance(data, Purchases) and len(other):
        data = replace(data, unsold=other)
    notes = data.source.notes
    for column in () if data.catalogue is None else data.catalogue:  # what the data itself said
        given = catalogue.get_column(column.name, default=column)
        catalogue = catalogue.with_columns(given.fill_null(column))
    if "name" in catalogue and (nameless := catalogue["name"].null_count()):
        fact = "The table of items has no name for {items}."
        notes += (counting("items-unnamed", fact, items=nameless),)
        ids = data.items.values.cast(pl.String)
        catalogue = catalogue.with_columns(pl.col("name").fill_null(ids))
    return replace(data, catalogue=catalogue, source=replace(data.source, notes=notes))
