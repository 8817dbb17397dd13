"""Finding the columns that say what became of a line: sold, cancelled, only seen, or disliked."""

import math
from collections.abc import Callable

import polars as pl

from tastemix.messages import Option
from tastemix.readers.framework import UNUSED, Draft
from tastemix.readers.purchases import sales
from tastemix.readers.purchases.headings import PERHAPS
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.values import parse_marks

_MOST_TESTS = 0.4  # of lines; nearer a half, a plain "test" is the arm of an A/B test


def find_outcomes(draft: Draft) -> None:
    """Give the roles of status, cancelled, test, event and document, each to any columns."""
    table = draft.table

    def are_rare_marks(values: pl.Series) -> bool:
        """Dates or ticks on a few lines, as opposed to sums refunded, or loans all returned."""
        cells = table.cells(values.name)
        marks = parse_marks(cells.values)
        return bool(not (marks[cells.used()] > 1).any() and cells.where(marks != 0).mean() <= 0.5)

    if "status" not in draft.options:
        usual = [c for c in draft.candidates("status") if not table.frame[c].dtype.is_numeric()]
        draft.options |= {"status": usual[0]} if usual else {}
    if "status" in draft.options:
        draft.find("status")
    _give(draft, "cancelled", draft.candidates("cancelled"))
    _give(draft, "status", [])
    if draft.options.get("status") != "":
        draft.give("cancelled", _fitting(draft, "cancelled", are_rare_marks))
        if not draft.request.given.get("status"):
            draft.give("status", _fitting(draft, "status", sales.are_statuses))
    _give(draft, "test", [c for c in draft.candidates("test") if _marks_tests(draft, c)])
    events = [c for c in draft.candidates("event") if sales.are_events(table.cells(c).distinct())]
    if events and not draft.later and sales.are_only_looks(table.cells(events[0]).distinct()):
        draft.note("no-purchase", f"No {events[0]!r} is a purchase, so every event counts as one.")
        draft.options["roles"] = {**draft.options.get("roles", {}), events[0]: UNUSED}
        draft.give(UNUSED, [events.pop(0)])
    _give(draft, "event", events[:1])
    _give(draft, "document", _fitting(draft, "document", sales.are_documents))
    _find_rating(draft)


def _marks_tests(draft: Draft, column: str) -> bool:
    """Yes or no, and not yes throughout, as in a shop that is being tried out."""
    cells = draft.table.cells(column)
    marks = parse_marks(cells.values)
    if not {*marks[cells.used()]} <= {0, 1}:
        return False
    most = _MOST_TESTS if squash(column) == "test" else 1
    if (part := cells.where(marks == 1).mean()) >= most:
        fact = f"Lines that {column!r} marks count as sales, as they are too many for test orders."
        draft.note(
            "tests-kept", fact, "To drop them, give ", Option("roles", {column: "test"}), "."
        )
    return bool(part < most)


def _give(draft: Draft, role: str, found: list[str]) -> None:
    """Give a role to the columns that have it by hand, or else to those found."""
    draft.give(role, draft.listed(role) or found)
    if role != "status":  # which alone is an argument too
        draft.options.pop(role, None)


def _fitting(draft: Draft, role: str, fits: Callable[[pl.Series], bool]) -> list[str]:
    return [c for c in _perhaps(draft, role) if fits(draft.table.cells(c).distinct())]


def _perhaps(draft: Draft, role: str) -> list[str]:
    """The free columns whose headings allow a role, the usual ones first."""
    pattern, free = PERHAPS["event" if role == "document" else role], draft.others(draft.by_hand)
    usual = [column for column in draft.candidates(role) if column in free]
    return list(dict.fromkeys(usual + [c for c in free if pattern.fullmatch(squash(c))]))


def _is_personal(draft: Draft, column: str) -> bool:
    """Whether a rating is a person's of an item, unlike a product's average or a credit rating."""
    rows = draft.table.frame.head(10_000)
    keys = (key for key in map(draft.column, ("item", "person")) if key)
    return not any(
        rows.n_unique([key, column]) == rows[key].n_unique() < len(rows) / 3 for key in keys
    )


def _find_rating(draft: Draft) -> None:
    """Where nothing shows a sale, a row with a rating may be a dislike."""
    table, least = draft.table, draft.options.get("min_rating")
    sold = any(draft.column(role) for role in ("quantity", "order", "amount"))
    if least is None and (draft.later or (sold and not draft.options.get("rating"))):
        return
    named = [column for column in [draft.usual("rating")] if column]
    for column in named if "rating" in draft.options else _perhaps(draft, "rating"):
        values = sales.ratings(table, table.cells(column).distinct()).drop_nulls().unique().sort()
        plain = column in named and ("rating" in draft.options or not draft.column("price"))
        if not (plain or _is_personal(draft, column)):
            continue
        if least is not None and len(values):
            draft.options["rating"] = column
            break
        if len(values) > 1:
            low, high = values[0], values[-1]
            liked = min(high, math.ceil(low + 0.7 * (high - low)))  # 4 of 5 stars, or 8 of 10
            meanings = {low: "count every row", liked: f"count only ratings of {liked:g} or more"}
            problem = f"{table.name}, column {column!r} has ratings from {low:g} to {high:g}"
            answers = {int(at) if at == int(at) else at: text for at, text in meanings.items()}
            raise question(f"{problem}, and a low one is a dislike. Choose", "min_rating", answers)
    if least is not None:
        (draft.find if draft.later else draft.need)("rating")
