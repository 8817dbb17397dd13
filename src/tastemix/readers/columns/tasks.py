"""Grouping a table's rows into people and their tasks."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of, keep_elements, run_bounds
from tastemix.data import Labels
from tastemix.data.labels import occurring, recode
from tastemix.data.rankings import places
from tastemix.messages import Notice, Option, Part
from tastemix.readers.columns.ids import encode, encode_items
from tastemix.readers.columns.people import People, find_people
from tastemix.readers.columns.sorting import first_repeat, order_by, turns
from tastemix.readers.framework import Draft, Reading
from tastemix.readers.tables.notices import counting
from tastemix.readers.tables.table import Table


class Agenda(NamedTuple):
    """The tasks that people were set, in order of person, then id."""

    bounds: Ints  # (people + 1,) into the tasks
    ids: pl.Series  # (tasks,)

    def fields(self, sizes: Ints, notes: list[Notice]) -> dict[str, Any]:
        """The bounds and ids of `Tasks` with this many entries each, without the empty ones."""
        bounds, ids = self
        if not sizes.all():
            filled = sizes > 0
            bounds, ids, sizes = keep_elements(bounds, filled), ids.filter(filled), sizes[filled]
        if silent := int(np.count_nonzero(np.diff(bounds) == 0)):
            notes.append(counting("no-answer", "Left out {people} with no answer.", people=silent))
        return {"task_bounds": bounds, "entry_bounds": bounds_of(sizes), "tasks": ids}


class Grouped(NamedTuple):
    people: People
    agenda: Agenda
    task: Ints  # (rows,) positions in the agenda

    def task_rows(self) -> Ints:
        """The first row of each task."""
        rows = np.zeros(len(self.agenda.ids), np.int32)
        rows[self.task[::-1]] = np.arange(len(self.task) - 1, -1, -1, dtype=np.int32)
        return rows


def find_long(draft: Draft) -> None:
    """Give the roles of person and task, where a task has several rows."""
    person, task = draft.find("person"), draft.find("task")
    if person is None and task is None and draft.answered:
        draft.need("person")
    if person is None and task:
        draft.note("no-person", f"No column names the person, so each {task!r} counts as one.")


def group_long(table: Table, reading: Reading) -> Grouped:
    """Rows that share a person and a task are one task. With no person, each task is one."""
    task = _task_column(reading)
    if who := reading.column("person") or task:
        people = find_people(table, who)
    else:
        people = People(Labels.numbered(1, 1), np.zeros(len(table), np.int32))
    return _by_id(table, people, task) if task else _numbered(people)


def _task_column(reading: Reading) -> str | None:
    """One column may be named as both the person and the task."""
    person = reading.column("person")
    return reading.column("task") or (person if reading.options.get("task") == person else None)


def find_wide(draft: Draft) -> None:
    """Give the roles of person and task, where a row is a task. The answers have theirs already."""
    table = draft.table
    if not (person := draft.find("person")) and (person := unnamed_ids(draft)):
        draft.give("person", [person])
    # Where each person has one row, a column such as "race" is no task.
    if (person and table.repeats(person)) or "task" in draft.options or "task" in table.frame:
        draft.find("task")


def group_wide(table: Table, reading: Reading) -> Grouped:
    """Each row is a task. Without a column of ids, a person's are numbered from 1."""
    people = find_people(table, reading.column("person"))
    if not (task := _task_column(reading)):
        return _numbered(people, turns(people.person) if people.come_again() else None)
    grouped = _by_id(table, people, task)
    if (row := first_repeat(grouped.task)) is not None:
        problem = "this person has this task in an earlier row too. Delete one of them, or number"
        raise table.error(row, task, f"{problem} the tasks by row with ", Option("task", ""), ".")
    return grouped


def _numbered(people: People, turn: Ints | None = None) -> Grouped:
    """A task for each person who has rows or, given each row's `turn`, a task for each row."""
    person, count = people.person, len(people.labels)
    sizes = occurring(person, count) if turn is None else np.bincount(person, minlength=count)
    bounds = bounds_of(sizes)
    task = recode(person, bounds[:-1].astype(np.int32))
    agenda = Agenda(bounds, pl.Series("task", places(bounds), pl.Int64))
    return Grouped(people, agenda, task if turn is None else task + turn)


def unnamed_ids(draft: Draft) -> str | None:
    """A first column with no heading, or headed "name", if it tells the rows apart."""
    table, first = draft.table, draft.table.columns[0]
    if draft.options.get("person") == "" or first in (*draft.roles, draft.options.get("weight")):
        return None
    if first.lower() not in ("column 1", "unnamed: 0", "name"):
        return None
    if table.empty(first).any() or len(table.cells(first).distinct()) < len(table):
        return None
    return first


def _by_id(table: Table, people: People, column: str) -> Grouped:
    ids, task = encode(table, table.cells(column))
    table.refuse(task < 0, column, "{} does not name a task. Fill it in or delete the row.")
    order = order_by(people.person, task)
    runs = run_bounds(people.person[order], task[order])
    firsts = order[runs[:-1]]
    position = np.empty(len(table), np.int32)
    position[order] = np.repeat(np.arange(len(firsts), dtype=np.int32), np.diff(runs))
    bounds = bounds_of(np.bincount(people.person[firsts], minlength=len(people.labels)))
    return Grouped(people, Agenda(bounds, ids.take(task[firsts]).alias("task")), position)


def items_in(table: Table, column: str, grouped: Grouped) -> tuple[Labels, Ints]:
    """The items of a table in which every row must name one."""
    items, item = encode_items(table, table.cells(column), grouped.task)
    table.refuse(item < 0, column, "{} does not name an item. Fill it in or delete the row.")
    return items, item


def refuse_repeats(
    table: Table, reading: Reading, grouped: Grouped, item: Ints, *advice: Part
) -> None:
    """Stop at an item that is in one task twice. `advice` follows "Delete one of them"."""
    if (row := first_repeat(grouped.task, item)) is not None:
        if not reading.column("task"):
            advice = (", or name a column of tasks with ", Option("task"))
        column = reading.column("item")
        name = repr(table.frame[column][row]) if column else "an item"
        problem = f"{name} comes twice in one task. Delete one of them"
        raise table.error(row, column, problem, *advice, ".")
