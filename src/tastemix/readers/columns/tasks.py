"""Grouping a table's rows into people and their tasks."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of, keep_elements, run_bounds
from tastemix.data import Labels
from tastemix.data.labels import occurring, recode
from tastemix.data.rankings import places
from tastemix.errors import counted
from tastemix.readers.columns.ids import encode, encode_items
from tastemix.readers.columns.people import People, find_people
from tastemix.readers.columns.sorting import first_repeat, order_by, turns
from tastemix.readers.tables.names import spell
from tastemix.readers.tables.table import Table


class Agenda(NamedTuple):
    """The tasks that people were set, in order of person, then id."""

    bounds: Ints  # (people + 1,) into the tasks
    ids: pl.Series  # (tasks,)

    def fields(self, sizes: Ints, notes: list[str]) -> dict[str, Any]:
        """The bounds and ids of `Tasks` with this many entries each, without the empty ones."""
        bounds, ids = self
        if not sizes.all():
            filled = sizes > 0
            bounds, ids, sizes = keep_elements(bounds, filled), ids.filter(filled), sizes[filled]
        if silent := int(np.count_nonzero(np.diff(bounds) == 0)):
            notes.append(f"Left out {counted(silent, 'person', 'people')} with no answer.")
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


def group_long(table: Table) -> Grouped:
    """Rows that share a person and a task are one task. With no person, each task is one."""
    person, task = table.find("person"), table.find("task")
    if person is None and task is None and not table.options.get("answered", True):
        people = People(Labels.numbered(1, 1), np.zeros(len(table), np.int32))
    else:
        people = find_people(table, person or task or table.need("person"))
    if task is None:
        return _numbered(people)
    if person is None:
        table.notes.append(f"No column names the person, so each {task!r} counts as one.")
    return _by_id(table, people, task)


def group_wide(table: Table, answers: Collection[str] = ()) -> Grouped:
    """Each row is a task. Without a column of ids, a person's are numbered from 1."""
    person = table.usual("person") or unnamed_ids(table)
    if person and person not in answers:
        table.roles["person"] = person
    people = find_people(table, table.find("person") if "person" in table.roles else None)
    # Where each person has one row, a column such as "race" is no task.
    named = "task" in table.options or people.come_again() or "task" in table.frame
    if not (named and (task := table.find("task"))):
        return _numbered(people, turns(people.person) if people.come_again() else None)
    grouped = _by_id(table, people, task)
    if (row := first_repeat(grouped.task)) is not None:
        problem = "this person has this task in an earlier row too. Delete one of them, or number"
        raise table.error(row, task, f"{problem} the tasks by row with {spell('task', '')}.")
    return grouped


def _numbered(people: People, turn: Ints | None = None) -> Grouped:
    """A task for each person who has rows or, given each row's `turn`, a task for each row."""
    person, count = people.person, len(people.labels)
    sizes = occurring(person, count) if turn is None else np.bincount(person, minlength=count)
    bounds = bounds_of(sizes)
    task = recode(person, bounds[:-1].astype(np.int32))
    agenda = Agenda(bounds, pl.Series("task", places(bounds), pl.Int64))
    return Grouped(people, agenda, task if turn is None else task + turn)


def unnamed_ids(table: Table) -> str | None:
    """A first column with no heading, or headed "name", if it tells the rows apart."""
    first = table.frame.columns[0]
    if table.options.get("person") == "" or first.lower() not in ("column 1", "name"):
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


def refuse_repeats(table: Table, grouped: Grouped, item: Ints, column: str | None) -> None:
    """Stop at an item that is in one task twice."""
    if (row := first_repeat(grouped.task, item)) is not None:
        hint = "" if "task" in table.roles else f", or name a column of tasks with {spell('task')}"
        if "task" in table.roles and table.kind == "choices":
            hint = f", or list the columns that describe the alternatives in {spell('attributes')}"
        name = repr(table.frame[column][row]) if column else "an item"
        raise table.error(row, column, f"{name} comes twice in one task. Delete one of them{hint}.")
