"""Choices with a row for each task and a column for each alternative and attribute.

Headings look like TRAIN_COST, cost.train or price1.
"""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Choices
from tastemix.errors import AmbiguousError, InputError, listed
from tastemix.readers.choices.offers import Offers
from tastemix.readers.columns.attributes import NONE, wanted_attributes
from tastemix.readers.columns.grids import stack
from tastemix.readers.columns.ids import named_items
from tastemix.readers.columns.tasks import group_wide
from tastemix.readers.tables.names import NUMBERING, USUAL, spell, squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import flags, missing, words

Headings = dict[str, dict[str, str]]  # the column, by attribute and then alternative


def find_headings(table: Table, chosen: str | None) -> Headings:
    """The reading of the headings that best fits the options and the answers, if any does."""
    wanted = {squash(name) for name in wanted_attributes(table)}
    known = {*map(squash, table.options.get("alternatives", ()))}
    if chosen:
        known.update(map(squash, _answers(table, chosen).filter(table.cells(chosen).used())[:1000]))

    def fit(headings: Headings) -> tuple[int, ...]:
        names = {squash(name) for columns in headings.values() for name in columns}
        attributes = {squash(attribute) for attribute in headings}
        available = _availability(table, headings) is not None
        return len(wanted & attributes), len(known & names), available, len(names) == len(known)

    return max(_readings(table), key=fit, default={})


def _readings(table: Table) -> Iterator[Headings]:
    """Sets of attributes that share alternatives, with the alternative first or last."""
    first: Headings = {}
    last: Headings = {}
    for column in table.others():
        if match := re.fullmatch(r"([^\W_]+)[_. :-]+(.+)", column):
            first.setdefault(match[2], {})[match[1]] = column
        parted = re.fullmatch(r"(.+)[_. :-]([^\W_]+)", column)
        if match := parted or re.fullmatch(r"(.*\D)(\d+)", column):
            last.setdefault(match[1], {})[match[2]] = column
    for headings in (first, last):
        shared = [columns for columns in headings.values() if len(columns) > 1]
        for anchor in dict.fromkeys(map(frozenset, shared)):
            names = anchor.union(*(c for c in shared if len(anchor & c.keys()) > 1))
            yield {name: columns for name, columns in headings.items() if columns.keys() <= names}


def _availability(table: Table, headings: Headings) -> str | None:
    given = table.options.get("available")
    usual = USUAL["choices"]["available"] if given is None else [squash(given)]
    return next((attribute for attribute in headings if squash(attribute) in usual), None)


def _answers(table: Table, chosen: str) -> pl.Series:
    return words(table.cells(chosen).values).str.replace(r"[.,]0$", "")


def choices_from_alternatives(table: Table, headings: Headings, chosen: str | None) -> Choices:
    used = [column for columns in headings.values() for column in columns.values()]
    availability = headings.pop(_availability(table, headings) or "", {})
    attributes = _attributes(table, headings)
    widest_first = sorted([*headings.values(), availability], key=len, reverse=True)
    orders = [list(columns) for columns in widest_first]
    names = list(dict.fromkeys(name for order in orders for name in order))
    if attributes and not all(map(NUMBERING.fullmatch, names)):
        _give_constants(table)
    answers = table.cells(chosen).distinct().head(1_000) if chosen else pl.Series()
    none = str(table.options.get("none", next((a for a in answers if squash(a) in NONE), "")))
    if none and squash(none) not in map(squash, names):
        names.append(none)
    offered = np.ones((len(table), len(names)), bool)
    for name, column in availability.items():
        offered[:, names.index(name)] = flags(table, column)
    picks = [_picked(table, chosen, names, orders, offered)] if chosen else []
    items, position = named_items(table, names)
    grouped = group_wide(table, used)
    people = grouped.people.fields(table, used)
    shown = np.where(offered, position, -1)
    offers = Offers.of_grid(table, grouped.agenda, items, grouped.task, shown, *picks)
    offers = offers._replace(item=np.tile(position, len(table)))
    columns = [_stacked(table, name, headings[name], names) for name in attributes]
    long = table.repeated(len(names), pl.DataFrame(columns))
    shape = f"A row for each task and columns for the alternatives {listed(names, 10)}"
    return offers.choices(long, people, shape, attributes)


def _attributes(table: Table, headings: Headings) -> list[str]:
    spellings = {squash(name): name for name in headings}
    for name in wanted_attributes(table):
        if squash(name) not in spellings:
            raise InputError(
                f"{table.name} has no attribute {name!r} for {spell('attributes')}. "
                f"Its alternatives have {listed(headings, 15)}."
            )
    named = [spellings[squash(name)] for name in dict.fromkeys(wanted_attributes(table))]
    if "attributes" in table.options:
        return named
    shared = [name for name, columns in headings.items() if len(columns) > 1 or name in named]
    if shared:
        table.notes.append(
            f"Took as attributes those that alternatives share: {listed(shared, 20)}. "
            f"To use others, name them with {spell('attributes')}."
        )
    return shared


def _give_constants(table: Table) -> None:
    """Without them, what people like about the train itself is put down to its time and cost."""
    if not table.options.keys() & {"attributes", "constants"}:
        table.options["constants"] = True
        table.notes.append(
            "The alternatives have names, so each has a constant. "
            "To do without, give constants=False (--no-constants)."
        )


def _stacked(table: Table, attribute: str, columns: dict[str, str], names: list[str]) -> pl.Series:
    """An attribute's columns as one. An alternative that has no such column gets 0."""
    values, grid = stack([table.cells(column) for column in columns.values()])
    values = values.extend_constant("0" if values.dtype == pl.String else 0, 1)
    grid = np.pad(grid.astype(np.int32), ((0, 0), (0, 1)), constant_values=len(values) - 1)
    places = [list(columns).index(name) if name in columns else -1 for name in names]
    return values.gather(grid[:, places].ravel()).alias(attribute)


def _picked(
    table: Table, chosen: str, names: list[str], orders: list[list[str]], offered: Bools
) -> Ints:
    """The place of each row's pick among `names`, or -1 where it is unknown."""
    cells, answers = table.cells(chosen), _answers(table, chosen)
    unknown = missing(table, chosen, r"^(0|-\d+)([.,]0)?$")
    spellings = {re.sub(r"^\D+(?=\d+$)", "", squash(n)): at for at, n in enumerate(names)}
    spellings |= {squash(name): at for at, name in enumerate(names)}

    def places(numbering: list[str]) -> Ints:
        numbered = spellings | {str(n): spellings[squash(a)] for n, a in enumerate(numbering, 1)}
        found = [numbered.get(squash(a), -1) if str(a)[0] != "-" else -1 for a in answers]
        return np.array(found, np.int32)[cells.codes]

    def unavailable(place: Ints) -> Bools:
        return (place >= 0) & ~offered[np.arange(len(place)), place]

    numbering = table.options.get("alternatives", [])
    if strangers := [name for name in numbering if squash(name) not in spellings]:
        raise InputError(
            f"{table.name} has no columns for {listed(strangers)} in {spell('alternatives')}. "
            f"Its alternatives are {listed(names, 15)}."
        )
    numbers = cells.where(answers.str.contains(r"^\d+$")) & ~unknown
    if not numbering and (numbers & (places([]) < 0)).any() and "1" not in spellings:
        widest = [order for order in orders if len(order) == len(orders[0])]
        complete = dict.fromkeys(tuple(dict.fromkeys(order + names)) for order in widest)
        possible = [list(order) for order in complete if not unavailable(places(list(order))).any()]
        if len(possible) != 1 or offered.all():
            raise _which_numbering(table, chosen, possible or [names])
        numbering = table.options["alternatives"] = possible[0]
        table.notes.append(
            f"Read the choices 1, 2... as {listed(numbering, 10)}, the order of the columns that "
            f"agrees with availability. To number them otherwise, give {spell('alternatives')}."
        )
    place = places(numbering)
    zero = cells.where(answers == "0") & (place < 0)
    if zero.mean() > 0.05 and not table.scoring:
        if len(np.unique(place[place >= 0])) < len(names) - ("none" in table.options):
            problem = "the choices seem to count from {}. Number them from 1"
            table.refuse(zero, chosen, f"{problem}, and leave unknown ones empty.")
        table.notes.append(
            f'Read choice 0 as unknown. If it means "none of these", give {spell("none", 0)}.'
        )
    table.refuse(
        (place < 0) & ~unknown,
        chosen,
        f"{{}} is none of the alternatives {listed(names, 10)}. "
        f'Correct it or, if it means "none of these", give it as {spell("none")}.',
    )
    problem = "{} was picked but is not available. Correct one of the two."
    table.refuse(unavailable(place), chosen, problem)
    return place


def _which_numbering(table: Table, chosen: str, orders: list[list[str]]) -> AmbiguousError:
    lines = (f"  alternatives={order!r} (--alternatives {' '.join(order)})" for order in orders)
    return AmbiguousError(
        f"{table.name}, column {chosen!r}: the choices are numbers, and nothing shows for certain "
        "which alternative each stands for. List the alternatives in the order 1, 2... "
        "By the order of the columns, that is:\n" + "\n".join(lines),
        option="alternatives",
        answers=tuple(",".join(order) for order in orders),
    )
