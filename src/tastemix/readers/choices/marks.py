"""MaxDiff with a row for each task and a column for each item.

A cell is 1 for the best, -1 for the worst, 0 for the others shown, and empty if not shown.
"""

from collections.abc import Iterator

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Choices
from tastemix.readers.choices.follow_ups import ANCHOR, find_anchors
from tastemix.readers.choices.sets import a_task_per_row
from tastemix.readers.columns.ids import named_items
from tastemix.readers.columns.tasks import find_wide
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import POSSIBLE, SURE, Draft, Layout, Reading, Request
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import is_missing, parse_marks

_MOST_SHOWN = 7  # items in one task. Sawtooth advises five at most.


def _marks(table: Table, column: str) -> Floats:
    """A column's 1, -1 and 0, with NaN for an empty cell and 9 for anything else."""
    values, codes = table.cells(column)
    marks = parse_marks(values)
    marks[~np.isin(marks, (1, -1, 0))] = 9
    marks[is_missing(values).to_numpy()] = np.nan
    return marks[codes]


def _items(draft: Draft) -> list[str]:
    """The columns of marks, if most rows have one best and one worst in them."""
    ids = [draft.usual(role) for role in ("person", "task", "weight", "design_version")]
    marks = {column: _marks(draft.table, column) for column in draft.others(ids)}
    marks = {c: m for c, m in marks.items() if 10 * (m == 9).sum() < (~np.isnan(m)).sum()}
    # A column about people may be 0 and 1 too, but is never -1, and seldom empty.
    sure = [c for c, m in marks.items() if (m == -1).any()]
    hidden = [c for c, m in marks.items() if c in sure or np.isnan(m).mean() > 0.1]

    def proper(columns: list[str]) -> float:
        grid = np.array([marks[column] for column in columns])
        bests, worsts = (grid == 1).sum(axis=0), (grid == -1).sum(axis=0)
        return float(np.mean(((bests == 1) & (worsts == 1))[bests + worsts > 0]))

    if len(marks) < 3 or not sure:
        return []
    gaps = any(np.isnan(marks[column]).any() for column in sure)
    ways = [hidden, list(marks), sure] if gaps else [list(marks), sure]
    ways += [[c for c in marks if c != odd] for odd in marks if odd not in sure]
    best, order = max(ways, key=proper), list(marks)
    best = order[order.index(best[0]) : order.index(best[-1]) + 1]  # with any that nobody picked
    return best if proper(best) > 0.5 and len(best) > 2 else []


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if any(map(draft.usual, ("item", "chosen", "best", "winner"))) and not draft.insisted:
        return
    find_anchors(draft)
    if not (columns := draft.listed("mark") or _items(draft)):
        return
    draft.give("mark", columns)
    find_wide(draft)
    find_weights(draft)
    shape = "A row for each task and a column for each item, with 1 for the best and -1 the worst"
    if len(columns) > _MOST_SHOWN and not any(np.isnan(_marks(table, c)).any() for c in columns):
        every = f"all {len(columns)} items were on offer in every task (else empty the unseen ones)"
        yield draft.reading(f"{shape}, where {every}", SURE if draft.later else POSSIBLE)
    else:
        yield draft.reading(shape)


def build(table: Table, reading: Reading) -> Choices:
    columns = reading.columns("mark")
    marks = np.stack([_marks(table, column) for column in columns], axis=1)
    problem = "{} is not 1 (best), -1 (worst), 0 (shown) or empty (not shown). Correct it."
    for column, its in zip(columns, marks.T, strict=True):
        table.refuse(its == 9, column, problem)
    items, position = named_items(table, columns)
    shown = np.where(np.isnan(marks), -1, position)
    picks = marked_places(table, columns, marks) if reading.details["answered"] else []
    return a_task_per_row(table, reading, items, shown, picks)


def marked_places(table: Table, columns: list[str], marks: Floats) -> list[np.ndarray]:
    """The places of each row's 1 and of its -1, or -1 where it has none."""
    for end in (1, -1):
        again = (marks == end) & ((marks == end).cumsum(axis=1) > 1)
        for column, rows in zip(columns, again.T, strict=True):
            table.refuse(rows, column, "this task has {} twice. Correct one of the two cells.")
    return [np.where((marks == end).any(1), (marks == end).argmax(1), -1) for end in (1, -1)]


LAYOUT = Layout("marks", detect, build, roles=("mark", ANCHOR))
