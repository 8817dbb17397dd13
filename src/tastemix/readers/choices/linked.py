"""Answers with a row for each task, or for each concept, beside a design file.

Joined to the design on version and task, they are a table of the layout `long` or `sets`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tastemix.data import Choices
from tastemix.readers.choices import long, sets
from tastemix.readers.choices.conjoint import describing
from tastemix.readers.choices.designs import Design, refuse_unseen, task_of
from tastemix.readers.choices.follow_ups import DUAL
from tastemix.readers.columns.ids import encode, find_items
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.tables import limits
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import numbers


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if "design" not in draft.asked:
        return
    task, answer = draft.usual("task"), draft.usual("chosen") or draft.usual("best")
    if not (task and answer):
        return
    design = Design.load(draft)
    shown = sets.shown_columns(design.columns)
    tasks, rows = design.tasks(one_row=bool(shown))
    columns, concept = shown or describing(design, rows), design.columns.column("item")
    if any(map(table.matches, columns)):  # the table says itself what was shown
        return
    version = design.seen_by(draft, "")
    number = numbers(table, task).astype(np.int64)
    through = tasks["number"].is_unique().all() or number.max() > np.max(tasks["turn"].to_numpy())
    seen = task_of(tasks, "number" if through else "turn", version, number)
    refuse_unseen(draft, design, task, seen, version)
    limits.check(table.name, len(table) * rows.shape[1], limits.ENTRIES, "concepts")
    grid, added = rows[seen], [concept, *columns] if concept else columns
    if concept and (item := draft.usual("item")):  # a row for each concept already
        concepts, code = encode(design.table, design.table.cells(concept))
        grid = np.where(code[grid] == find_items(table, item, concepts)[:, None], grid, -1)
        table.refuse(grid.max(axis=1) < 0, item, "the design has no concept {} in this task.")
        added = columns
    row, place = np.nonzero(grid >= 0)
    frame = table.frame[row].hstack(design.table.frame[grid[row, place], added])
    design.remember(draft, columns, version)
    layout = sets.LAYOUT if shown else long.LAYOUT
    joined = table.derived(frame, row)
    given = {name: value for name, value in request.given.items() if name != "layout"}
    for inner in layout.detect(joined, replace(request, given=given)):
        own = {column: role for column, role in inner.roles.items() if column in table.frame}
        options = draft.options | {k: v for k, v in inner.options.items() if v not in added}
        details = {"inner": (layout, joined, inner)}
        shape = f"{inner.shape}, joined to a design"
        notes = (*draft.notes, *inner.notes)
        yield Reading(shape, own | draft.roles, options, details=details, notes=notes)


def build(table: Table, reading: Reading) -> Choices:
    layout, joined, inner = reading.details["inner"]
    data: Choices = layout.build(replace(joined.working_copy(), notes=table.notes), inner)
    return data


LAYOUT = Layout("linked", detect, build, roles=(DUAL,))
