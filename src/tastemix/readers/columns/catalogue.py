"""The table of items that gives them readable names and categories."""

from dataclasses import replace

import polars as pl

from tastemix.data import Data, Labels
from tastemix.errors import InputError, counted, listed
from tastemix.readers.columns.ids import encode
from tastemix.readers.tables.load import side_table


def describe_items(source: object, items: Labels, heading: str | None = None) -> pl.DataFrame:
    """A row for each item, with `name`, `category` or both. Null where the table is silent."""
    table = side_table(source, "items")
    key = next(iter(table.matches(heading) if heading else ()), None) or table.usual("item")
    key = table.roles["item"] = key or table.frame.columns[0]
    found = {role: column for role in ("name", "category") if (column := table.find(role))}
    if "name" not in found and len(rest := table.others()) == 1:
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
    return everything.join(rows, "item", "left", maintain_order="left").drop("item")


def with_catalogue(data: Data, source: object) -> Data:
    catalogue = describe_items(source, data.items, data.source.options.get("item"))
    notes = data.source.notes
    if "name" in catalogue and (nameless := catalogue["name"].null_count()):
        notes += (f"The table of items has no name for {counted(nameless, 'item')}.",)
        ids = data.items.values.cast(pl.String)
        catalogue = catalogue.with_columns(pl.col("name").fill_null(ids))
    return replace(data, catalogue=catalogue, source=replace(data.source, notes=notes))
