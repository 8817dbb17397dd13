"""What describes the items in a task: numbers such as price, and levels such as brand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Labels
from tastemix.errors import InputError, listed
from tastemix.readers.columns.ids import tidy_ids
from tastemix.readers.columns.people import is_constant
from tastemix.readers.columns.tasks import Grouped
from tastemix.readers.tables.names import spell, squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import is_missing, missing, parse_numbers

_ROW_NUMBERS = {"id", "row", "rowid", "index", "column1", "unnamed0", "alt", "concept", "position"}
NONE = {"none", "noneofthese", "noneoftheabove", "nochoice", "neither", "optout", "nopurchase"}


def wanted_attributes(table: Table) -> list[str]:
    """The names given as attributes. Those given as categorical are attributes too."""
    return [*table.options.get("attributes", ()), *table.options.get("categorical", ())]


def named_attributes(table: Table) -> list[str]:
    columns = list(dict.fromkeys(table.column(n, "attributes") for n in wanted_attributes(table)))
    for role in ("chosen", "best", "worst", "rank"):
        if table.roles.get(role) in columns:
            raise InputError(
                f"{table.name}: column {table.roles[role]!r} holds the answers, so it cannot be "
                f"among {spell('attributes')}."
            )
    return columns


def varying_columns(table: Table, grouped: Grouped) -> list[str]:
    """The unused columns that differ within a task, apart from row and screen numbers."""
    rows = grouped.task_rows()
    return [
        column
        for column in table.others()
        if squash(column) not in _ROW_NUMBERS
        and not is_constant(table, column, grouped.task, rows, folded=True)
    ]


def find_none(table: Table, items: Labels, item: Ints, columns: Sequence[str]) -> int | None:
    """The item that stands for "none of these": as given, or by its name or empty attributes."""
    given = table.options.get("none")
    names = [squash(value) for value in items.values]
    if given == "":
        return None
    if given is not None:
        found = [p for p in items.find([given]) if p >= 0]
        found = found or [p for p, name in enumerate(names) if name == squash(given)]
        if not found and not table.scoring:
            raise InputError(
                f"{table.name} has no item {given!r} for {spell('none')}. "
                f"Its items are {listed(items.values, 10)}."
            )
        return int(found[0]) if found else None
    found = [p for p, name in enumerate(names) if name in NONE and (columns or name != "none")]
    if columns and not found:
        described = _described(table, columns)
        found = list(np.flatnonzero(np.bincount(item[described], minlength=len(items)) == 0))
    if len(found) != 1:
        return None
    table.options["none"] = name = items.values[int(found[0])]
    table.notes.append(f'Item {name!r} is read as "none of these".')
    return int(found[0])


def _described(table: Table, columns: Sequence[str]) -> Bools:
    """The rows with an attribute. Design tools give "none" a 0 for each, price and all."""
    pairs = [(c, parse_numbers(table, c.values, ask=False)) for c in map(table.cells, columns)]
    priced = any(cells.where(~numbers.is_in([0.0, 1.0])).any() for cells, numbers in pairs)
    # Attributes that were listed may be a few of many, so their zeros say nothing.
    zeros = priced and len(columns) > 1 and "attributes" not in table.options
    return ~np.all([c.where(is_missing(c.values) | ((v == 0) & zeros)) for c, v in pairs], axis=0)


def attribute_fields(
    table: Table, columns: list[str], order: Ints, exempt: Bools
) -> dict[str, Any]:
    """The `attributes` and `constants` of the rows in `order`. `exempt` rows may be empty."""
    categorical = {table.column(n, "categorical") for n in table.options.get("categorical", ())}
    table.options["attributes"] = columns
    if not columns:
        return {}
    frame = pl.DataFrame(_attribute(table, c, c in categorical, order, exempt) for c in columns)
    if levels := [column.name for column in frame if column.dtype == pl.String]:
        table.options["categorical"] = levels
    return {"attributes": frame, "constants": bool(table.options.get("constants"))}


def _attribute(table: Table, column: str, levels: bool, order: Ints, exempt: Bools) -> pl.Series:
    cells = table.cells(column)
    lacking = (
        '{} gives this attribute no value. Fill it in or, if the row is a "none" option, '
        f"name its item with {spell('none')}."
    )
    if levels or not _is_numeric(table, column):
        table.refuse(table.empty(column) & ~exempt, column, lacking)
        values = tidy_ids(table, cells.values).cast(pl.String).gather(cells.codes[order])
        return values.set(pl.Series(exempt[order]), None).alias(column)
    numbers = parse_numbers(table, cells.values)
    table.refuse(missing(table, column) & ~exempt, column, lacking)
    table.refuse(
        cells.where(numbers.is_null()) & ~exempt,
        column,
        "{} is not a number, as most of this column is. Correct it or, if the values are levels, "
        f"give {spell('categorical', column)}.",
    )
    return numbers.fill_null(0).gather(cells.codes[order]).alias(column)


def _is_numeric(table: Table, column: str) -> bool:
    """Whether a column is meant as numbers, so that a stray word in it is a mistake."""
    if table.frame[column].dtype in (pl.Categorical, pl.Enum):
        return False
    cells = table.cells(column)
    number = cells.where(parse_numbers(table, cells.values, ask=False).is_not_null())
    return bool(2 * number.sum() > (~missing(table, column)).sum())
