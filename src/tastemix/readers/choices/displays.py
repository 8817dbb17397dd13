"""Best-worst answers in a column for each task and item, with display orders of what was shown.

An order is a list in one cell (Q1_DO), or split into a column of positions for each item (Q1_DO_3).
"""

import re

import numpy as np

from tastemix.arrays import Bools, Ints, owners, take_groups
from tastemix.data import Choices
from tastemix.readers.choices.exercises import a_person_per_row, one_exercise
from tastemix.readers.columns.grids import split_lists, stack
from tastemix.readers.columns.groups import Group, by_stem
from tastemix.readers.columns.ids import named_items
from tastemix.readers.tables.names import spell, squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import is_missing, numbers, words

_ORDER = re.compile(r"(?i:DO-Q-(.+)|(.+)_DO)|(.+)_DO_(.+)")


def display_orders(table: Table) -> dict[str, list[tuple[Group, list[str]]]]:
    """By wording, the questions that have a best and a worst, each with its display order."""
    orders: dict[str, list[str]] = {}
    for match in filter(None, map(_ORDER.fullmatch, table.frame.columns)):
        orders.setdefault(squash(match[1] or match[2] or match[3]), []).append(match[0])
    answers = [column for column in table.others() if not _ORDER.fullmatch(column)]
    found: dict[str, list[tuple[Group, list[str]]]] = {}
    for group in by_stem(table, answers) if orders else ():
        if (order := orders.get(squash(group.code))) and _is_task(table, group, len(order) > 1):
            wording = re.sub(r"\W*\d+( of \d+)?\W*", " ", group.name).strip() or group.name
            found.setdefault(wording, []).append((group, order))
    return found


def _is_task(table: Table, group: Group, split: bool) -> bool:
    """Any shuffled question has split orders, so those must show a best among three or more."""
    marks = _marks(table, group)
    filled = (marks != 0).sum(axis=1)
    proper = (filled == 2) & (marks == 1).any(axis=1) & (marks == 2).any(axis=1)
    if filled.max() > 2 and proper.sum() < 0.8 * (filled > 0).sum():  # fewer slips are refused
        return False
    bests = marks.max() == 2 or table.scoring or not table.options.get("answered", True)
    return not split or bool(
        bests and marks.shape[1] > 2 and (marks < 0).sum() <= (marks > 0).sum()
    )


def _marks(table: Table, group: Group) -> Ints:
    """2 for the best, 1 for the worst, 0 for neither, and -1 for any other answer."""
    values, grid = stack([table.cells(column) for column in group.columns])
    text = words(values).str.replace(r"\.0$", "").fill_null("")
    best, worst = ("1", "2") if table.options.get("best") == "1" else ("2", "1")
    marks = np.full(len(values), -1)
    marks[(is_missing(values) | text.is_in(["0", "-99"])).to_numpy()] = 0
    marks[text.str.contains(f"^{worst}$|worst|least").fill_null(False).to_numpy()] = 1
    marks[text.str.contains(f"^{best}$|best|most").fill_null(False).to_numpy()] = 2
    if (text == "2").to_numpy()[grid].any():
        other = f" If it is the other way round, give {spell('best', '1')}." if best == "2" else ""
        table.notes.append(f"Read {best} as the best and {worst} as the worst.{other}")
    return marks[grid]


def choices_from_display_orders(table: Table) -> Choices:
    _, questions = one_exercise(table, display_orders(table))
    labels = list(dict.fromkeys(label for group, _ in questions for label in group.labels))
    items, position = named_items(table, labels)
    shown, picks = {}, {}
    for number, (group, order) in enumerate(questions, 1):
        marks, seen = _marks(table, group), _displayed(table, group, order)
        for place, column in enumerate(group.columns):
            mark = marks[:, place]
            table.refuse(mark < 0, column, "{} is neither a best nor a worst. Correct or empty it.")
            unseen = (mark > 0) & ~seen[:, place]
            table.refuse(unseen, column, "the display order says that this was not shown.")
            twice = (mark > 0) & (marks[:, :place] == mark[:, None]).any(axis=1)
            table.refuse(twice, column, "this task has {} twice. Empty one of the two cells.")
        shown[number] = np.where(seen, position[[*map(labels.index, group.labels)]], -1)
        picks[number] = [np.where((marks == e).any(1), (marks == e).argmax(1), -1) for e in (2, 1)]
    used = [column for group, order in questions for column in group.columns + order]
    shape = "A row for each person, a column for each task and item, and display orders"
    return a_person_per_row(table, items, shown, picks, used, shape)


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
