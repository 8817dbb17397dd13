"""Questions of yes or no beside the picks: "Would you buy it?" and "Does this item matter?"."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.data import Labels
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.choices.headings import series_of
from tastemix.readers.choices.offers import Offers
from tastemix.readers.columns.grids import stack
from tastemix.readers.columns.sorting import first_repeat
from tastemix.readers.framework import Draft, Reading
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.questions import not_found
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import is_missing, parse_marks, words

DUAL, ANCHOR = "dual response", "anchor"
_DUAL = re.compile(r".*dual(response|none).*|drnone|would(you)?(buy|purchase)")


def yes_or_no(table: Table, columns: Sequence[str], rows: Ints | None = None) -> Floats:
    """(rows, columns) of 1 for yes, 0 for no and NaN for no answer, in all rows or in these.

    Numbers are 1 and 0 or, as survey tools number the options, 1 and 2.
    """
    values, grid = stack([table.cells(column) for column in columns])
    marks, text = parse_marks(values), words(values)
    marks[text.str.contains(r"^yes\b|^important$").fill_null(False).to_numpy()] = 1
    marks[text.str.contains(r"^not?\b").fill_null(False).to_numpy()] = 0
    unknown = is_missing(values).to_numpy()
    asked = np.zeros(len(table), bool)
    asked[slice(None) if rows is None else rows] = True
    if (marks == 2)[grid[asked]].any():
        unknown, marks = (
            unknown | text.is_in(["0", "0.0"]).fill_null(False).to_numpy(),
            marks.copy(),
        )
        marks[marks == 2] = 0
    for column, codes in zip(columns, grid.T, strict=True):
        problem = "{} is neither yes (1) nor no (0 or 2). Correct it or empty it."
        table.refuse(~np.isin(marks, (0, 1))[codes] & asked, column, problem)
    return np.where(unknown, np.nan, marks)[grid if rows is None else grid[rows]]


def _nothing_named(draft: Draft, option: str) -> None:
    """Refuse an option that was given and names no column. A later file need not have it."""
    if name := draft.request.given.get(option):
        raise not_found(draft.table.name, "column", name, option, draft.table.columns)


def find_dual_response(draft: Draft) -> None:
    """Give its role to the column that says whether the person would buy a task's pick."""
    table, name = draft.table, draft.asked.get("dual_response")
    if name is None:
        named = {c for option in ("attributes", "categorical") for c in draft.asked.get(option, ())}
        usual = [c for c in draft.others(named) if _DUAL.fullmatch(squash(c))]
        found = [c for c in usual if _is_yes_or_no(table, c) and not draft.later]
    else:
        found = table.matches(name) if name else []
    if found := draft.listed(DUAL) or found:
        draft.options["dual_response"] = column = table.only(found, "dual_response")
        draft.give(DUAL, [column])
    else:
        _nothing_named(draft, "dual_response")


def _is_yes_or_no(table: Table, column: str) -> bool:
    values = table.cells(column).distinct()
    worded = words(values).str.contains(r"^(yes|no)\b").to_numpy()
    return bool((np.isin(parse_marks(values), (0, 1, 2)) | worded).all())


def find_dual_responses(draft: Draft, answers: Mapping[int, str]) -> dict[int, str]:
    """By task, the column that says whether the person would buy their pick, in a row per person.

    It is headed as the answer is with "none" added, as in Lighthouse Studio, or is one of a series
    such as "dual.response.none1", or of that which `dual_response` names.
    """
    name, table = draft.asked.get("dual_response"), draft.table
    if name == "":
        return {}
    endings = ("none", "dualresponse", "dr", squash(name or "none"))
    found = {
        t: c for t, a in answers.items() for end in endings for c in table.spelt(squash(a) + end)
    }
    for stem, columns in series_of(draft.listed(DUAL) or draft.others()).items():
        usual = _DUAL.fullmatch(squash(stem)) or squash(stem) in ("none", "buy", "dual")
        wanted = draft.listed(DUAL) or (squash(name) in squash(stem) if name else usual)
        if wanted and not found and (name or len(columns) == len(answers)):
            in_order = len(columns) == len(answers)
            found = dict(zip(answers, columns.values(), strict=True)) if in_order else columns
    if not found:
        _nothing_named(draft, "dual_response")
    draft.give(DUAL, found.values())
    return found


def with_dual_response(offers: Offers, table: Table, reading: Reading, rows: Ints) -> Offers:
    """Add the dual response, if there is one. `rows` has each task's row with that answer."""
    if not (column := reading.column(DUAL)):
        return offers
    if not reading.details["answered"]:
        return offers.with_dual_response(table, np.ones(len(rows)))
    would_buy = np.full(len(rows), np.nan)
    would_buy[offers.task] = 0
    tasks = np.flatnonzero(would_buy == 0)
    would_buy[tasks] = yes_or_no(table, [column], rows[tasks])[:, 0]
    return offers.with_dual_response(table, would_buy)


def find_anchors(draft: Draft) -> None:
    """Give their role to the columns of an anchored MaxDiff's direct answers."""
    name, table = draft.asked.get("anchor"), draft.table
    stem = squash("anchor" if name is None else name)
    found = [c for c in draft.others() if stem and stem in squash(c) + " " + squash(table.title(c))]
    if name is None:
        found = [column for column in found if _is_yes_or_no(table, column)]
    draft.give(ANCHOR, draft.listed(ANCHOR) or found)


def with_anchors(
    offers: Offers,
    table: Table,
    reading: Reading,
    person: Ints,
    item: Ints | None = None,
    numbers: Mapping[str, int] | None = None,
) -> Offers:
    """Add the direct answers, if there are any.

    Args:
        offers: The best-worst tasks.
        table: A table with a column of direct answers for each item, or one column for all.
        reading: Its reading.
        person: Each row's person.
        item: Each row's item, if rows are items.
        numbers: The positions of the items, by any numbers that they have besides their names.
    """
    name, columns = reading.options.get("anchor"), reading.columns(ANCHOR)
    if not columns or not reading.details["answered"]:
        return _with_anchor_item(offers, table, reading, name)
    answers = yes_or_no(table, columns)
    row, place = np.nonzero(~np.isnan(answers))
    if item is None or len(columns) > 1:
        items = np.array([_item_of(table, c, offers.items, numbers or {}) for c in columns])[place]
    else:
        items = item[row]
    said = pl.DataFrame({"person": person[row], "item": items, "above": answers[row, place] == 1})
    once = np.flatnonzero(said.select(pl.struct(pl.all()).is_first_distinct()).to_series())
    people, items, above = (column.to_numpy() for column in said[once])
    if (at := first_repeat(people, items)) is not None:
        problem = (
            "this person gave the other answer about this item in an earlier row. Correct one."
        )
        raise table.error(row[once[at]], columns[place[once[at]]], problem)
    fact = "Read {answers} on whether an item matters as tasks against an anchor."
    table.note(len(once), "anchored", fact, "To leave them out, give ", Option("anchor", ""), ".")
    return offers.with_anchor(people, items, above)


def _with_anchor_item(offers: Offers, table: Table, reading: Reading, name: str | None) -> Offers:
    """The direct answers may be tasks of two already, against an item that is called so."""
    wanted = ["anchor", "threshold"] if name is None else [squash(name)]
    for at in (at for at, item in enumerate(offers.items.values) if squash(item) in wanted):
        sizes = np.bincount(offers.task)
        if name or ((sizes[offers.task[offers.item == at]] == 2).all() and sizes.max() > 2):
            return replace(offers, anchor=at)
    if name and reading.details["answered"] and not reading.details["later"]:
        raise not_found(table.name, "column", name, "anchor", table.columns)
    return offers


def _item_of(table: Table, column: str, items: Labels, numbers: Mapping[str, int]) -> int:
    """The item with whose name or number a column's heading or title ends."""
    names = {squash(name): at for at, name in enumerate(items.values) if squash(name)}
    for text in (table.title(column), column):
        ends = [name for name in names if squash(text).endswith(name) and not name.isdigit()]
        if ends:
            return names[max(ends, key=len)]
    counter = re.findall(r"[1-9]\d*", column)
    if counter and (found := (names | dict(numbers)).get(counter[-1])) is not None:
        return found
    raise InputError(
        f"{table.name}: the heading {column!r} names none of the items {listed(items.values)}. End "
        "it with the item that it asks about, or leave out the direct answers with ",
        *(Option("anchor", ""), "."),
    )
