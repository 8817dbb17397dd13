"""A row for each line: a till's log, or the order export of Shopify, WooCommerce or Square."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data import Labels, Purchases
from tastemix.readers.columns.ids import encode, encode_items, person_cells
from tastemix.readers.columns.people import find_people
from tastemix.readers.columns.sorting import sort_keys
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.purchases import roles, sales
from tastemix.readers.purchases.headings import LINE_NAMES
from tastemix.readers.purchases.lines import Coded, Lines
from tastemix.readers.purchases.orders import fill_down
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Cells, Table, trimmed
from tastemix.readers.tables.times import read_times

CODED = ("person", "item", "quantity", "amount", "price", "name", "category")


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    roles.by_position(draft)
    roles.find_item(draft)
    roles.find_the_rest(draft)
    counting = "its units" if draft.options["count"] == "units" else "once"
    yield draft.reading(f"A row for each line, counting {counting}")


def build(table: Table, reading: Reading) -> Purchases:
    table.code(reading.columns(*CODED))
    fill_down(table, reading)
    lines, people = clean_lines(table, reading)
    lines = sales.share_totals(lines, reading, table.notes)
    fields = lines.fields(reading.options.get("count") == "units", table.notes)
    return Purchases(
        **people, **fields, catalogue=catalogue(names(table, reading, lines), fields["items"])
    )


LAYOUT = Layout("log", detect, build)


def clean_lines(table: Table, reading: Reading, whole: bool = True) -> tuple[Lines, dict[str, Any]]:
    """A log's usable lines in the order of its rows, and the fields that describe its people.

    Only the `whole` log can tell which spelling of an item is the commonest.
    """
    item, time, order = reading["item"], reading.column("time"), reading.options.get("order")
    person = reading.column("person")
    _name_the_uncoded(table, item, reading.column("name"))
    sales.drop_unsold(table, reading)
    if person:
        drop_nobody(table, person, "lines")
    table.drop_unanswered([item], "no-item", "Dropped {lines} with no item.")
    people = find_people(table, person)
    items, codes = (encode_items if whole else encode)(table, table.cells(item))
    quantity, times = sales.quantities(table, reading), None
    if time:
        times = Coded(
            *read_times(table, time, reading.options.get("dates"), reading.column("clock"))
        )
        times = times if (times.values == times.values).all() else None  # no line has one
    orders = _order_codes(table, order) if order else None
    amount = sales.amounts(table, reading, quantity)
    lines = Lines(len(people.labels), people.person, items, codes, quantity, times, orders, amount)
    return lines, people.fields(table, reading, times.each if times else None)


def drop_nobody(table: Table, person: str, rows: str) -> None:
    cells = person_cells(table, person)
    nobody = cells.where(cells.values.is_null())
    table.drop(nobody, "no-customer", f"Dropped {{{rows}}} with no customer.")


def _name_the_uncoded(table: Table, item: str, name: str | None) -> None:
    """Web shops sell products that were never given a SKU. Those go by their names."""
    if not name or squash(name) not in ("name", *LINE_NAMES):
        return
    if (uncoded := table.empty(item) & ~table.empty(name)).any():
        ids, labels = (trimmed(table.frame[column]).cast(pl.String) for column in (item, name))
        known = pl.DataFrame({"name": labels, "id": ids}).drop_nulls().unique()
        known = known.filter(known["name"].is_unique())  # a SKU that only later orders had
        table.replace_column(ids.fill_null(labels.replace(known["name"], known["id"])))
        fact = f"Told the product by its name in {{lines}} with no {item!r}."
        table.note(uncoded, "item-by-name", fact)


def _order_codes(table: Table, column: str) -> Ints:
    """Each line's order as a number. A line that names none is an order by itself."""
    ids = table.frame[column]
    if ids.dtype.is_signed_integer() and len(ids) and not ids.has_nulls() and (ids >= 0).all():
        # Orders are many, and sorting them is quicker than hashing.
        ordered, rows = sort_keys(
            ids.to_numpy().astype(np.int64), np.arange(len(ids), dtype=np.int32)
        )
        code: Ints = np.empty(len(ids), np.int32)
        code[rows] = np.cumsum(np.diff(ordered, prepend=ordered[0]) > 0, dtype=np.int32)
        return code
    values, codes = table.cells(column)
    if values.dtype == pl.String:  # numbers sort as numbers, and no order is refused for its id
        numbers = values.cast(pl.Int64, strict=False)
        values = numbers if numbers.count() == values.count() else values
    orders, code = encode(replace(table, typed=True), Cells(values, codes))
    if len(alone := np.flatnonzero(code < 0)):
        code = code.copy()
        code[alone] = len(orders) + np.arange(len(alone))
    return code


def names(table: Table, reading: Reading, lines: Lines) -> dict[str, pl.DataFrame]:
    """For `name` and `category`, how many `lines` give each item (`id`) each `label`."""
    found = {}
    for role in ("name", "category"):
        if column := reading.column(role):
            values, codes = table.cells(column)
            pairs = pl.DataFrame({"item": lines.item, "code": codes}).group_by("item", "code").len()
            found[role] = pl.DataFrame(
                {
                    "id": lines.items.values.gather(pairs["item"]).cast(pl.String),
                    "label": values.cast(pl.String).gather(pairs["code"]),
                    "lines": pairs["len"],
                }
            )
    return found


def catalogue(labels: dict[str, pl.DataFrame], items: Labels) -> pl.DataFrame | None:
    """Each item's commonest name and category. Clerks also write "damaged" where the name goes."""
    ids, columns = items.values.cast(pl.String), []
    for role, counts in labels.items():
        known = pl.col("label") != ("None" if role == "category" else "")  # as Square writes it
        totals = counts.filter(known).group_by("id", "label").sum()
        best = totals.sort("lines", "label", descending=[True, False]).unique("id", keep="first")
        label = ids.replace_strict(best["id"], best["label"], default=None, return_dtype=pl.String)
        columns.append((label.fill_null(ids) if role == "name" else label).alias(role))
    return pl.DataFrame(columns) if columns else None
