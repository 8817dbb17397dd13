"""A row for each basket, with its items in one cell or in a column each."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Ints, owners, take_groups
from tastemix.data import Purchases
from tastemix.readers.columns.grids import split_lists
from tastemix.readers.columns.tasks import unnamed_ids
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.purchases import logs, roles
from tastemix.readers.tables.names import names, squash
from tastemix.readers.tables.table import Table, trimmed

_PLURAL = names(
    "items products skus articles basket itemset lineitems productlist itemlist purchases itemids "
    "productids"
)
_NUMBERED = re.compile(r"(?:item|product|productitem|sku|article)(\d+)(name|sku)?")
_TIMES = r"^(\d{1,6}) ?[x\u00d7] +| [x\u00d7] ?(\d{1,2})$"  # as in "2 x Latte" and "Latte x2"
_IN_NAMES_TOO = (" / ", " + ", " & ", " ")
_SAMPLE = 2_000


def detect_cell(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if table.matches("Lineitem name"):
        return
    plural = [c for c in table.spelt(*_PLURAL) if not table.frame[c].dtype.is_numeric()]
    column = next(filter(None, [*draft.listed("basket"), draft.usual("item"), *plural]), None)
    if column is None:
        return
    said = draft.listed("basket") or draft.options.get("layout") == IN_A_CELL.name
    if draft.later and "item" in draft.options and not said:  # the model's own log had no lists
        return
    plainly = bool(said) or (column in plural and not draft.usual("quantity"))
    if (separator := _separator(table.frame[column], plainly)) is not None:
        draft.options.setdefault("quantity", "")  # of the whole basket
        draft.give("basket", [column])
        draft.options["layout"] = IN_A_CELL.name  # a later file may be too short to show it
        shape = f"A row for each basket, with its items listed in {column!r}"
        yield _with_the_rest(draft, shape, separator=separator)


def _separator(values: pl.Series, said: bool) -> str | None:
    """What parts the items in a cell, if cells are lists. "Mug, blue" is one product's name.

    Unless the heading has `said` so, some items must come first in one list and later in another.
    """
    if values.dtype == pl.List:
        return ""
    if values.dtype != pl.String:
        return None
    values = values.head(_SAMPLE).drop_nulls()
    uses = {sign: values.str.contains(sign, literal=True).sum() for sign in "|;\n,"}
    separator = max(uses, key=lambda sign: uses[sign] * (1 if sign == "," else 4))
    if uses[separator]:
        mixed = _moving(values, separator) >= 0.2 and 4 * uses[separator] >= len(values)
        return separator if said or mixed else None
    for sign in _IN_NAMES_TOO if values.n_unique() > 4 else ():
        if 4 * values.str.contains(sign, literal=True).sum() >= len(values) and (
            _moving(values, sign) > 0.5
        ):
            return sign
    return "|" if said else None


def _moving(values: pl.Series, separator: str) -> float:
    """The share of the items that come first in one list and later in another."""
    bounds, items, _ = split_lists(values.unique(), separator)
    items, first = items.str.replace(_TIMES, ""), np.isin(np.arange(len(items)), bounds)
    return len({*items.filter(first)} & {*items.filter(~first)}) / max(1, items.n_unique())


def detect_columns(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if "item" in request.given:
        return
    families: dict[str | None, list[str]] = {}
    for column in draft.others():
        if match := _NUMBERED.fullmatch(squash(column)):
            families.setdefault(match[2], []).append(column)
    columns = draft.listed("basket") or next(iter(families.values()), [])
    if draft.insisted:
        columns = draft.listed("basket", "columns") or columns
    if len(columns) < 2 or (not draft.insisted and _are_counts(table, columns)):
        return
    draft.give("basket", columns)
    yield _with_the_rest(draft, "A row for each basket and a column for each item in it")


def _are_counts(table: Table, columns: list[str]) -> bool:
    """Under "item1" and "item2", numbers that repeat within rows, or zeros, count those items."""
    rows = table.frame[columns].head(_SAMPLE).cast(pl.Float64, strict=False).to_numpy()
    numeric = np.isfinite(rows).sum() == table.frame[columns].head(_SAMPLE).count().to_numpy().sum()
    again = (np.diff(np.sort(rows, axis=1), axis=1) == 0).any(axis=1).mean() > 0.1
    gaps = (np.isnan(rows[:, :-1]) & np.isfinite(rows[:, 1:])).any()
    return bool(numeric and (again or gaps or (rows == 0).any() or np.nanmax(rows, initial=0) < 10))


def _with_the_rest(draft: Draft, shape: str, **details: Any) -> Reading:
    """Baskets need not say whose they are. Each is then a person."""
    if not (draft.usual("person") or draft.usual("order")):
        ids = unnamed_ids(draft) or next(iter(draft.table.matches("id")), None)
        draft.options["person"] = ids or ""
    if draft.options.get("count") == "units":  # the lists themselves say how many
        details["units"] = draft.options.pop("count")
    roles.find_the_rest(draft, anonymous=True)
    draft.options["count"] = details.pop("units", draft.options["count"])
    return draft.reading(shape, **details)


def build_cell(table: Table, reading: Reading) -> Purchases:
    column, separator = reading["basket"], reading.details["separator"]
    values, codes = (
        table.cells(column) if separator else (table.frame[column], np.arange(len(table)))
    )
    bounds, items, _ = split_lists(values, separator)
    bounds, entries = take_groups(bounds, codes)
    return from_baskets(table, reading, owners(bounds), items.gather(entries))


def build_columns(table: Table, reading: Reading) -> Purchases:
    columns = table.frame[reading.columns("basket")]
    items = trimmed(pl.concat(columns.cast(pl.String) if len({*columns.dtypes}) > 1 else columns))
    filled = items.is_not_null().to_numpy()
    basket = np.tile(np.arange(len(table)), columns.width)
    return from_baskets(table, reading, basket[filled], items.filter(filled))


def from_baskets(table: Table, reading: Reading, basket: Ints, items: pl.Series) -> Purchases:
    """Read the log that has a line for each of these items, given the row that each is from."""
    empty = np.setdiff1d(np.arange(len(table)), basket)  # their people stay, with nothing bought
    basket, items = np.append(basket, empty), items.extend_constant(None, len(empty))
    number = pl.Series(basket + 1)
    added = {"item": items} | {
        r: number for r in ("person", "order") if not (reading.column(r) or reading.options.get(r))
    }
    if items.dtype == pl.String and items.str.contains(_TIMES).any():
        before, after = items.str.extract_groups(_TIMES).struct.unnest().cast(pl.Int32)
        added["quantity"] = before.fill_null(after).fill_null(1)
        added["item"] = items.str.replace(_TIMES, "")
    frame = table.frame.drop(reading.columns("basket"))
    columns = [column.gather(basket) for column in frame]
    columns += [values.alias(f"({role})") for role, values in added.items()]
    own = {f"({role})": role for role in added}
    log = table.derived(pl.DataFrame(columns), basket)
    options = {**reading.options, "order": reading.options.get("order") or "(order)"}
    details = {**reading.details, "order totals": True}
    given = {c: "amount" if role == "price" else role for c, role in reading.roles.items()}
    return logs.build(log, replace(reading, roles=given | own, options=options, details=details))


IN_A_CELL = Layout("basket-cell", detect_cell, build_cell, roles=("basket",))
IN_COLUMNS = Layout("basket-columns", detect_columns, build_columns, roles=("basket",))
