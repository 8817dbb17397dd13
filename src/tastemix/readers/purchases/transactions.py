"""A basket on each line of a text file with no header, as market-basket tools write them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import bounds_of, owners
from tastemix.data import Purchases
from tastemix.readers.framework import Layout, Reading, Request
from tastemix.readers.purchases.baskets import from_baskets
from tastemix.readers.tables.delimited import separator_of
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table

_SAMPLE = 500  # lines


def _are_lists(value: object) -> bool:
    nested = (list, tuple, set, frozenset)
    return (
        isinstance(value, list | tuple)
        and bool(value)
        and all(isinstance(v, nested) for v in value)
    )


def _may_be_lines(lists: Any) -> bool:
    """Whether short lists of one length start with what none has later, as records of a log do."""
    if len(lists) < 4 or {len(row) for row in lists[:_SAMPLE]} not in ({2}, {3}, {4}):
        return False
    firsts, seconds, *_ = zip(*(map(str, row) for row in lists[:_SAMPLE]), strict=True)
    return isinstance(lists[0], tuple) or {*firsts}.isdisjoint(seconds)


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    with suppress(csv.Error):
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [cells for row in rows if (cells := [c.strip() for c in row if c.strip()])]
    return []


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    if _are_lists(origin.value):
        if request.options.get("layout") == "log" and _may_be_lines(origin.value):
            return
        if "layout" not in request.given and not request.later and _may_be_lines(origin.value):
            meanings = {
                "log": "each is a person, an item and so on",
                LAYOUT.name: "each is a basket",
            }
            raise question("The lists have two readings", "layout", meanings)
        yield Reading("A list for each basket", options=request.only("a list", "count"))
        return
    insisted = request.options.get("layout") == LAYOUT.name
    if origin.text is None or any(map(request.given.get, ("person", "item", "roles", "columns"))):
        return
    head = origin.text.head[:100_000]
    separator = separator_of(head) if any(sign in head for sign in ",;\t|") else " "
    rows = _rows(head.split("\n")[:_SAMPLE], separator)
    headings = {*request.usual["person"], *request.usual["item"]}
    # Under a heading for each person and one for their items, the items may run on.
    headed = len(rows) > 3 and len(rows[0]) == 2 and squash(rows[0][0]) in request.usual["person"]
    if headed := headed and 3 * sum(len(row) > 2 for row in rows) > len(rows):
        del rows[0]
    if not rows or any(squash(cell) in headings for row in rows[:5] for cell in row):
        return
    uses = Counter(cell for row in rows for cell in set(row))
    ids = headed or (len(rows) > 3 and all(uses[row[0]] == 1 for row in rows))
    baskets = [row[ids:] for row in rows]
    if separator == " " and not all(cell.isdigit() for cell in uses):
        if not insisted:
            return
        separator, ids = ",", False
    if insisted or (request.given.get("header") is not True and _are_baskets(baskets, uses)):
        shape = "A line for each basket" + ", after the person's id" * ids
        options = request.only("a list of baskets", "count", "header") | {"layout": LAYOUT.name}
        details = {"separator": separator, "ids": ids, "headed": headed}
        yield Reading(shape, options=options, details=details)


def _are_baskets(rows: list[list[str]], uses: Counter[str]) -> bool:
    """Lines differ in length, repeat no item, and share items across places, as the first does."""
    sizes = Counter(map(len, rows))
    if not rows[0]:
        return False
    firsts, rest = {cell for row in rows for cell in row[:1]}, {c for row in rows for c in row[1:]}
    numbers = all(cell.isdigit() for cell in uses)
    if max(sizes.values()) > 0.8 * len(rows):  # as in a table, so every sign must be there
        named = len(rows) > 9 and not any(re.match(r"[-+\d]", cell) for cell in uses)
        if not (named and 2 * len(firsts & rest) > len(firsts | rest) and uses[rows[0][0]] > 1):
            return False
    distinct = np.mean([len({*row}) == len(row) for row in rows]) > 0.9
    shared = 2 * sum(uses[cell] > 1 for cell in rows[0]) >= len(rows[0])
    moving = 3 * len(firsts & rest) >= min(len(firsts), len(rest))
    if len(sizes) > 2 and 1 < len(rows[0]) < max(sizes):  # too short for a header
        shared, moving = True, bool(firsts & rest)
    logged = any(re.match(r"\d+[-/.]\d+[-/.]\d", cell) for cell in uses)  # dates
    return bool(distinct and shared and moving and not logged and (len(sizes) > 2 or not numbers))


def build(origin: Origin, reading: Reading) -> Purchases:
    if _are_lists(origin.value):
        rows, people = origin.value, [*range(len(origin.value))]
    else:
        assert origin.text
        rows = _rows(origin.text.data[:].decode().split("\n"), reading.details["separator"])
        rows, ids = rows[reading.details["headed"] :], reading.details["ids"]
        people = [row.pop(0) for row in rows] if ids else [*range(1, len(rows) + 1)]
        origin.notes += origin.text.notes
    table = Table(
        pl.DataFrame({"person": people}), origin.name, not origin.text, notes=origin.notes
    )
    cells = [cell for row in rows for cell in row]
    whole = all(isinstance(cell, int | np.integer) and abs(int(cell)) < 2**63 for cell in cells)
    items = pl.Series(
        cells if whole else [None if c is None else str(c) for c in cells],
        dtype=pl.Int64 if whole else pl.String,
    )
    basket = owners(bounds_of(np.array([len(row) for row in rows], np.int64)))
    return from_baskets(table, Reading("", {"person": "person"}, reading.options), basket, items)


LAYOUT = Layout("basket-lines", detect, build, takes="origin")
