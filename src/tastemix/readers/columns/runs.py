"""What the pieces of a large source must agree on: the type of ids, runs of people, and items."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of
from tastemix.data import Labels
from tastemix.messages import Notice
from tastemix.readers.columns.ids import encode_items
from tastemix.readers.columns.sorting import sort_keys
from tastemix.readers.tables import folders
from tastemix.readers.tables.table import Cells, Table

_MARKS = 64  # ids that stand for a piece; with these, runs differ in size by a few per cent


def common_type(columns: Iterable[pl.Series]) -> Any:
    """The type that holds them all: text, if some ids are numbers and others are not."""
    kinds = {column.dtype: column.clear().alias("").to_frame() for column in columns}
    return pl.concat(kinds.values(), how="vertical_relaxed").dtypes[0]


def marks(ids: pl.Series, rows: Ints) -> pl.DataFrame:
    """A few of a piece's sorted ids, each standing for so many `rows`. `rows` has each id's own."""
    ends = np.cumsum(rows)
    count = min(_MARKS, len(ids))
    at = ends.searchsorted((np.arange(count) + 0.5) * (rows.sum() / max(count, 1)))
    few = pl.Series("id", ids.gather(at).to_list(), ids.dtype)
    return few.to_frame().with_columns(rows=float(rows.sum() / max(count, 1)))


def cuts_of(pieces: list[pl.DataFrame], rows: int) -> pl.Series:
    """From the pieces' `marks`, the first id of every run of about so many rows but the first."""
    kind = common_type(piece["id"] for piece in pieces)
    every = pl.concat([piece.cast({"id": kind}) for piece in pieces]).sort("id", "rows")
    before = np.append(0, np.cumsum(every["rows"].to_numpy()))
    count = max(int(np.ceil(before[-1] / rows)), 1)
    at = before.searchsorted(np.arange(1, count) * (before[-1] / count), "right") - 1
    cuts = every["id"].gather(at).unique(maintain_order=True)
    return cuts.filter(cuts > every["id"][0]) if len(cuts) else cuts


def run_of(ids: pl.Series, cuts: pl.Series) -> Ints:
    """The run that each id belongs to."""
    if cuts.is_empty():
        return np.zeros(len(ids), np.int32)
    return cuts.search_sorted(ids.cast(cuts.dtype), "right").to_numpy().astype(np.int32)


def by_run(run: Ints, runs: int) -> tuple[Ints, Ints]:
    """The bounds of each run, and the rows in their order."""
    bounds, order = sort_keys(
        run.astype(np.int32), np.arange(len(run), dtype=np.int32), groups=runs
    )
    return bounds, order


def merged_spellings(
    tally: pl.DataFrame, typed: bool, notes: list[Notice], within: Ints | None = None
) -> tuple[Labels, Ints]:
    """The items behind a tally of `id` and `lines`, and the position of each row among them.

    Spellings that meet `within` one group stay apart, as in `encode_items`.
    """
    # A spelling's share of these rows is its share of the lines, which decides how variants merge.
    lines = tally["lines"].to_numpy()
    rows = np.ceil(lines * min(folders.ROWS / max(lines.sum(), 1), 1)).astype(np.int64).clip(1)
    codes = np.repeat(np.arange(len(tally), dtype=np.int32), rows)
    table = Table(pl.DataFrame(), "", typed, notes=notes)
    task = None if within is None else within[codes]
    items, item = encode_items(table, Cells(tally["id"], codes), task)
    return items, item[bounds_of(rows)[:-1]]
