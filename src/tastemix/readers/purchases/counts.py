"""A row for each person and a column of counts for each item, as a pivot table has."""

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np

from tastemix.data import Purchases
from tastemix.errors import listed
from tastemix.messages import Option
from tastemix.readers.columns.ids import named_items
from tastemix.readers.columns.people import find_people
from tastemix.readers.columns.tasks import unnamed_ids
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import POSSIBLE, SURE, Draft, Layout, Reading, Request
from tastemix.readers.purchases.lines import MOST_UNITS, Coded, Lines
from tastemix.readers.purchases.logs import drop_nobody
from tastemix.readers.purchases.roles import refuse_headless
from tastemix.readers.tables.names import DEMOGRAPHICS, NAMELESS, TOTALS, squash
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Cells, Table
from tastemix.readers.tables.values import is_missing, numbers, parse_numbers, words

_ENOUGH = 10  # rows, in which a column of counts should show a gap
_QUESTION = re.compile(r"(?i)q\d|sys_|cbc|choice|rank")


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    columns = draft.listed("count", "columns")
    logged = any(draft.usual(role) for role in ("item", "quantity", "time"))
    if logged and not draft.insisted:
        return
    refuse_headless(draft)
    if not (draft.insisted or columns) and all(map(NAMELESS.fullmatch, table.columns)):
        counted = len(table.columns) > 4 and all(_holds_counts(table, c) for c in table.columns[1:])
        if draft.options.get("header") is False and not counted:
            return
        if len(table.columns) < 5 and not draft.later and _may_be_a_log(table):
            meanings = {"counts": "each column is an item", "log": "a person, an item and so on"}
            raise question(f"The columns of {table.name} have no names", "layout", meanings)
    draft.give("count", columns)
    person = draft.find("person") or _find_ids(draft)
    find_weights(draft)
    evidence = SURE
    if not columns:
        rest = draft.others([draft.usual("order")])
        counts = [column for column in rest if _holds_counts(table, column)]
        # A log with unusual headings has numbers too, but its people come again and again.
        repeats = person and table.repeats(person)
        if not draft.insisted and (repeats or len(counts) < max(2, len(rest) / 2)):
            return
        columns = [c for c in counts if squash(c) not in TOTALS + DEMOGRAPHICS] or counts
        columns, evidence = _bought(draft, columns, person)
        if left := listed(column for column in counts if column not in columns):
            advice = "To do so, list ", Option("columns"), "."
            draft.options["columns"] = columns  # a short later file may not tell them apart
            draft.note("not-items", f"Did not take {left} for items.", *advice)
        draft.give("count", columns)
    if columns:
        shape = f"A row for each person and a column of counts for {listed(columns)}"
        yield draft.reading(shape, evidence)


def _may_be_a_log(table: Table) -> bool:
    """Whether the first two columns are hardly ever 0, as ids are."""
    first = table.columns[:2]
    zeros = (table.cells(c).where(_cells(table, c).values == 0).mean() for c in first)
    return len(table) >= _ENOUGH and len(first) == 2 and max(zeros) < 0.1


def _find_ids(draft: Draft) -> str | None:
    """A column of ids under any heading, which must not become an item that is bought often."""
    table, first = draft.table, draft.table.columns[0]
    if "person" in draft.options or first in draft.roles:
        return None
    person = unnamed_ids(draft) or draft.usual("order")
    if not person and (squash(first) == "id" or not _holds_counts(table, first)):
        person = first
    columns = (
        [] if person or draft.later else [c for c in draft.others() if _holds_counts(table, c)]
    )
    numeric = {column: _counts(table, column) for column in columns}
    total = sum(values.mean() for values in numeric.values())
    for column, values in numeric.items() if min(len(numeric), len(table)) > 2 else ():
        apart = len({*values}) == len(table) and (values.all() or len(table) >= _ENOUGH)
        large = values.mean() > 10 * (total - values.mean()) / (len(numeric) - 1)
        rising = (column == first or len(table) >= _ENOUGH) and (np.diff(values) > 0).all()
        if apart and (large or rising) and squash(column) not in TOTALS + DEMOGRAPHICS:
            problem = f"{table.name}, column {column!r} has another number in each row"
            meanings = {column: "they are people's ids", "": "they are not"}
            raise question(f"{problem}. That has two readings", "person", meanings)
    draft.give("person", [person] if person else [])
    return person


def _counts(table: Table, column: str) -> np.ndarray:
    cells = _cells(table, column)
    return cells.values.fill_null(0).to_numpy()[cells.codes]


def _cells(table: Table, column: str) -> Cells:
    """A column as numbers, where "True" is 1 and an empty cell 0."""
    values, codes = table.cells(column)
    truth = words(values).replace_strict({"true": 1, "false": 0}, default=None)
    numbers = parse_numbers(table, values, ask=False).fill_null(truth)
    return Cells(numbers.set(is_missing(values), 0), codes)


def _bought(draft: Draft, columns: list[str], person: str | None) -> tuple[list[str], int]:
    """The columns that count items, and the evidence that they do.

    Nobody buys everything, so counts have gaps, as a survey's answers do not. Among columns with
    gaps, one that is always filled, and in order or ten times as large, is an id, a year or a sum.
    """
    table = draft.table
    counts = (_counts(table, column) for column in columns)
    gaps, means, ordered = np.array(
        [((v == 0).sum(), v.mean(), (np.diff(v) >= 0).all() and v[-1] > 1) for v in counts]
    ).T
    if len(table) >= _ENOUGH and (gaps > 1).sum() > 1 and not draft.later:
        apart = (gaps <= 1) & ((means > 10 * means[gaps > 1].max()) | (ordered > 0))
        columns, gaps = [*compress(columns, ~apart)], gaps[~apart]
    asked = sum(bool(_QUESTION.match(column)) for column in columns) > 1
    full = (gaps > 0).mean() < 0.25 and (len(table) >= _ENOUGH or not person)
    return columns, POSSIBLE if (asked or full) and not draft.later else SURE


def _holds_counts(table: Table, column: str) -> bool:
    cells = _cells(table, column)
    return bool(cells.where(cells.values.is_not_null()).mean() > 0.5)


def build(table: Table, reading: Reading) -> Purchases:
    person, columns = reading.column("person"), reading.columns("count")
    if person:
        drop_nobody(table, person, "rows")
    items, position = named_items(table, [table.title(column) for column in columns])
    people = find_people(table, person)
    rows, counts = [], []
    for column in columns:
        if words(table.cells(column).distinct()).is_in(["true", "false"]).all():
            count = _counts(table, column)
        else:
            count = np.nan_to_num(numbers(table, column, allow_empty=True))
        problem = "{} is not a count. For a log, name the column of items with "
        table.refuse((count < 0) | (count > MOST_UNITS), column, problem, Option("item"), ".")
        rows.append(np.flatnonzero(count))
        counts.append(count[rows[-1]])
    item = np.repeat(position, [len(filled) for filled in rows])
    quantity = Coded(np.concatenate(counts), np.arange(len(item)))
    lines = Lines(len(people.labels), people.person[np.concatenate(rows)], items, item, quantity)
    return Purchases(**people.fields(table, reading), **lines.fields(True, table.notes))


LAYOUT = Layout("counts", detect, build, roles=("count",))
