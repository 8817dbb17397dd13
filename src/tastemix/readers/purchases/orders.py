"""What a log says once for each order: on the order's first line, or in a table of its own."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.readers.columns.ids import encode
from tastemix.readers.framework import Draft, Reading, Request
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.table import Table, trimmed

_OF_A_LINE = ("item", "name", "category", "quantity", "amount", "price", "discount", "rating")
_FEW_FILES = 12  # a shop's tables; more are parts of one log


def fill_down(table: Table, reading: Reading) -> list[str]:
    """Give every line of an order the cells that only one of its lines has, and list the columns.

    An order has one customer and one time. Of any other column, only first lines may be filled.
    """
    marks = reading.columns("person", "time", "status", "cancelled", "test")
    if not any(table.empty(column).any() for column in marks):
        return []
    order, rows, filled = reading.options.get("order"), np.arange(len(table)), []
    if (bare := _bare_rows(table, reading)) is not None:
        first = np.maximum.accumulate(np.where(bare, 0, rows))
    elif order:
        first = _first_of_order(table, order, rows)
        for column in reading.columns("person", "time"):
            if (empty := table.empty(column)).any():
                source = np.where(empty, _first_of_order(table, order, rows[~empty]), rows)
                if (source != rows).any():
                    table.replace_column(table.frame[column].gather(source))
                filled.append(column)
    else:
        return []
    later = pl.Series(first != rows)
    for column in table.others([*reading.columns(*_OF_A_LINE), *filled]) if later.any() else ():
        values = table.frame[column]
        if not trimmed(values.filter(later)).count():
            table.replace_column(values.gather(first))
            filled.append(column)
    return filled


def _bare_rows(table: Table, reading: Reading) -> Bools | None:
    """The rows that go with the one above, if the log is laid out as a report is."""
    key, person = reading.column("order") or reading.column("time"), reading.column("person")
    bare = np.all([table.empty(c) for c in reading.columns("order", "person", "time")], axis=0)
    if key and 10 * bare.sum() >= len(table) and not bare[0] and (table.empty(key) == bare).all():
        return np.asarray(bare)
    if key or not person or bare[0]:
        return None
    if 2 <= (~bare).sum() < bare.sum() and not table.repeats(person):  # or else they are guests
        fact = f"Gave {{lines}} with no {person!r} to the one above, as nobody is named twice."
        table.note(bare, "filled-down", fact)
        return np.asarray(bare)
    return None


def _first_of_order(table: Table, order: str, among: Ints) -> Ints:
    """For each row, the first of these that is in its order, or else itself."""
    values, codes = table.cells(order)
    starts = np.full(len(values), -1)
    starts[codes[among[::-1]]] = among[::-1]
    alone = table.empty(order) | (starts[codes] < 0)
    return np.where(alone, np.arange(len(table)), starts[codes])


def carry_over(last: pl.DataFrame, table: Table, reading: Reading) -> None:
    """Let an order that was cut between two pieces start again in the second.

    `last` is the earlier piece's last row, in its column of orders and those that were filled down.
    """
    key = reading.options.get("order") or reading.column("time")
    if not (key and key in last and {*last.columns} <= {*table.columns}):
        return
    ours, theirs = (trimmed(frame[key][:1].cast(pl.String))[0] for frame in (last, table.frame))
    keys = [c for c in reading.columns("order", "person", "time") if c in table.frame]
    bare = all(table.empty(column)[0] for column in keys)
    if (ours == theirs and reading.options.get("order")) or (bare and {*keys} <= {*last.columns}):
        for column in (column for column in last.columns if table.empty(column)[0]):
            parts = [last[[column]], table.frame[1:, [column]]]
            table.replace_column(pl.concat(parts, how="vertical_relaxed").to_series())


def load(origin: Origin, request: Request) -> Table | None:
    """Lines joined to their orders: those in `orders=`, or in another file or sheet."""
    if "orders" in request.given:
        lines = max(origin.sheets().values(), key=len)
        return with_orders(lines, side_table(request.given["orders"]), request)
    if origin.text or origin.files or not origin.path or "sheet" in request.given:
        return None
    sheets = origin.sheets().items()
    return paired((replace(table, name=f"sheet {name!r}") for name, table in sheets), request)


def are_a_shop(origin: Origin) -> bool:
    """Whether a few files may be a shop's tables, to go by their names."""
    stems = [squash(path.stem) for path in origin.files or ()]
    named = any(re.search("line|item|product|detail|position", stem) for stem in stems)
    return 1 < len(stems) <= _FEW_FILES and named and not all(re.search(r"\d", s) for s in stems)


def paired(tables: Iterable[Table], request: Request) -> Table | None:
    """The join of a shop's tables, if one has items but no customers, and one the other way."""

    def has(table: Table, role: str) -> bool:
        named = request.options.get(role)
        return any(map(table.matches, [named] if named else request.usual[role]))

    tables = list(tables)
    lines = [t for t in tables if has(t, "item") and has(t, "order") and not has(t, "person")]
    orders = [t for t in tables if has(t, "person") and not has(t, "item")]
    orders = [t for t in orders if has(t, "order")] or [
        t for t in orders if "order" in squash(t.name)
    ]
    if len(lines) != 1 or len(orders) != 1:
        return None
    joined = with_orders(lines[0], orders[0], request)
    for table in tables:
        if table not in (*lines, *orders):
            joined.say("table-unused", f"Did not use {table.name}, which has no orders or lines.")
    return joined


def with_orders(lines: Table, orders: Table, request: Request) -> Table:
    """The lines, each with the other columns of its order."""
    named = {"order": request.options["order"]} if request.options.get("order") else {}
    key = Draft(lines, Request(request.kind, request.usual, named)).need("order")
    usual = Draft(orders, Request(request.kind, request.usual)).usual
    theirs = next(iter(orders.matches(key) or orders.matches("id")), None) or usual("order")
    if theirs is None:
        problem = f"{orders.name} has no column {key!r} to join it to {lines.name}. Name one with "
        raise InputError(problem, Option("order"), f". {orders.contents()}")
    ids, code = encode(orders, orders.cells(theirs))
    row = np.full(len(ids) + 1, -1)
    row[code[::-1]] = np.arange(len(orders))[::-1]
    again = (code >= 0) & (row[code] != np.arange(len(orders)))
    orders.refuse(again, theirs, "the order {} has an earlier row too. Delete one of them.")
    row[-1] = -1
    mine, line = encode(lines, lines.cells(key))
    own = pl.DataFrame({"id": ids.values.cast(pl.String)}).with_row_index("at")
    found = mine.values.cast(pl.String).replace_strict(own["id"], own["at"], default=len(ids))
    at = pl.Series(row[np.append(found.to_numpy(), len(ids))[line]])
    if (at < 0).all():
        raise InputError(f"No {key!r} of {lines.name} is a {theirs!r} of {orders.name}.")
    extra = [column for column in orders.columns if column != theirs and not lines.matches(column)]
    added = orders.frame.select(pl.col(extra).gather(at.set(at < 0, None)))
    joined = lines.derived(lines.frame.hstack(added))
    joined.typed = lines.typed and orders.typed
    joined.drop((at < 0).to_numpy(), "no-order", f"Dropped {{lines}} of no order in {orders.name}.")
    return joined
