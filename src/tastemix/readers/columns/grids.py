"""Several columns, or a column of lists, taken as one block of answers."""

import re

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, bounds_of, keep_elements
from tastemix.data.labels import factorize, spread
from tastemix.readers.tables.table import Cells, trimmed

SET = r"^(frozen)?set\((\{.*\})?\)$|^\{.*\}$"  # as Python prints one
_MEMBER = re.compile(r"""'((?:[^'\\]|\\.)*)'|"([^"]*)"|(\d+)""")


def stack(columns: list[Cells]) -> tuple[pl.Series, Ints]:
    """The distinct values of several columns, and a (rows, columns) grid of codes into them.

    The grid is stored column by column, which makes sums and tests along its rows fast.
    """
    parts = [column.values for column in columns]
    filled = [part.dtype for part in parts if part.count()]
    dtype: pl.DataType = pl.String()
    if len(set(filled)) == 1:
        dtype = filled[0]
    elif filled and all(kind.is_numeric() for kind in filled):
        dtype = pl.Int64() if all(kind.is_integer() for kind in filled) else pl.Float64()
    values, codes = factorize(pl.concat([part.cast(dtype, strict=False) for part in parts]))
    starts = bounds_of(np.array([len(part) for part in parts]))
    codes = codes.astype(np.min_scalar_type(len(values)))
    grid = [spread(codes[start:], c.codes) for start, c in zip(starts, columns, strict=False)]
    return values.alias(""), np.stack(grid).T


def compact(keep: Bools, *grids: Ints) -> list[Ints]:
    """The kept cells of each row as ragged arrays: their bounds, then each grid's elements."""
    if keep.all():
        return [np.arange(len(keep) + 1) * keep.shape[1], *(grid.ravel() for grid in grids)]
    bounds, kept = bounds_of(keep.sum(axis=1, dtype=np.int32)), keep.ravel()
    return [bounds, *(grid.ravel()[kept] for grid in grids)]


def sorted_rows(grid: Ints) -> Ints:
    """A copy with each row sorted. Many short rows sort fastest by exchanging whole columns."""
    if grid.shape[1] > 20 or len(grid) < 1_000:
        return np.sort(grid, axis=1)
    columns = list(grid.T)
    for last in range(1, len(columns)):
        for at in range(last, 0, -1):
            pair = columns[at - 1 : at + 1]
            columns[at - 1 : at + 1] = np.minimum(*pair), np.maximum(*pair)
    return np.stack(columns).T


def has_repeat(grid: Ints, filled: Bools) -> Bools:
    """Which rows have the same value in two filled cells."""
    ordered = np.sort(np.where(filled, grid.astype(np.int64), -1), axis=1)
    return np.asarray(((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any(axis=1))


def set_members(cell: str) -> list[str]:
    """The names in `{'A', 'B'}`, without the "~" with which VoteKit fills empty places."""
    if cell.strip() and not re.match(SET, cell.strip()):
        raise ValueError(f"{cell!r} is not a set")
    return [name for found in _MEMBER.findall(cell) if (name := "".join(found)) != "~"]


def split_lists(values: pl.Series, separator: str) -> tuple[Ints, pl.Series, Ints]:
    """Cells such as "A;B;C;" or "A > B = C" as bounds, names, and a level that ties share."""
    if values.dtype == pl.List:
        places = values.fill_null([])
    else:
        text = values.cast(pl.String).fill_null("")
        if separator == ",":  # perhaps as Python prints a list, or R's arules a set
            text = text.str.replace_all(r"""^\[['"]?|['"]?\]$""", "")
            text = text.str.replace(r"""^\{['"]?([^{}]*?)['"]?\}$""", "${1}")
            text = text.str.replace_all(r"""['"], ?['"]""", ",")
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
