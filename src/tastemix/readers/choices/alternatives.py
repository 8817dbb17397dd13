"""A row for each task, and a column for each alternative and attribute.

Headings look like TRAIN_COST, cost.train or price1.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.data import Choices
from tastemix.data.choices import BEST
from tastemix.errors import listed
from tastemix.messages import Option
from tastemix.readers.choices.answers import find_answers, noting
from tastemix.readers.choices.follow_ups import DUAL, find_dual_response, with_dual_response
from tastemix.readers.choices.long import rows_are_alternatives
from tastemix.readers.choices.numbering import answers_in, picked_alternatives
from tastemix.readers.choices.offers import Offers
from tastemix.readers.columns.attributes import find_attributes
from tastemix.readers.columns.grids import stack
from tastemix.readers.columns.ids import named_items
from tastemix.readers.columns.optout import NONE, find_none, without_markers
from tastemix.readers.columns.tasks import find_wide, group_wide
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import UNUSED, Draft, Layout, Reading, Request
from tastemix.readers.tables.names import NUMBERING, squash
from tastemix.readers.tables.questions import not_found
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import flags, parse_marks

Headings = dict[str, dict[str, str]]  # the column, by attribute and then alternative


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if rows_are_alternatives(draft):
        return
    chosen = find_answers(draft).get(BEST)
    find_dual_response(draft)
    if not (headings := _find_headings(draft, chosen)) or _are_dummies(draft, headings, chosen):
        return
    draft.give(UNUSED, [column for columns in headings.values() for column in columns.values()])
    availability = headings.pop(_availability(draft, headings) or "", {})
    draft.give("available", availability.values())
    attributes = _attributes(draft, headings)
    widest_first = sorted([*headings.values(), availability], key=len, reverse=True)
    orders = [list(columns) for columns in widest_first]
    names = list(dict.fromkeys(name for order in orders for name in order))
    if attributes and not all(map(NUMBERING.fullmatch, names)):
        _give_constants(draft)
    answers = table.cells(chosen).distinct().head(1_000) if chosen else pl.Series()
    none = str(draft.asked.get("none", next((a for a in answers if squash(a) in NONE), "")))
    if none and squash(none) not in map(squash, names):
        names.append(none)
    offered = np.ones((len(table), len(names)), bool)
    for name, column in availability.items():
        offered[:, names.index(name)] = flags(table, column)
    picks = [picked_alternatives(draft, chosen, names, orders, offered)] if chosen else []
    items, position = named_items(table, names)
    columns = [_stacked(table, name, headings[name], names) for name in attributes]
    long, item = (
        noting(draft).derived(pl.DataFrame(columns), np.arange(len(table)).repeat(len(names))),
        np.tile(position, len(table)),
    )
    opt_out = find_none(draft, long, items, item, attributes)
    attributes = without_markers(draft, long, attributes, item == opt_out)
    draft.give("attribute", [column for name in attributes for column in headings[name].values()])
    find_attributes(draft, attributes, long, exempt=~offered.ravel() | (item == opt_out))
    find_wide(draft)
    find_weights(draft)
    shape = f"A row for each task and columns for the alternatives {listed(names, 10)}"
    shape += f", described by {listed(attributes, 20)}" if attributes else ""
    grid = items, np.where(offered, position, -1), picks
    yield draft.reading(shape, grid=grid, none=opt_out, described=long)


def build(table: Table, reading: Reading) -> Choices:
    items, shown, picks = reading.details["grid"]
    grouped = group_wide(table, reading)
    offers = Offers.of_grid(table, grouped.agenda, items, grouped.task, shown, *picks)
    offers = replace(offers, none=reading.details["none"])
    offers = with_dual_response(offers, table, reading, grouped.task_rows())
    described = replace(reading.details["described"], notes=table.notes)
    return offers.choices(table, reading, grouped.people.fields(table, reading), described)


def _wanted(draft: Draft) -> list[str]:
    options = ("attributes", "categorical", "numeric")
    return list(dict.fromkeys(name for option in options for name in draft.asked.get(option, ())))


def _find_headings(draft: Draft, chosen: str | None) -> Headings:
    """The reading of the headings that best fits the options and the answers, if any does."""
    table, wanted = draft.table, {*map(squash, _wanted(draft))}
    known = {*map(squash, draft.asked.get("alternatives", ()))}
    if chosen:
        answers = answers_in(table, chosen).filter(table.cells(chosen).used())
        known.update(map(squash, answers[:1_000]))

    def fit(headings: Headings) -> tuple[int, ...]:
        names = {squash(name) for columns in headings.values() for name in columns}
        attributes = {squash(attribute) for attribute in headings}
        available = _availability(draft, headings) is not None
        return len(wanted & attributes), len(known & names), available, len(names) == len(known)

    # An unused column may be all that tells the order of the alternatives.
    columns = table.others([column for column, role in draft.roles.items() if role != UNUSED])
    return max(_readings(columns), key=fit, default={})


def _are_dummies(draft: Draft, headings: Headings, chosen: str | None) -> bool:
    """Whether headings such as x10 and x20 are an attribute's levels, as no answer is 10 or 20."""
    names = {name for columns in headings.values() for name in columns}
    if not chosen or draft.insisted or not all(map(str.isdigit, names)):
        return False
    marks = {*parse_marks(draft.table.cells(chosen).distinct())}
    return marks == {0, 1} and "0" not in names and ("1" not in names or len(names) > 2)


def _readings(columns: list[str]) -> Iterator[Headings]:
    """Sets of attributes that share alternatives, with the alternative first or last."""
    first: Headings = {}
    last: Headings = {}
    for column in columns:
        if match := re.fullmatch(r"([^\W_]+)[_. :-]+(.+)", column):
            first.setdefault(match[2], {})[match[1]] = column
        parted = re.fullmatch(r"(.+)[_. :-]([^\W_]+)", column)
        if match := parted or re.fullmatch(r"(.*\D)(\d+)", column):
            last.setdefault(match[1], {})[match[2]] = column
    for headings in (first, last):
        shared = [its for its in headings.values() if len(its) > 1]
        for anchor in dict.fromkeys(map(frozenset, shared)):
            names = anchor.union(*(c for c in shared if len(anchor & c.keys()) > 1))
            yield {name: its for name, its in headings.items() if its.keys() <= names}


def _availability(draft: Draft, headings: Headings) -> str | None:
    given = draft.asked.get("available")
    usual = draft.request.usual["available"] if given is None else [squash(given)]
    return next((attribute for attribute in headings if squash(attribute) in usual), None)


def _attributes(draft: Draft, headings: Headings) -> list[str]:
    spellings = {squash(name): name for name in headings}
    for name in _wanted(draft):
        if squash(name) not in spellings:
            raise not_found(draft.table.name, "attribute", name, "attributes", headings)
    sides = [side for pair in draft.asked.get("interactions", ()) for side in pair]
    wanted = [*_wanted(draft), *(side for side in sides if squash(side) in spellings)]
    named = list(dict.fromkeys(spellings[squash(name)] for name in wanted))
    if "attributes" in draft.asked:
        return named
    aside = {column for column, role in draft.by_hand.items() if role != "attribute"}
    usable = {name: its for name, its in headings.items() if aside.isdisjoint(its.values())}
    shared = [name for name, columns in usable.items() if len(columns) > 1 or name in named]
    if shared:
        fact = f"Took as attributes those that alternatives share: {listed(shared, 20)}."
        draft.note("attributes", fact, "To use others, name them with ", Option("attributes"), ".")
    return shared


def _give_constants(draft: Draft) -> None:
    """Without them, what people like about the train itself is put down to its time and cost."""
    if not draft.asked.keys() & {"attributes", "constants"}:
        draft.options["constants"] = True
        advice = "To do without, give ", Option("constants", False), "."
        draft.note("constants", "The alternatives have names, so each has a constant.", *advice)


def _stacked(table: Table, attribute: str, columns: dict[str, str], names: list[str]) -> pl.Series:
    """An attribute's columns as one. An alternative that has no such column gets 0."""
    values, grid = stack([table.cells(column) for column in columns.values()])
    values = values.extend_constant("0" if values.dtype == pl.String else 0, 1)
    grid = np.pad(grid.astype(np.int32), ((0, 0), (0, 1)), constant_values=len(values) - 1)
    places = [list(columns).index(name) if name in columns else -1 for name in names]
    return values.gather(grid[:, places].ravel()).alias(attribute)


LAYOUT = Layout("alternatives", detect, build, roles=("attribute", DUAL))
