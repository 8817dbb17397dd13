"""Finding the alternative that means "none of these"."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Labels
from tastemix.errors import listed
from tastemix.readers.framework import UNUSED, Draft
from tastemix.readers.tables.names import NUMBERING, squash
from tastemix.readers.tables.questions import not_found
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import is_missing, parse_numbers, words

NONE = {"none", "noneofthese", "noneoftheabove", "nochoice", "neither", "optout", "nopurchase"}
_CONSTANT = re.compile(r"(?i)none|opt.?out|no.?(choice|buy)|^(asc|sq)$")


def find_none(
    draft: Draft, table: Table, items: Labels, item: Ints, columns: Sequence[str]
) -> int | None:
    """The item that stands for "none of these": as given, by its name, or as nothing describes it.

    `columns` are all that describe the items, whether they are to be attributes or not.
    """
    given = draft.asked.get("none")
    none = named_none(table, items, given, draft.later, bool(columns))
    if none is None and columns and given != "":
        numbered = all(map(NUMBERING.fullmatch, items.values.cast(pl.String)))
        # One zero, as the cost of walking, says little about an alternative that has a name.
        zeros = not draft.later and (numbered or len(columns) > 1)
        found = np.arange(len(items))
        for part in (glance(table), table):
            if len(found):
                described = ~undescribed(part, columns, zeros)
                found = np.setdiff1d(
                    found, np.flatnonzero(np.bincount(item[: len(part)][described]))
                )
        none = int(found[0]) if len(found) == 1 < len(items) else None
    if none is not None and given is None:
        draft.options["none"] = name = items.values[none]
        draft.note("none", f'Item {name!r} is read as "none of these".')
    return none


def named_none(
    table: Table, items: Labels, given: object, later: bool, described: bool = False
) -> int | None:
    """The item that is `given` as "none of these", or is called so.

    Where nothing `described` the items, one may well be a thing that is called "None".
    """
    names = [squash(value) for value in items.values]
    if given is not None:
        found = [p for p in items.find([given]) if p >= 0]
        found = found or [p for p, name in enumerate(names) if name == squash(given)]
        if given == "" or found:
            return None if given == "" else int(found[0])
        if not later:
            raise not_found(table.name, "item", given, "none", items.values)
    found = [p for p, name in enumerate(names) if name in NONE and (described or name != "none")]
    return found[0] if len(found) == 1 else None


def glance(table: Table) -> Table:
    """The first rows, which mostly show that there is no "none" and spare a pass over the rest."""
    return table.derived(table.frame.head(2_000))


def undescribed(table: Table, columns: Sequence[str], zeros: bool) -> Bools:
    """The rows with no attribute. Design tools give "none" a 0 for each, price and all.

    Among nothing but dummies, a row of zeros is the product with every base level. A dummy that is
    1 on just the rows that are otherwise blank is their constant, and describes nothing.
    """
    empty, blank, dummies = {}, {}, []
    for column in columns:
        cells = table.cells(column)
        numbers = parse_numbers(table, cells.values, ask=False)
        nothing = is_missing(cells.values) | says_none(cells.values)
        empty[column], blank[column] = cells.where(nothing), cells.where(nothing | (numbers == 0))
        if (numbers.is_in([0.0, 1.0]).fill_null(False) | nothing).filter(cells.used()).all():
            dummies.append(column)
        elif not blank[column].any():  # this alone describes every row
            return blank[column]
    measured = len(dummies) < len(columns)
    for column in dummies if zeros and len(columns) > 1 else ():
        if (measured or _CONSTANT.search(column)) and not blank[column].all():
            rest = np.logical_and.reduce([blank[other] for other in columns if other != column])
            if (rest != blank[column]).all():
                return np.asarray(rest)
    return np.asarray(np.logical_and.reduce([*(blank if zeros and measured else empty).values()]))


def says_none(values: pl.Series) -> pl.Series:
    """Which values are a way of writing "none of these"."""
    text = words(values).str.replace_all(r"[\W_]", "")
    return (
        text.is_in([*NONE]) | text.str.contains("^(noneof|noneiw|iwouldnt|iwouldnot)")
    ).fill_null(False)


def without_markers(draft: Draft, table: Table, columns: Sequence[str], none: Bools) -> list[str]:
    """The columns, apart from dummies that only mark the rows of "none", which has its own term."""
    markers = []
    for column in columns if none.any() and not draft.later else ():
        cells = table.cells(column)
        numbers = parse_numbers(table, cells.values, ask=False)
        if numbers.filter(cells.used()).drop_nulls().is_in([0.0, 1.0]).all():
            one = cells.where(numbers == 1)
            markers += [column] if (one == none).all() or (one != none).all() else []
    if markers:
        fact = f'{listed(markers)} only marks "none of these", so it is taken as the term for none.'
        draft.note("none-constant", fact)
        draft.give(UNUSED, [column for column in markers if column in draft.table.frame])
    return [column for column in columns if column not in markers]
