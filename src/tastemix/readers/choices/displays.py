"""Best-worst answers in a column for each task and item, with display orders of what was shown.

An order is a list in one cell (Q1_DO), or split into a column of positions for each item (Q1_DO_3).
"""

import re
from collections.abc import Iterator

import numpy as np

from tastemix.arrays import Bools, Floats, owners, take_groups
from tastemix.data import Choices
from tastemix.messages import Option
from tastemix.readers.choices.exercises import a_person_per_row, find_respondents
from tastemix.readers.choices.follow_ups import ANCHOR, find_anchors, with_anchors
from tastemix.readers.choices.headings import one_exercise
from tastemix.readers.choices.marks import marked_places
from tastemix.readers.columns.grids import split_lists, stack
from tastemix.readers.columns.groups import Group, by_stem
from tastemix.readers.columns.ids import named_items
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import is_missing, numbers, words

_ORDER = re.compile(r"(?i:DO-Q-(.+)|(.+)_DO)|(.+)_DO_(.+)")


def display_orders(draft: Draft) -> dict[str, list[tuple[Group, list[str]]]]:
    """By wording, the questions that have a best and a worst, each with its display order."""
    orders: dict[str, list[str]] = {}
    for match in filter(None, map(_ORDER.fullmatch, draft.table.columns)):
        orders.setdefault(squash(match[1] or match[2] or match[3]), []).append(match[0])
    answers = [column for column in draft.others() if not _ORDER.fullmatch(column)]
    found: dict[str, list[tuple[Group, list[str]]]] = {}
    for group in by_stem(draft.table, answers) if orders else ():
        if (order := orders.get(squash(group.code))) and _is_task(draft, group, len(order) > 1):
            wording = re.sub(r"\W*\d+( of \d+)?\W*", " ", group.name).strip() or group.name
            found.setdefault(wording, []).append((group, order))
    return found


def _is_task(draft: Draft, group: Group, split: bool) -> bool:
    """Any shuffled question has split orders, so those must show a best among three or more."""
    marks = _marks(draft.table, group, draft.asked.get("best") == "1")[0]
    filled = (marks != 0).sum(axis=1)
    proper = (filled == 2) & (marks == 1).any(axis=1) & (marks == -1).any(axis=1)
    if filled.max(initial=0) > 2 and proper.sum() < 0.8 * (filled > 0).sum():
        return False  # fewer slips are refused
    bests = (marks == 1).any() or draft.later or not draft.answered
    known = np.isnan(marks).sum() <= (abs(marks) == 1).sum()
    return not split or bool(bests and marks.shape[1] > 2 and known)


def _marks(table: Table, group: Group, swapped: bool) -> tuple[Floats, bool]:
    """1 for the best, -1 for the worst, 0 for neither and NaN for any other answer.

    Qualtrics writes 2 for the best and 1 for the worst. Whether this file has such numbers is next.
    """
    values, grid = stack([table.cells(column) for column in group.columns])
    text = words(values).str.replace(r"\.0$", "").fill_null("")
    best, worst = ("1", "2") if swapped else ("2", "1")
    marks = np.full(len(values), np.nan)
    marks[(is_missing(values) | text.is_in(["0", "-99"])).to_numpy()] = 0
    marks[text.str.contains(f"^{worst}$|worst|least").to_numpy()] = -1
    marks[text.str.contains(f"^{best}$|best|most").to_numpy()] = 1
    return marks[grid], bool((text == "2").to_numpy()[grid].any())


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if draft.asked.keys() & {"chosen", "loser", "worst"} or draft.usual("item"):
        return
    if exercises := display_orders(draft):
        _, questions = one_exercise(draft, exercises)
        for group, order in questions:
            draft.give("answer", group.columns)
            draft.give("display order", order)
        find_anchors(draft)
        find_respondents(draft)
        shape = "A row for each person, a column for each task and item, and display orders"
        yield draft.reading(shape, questions=questions)


def build(table: Table, reading: Reading) -> Choices:
    questions, swapped = reading.details["questions"], reading.options.get("best") == "1"
    labels = list(dict.fromkeys(label for group, _ in questions for label in group.labels))
    items, position = named_items(table, labels)
    shown, picks = {}, {}
    for number, (group, order) in enumerate(questions, 1):
        (marks, numbered), seen = _marks(table, group, swapped), _displayed(table, group, order)
        if numbered and not swapped:
            advice = "If it is the other way round, give ", Option("best", "1"), "."
            table.say("best-is-2", "Read 2 as the best and 1 as the worst.", *advice)
        for column, mark, there in zip(group.columns, marks.T, seen.T, strict=True):
            problem = "{} is neither a best nor a worst. Correct or empty it."
            table.refuse(np.isnan(mark), column, problem)
            table.refuse(
                (mark != 0) & ~there, column, "the display order says that this was not shown."
            )
        shown[number] = np.where(seen, position[[*map(labels.index, group.labels)]], -1)
        picks[number] = marked_places(table, group.columns, marks)
    offers, people, _ = a_person_per_row(table, reading, items, shown, picks)
    offers = with_anchors(offers, table, reading, people.person)
    return offers.choices(table, reading, people.fields(table, reading))


def _displayed(table: Table, group: Group, order: list[str]) -> Bools:
    """Which of a question's columns each row saw. An order names their numbers or their labels."""
    places = {column[len(group.code) + 1 :]: at for at, column in enumerate(group.columns)}
    places |= {label: at for at, label in enumerate(group.labels)}
    seen = np.zeros((len(table), len(group.columns) + 1), bool)
    for column in order:
        if "_DO_" in column:
            label = re.split(r"Display Order(?: -)? ", table.title(column))[-1]
            place = places.get(label, places.get(column.rpartition("_DO_")[2], -1))
            seen[:, place] |= numbers(table, column, allow_empty=True) > 0
        else:
            cells = table.cells(column)
            bounds, names, _ = split_lists(cells.values, "|")
            bounds, entries = take_groups(bounds, cells.codes)
            seen[owners(bounds), np.array([places.get(n, -1) for n in names], int)[entries]] = True
        table.refuse(
            seen[:, -1], column, f"{{}} shows an item that {group.code!r} has no column for."
        )
    return seen[:, :-1]


LAYOUT = Layout("displays", detect, build, roles=("answer", "display order", ANCHOR))
