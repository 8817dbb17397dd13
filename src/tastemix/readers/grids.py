"""Several columns, or a column of lists, taken as one block of answers."""

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, bounds_of, keep_elements
from tastemix.data.labels import factorize
from tastemix.readers.table import Cells, trimmed
from tastemix.readers.values import words

SKIPPED, OVERVOTE, WRITE_IN = 1, 2, 3

_MARKS = {
    SKIPPED: r"^(under ?-?vote|skipped|blank|no selection|not ranked)$",
    OVERVOTE: r"^over ?-?vote$",
    WRITE_IN: r"^(uwi|((undeclared|unresolved|uncertified) )?write[- ]?ins?( \(?\d+\)?)?)$",
}


def stack(columns: list[Cells]) -> tuple[pl.Series, Ints]:
    """The distinct values of several columns, and a (rows, columns) grid of codes into them."""
    parts = [column.values for column in columns]
    filled = [part.dtype for part in parts if part.count()]
    if len(set(filled)) == 1:
        dtype = filled[0]
    else:
        dtype = pl.Float64() if filled and all(d.is_numeric() for d in filled) else pl.String()
    values, codes = factorize(pl.concat([part.cast(dtype, strict=False) for part in parts]))
    starts = bounds_of(np.array([len(part) for part in parts]))
    grid = [codes[start:].take(c.codes) for start, c in zip(starts, columns, strict=False)]
    return values.alias(""), np.stack(grid, axis=1)


def vote_marks(values: pl.Series) -> Ints:
    """Which values are an election's word for a spoiled place. An empty cell is SKIPPED."""
    text, marks = words(values), np.zeros(len(values), np.int8)
    for mark, pattern in _MARKS.items():
        marks[text.str.contains(pattern).fill_null(mark == SKIPPED).to_numpy()] = mark
    return marks


def repeats(grid: Ints, filled: Bools) -> Bools:
    """Which filled cells have the same value as an earlier one in their row."""
    again = np.zeros(grid.shape, bool)
    ordered = np.sort(np.where(filled, grid, -1), axis=1)
    rows = np.unique(np.nonzero((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0))[0])
    order = np.argsort(grid[rows], axis=1, kind="stable")
    ordered = np.take_along_axis(grid[rows], order, axis=1)
    again[rows[:, None], order[:, 1:]] = ordered[:, 1:] == ordered[:, :-1]
    return again & filled


def split_lists(values: pl.Series, separator: str) -> tuple[Ints, pl.Series, Ints]:
    """Cells such as "A;B;C;" or "A > B = C" as bounds, names, and a level that ties share."""
    text = values.cast(pl.String).fill_null("")
    if separator == ",":
        text = text.str.replace_all(r"""^\[['"]?|['"]?\]$""", "").str.replace_all(
            r"""['"], ?['"]""", ","
        )
    places = text.str.split(separator)
    bounds, names = bounds_of(places.list.len().to_numpy()), places.explode(empty_as_null=False)
    level = np.arange(len(names), dtype=np.int32)
    if separator == ">":
        ties = names.str.split("=")
        sizes = ties.list.len().to_numpy()
        bounds, names = bounds_of(sizes)[bounds], ties.explode(empty_as_null=False)
        level = np.repeat(level, sizes)
    names = trimmed(names).alias("")
    named = names.is_not_null().to_numpy()
    return keep_elements(bounds, named), names.filter(named), level[named]
