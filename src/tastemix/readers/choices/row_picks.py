"""Which row of a task was picked, where a row is an alternative."""

import numpy as np

from tastemix.arrays import Bools, Ints
from tastemix.data import Labels
from tastemix.data.choices import BEST, WORST
from tastemix.errors import InputError
from tastemix.messages import Option, Part
from tastemix.readers.columns.ids import find_items
from tastemix.readers.columns.people import is_constant
from tastemix.readers.columns.tasks import Grouped
from tastemix.readers.framework import Draft
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import missing, parse_marks


def row_picks(
    draft: Draft, table: Table, answers: dict[int, str], grouped: Grouped, items: Labels, item: Ints
) -> tuple[Ints, Bools, Bools | None]:
    """Each row's pick, and whether its task was answered.

    Last come the tasks in which "none" was picked, if it was on offer without a row of its own.
    """
    task, pick = grouped.task, np.zeros(len(table), np.int8)
    if not answers:
        return pick, np.ones(len(table), bool), None
    marks = {end: _marks(table, column, grouped, items, item) for end, column in answers.items()}
    best = marks[BEST] == 1
    worst = marks[WORST] != 0 if WORST in marks else marks[BEST] == -1
    table.refuse(
        best & worst, answers[BEST], "one item is both the best and the worst. Correct one."
    )
    pick[best], pick[worst] = BEST, WORST
    answered = np.bincount(task, ~np.all([missing(table, c) for c in answers.values()], axis=0)) > 0
    table.note(~answered, "no-pick", "Dropped {tasks} whose answer is empty.")
    bests, worsts = np.bincount(task, best), np.bincount(task, worst)
    declined = _declined(draft, table, answers[BEST], grouped, items, answered & (bests == 0))
    if (bests[answered] != 1).any() and declined is None:
        _refuse_tasks(draft, table, grouped, best)
    hint: tuple[Part, ...]
    hint = () if draft.column("task") else (", or name a column of tasks with ", Option("task"))
    if not (draft.column("task") or draft.column("item")):
        hint += (". If each row is a yes or no to one product, give ", Option("layout", "profiles"))
    several = "this task has more than one pick. Mark exactly one row in each task"
    table.refuse(best & (bests > 1)[task], answers[BEST], several, *hint, ".")
    table.refuse(worst & (worsts > 1)[task], answers.get(WORST, answers[BEST]), several, *hint, ".")
    lacking = answered & (bests == 0) & (True if declined is None else ~declined)
    problem = (
        'this task has no pick. Mark one of its rows or delete the task. If it means "none of '
    )
    table.refuse(
        lacking[task], answers[BEST], problem, 'these", give ', Option("none", "none"), "."
    )
    return pick, answered[task], declined


def _marks(table: Table, column: str, grouped: Grouped, items: Labels, item: Ints) -> Ints:
    """1 on the picked rows: those with a yes, or whose item the task names.

    It may name it in every row or, as ChoiceModelR has it, in one row with 0 in the others.
    """
    cells, task = table.cells(column), grouped.task
    marks = parse_marks(cells.values)
    plain = np.isin(marks, (0, 1, -1))
    worded = cells.where(~plain)
    if worded.any() or items.find([0])[0] >= 0:
        position = find_items(table, column, items)
        if is_constant(table, column, task, grouped.task_rows()) and (position >= 0).any():
            return np.asarray(position == item, np.int8)
        said = np.flatnonzero(cells.where(marks != 0))
        # A lone 2 among many marks of 1 is a slip.
        if (
            10 * (cells.where(marks > 1) | (worded & (position >= 0))).sum() > len(said)
            and np.bincount(task[said]).max() == 1
        ):
            first = (said == grouped.task_rows()[task[said]]).all()
            if first or (position == item)[said].all():
                named = np.full(len(grouped.agenda.ids), -1)
                named[task[said]] = position[said]
                return np.asarray(named[task] == item, np.int8)
    table.refuse(worded, column, "{} is neither 1 (picked) nor 0 (not picked).")
    return np.where(plain, marks, 0).astype(np.int8).take(cells.codes)


def _declined(
    draft: Draft, table: Table, column: str, grouped: Grouped, items: Labels, unpicked: Bools
) -> Bools | None:
    """The tasks that chose a "none" with no row: by the number after the last, or by no mark."""
    given, cells, after = draft.asked.get("none"), table.cells(column), len(items) + 1
    if given == "none" and "none" not in map(squash, items.values):
        return unpicked
    if given not in (None, after, str(after)) or items.find([after])[0] >= 0:
        return None
    if given is None and not unpicked.any():
        return None
    beyond = np.bincount(grouped.task, cells.where(parse_marks(cells.values) == after)) > 0
    if given is None and not beyond.any():
        return None
    draft.options["none"] = "none"  # not the number, which a line-up may give to a product
    draft.note(
        "none", f'The answer {after}, after the last alternative, is read as "none of these".'
    )
    return unpicked & beyond


def _refuse_tasks(draft: Draft, table: Table, grouped: Grouped, best: Bools) -> None:
    """Where no single pick is to blame, say what is wrong with the column of tasks."""
    column, task, tasks = draft.column("task"), grouped.task, len(grouped.agenda.ids)
    single = tasks == len(table) > 1
    if not single and 2 * tasks > best.sum() + tasks // 2:
        return
    group = grouped.people.person if single else task
    for other in draft.others():
        codes = table.cells(other).codes
        _, finer = np.unique(
            group.astype(np.int64) * (codes.max() + 1) + codes, return_inverse=True
        )
        if (np.bincount(finer, best) == 1).all() and np.bincount(finer).min() > 1:
            break
    else:
        other = ""
    if single:
        raise InputError(
            f"{table.name}: every task has a single row, as {column or 'the person'!r} differs "
            "from row to row. Name the column that the alternatives of a task share with ",
            Option("task", other) if other else Option("task"),
            ". If each row is a yes or no to one product, give ",
            *(Option("layout", "profiles"), "."),
        )
    if other and column:
        raise InputError(
            f"{table.name}: the numbers in {column!r} start again in each {other!r}, so a task has "
            f"its alternatives twice or more. To let {other!r} tell them apart, give ",
            *(Option("roles", {other: "block"}), "."),
        )
    if other:
        problem = f"{table.name}: each person has several picks, and {other!r} tells their tasks "
        raise InputError(problem, "apart. If it numbers them, give ", Option("task", other), ".")
