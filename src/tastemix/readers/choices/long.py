"""A row for each alternative in a task, as in mlogit, ChoiceModelR and Sawtooth's single CSV."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Choices, Labels
from tastemix.errors import listed
from tastemix.messages import Option
from tastemix.readers.choices.answers import find_answers, noting
from tastemix.readers.choices.follow_ups import (
    ANCHOR,
    DUAL,
    find_anchors,
    find_dual_response,
    with_anchors,
    with_dual_response,
)
from tastemix.readers.choices.offers import Offers
from tastemix.readers.choices.row_picks import row_picks
from tastemix.readers.columns.attributes import find_attributes, named_attributes
from tastemix.readers.columns.optout import find_none, glance, undescribed, without_markers
from tastemix.readers.columns.people import is_constant
from tastemix.readers.columns.sorting import first_repeat, turns
from tastemix.readers.columns.tasks import Grouped, find_long, group_long, items_in, refuse_repeats
from tastemix.readers.columns.varying import varying_columns
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import UNUSED, Draft, Layout, Reading, Request
from tastemix.readers.tables.names import NUMBERING
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import flags, parse_marks


def rows_are_alternatives(draft: Draft) -> bool:
    """Whether a table has this layout, whatever its other headings may suggest."""
    table, chosen = draft.table, draft.usual("chosen") or draft.usual("best")
    if draft.insisted:
        return False
    if draft.usual("item") or any(map(table.matches, draft.asked.get("attributes", ()))):
        return True
    keys = [table.cells(c).codes for c in (draft.usual("person"), draft.usual("task")) if c]
    if not (chosen and keys and draft.answered) or first_repeat(*keys) is None:
        return False
    marks = parse_marks(table.cells(chosen).values)[table.cells(chosen).codes]
    one_each = np.isin(marks, (0, 1)).all() and (np.bincount(keys[0], marks)[keys[0]] == 1).all()
    return bool(draft.usual("task") or one_each)


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    rows, answers, column = noting(draft), find_answers(draft), draft.find("item")
    draft.find("available")
    draft.give("block", draft.listed("block"))
    find_dual_response(draft)
    if len(answers) > 1 or "anchor" in draft.asked or not draft.asked.get("attributes"):
        find_anchors(draft)
    find_long(draft)
    if column and answers:
        fact = "Dropped {rows} with no item and no answer."
        rows.drop_unanswered([column, *answers.values()], "no-item", fact)
    grouped = group_long(_with_blocks(draft, rows), draft.reading(""))
    items, item = items_in(rows, column, grouped) if column else _by_position(grouped)
    offers = Offers(grouped.agenda, items, grouped.task, item, item, np.arange(len(rows)))
    pick, answered, declined = row_picks(draft, rows, answers, grouped, items, item)
    offers = _with_attributes(draft, rows, replace(offers, pick=pick), declined is None)
    declined = declined if offers.none is None else None
    find_weights(draft)
    shape, names = "A row for each alternative in a task", draft.options["attributes"]
    shape += f", described by {listed(names, 20)}" if names else ""
    yield draft.reading(shape, rows=(rows, grouped, offers, answered, declined))


def _with_blocks(draft: Draft, table: Table) -> Table:
    """The table with tasks such as "2-1", where their numbers start again in each block."""
    block, task = draft.column("block"), draft.column("task")
    if not (block and task):
        return table
    table.replace_column(
        table.frame.select(pl.concat_str(block, task, separator="-").alias(task))[task]
    )
    return table


def _by_position(grouped: Grouped) -> tuple[Labels, Ints]:
    position = turns(grouped.task)
    return Labels.numbered(int(position.max(initial=-1)) + 1, 1), position


def _with_attributes(draft: Draft, table: Table, offers: Offers, seek: bool) -> Offers:
    """Find the attributes, and `seek` "none". Numbered items get what varies within tasks."""
    named, items, task = named_attributes(draft), offers.items, offers.task
    said = "attributes" in draft.asked or bool(draft.listed("attribute"))
    varying = (
        [] if draft.later and said else varying_columns(draft, table, task, named if said else ())
    )
    numbered = len(items) <= np.bincount(task).max(initial=0) + 1 and all(
        NUMBERING.fullmatch(name) for name in items.values.cast(pl.String)
    )
    columns = named if said or not (numbered or named) else list(dict.fromkeys(varying + named))
    sides = {side for pair in draft.asked.get("interactions", ()) for side in pair}
    columns += [column for column in varying if column in sides and column not in columns]
    describing = list(dict.fromkeys(columns + varying)) if columns else []
    if seek:
        offers = replace(offers, none=find_none(draft, table, items, offers.item, describing))
    if offers.none is None and describing and numbered and draft.asked.get("none") != "":
        offers = _with_roving_none(draft, table, offers, describing)
    none = np.asarray(offers.item == offers.none)
    # The fifth product of a line-up is not the study's fifth alternative.
    line_up = columns and not (draft.answered or draft.column("item")) and none.any()
    if line_up and not undescribed(table, columns, zeros=True)[none].all():
        offers, none = replace(offers, none=None), np.zeros_like(none)
    columns = without_markers(draft, table, columns, none)
    if (rest := [c for c in varying if c not in columns and c not in draft.roles]) and not said:
        advice = "To describe the items by them, name them with ", Option("attributes"), "."
        draft.note(
            "not-attributes", f"Did not use {listed(rest)}, which vary within tasks.", *advice
        )
    elif varying and not said:
        fact = f"Took as attributes the columns that vary within tasks: {listed(columns, 20)}."
        draft.note("attributes", fact, "To use others, name them with ", Option("attributes"), ".")
    draft.give(UNUSED, [column for column in rest if column != draft.options.get("weight")])
    draft.give("attribute", [column for column in columns if column not in draft.roles])
    find_attributes(draft, columns, table, exempt=none)
    return offers


def _with_roving_none(draft: Draft, table: Table, offers: Offers, columns: list[str]) -> Offers:
    """Where "none" was shuffled with the products, it is each task's one row of zeros."""
    remembered = draft.later and draft.asked.get("none") == "none" and draft.answered
    if len(columns) < 2 or not (remembered or (len(offers.agenda.ids) > 2 and not draft.later)):
        return offers
    if not undescribed(glance(table), columns, zeros=True).any():
        return offers
    blank = undescribed(table, columns, zeros=True)
    if not (np.bincount(offers.task, blank) == 1).all():
        return offers
    draft.options["none"] = "none"
    draft.note("none", 'The row of each task that has no attributes is read as "none of these".')
    offers, none = offers.with_item("none")
    return replace(offers, item=np.where(blank, none, offers.item), none=none)


def build(table: Table, reading: Reading) -> Choices:
    rows, grouped, offers, offered, declined = reading.details["rows"]
    table = replace(rows, notes=table.notes)
    if column := reading.column("available"):
        there: Bools = flags(table, column)
        problem = "the alternative was picked but not available."
        table.refuse((offers.pick != 0) & ~there, column, problem)
        offered = offered & there
    if not reading.options["attributes"]:
        advice = ", or list the columns that describe the alternatives in ", Option("attributes")
        refuse_repeats(table, reading, grouped, offers.item, *advice)
    item, said = offers.item, grouped.task_rows() if reading.column(DUAL) else grouped.task
    if reading.column(DUAL) and not is_constant(table, reading[DUAL], grouped.task, said):
        picked = np.flatnonzero(offers.pick == 1)
        on_first = ~table.empty(reading[DUAL])[picked]
        said[grouped.task[picked[on_first]]] = picked[on_first]
    if not offered.all():
        kept = np.flatnonzero(offered)
        offers = replace(
            offers, task=offers.task[kept], item=item[kept], pick=offers.pick[kept], row=kept
        )
    if declined is not None:
        tasks = np.unique(offers.task)
        offers = offers.with_none(tasks, declined[tasks])
    offers = with_anchors(offers, table, reading, grouped.people.person, item)
    offers = with_dual_response(offers, table, reading, said) if offers.anchor is None else offers
    return offers.choices(table, reading, grouped.people.fields(table, reading))


LAYOUT = Layout("long", detect, build, roles=("attribute", "block", DUAL, ANCHOR))
