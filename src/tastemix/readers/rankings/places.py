"""A column for each place, with the item in the cells, as in most cast-vote records."""

import re
from collections import Counter

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, bounds_of, owners, take_groups
from tastemix.data.labels import fold, occurring, spread
from tastemix.readers.columns.grids import SET, compact, set_members, stack
from tastemix.readers.columns.ids import encode_items
from tastemix.readers.framework import Reading
from tastemix.readers.rankings.orders import Orders
from tastemix.readers.rankings.spoiled import SKIPPED, Ballots, spoiling_words
from tastemix.readers.rankings.survey import Question
from tastemix.readers.rankings.wide import wide_layout
from tastemix.readers.tables.table import Cells, Table
from tastemix.readers.tables.values import is_missing, words

# What may join the names of an overvote, from the least likely to be part of a name to the most.
_JOINS = (r"[\r\n]+", r"\|", "=", ";", "/", r"\+", "&", ",", " and ")
_PLAIN_JOINS, _SIGNS = _JOINS[:2], _JOINS[:5]
_NUMBER = r"^\d+([.,]0)?$"


def from_places(table: Table, reading: Reading, question: Question) -> Orders:
    values, grid = stack([table.cells(column) for column in question.columns])
    marks = spoiling_words(values)
    marks[_padding(table, values, grid, marks == 0)] = SKIPPED
    _refuse_stray_word(table, question.columns, values.set(pl.Series(marks != 0), None), grid)
    numbers = np.arange(1, grid.shape[1] + 1, dtype=np.min_scalar_type(-grid.shape[1] - 1))
    filled = spread(marks != SKIPPED, grid)
    bounds, cell, place = compact(filled, grid, np.broadcast_to(numbers, grid.shape))
    election = bool(reading.details.get("election")) or "overvote" in reading.options
    sets = bool(values.count() and words(values).str.contains(SET).all())  # VoteKit's own table
    if values.dtype == pl.String and (joined := _joined(values, cell, election, sets)):
        cells = [joined.get(at, [value]) for at, value in enumerate(values)]
        names = pl.Series(cells, dtype=pl.List(pl.String))
        sizes = names.list.len().to_numpy()
        within, cell = take_groups(bounds_of(sizes), cell)
        bounds, place = within[bounds], np.repeat(place, np.diff(within))
        values, marks = names.explode(empty_as_null=False), np.repeat(marks, sizes)
        marks = np.minimum(marks, spoiling_words(values))
    names = values.set(pl.Series(marks != 0), None)
    if election and names.dtype == pl.String:
        names = _without_system_ids(table, names)
    alike = names.dtype == pl.String and fold(names).n_unique() < names.n_unique()
    items, item = encode_items(table, Cells(names, cell), owners(bounds) if alike else None)
    if (marks < SKIPPED).any():
        item = np.where(item < 0, spread(marks, cell), item)
    return Ballots(items, bounds, item, place).cleaned(
        reading, table.notes, "tie" if sets else "stop"
    )


def _joined(values: pl.Series, cell: Ints, election: bool, sets: bool) -> dict[int, list[str]]:
    """The values that are several names, such as "Ash|Elm", with those names.

    A line break or a bar joins names if one of them also stands alone. Other signs occur within
    names, so they do only if all stand alone and, outside an election, far more often.
    """
    if sets:
        return {at: set_members(value) for at, value in enumerate(values) if value}
    suspects = np.flatnonzero(values.str.contains("|".join(_JOINS)).fill_null(False))
    if not len(suspects):
        return {}
    uses, alone = np.bincount(cell, minlength=len(values)), Counter[str]()
    for name, count in zip(values.fill_null(""), uses.tolist(), strict=True):
        alone[name.casefold()] += count
    joined = {}
    for at in suspects.tolist():
        for sign in _JOINS if election else _SIGNS:
            names = [name.strip() for name in re.split(sign, values[at]) if name.strip()]
            counts = [alone[name.casefold()] for name in names] or [0]
            needed = 1 if election and sign in _SIGNS else 2 * uses[at]
            counts += [1] * (election and sign == r"\|")  # No candidate's name has a bar.
            if len(names) > 1 and (max(counts) if sign in _PLAIN_JOINS else min(counts) >= needed):
                joined[at] = names
                break
    return joined


def _without_system_ids(table: Table, names: pl.Series) -> pl.Series:
    """Each of an election's files may number the candidates anew, as in "Ash (5931)"."""
    bare = names.str.replace(r" \(\d{4,}\)$", "")
    if merged := names.n_unique() - bare.n_unique():
        fact = "Merged {spellings} of candidates that differ only in a number in brackets."
        table.note(merged, "spellings-merged", fact)
    return bare if merged else names


def _refuse_stray_word(table: Table, columns: list[str], names: pl.Series, grid: Ints) -> None:
    """One word among many numbered items is a footnote or a slip, and must not become an item."""
    numbered = words(names).str.contains(r"^\d+([.,]0|(\s*[|=;/\n]\s*\d+)+)?$")
    word = (~numbered).fill_null(False).to_numpy()
    if word.sum() == 1 and numbered.any() and grid.size > 100 and (stray := word[grid]).sum() == 1:
        place = int(stray.any(axis=0).argmax())
        problem = "{} is the only item that is not a number. Correct it or delete the row."
        table.refuse(stray[:, place], columns[place], problem)


def _padding(table: Table, values: pl.Series, grid: Ints, named: Bools) -> Bools:
    """Which of 0, NA and the like fill empty places, as opposed to naming an item.

    Padding repeats within rows, or never comes before an item and cannot be one of their kind.
    """
    code_like = words(values).str.contains(r"^(0|-\d+)([.,]0)?$")
    suspect = (is_missing(values) | code_like).to_numpy() & named
    real = named & ~suspect
    numbered = words(values.filter(real)).str.contains(_NUMBER).all()
    padding = np.zeros(len(values), bool)
    for code in np.flatnonzero(suspect & occurring(grid, len(values))) if suspect.any() else ():
        here = grid == code
        times = np.count_nonzero(here, axis=1)
        repeated = 5 * np.count_nonzero(times > 1) > np.count_nonzero(times)
        trails = not (here[:, :-1] & real[grid[:, 1:]]).any()
        if repeated or (trails and (numbered or code_like[int(code)])):
            padding[code] = True
            fact = f"Read {values[int(code)]!r} as an empty place, in {{cells}}."
            table.note(int(times.sum()), "padding", fact)
    return padding


LAYOUT = wide_layout("places", "a column of items for each place", from_places)
