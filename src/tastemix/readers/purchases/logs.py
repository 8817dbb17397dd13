"""Purchases from a till's log, from a table of people x items, or from a matrix."""

from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Bools, owners
from tastemix.data import Labels, Purchases, Source
from tastemix.errors import InputError, listed
from tastemix.readers.columns.ids import encode, encode_items, named_items, person_cells
from tastemix.readers.columns.people import find_people
from tastemix.readers.columns.tasks import unnamed_ids
from tastemix.readers.purchases.lines import Coded, Lines
from tastemix.readers.tables import limits
from tastemix.readers.tables.names import DEMOGRAPHICS, TOTALS, spell, squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.times import could_be_times, parse_stamps, read_times
from tastemix.readers.tables.values import is_missing, number_cells, numbers, parse_numbers, words

MOST_UNITS = 1e15  # on one line; sums of such counts stay far inside float32
_CREDIT = r"^(credit ?(note|memo)|return|refund|gutschrift|retoure)(s|ed)?$"


def purchases_from_table(table: Table) -> Purchases:
    if table.usual("item") is None and (columns := _count_columns(table)):
        return _from_counts(table, columns)
    lines, people = clean_lines(table)
    fields = lines.fields(table.options["count"] == "units", table.notes)
    return Purchases(**people, **fields, source=log_source(table))


def log_source(table: Table) -> Source:
    counting = "its units" if table.options["count"] == "units" else "once"
    return table.source(f"A row for each line, counting {counting}")


def clean_lines(table: Table, whole: bool = True) -> tuple[Lines, dict[str, Any]]:
    """A log's usable lines in the order of its rows, and the fields that describe its people.

    Only the `whole` log can tell which spelling of an item is the commonest.
    """
    named_quantity = "quantity" in table.options
    person, item = table.need("person"), table.need("item")
    time, quantity = _filled(table, "time"), _filled(table, "quantity")
    counts = quantity and not named_quantity and squash(quantity) == "count"  # already summed
    table.options.setdefault("count", "units" if counts else "lines")
    if table.options["count"] == "units" and not table.scoring:
        table.need("quantity")
    if time:
        parse_stamps(table, time)
    table.code([column for column in (person, item, time, quantity) if column])
    _drop_nobody(table, person, "line")
    table.drop_unanswered([item], "Dropped {} with no item.", "line")
    people = find_people(table, person)
    items, codes = (encode_items if whole else encode)(table, table.cells(item))
    times = Coded(read_times(table, time), table.cells(time).codes) if time else None
    lines = Lines(len(people.labels), people.person, items, codes, _quantities(table), times)
    return lines, people.fields(table)


def _drop_nobody(table: Table, person: str, unit: str) -> None:
    cells = person_cells(table, person)
    table.drop(cells.where(cells.values.is_null()), "Dropped {} with no customer.", unit)


def _filled(table: Table, role: str) -> str | None:
    """A role's column, unless it was only guessed and holds nothing of the kind."""
    column = table.usual(role)
    if column and role not in table.options:
        values = table.frame[column].drop_nulls()
        if values.is_empty() or (role == "time" and not could_be_times(values.head(1_000))):
            return None
    return table.find(role)


def _quantities(table: Table) -> Coded | None:
    """Each line's quantity, negative where the log marks it as a return in any way."""
    column, credits = table.roles.get("quantity"), _credit_notes(table)
    if column:
        cells = number_cells(table, column)
        table.refuse(cells.where(cells.values.abs() > MOST_UNITS), column, "{} is too large.")
        quantity = Coded(cells.values.fill_null(1).to_numpy(), cells.codes)
    elif credits.any():
        quantity = Coded(np.ones(1), np.zeros(len(table), np.int32))
    else:
        _note_negatives(table)
        return None
    if not credits.any():
        return quantity
    codes = quantity.codes + credits * np.int32(len(quantity.values))
    return Coded(np.append(quantity.values, -np.abs(quantity.values)), codes)


def _note_negatives(table: Table) -> None:
    """Under a heading that is not known, returns would pass for purchases without a word."""
    for column in table.others() if "quantity" not in table.options else ():
        values = table.frame[column]
        if values.dtype.is_integer() and (values < 0).any():
            table.notes.append(
                f"Every line counts as a purchase, though {column!r} has negative numbers. "
                f"If they are returns, give {spell('quantity', column)}."
            )


def _credit_notes(table: Table) -> Bools:
    credits = np.zeros(len(table), bool)
    if invoice := table.usual("invoice"):
        ids = table.frame[invoice]
        if ids.dtype == pl.String and ids.head(1_000).str.contains(r"^ *\d+$").any():
            credits |= ids.str.contains(r"^ *CN?-?\d+ *$").fill_null(False).to_numpy()
    if document := table.usual("document"):
        cells = table.cells(document)
        credits |= cells.where(words(cells.values).str.contains(_CREDIT))
    if "quantity" not in table.roles and (amount := table.usual("amount")):
        cells = table.cells(amount)
        credits |= cells.where(parse_numbers(table, cells.values, ask=False) < 0)
    return credits


def _count_columns(table: Table) -> list[str]:
    """The columns of a table of people x items, or none if this is not such a table."""
    if table.usual("quantity") or table.usual("time"):
        return []
    if "columns" in table.options:
        return [table.column(name, "columns") for name in table.options["columns"]]
    first = table.frame.columns[0]
    person = table.usual("person") or unnamed_ids(table)
    if person is None and (squash(first) == "id" or not _holds_counts(table, first)):
        person = first
    rest = table.others([person or "", table.usual("weight") or ""])
    counts = [column for column in rest if _holds_counts(table, column)]
    # A log with unusual headings has numbers too, but its people come again and again.
    repeats = person and len(table.cells(person).distinct()) < np.sum(~table.empty(person))
    if repeats or len(counts) < max(2, len(rest) / 2):
        return []
    if person and not table.usual("person"):
        table.roles["person"] = person
    return counts


def _holds_counts(table: Table, column: str) -> bool:
    cells = table.cells(column)
    number = parse_numbers(table, cells.values, ask=False).is_not_null() | is_missing(cells.values)
    return bool(cells.where(number).mean() > 0.5)


def _from_counts(table: Table, columns: list[str]) -> Purchases:
    person = table.find("person")
    if person:
        _drop_nobody(table, person, "row")
    names = columns
    if "columns" not in table.options:
        names = [c for c in columns if squash(c) not in TOTALS + DEMOGRAPHICS] or names
    if len(names) < len(columns):
        left = listed(column for column in columns if column not in names)
        table.notes.append(f"Did not take {left} for items. To do so, list {spell('columns')}.")
    items, position = named_items(table, [table.title(column) for column in names])
    people = find_people(table, person)
    rows, counts = [], []
    for column in names:
        count = np.nan_to_num(numbers(table, column, allow_empty=True))
        problem = f"{{}} is not a count. For a log, name the column of items with {spell('item')}."
        table.refuse((count < 0) | (count > MOST_UNITS), column, problem)
        rows.append(np.flatnonzero(count))
        counts.append(count[rows[-1]])
    item = np.repeat(position, [len(filled) for filled in rows])
    quantity = Coded(np.concatenate(counts), np.arange(len(item)))
    lines = Lines(len(people.labels), people.person[np.concatenate(rows)], items, item, quantity)
    return Purchases(
        **people.fields(table, names),
        **lines.fields(True, table.notes),
        source=table.source(f"A row for each person and a column of counts for {listed(names)}"),
    )


def purchases_from_matrix(matrix: Any) -> Purchases:
    """People are the rows and items the columns, both numbered from 0."""
    from scipy import sparse

    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            "The matrix must hold counts, with a row per person and a column per item."
        )
    limits.check("The matrix", matrix.shape[0], limits.PEOPLE, "rows")
    limits.check("The matrix", matrix.shape[1], limits.ITEMS, "columns")
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    if (wrong := ~((rows.data >= 0) & (rows.data <= MOST_UNITS))).any():
        cell = wrong.argmax()
        raise InputError(
            f"The matrix, row {owners(rows.indptr)[cell]}, column {rows.indices[cell]} (counting "
            f"from 0): {rows.data[cell]} is not a count. Counts are finite and 0 or more."
        )
    rows = rows.astype(np.float32)
    rows.eliminate_zeros()
    return Purchases(
        people=Labels.numbered(rows.shape[0]),
        items=Labels.numbered(rows.shape[1]),
        weight=np.ones(rows.shape[0]),
        line_bounds=rows.indptr.astype(np.int64),
        item=rows.indices.astype(np.int32),
        count=rows.data,
        source=Source("the matrix", "A row for each person and a column of counts for each item."),
    )
