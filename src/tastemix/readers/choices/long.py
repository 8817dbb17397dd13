"""Choices in a table: which layout it has, and the one with a row for each alternative."""

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Choices, Labels
from tastemix.data.choices import BEST, WORST
from tastemix.errors import listed
from tastemix.readers.choices.alternatives import choices_from_alternatives, find_headings
from tastemix.readers.choices.designs import choices_from_design, design_answers
from tastemix.readers.choices.displays import choices_from_display_orders, display_orders
from tastemix.readers.choices.offers import Offers
from tastemix.readers.choices.sets import choices_from_pairs, choices_from_sets, shown_columns
from tastemix.readers.columns.attributes import named_attributes, varying_columns
from tastemix.readers.columns.ids import find_items
from tastemix.readers.columns.people import is_constant
from tastemix.readers.columns.sorting import first_repeat, turns
from tastemix.readers.columns.tasks import Grouped, group_long, items_in, refuse_repeats
from tastemix.readers.tables.names import NUMBERING, spell
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import flags, missing, parse_marks


def choices_from_table(table: Table) -> Choices:
    asked, long = table.options.keys(), table.usual("item") is not None
    if not long and ("design" in asked or design_answers(table)):
        return choices_from_design(table)
    if not long and not asked & {"chosen", "loser", "worst"} and display_orders(table):
        return choices_from_display_orders(table)
    if "loser" in asked or (table.usual("winner") and table.usual("loser")):
        return choices_from_pairs(table)
    answers = _answer_columns(table)
    if not long and not _marks_rows(table, answers):
        if columns := shown_columns(table):
            return choices_from_sets(table, columns, list(answers.values()))
        if headings := find_headings(table, answers.get(BEST)):
            return choices_from_alternatives(table, headings, answers.get(BEST))
    return _from_long(table, answers)


def _marks_rows(table: Table, answers: dict[int, str]) -> bool:
    """Whether rows are alternatives although no column names them, as in a list of products."""
    if any(table.matches(name) for name in table.options.get("attributes", ())):
        return True
    if not answers or not (task := table.usual("task")):
        return False
    keys = [table.cells(column).codes for column in (table.usual("person"), task) if column]
    return first_repeat(*keys) is not None


def _from_long(table: Table, answers: dict[int, str]) -> Choices:
    item_column, available = table.find("item"), table.find("available")
    if item_column and answers:
        asked = [item_column, *answers.values()]
        table.drop_unanswered(asked, "Dropped {} with no item and no answer.")
    grouped = group_long(table)
    items, item = items_in(table, item_column, grouped) if item_column else _by_position(grouped)
    pick, offered = _picks(table, answers, grouped, items, item)
    if available:
        there = flags(table, available)
        problem = "the alternative was picked but not available."
        table.refuse((pick != 0) & ~there, available, problem)
        offered &= there
    columns = _attribute_columns(table, grouped, items)
    if not columns:
        refuse_repeats(table, grouped, item, table.need("item"))
    offers = Offers(grouped.agenda, items, grouped.task, item, pick, offered)
    people = grouped.people.fields(table, columns)
    return offers.choices(table, people, "A row for each alternative in a task", columns)


def _answer_columns(table: Table) -> dict[int, str]:
    """The columns that hold the best and the worst pick."""
    if not table.options.get("answered", True):
        for role in ("chosen", "best", "worst"):
            table.find(role)  # so that they are not taken for attributes
        return {}
    if "chosen" in table.options or not (table.usual("best") or table.usual("worst")):
        best = table.find("chosen") or table.find("winner") or table.need("chosen")
        worst = table.find("worst") if "worst" in table.options else None
    else:
        best, worst = table.need("best"), table.find("worst")
    return {BEST: best, WORST: worst} if worst else {BEST: best}


def _by_position(grouped: Grouped) -> tuple[Labels, Ints]:
    position = turns(grouped.task)
    return Labels.numbered(int(position.max(initial=-1)) + 1, 1), position


def _picks(
    table: Table, answers: dict[int, str], grouped: Grouped, items: Labels, item: Ints
) -> tuple[Ints, Bools]:
    """Each row's pick, and whether its task was answered."""
    task, pick = grouped.task, np.zeros(len(table), np.int8)
    if not answers:
        return pick, np.ones(len(table), bool)
    marks = {end: _marks(table, column, grouped, items, item) for end, column in answers.items()}
    best = marks[BEST] == 1
    worst = marks[WORST] != 0 if WORST in marks else marks[BEST] == -1
    both = "one item is both the best and the worst. Correct one."
    table.refuse(best & worst, answers[BEST], both)
    pick[best], pick[worst] = BEST, WORST
    answered = np.bincount(task, ~np.all([missing(table, c) for c in answers.values()], axis=0)) > 0
    table.note(~answered, "Dropped {} whose answer is empty.", "task")
    bests, worsts = np.bincount(task, best), np.bincount(task, worst)
    hint = "" if "task" in table.roles else f", or name a column of tasks with {spell('task')}"
    several = f"this task has more than one pick. Mark exactly one row in each task{hint}."
    table.refuse(best & (bests > 1)[task], answers[BEST], several)
    table.refuse(worst & (worsts > 1)[task], answers.get(WORST, answers[BEST]), several)
    none = 'this task has no pick. Mark one of its rows, add a row for "none", or delete the task.'
    table.refuse((answered & (bests == 0))[task], answers[BEST], none)
    return pick, answered[task]


def _marks(table: Table, column: str, grouped: Grouped, items: Labels, item: Ints) -> Ints:
    """1 on the picked rows: those with a yes, or whose item is named in every row of the task."""
    cells = table.cells(column)
    marks = parse_marks(cells.values)
    plain = np.isin(marks, (0, 1, -1))
    could_name = cells.where(~plain).any() or items.find([0])[0] >= 0
    if could_name and is_constant(table, column, grouped.task, grouped.task_rows()):
        position = find_items(table, column, items)
        if (position >= 0).any():
            return np.asarray(position == item, np.int8)
    table.refuse(cells.where(~plain), column, "{} is neither 1 (picked) nor 0 (not picked).")
    return np.where(plain, marks, 0).astype(np.int8).take(cells.codes)


def _attribute_columns(table: Table, grouped: Grouped, items: Labels) -> list[str]:
    """The attributes as given. Where items are only places in a task, what varies within tasks."""
    named = named_attributes(table)
    if "attributes" in table.options:
        return named
    varying = varying_columns(table, grouped)
    numbered = len(items) <= np.bincount(grouped.task).max(initial=0) + 1 and all(
        NUMBERING.fullmatch(name) for name in items.values.cast(pl.String)
    )
    if varying and (numbered or named):
        table.notes.append(
            f"Took as attributes the columns that vary within tasks: {listed(varying, 20)}. "
            f"To use others, name them with {spell('attributes')}."
        )
        return list(dict.fromkeys(varying + named))
    if varying:
        table.notes.append(
            f"Did not use {listed(varying)}, which vary within tasks. "
            f"To describe the items by them, name them with {spell('attributes')}."
        )
    return named
