"""Which column of a log is which. A usual heading is believed only if its cells agree."""

from collections.abc import Callable

import polars as pl

from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import UNUSED, Draft
from tastemix.readers.purchases import outcomes, sales
from tastemix.readers.purchases.headings import EMAILS
from tastemix.readers.tables.names import NAMELESS, names, squash
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import trimmed
from tastemix.readers.tables.times import are_clocks, are_dates, could_be_times, date_order
from tastemix.readers.tables.values import are_whole, parse_numbers

_GLANCE = 1_000  # rows that are enough to tell what a column holds
_ARGUMENTS = names("person item name category time quantity order amount price status rating")


def by_position(draft: Draft) -> None:
    """Without a header, a log has the person, the item, and perhaps numbers and dates."""
    headings = draft.table.columns
    if not all(NAMELESS.fullmatch(c) if draft.insisted else c[:7] == "column " for c in headings):
        return refuse_headless(draft)
    spare = draft.others(draft.usual(role) for role in _ARGUMENTS)
    dated = [column for column in spare if are_dates(draft.table, _glance(draft, column))]
    spare = [column for column in spare if column not in dated]
    draft.options |= {"time": dated[0]} if dated and "time" not in draft.options else {}
    for role in ("person", "item"):
        if role not in draft.options and spare:
            draft.options[role] = spare.pop(0)
    if len(spare) == 1 and not draft.options.keys() & {"quantity", "rating"}:
        values = _numbers(draft, spare[0])
        stars = values.is_between(0.5, 5).all() and 3 * (values >= 3).sum() > len(values)
        if len(values) and (stars or are_whole(values)):
            draft.options["rating" if stars else "quantity"] = spare[0]
    return None


def refuse_headless(draft: Draft) -> None:
    """Ask before a first line of data is taken for headings."""
    table = draft.table
    named = draft.usual("person") or draft.usual("item") or "columns" in draft.options
    if table.typed or named or "header" in draft.options or len(table.columns) < 2:
        return
    first = pl.Series([column.split(" (")[0] for column in table.columns])
    numbers = first.cast(pl.Float64, strict=False)
    counting = len(first) > 2 and (numbers.diff() == 1).sum() == len(first) - 1  # as in pandas
    rows = table.frame[:_GLANCE, :3]
    again = any(
        (cells.cast(pl.String) == name).any() for cells, name in zip(rows, first, strict=False)
    )
    dated = sum(are_dates(table, first[at : at + 1]) for at in range(min(len(first), 8)))
    mixed = len(first) < 6 and first.str.contains(r"\d").all() and numbers.count() > 0
    data = numbers.count() == len(first) or again or dated == 1 or mixed
    if data and not counting and len(first) - dated > 1:
        problem = (
            f"The first row of {table.name} ({', '.join(first[:6])}) looks like data. If it is"
        )
        raise question(problem, "header", {False: "the columns are the person, the item and so on"})


def find_item(draft: Draft) -> None:
    """Of several columns that may be the item, pass over one that is empty or numbers the lines."""
    columns = _candidates(draft, "item")
    if len(columns) > 1 and "item" not in draft.options:
        cells = {column: _glance(draft, column) for column in columns}
        repeat = any(2 * values.n_unique() < len(values) for values in cells.values())
        good = [c for c in columns if len(cells[c]) and not _numbers_lines(draft, c, repeat)]
        if good and good[0] != columns[0]:
            draft.options["item"] = good[0]
    if len(columns) == 1 and "item" not in draft.options and not draft.later:
        _ask_if_lines(draft, columns[0])
    draft.need("item")


def _ask_if_lines(draft: Draft, column: str) -> None:
    """The only usual heading may number the lines of each order, as the product has another."""
    rows, orders = draft.table.frame.head(_GLANCE), _candidates(draft, "order")
    if orders and len(rows) > 5 and _numbers_lines(draft, column, others_repeat=False):
        steady = rows[orders[0]].n_unique()
        spare = [c for c in _spare(draft) if rows.select(orders[0], c).n_unique() > steady]
        if spare:
            problem = f"{draft.table.name}, column {column!r} seems to number each order's lines"
            meanings = dict.fromkeys(spare, "") | {column: "its numbers are the products"}
            raise question(f"{problem}. Name the column of products", "item", meanings)


def _spare(draft: Draft) -> list[str]:
    """The columns that have no role, and no usual heading."""
    return draft.others(c for role in draft.request.usual for c in _candidates(draft, role))


def _numbers_lines(draft: Draft, column: str, others_repeat: bool) -> bool:
    """Whether a column counts 1, 2, 3 within each order, or never repeats though products do."""
    rows = draft.table.frame.head(_GLANCE)
    values = parse_numbers(draft.table, trimmed(rows[column]), ask=False)
    if not values.count() or values.count() < trimmed(rows[column]).count():
        return False
    if others_repeat and values.is_unique().all():
        return True
    low = values.sort(nulls_last=True)[0]  # some count from 0, and SAP in tens
    values = values + 1 if low == 0 else values / 10 if low == 10 else values
    if orders := _candidates(draft, "order"):
        lines = pl.DataFrame({"order": rows[orders[0]], "place": values})
        place = pl.col("place")
        counts = lines.select(((place.max() == pl.len()) & place.is_unique()).over("order"))
        if counts.to_series().sum() > 0.8 * len(rows):
            return True
    return (values == 1).sum() > 1 and ((values == 1) | (values.diff() == 1)).all()


def find_the_rest(draft: Draft, anonymous: bool = False) -> None:
    """Every role but the item's. Only `anonymous` rows may lack a person."""
    table, summed = draft.table, "quantity" not in draft.options
    if table.matches("Lineitem name") and table.matches("Name"):  # Shopify's word for "#1001"
        draft.options.setdefault("order", table.matches("Name")[0])
    if not anonymous or draft.options.get("person") != "" or draft.usual("order"):
        _find_person(draft)
    time = _take(draft, "time", could_be_times)
    if time and _take(draft, "clock", are_clocks) and _glance(draft, time).dtype.is_numeric():
        del draft.roles[draft.column("clock") or ""]
    if time and (order := date_order(table, time, draft.options.get("dates"), draft.later)):
        draft.options["dates"] = order
    quantity = _take(draft, "quantity")
    summed = summed and squash(quantity) == "count"
    draft.options.setdefault("count", "units" if summed else "lines")
    if draft.options["count"] == "units" and not draft.later:
        draft.need("quantity")
    _take(draft, "order")
    if not anonymous:
        _find_name(draft)
        _take(draft, "category")
    _find_money(draft)
    outcomes.find_outcomes(draft)
    find_weights(draft)


def _find_name(draft: Draft) -> None:
    """A plain "Name" or "Title" is the product's if it goes with the product, not the person."""
    if _take(draft, "name", _are_words) or "name" in draft.options:
        return
    item, person = draft.column("item"), draft.column("person")
    for column in draft.others(draft.by_hand):
        if item and person and squash(column) in ("name", "title"):
            rows = draft.table.frame.head(_GLANCE).drop_nulls([item, person, column])
            of_item, of_person = (
                rows.n_unique([key, column]) - rows[key].n_unique() for key in (item, person)
            )
            webshop = draft.table.matches("Item Cost")
            if (webshop or 10 * of_item < of_person) and _are_words(rows[column]):
                draft.options["name"] = column
                draft.find("name")
                return


def _are_words(values: pl.Series) -> bool:
    return 2 * values.cast(pl.String).str.contains(r"\p{L}").sum() > len(values)


def _find_person(draft: Draft) -> None:
    columns = _candidates(draft, "person")
    if not draft.later and "person" not in draft.options and draft.usual("order"):
        empty = [column for column in columns if not len(_glance(draft, column))]
        draft.give(UNUSED, empty)
        if empty and not (columns := _candidates(draft, "person")):  # a till that asks no names
            draft.options["person"] = ""
    if len(columns) > 1 and "person" not in draft.options:
        email = next((column for column in columns[1:] if squash(column) in EMAILS), None)
        ids = trimmed(draft.table.frame[columns[0]])
        guests = ids.is_null() | (ids == (0 if ids.dtype.is_numeric() else "0")).fill_null(False)
        if email and (theirs := trimmed(draft.table.frame[email].filter(guests))).count():
            shared = guests.sum() > ids.null_count() and theirs.drop_nulls().n_unique() > 1
            if shared or theirs.count() > ids.count():  # WooCommerce's customer 0 is every guest
                draft.options["person"] = email
        elif not ids.count():
            draft.options["person"] = columns[1]
    if not draft.usual("person") and (order := draft.usual("order")):
        others = [] if "person" in draft.options else _may_be_people(draft, order)
        if others and not draft.later:
            meanings = dict.fromkeys(others, "") | {order: "each order counts as a person"}
            problem = f"No heading in {draft.table.name} says who the customer is. Name the column"
            raise question(problem, "person", meanings)
        draft.options |= {"person": order, "order": order}
        draft.note("no-person", f"No column names the customer, so each {order!r} counts as one.")
    draft.need("person")


def _may_be_people(draft: Draft, order: str) -> list[str]:
    """The columns of no known role that have one value in each order, and not one in all."""
    rows = draft.table.frame.head(_GLANCE)
    orders = rows[order].n_unique()
    steady = (c for c in _spare(draft) if c != order and rows.n_unique([order, c]) == orders)
    return [column for column in steady if rows[column].n_unique() > 1]


def _find_money(draft: Draft) -> None:
    """A line's amount, or else its price. Beside a price, "Total" is most often the order's."""

    def are_numbers(values: pl.Series) -> bool:
        return 2 * sales.money(draft.table, values).count() > len(values)

    draft.details["money named"] = bool(draft.request.given.keys() & {"amount", "price"})
    amount = next(iter(_candidates(draft, "amount")), None)
    doubtful = squash(amount) == "total" and _candidates(draft, "price")
    priced = "amount" not in draft.options and (doubtful or draft.options.get("price"))
    if not priced and _take(draft, "amount", are_numbers):
        return
    if draft.options.get("amount") != "" and _take(draft, "price", are_numbers):
        _take(draft, "discount", are_numbers)


def _take(draft: Draft, role: str, fits: Callable[[pl.Series], bool] | None = None) -> str | None:
    """Give a role to the column named for it, or to the first usual one whose cells fit."""
    if role not in draft.options:
        glances = (_glance(draft, column) for column in _candidates(draft, role))
        fitting = (v.name for v in glances if len(v) and (fits is None or fits(v)))
        if (column := next(fitting, None)) is None:
            return None
        if role in ("time", "quantity"):  # two columns of one name are a question
            draft.usual(role)
        draft.options[role] = column
    column = draft.find(role)
    if role not in _ARGUMENTS:  # only `roles` can name it
        del draft.options[role]
    return column


def _candidates(draft: Draft, role: str) -> list[str]:
    columns = [] if draft.options.get(role) == "" else draft.candidates(role)
    return [c for c in columns if role == "item" or not draft.table.frame[c].dtype.is_nested()]


def _glance(draft: Draft, column: str) -> pl.Series:
    values = draft.table.frame[column]
    head = trimmed(values.head(_GLANCE)).drop_nulls()
    return head if len(head) else trimmed(values).drop_nulls().head(_GLANCE)


def _numbers(draft: Draft, column: str) -> pl.Series:
    """A glance at a column of numbers, and nothing of any other."""
    numbers = parse_numbers(draft.table, _glance(draft, column), ask=False)
    return numbers.clear() if numbers.has_nulls() else numbers
