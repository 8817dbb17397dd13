"""Which alternative an answer such as 2 or "car" picks, where headings name the alternatives."""

import re

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.errors import listed
from tastemix.messages import Option
from tastemix.readers.framework import Draft
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.questions import not_found, question
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import missing, words


def answers_in(table: Table, chosen: str) -> pl.Series:
    """The distinct answers, as plain text."""
    return words(table.cells(chosen).values).str.replace(r"[.,]0$", "")


def picked_alternatives(
    draft: Draft, chosen: str, names: list[str], orders: list[list[str]], offered: Bools
) -> Ints:
    """The place of each row's pick among `names`, or -1 where it is unknown.

    `orders` has the alternatives in the order of each attribute's columns, the widest first.
    """
    table = draft.table
    cells, answers = table.cells(chosen), answers_in(table, chosen)
    unknown = missing(table, chosen, r"^(0|-\d+)([.,]0)?$")
    spellings = {re.sub(r"^\D+(?=\d+$)", "", squash(n)): at for at, n in enumerate(names)}
    spellings |= {squash(name): at for at, name in enumerate(names)}

    def places(numbering: list[str]) -> Ints:
        numbered = spellings | {str(n): spellings[squash(a)] for n, a in enumerate(numbering, 1)}
        found = [numbered.get(squash(a), -1) if str(a)[0] != "-" else -1 for a in answers]
        return np.array(found, np.int32)[cells.codes]

    def unavailable(place: Ints) -> Bools:
        return (place >= 0) & ~offered[np.arange(len(place)), place]

    numbering = draft.asked.get("alternatives", [])
    if strangers := [name for name in numbering if squash(name) not in spellings]:
        raise not_found(table.name, "alternative", strangers[0], "alternatives", names)
    numbers = cells.where(answers.str.contains(r"^\d+$")) & ~unknown
    if not numbering and (numbers & (places([]) < 0)).any() and "1" not in spellings:
        widest = [order for order in orders if len(order) == len(orders[0])]
        complete = dict.fromkeys(tuple(dict.fromkeys(order + names)) for order in widest)
        possible = [list(order) for order in complete if not unavailable(places(list(order))).any()]
        if len(possible) > 1 or (possible and offered.all()):
            problem = (
                f"{table.name}, column {chosen!r}: the choices are numbers, and nothing shows for "
                "certain which alternative each stands for. List the alternatives in the order "
                "1, 2... By the order of the columns, that is"
            )
            _refuse_strangers(table, chosen, names, (places(possible[0]) < 0) & ~unknown)
            raise question(problem, "alternatives", dict.fromkeys(map(tuple, possible), ""))
        advice = "To number them otherwise, give ", Option("alternatives"), "."
        if not possible:
            problem = "{} is not available, if the choices follow the order of the columns. "
            table.refuse(unavailable(places(names)), chosen, problem, *advice)
        numbering = draft.options["alternatives"] = possible[0]
        fact = f"Read the choices 1, 2... as {listed(numbering, 10)}, the order of the columns that"
        draft.note("numbered", f"{fact} agrees with availability.", *advice)
    place = places(numbering)
    zero = cells.where(answers == "0") & (place < 0)
    if zero.mean() > 0.05 and not draft.later:
        if len(np.unique(place[place >= 0])) < len(names) - ("none" in draft.asked):
            problem = "the choices seem to count from {}. Number them from 1"
            table.refuse(zero, chosen, f"{problem}, and leave unknown ones empty.")
        advice = 'If it means "none of these", give ', Option("none", 0), "."
        draft.note("zero-unknown", "Read choice 0 as unknown.", *advice)
    _refuse_strangers(table, chosen, names, (place < 0) & ~unknown)
    problem = "{} was picked but is not available. Correct one of the two."
    table.refuse(unavailable(place), chosen, problem)
    return place


def _refuse_strangers(table: Table, chosen: str, names: list[str], rows: Bools) -> None:
    problem = f"{{}} is none of the alternatives {listed(names, 10)}. Correct it or, if it means "
    table.refuse(rows, chosen, problem, '"none of these", give it as ', Option("none"), ".")
