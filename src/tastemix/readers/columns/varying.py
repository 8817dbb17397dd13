"""The columns that differ between the alternatives of a task, and so may describe them."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.readers.columns.people import is_constant
from tastemix.readers.framework import Draft
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table

# Columns that differ within a task and describe no product: they number it, or time the pick.
NO_ATTRIBUTE = re.compile(
    r"id|row(id)?|index|column1|unnamed0|position|(alt|concept|profile)(id)?"
    r"|(response|reaction)time"
)
_GLANCE = 20_000  # rows in which an attribute shows that it is one
_STRAYS = 0.05  # of the tasks. In a design, even an attribute of two levels varies in half of them.


def varying_columns(draft: Draft, table: Table, task: Ints, known: Sequence[str] = ()) -> list[str]:
    """The columns that differ within a task, apart from those `known` or with a role.

    A column that tells tasks apart, and differs within a few only, has stray cells. It is mended in
    `table`, so that a person's region does not become an attribute through one "North.".
    """
    rows = np.zeros(task.max(initial=0) + 1, np.int32)
    rows[task] = np.arange(len(task), dtype=np.int32)
    return [
        column
        for column in draft.others(known)
        if not NO_ATTRIBUTE.fullmatch(squash(column))
        and not is_constant(table, column, task, rows, folded=True)
        and not _fill_from_first(table, column, task)
        and not _mend_strays(table, column, task, rows)
    ]


def _fill_from_first(table: Table, column: str, task: Ints) -> bool:
    """A column that only the first row of a task fills speaks for the whole task."""
    filled = np.flatnonzero(~table.empty(column)) if table.frame[column].has_nulls() else task[:0]
    if not 0 < 2 * len(filled) <= len(task):
        return False
    first = np.unique(task, return_index=True)[1][task]
    if (first[filled] != filled).any():
        return False
    table.say("first-rows-only", f"{column!r} is no attribute, as only tasks' first rows fill it.")
    table.replace_column(table.frame[column].gather(first))
    return True


def _mend_strays(table: Table, column: str, task: Ints, rows: Ints) -> bool:
    values, tasks = table.frame[column], len(rows)
    differ = values.head(_GLANCE).ne_missing(values.gather(rows[task[:_GLANCE]]))
    if tasks < 6 or differ.to_numpy().mean() > 4 * _STRAYS:
        return False
    codes = table.cells(column).codes
    varies = np.bincount(task, codes != codes[rows[task]], tasks) > 0
    # A rare feature, such as a promotion, has one value wherever it does not vary.
    apart = len(np.unique(codes[rows[~varies]])) > 1
    if varies.sum() > max(1, _STRAYS * tasks * apart):
        return False
    value, frame = pl.col("value"), pl.DataFrame({"value": table.frame[column], "task": task})
    frame = frame.with_columns(here=pl.len().over("task", "value"), anywhere=pl.len().over("value"))
    usual = frame.select(value.sort_by("here", "anywhere").last().over("task").alias(column))
    stray = usual[column].ne_missing(table.frame[column]).to_numpy()
    where = f"of {column!r}, the first in row {table.row(stray.argmax())}"
    table.note(stray, "stray-cells", f"Read {{cells}} {where}, as the rest of the task has it.")
    table.replace_column(usual[column])
    return True
