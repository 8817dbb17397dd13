"""What a line of a log stands for: a sale, a return or neither, and how much money."""

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats
from tastemix.messages import Notice, Option
from tastemix.readers.framework import UNUSED, Reading
from tastemix.readers.purchases.lines import MOST_UNITS, Coded, Lines
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import (
    is_missing,
    number_cells,
    parse_marks,
    parse_numbers,
    says,
    words,
)

_CREDIT = r"^(credit ?(note|memo)|return|refund|gutschrift|retoure)(s|ed)?$"
# Orders that came to nothing. One that is pending, on hold or partly refunded was still wanted.
_VOID = (
    r"^(wc-|(order|payment|shipping|suspected)[ _]|shipped - )?"
    r"(cancel+ed|charge ?back|cancel|failed|void(ed)?|(fully[ _])?refunded|expired|declined"
    r"|rejected|fraud|abandoned|trash|(checkout-|auto-)?draft|unavailable|returned|storniert"
    r"|storno|abgebrochen|fehlgeschlagen|annul[eé]e?|cancelad[oa]|geannuleerd)($|[ _](by|to)| \()"
)
_BOUGHT = (
    r"^(purchase[ds]?|buy|bought|transaction|order(ed)?|sale|payment|paid"
    r"|(order|purchase|checkout)[ _]?(completed?|placed)|(completed|placed)[ _]order)$"
)
_LOOKED = (
    r"(^|[^e]|page)view|click|(cart|basket)($|[^a-z]|add)|wish|search|impression|checkout|added"
    r"|^(pv|fav|like|visit|detail)$"
)
_OPINIONS = {
    1: r"^(liked?|(thumbs?[ _])?up|positive)$",
    0: r"^(disliked?|(thumbs?[ _])?down|negative)$",
}


def are_statuses(values: pl.Series) -> bool:
    """Whether some values say that an order came to nothing."""
    return words(values).str.contains(_VOID).any()


def are_events(values: pl.Series) -> bool:
    """Whether a column tells purchases from views, carts or refunds."""
    return words(values).str.contains(f"{_BOUGHT}|{_LOOKED}|{_CREDIT}").any()


def are_only_looks(values: pl.Series) -> bool:
    """Whether some events are views or carts, and none is a purchase."""
    text = words(values)
    return not text.str.contains(_BOUGHT).any() and text.str.contains(_LOOKED).any()


def are_documents(values: pl.Series) -> bool:
    """Whether purchases stand beside views, or some lines are credit notes."""
    text = words(values)
    looks = text.str.contains(_BOUGHT).any() and text.str.contains(_LOOKED).any()
    return looks or text.str.contains(_CREDIT).any()


def ratings(table: Table, values: pl.Series) -> pl.Series:
    """Values as numbers, in which a yes or a like is 1, and a no or a dislike 0."""
    marks = parse_marks(values)
    for mark, pattern in _OPINIONS.items():
        marks[words(values).str.contains(pattern).fill_null(False).to_numpy()] = mark
    worded = pl.Series(marks, nan_to_null=True).set(is_missing(values), None)
    return parse_numbers(table, values, ask=False).fill_null(worded)


def drop_unsold(table: Table, reading: Reading) -> None:
    """Leave out cancelled and test orders, events that are no purchase, and low ratings."""
    for column in reading.columns("cancelled"):
        cells = table.cells(column)
        fact = f"Dropped {{lines}} of orders that {column!r} marks as cancelled."
        table.drop(cells.where(parse_marks(cells.values) != 0), "cancelled", fact)
    for column in reading.columns("test"):
        cells = table.cells(column)
        fact = f"Dropped {{lines}} of orders that {column!r} marks as tests."
        keep = "To keep them, give ", Option("roles", {column: UNUSED}), "."
        table.drop(cells.where(parse_marks(cells.values) == 1), "test-orders", fact, *keep)
    for column in reading.columns("status"):
        void = says(table, column, _VOID)
        if quantity := reading.column("quantity"):  # such a line is the return itself
            values, codes = table.cells(quantity)
            void &= (
                ~(parse_numbers(table, values, ask=False) < 0).fill_null(False).to_numpy()[codes]
            )
        fact = f"Dropped {{lines}} whose {column!r} is cancelled, failed or refunded."
        table.drop(void, "cancelled", fact, "To keep them, give ", Option("status", ""), ".")
    for column in reading.columns("event", "document"):
        other = says(table, column, _LOOKED)
        if other.any() and reading.roles[column] == "event":
            other[:] = True
        other &= ~says(table, column, f"{_BOUGHT}|{_CREDIT}")
        table.drop(
            other, "not-a-purchase", f"Dropped {{lines}} whose {column!r} is not a purchase."
        )
    for column in reading.columns("rating") if "min_rating" in reading.options else ():
        least, cells = reading.options["min_rating"], table.cells(column)
        rating = ratings(table, cells.values)
        wrong = cells.where(rating.is_null() & ~is_missing(cells.values))
        table.refuse(wrong, column, "{} is not a rating. Correct it or delete the row.")
        fact = f"Dropped {{lines}} with a rating below {least:g}."
        table.drop(cells.where(rating < least), "low-rating", fact)


def quantities(table: Table, reading: Reading) -> Coded | None:
    """Each line's quantity, negative where the log marks it as a return in any way."""
    column, credits = reading.column("quantity"), _credit_notes(table, reading)
    if column:
        cells = number_cells(table, column)
        values = cells.values.to_numpy()
        table.refuse(cells.where(abs(values) > MOST_UNITS), column, "{} is too large.")
        quantity = Coded(np.where(np.isnan(values), 1, values), cells.codes)
    elif credits.any():
        quantity = Coded(np.ones(1), np.zeros(len(table), np.int32))
    else:
        _note_negatives(table, reading)
        return None
    if not credits.any():
        return quantity
    codes = quantity.codes + credits * np.int32(len(quantity.values))
    return Coded(np.append(quantity.values, -np.abs(quantity.values)), codes)


def _note_negatives(table: Table, reading: Reading) -> None:
    """Under a heading that is not known, returns would pass for purchases without a word."""
    for column in table.others(reading.roles) if "quantity" not in reading.options else ():
        values = table.frame[column]
        if values.dtype.is_integer() and (values < 0).any():
            fact = f"Every line counts as a purchase, though {column!r} has negative numbers."
            table.say(
                "negatives", fact, "If they are returns, give ", Option("quantity", column), "."
            )


def _credit_notes(table: Table, reading: Reading) -> Bools:
    credits = np.zeros(len(table), bool)
    if (order := reading.column("order")) and table.frame[order].dtype == pl.String:
        cells = table.cells(order)
        if cells.values.head(1_000).str.contains(r"^\d+$").any():
            credits |= cells.where(cells.values.str.contains(r"^CN?-?\d+$"))
    for column in reading.columns("document", "event"):
        credits |= says(table, column, _CREDIT)
    for column in () if reading.column("quantity") else reading.columns("amount", "price"):
        cells = table.cells(column)
        credits |= cells.where(money(table, cells.values) < 0)
    return credits


def money(table: Table, values: pl.Series) -> pl.Series:
    """Values such as "$1,200.00" or "3,50 EUR" as numbers, and null where one is neither."""
    if values.dtype == pl.String:
        values = values.str.replace(r"^(?:[A-Z]{2,3}|kr\.?) ?|(\d) ?(?:[A-Z]{3}|kr\.?|zł)$", "${1}")
    return parse_numbers(table, values, ask=False)


def amounts(table: Table, reading: Reading, quantity: Coded | None) -> Floats | None:
    """The money of each line: its amount, or its price times its quantity less any discount."""

    def read(column: str) -> Floats:
        cells, named = table.cells(column), bool(reading.details.get("money named"))
        numbers = money(table, cells.values)
        wrong = cells.where(numbers.is_null() & ~is_missing(cells.values))
        if named:
            table.refuse(wrong, column, "{} is not an amount of money. Correct it or empty it.")
        table.note(wrong, "no-amount", f"Gave no money to {{lines}} whose {column!r} is no number.")
        return numbers.fill_null(0).to_numpy().take(cells.codes)

    if column := reading.column("amount"):
        return read(column)
    if not (column := reading.column("price")):
        return None
    amount = read(column) * (quantity.each() if quantity else 1)
    return amount - read(discount) if (discount := reading.column("discount")) else amount


def share_totals(lines: Lines, reading: Reading, notes: list[Notice]) -> Lines:
    """An order's total, repeated on each of its lines, is shared equally among them.

    The lines must hold whole orders.
    """
    column, amount, order = reading.column("amount"), lines.amount, lines.order
    if not column or amount is None or order is None:
        return lines
    said = "order" in squash(column).replace("orderline", "") or "order totals" in reading.details
    sizes = np.bincount(order)
    one = np.zeros(len(sizes))
    one[order] = amount
    # Five orders of several lines, whose totals differ, do not have equal lines by chance.
    enough = said or len(set(one[sizes > 1][:999])) > 4
    if not (enough and (sizes > 1).any() and (one[order] == amount).all()):
        return lines
    fact = f"{column!r} is each order's total, so its lines share it equally."
    notes.append(Notice("order-totals", fact))
    return lines._replace(amount=amount / sizes[order])
