"""Ids of people and items, and their positions in the arrays."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Bools, Ints

_SHORT = 10_000  # rows, which NumPy sorts in less time than Polars takes to plan a join
_BLOCK = 2**16  # elements that stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Labels:
    """Distinct ids in sorted order, in the type they came in."""

    values: pl.Series

    @classmethod
    def encode(cls, column: pl.Series) -> tuple["Labels", Ints]:
        """The labels in a column without nulls, and the position of each row among them."""
        if column.dtype in (pl.Categorical, pl.Enum):
            column = column.cast(pl.String)
        if (column[1:] > column[:-1]).all():
            return cls(column), np.arange(len(column), dtype=np.int32)
        if column.dtype == pl.String and mostly_distinct(column):
            position = column.rank("dense").cast(pl.Int32).to_numpy() - 1
            rows = np.empty(position.max() + 1, np.int32)
            rows[position] = np.arange(len(column))
            return cls(column.gather(rows)), position
        values, codes = factorize(column)
        used = np.flatnonzero(occurring(codes, len(values)))
        used = used[values.gather(used).arg_sort().to_numpy()]
        positions = np.arange(len(values), dtype=np.int32)
        positions[used] = np.arange(len(used))
        item = recode(codes, positions)
        return cls(values.gather(used)), item if item.flags.writeable else item.copy()

    @classmethod
    def numbered(cls, count: int, first: int = 0) -> "Labels":
        """Consecutive integers, for things that came with no id."""
        return cls(pl.int_range(first, first + count, eager=True))

    def __len__(self) -> int:
        return len(self.values)

    def take(self, positions: Ints) -> pl.Series:
        """The ids at these positions."""
        return self.values.gather(positions)

    def find(self, ids: Iterable[object]) -> Ints:
        """The position of each id, or -1. Ids match as text, so 7 is "7" but never "007"."""
        return np.array([self._positions.get(str(value), -1) for value in ids], np.int32)

    def match(self, other: "Labels") -> Ints:
        """Like `find`, for items: failing an exact match, case, spacing and a ".0" do not count."""
        positions = self.find(other.values)
        if (positions < 0).any() and pl.String in (self.values.dtype, other.values.dtype):
            free = np.setdiff1d(np.arange(len(self)), positions)
            mine, theirs = (
                fold(ids.cast(pl.String)).str.replace(r"^(\d+)[.,]0{1,2}$", "${1}")
                for ids in (self.take(free), other.values)
            )
            spare = dict(zip(mine.filter(mine.is_unique()), free[mine.is_unique()], strict=True))
            for lost in np.flatnonzero(positions < 0):
                positions[lost] = spare.pop(theirs[int(lost)], -1)
        return positions

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {str(value): position for position, value in enumerate(self.values.to_list())}


def factorize(column: pl.Series) -> tuple[pl.Series, Ints]:
    """Distinct values in any order, null and spare ones included, and each row's among them."""
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        categories = pl.Categories.random()
        coded = on_every_core(column, pl.first().cast(pl.String).cast(pl.Categorical(categories)))
        values = categories.to_series().alias(column.name)  # they last only as long as `coded`
        codes = coded.to_physical()
    elif dense := _dense_range(column):
        values = (
            pl.int_range(dense.start, dense.stop, eager=True).cast(column.dtype).alias(column.name)
        )
        codes = (column - dense.start).cast(pl.Int32)
    elif (
        len(column) < _SHORT and column.dtype in (pl.Int64, pl.Datetime) and not column.has_nulls()
    ):
        _, first, found = np.unique(column.to_physical().to_numpy(), True, True)
        return column.gather(first), found.astype(np.int32)
    else:
        values = column.drop_nulls().unique()
        numbers = pl.int_range(len(values), dtype=pl.Int32, eager=True)
        codes = column.replace_strict(values, numbers, default=None, return_dtype=pl.Int32)
    if codes.has_nulls():
        codes, values = codes.fill_null(len(values)), values.extend_constant(None, 1)
    return values, codes.to_numpy().view(np.int32)


def mostly_distinct(column: pl.Series) -> bool:
    """Whether a long column repeats too little, as timestamps do, for hashing it to pay."""
    if len(column) < 200_000:
        return False
    sample = column.sample(20_000, seed=0, with_replacement=True).drop_nulls()
    repeats = len(sample) - sample.n_unique()
    # Among m draws from n values, about m * m / 2n repeat.
    return len(sample) ** 2 / (2 * repeats + 1) > max(len(column) / 8, 100_000)


def _dense_range(column: pl.Series) -> range | None:
    """The range of whole numbers that are close enough together to be their own codes."""
    if column.dtype not in (pl.Int32, pl.Int64) or not column.count():
        return None
    low, high = cast(int, column.min()), cast(int, column.max())
    return range(low, high + 1) if high - low < 2 * len(column) and high < 2**62 else None


def occurring(codes: Ints, size: int) -> Bools:
    """Which of the codes below `size` occur."""
    seen, flat = np.zeros(size, bool), codes.ravel("K")
    for start in range(0, len(flat), _BLOCK):
        seen[flat[start : start + _BLOCK].astype(np.intp)] = True
        if size < _BLOCK and seen.all():
            break
    return seen


def on_every_core(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression of one column. Only Polars' streaming engine shares such work out."""
    engine: Any = "streaming" if len(column) > 4 * _BLOCK else "in-memory"
    return column.to_frame().lazy().select(expression).collect(engine=engine).to_series()


def in_blocks(length: int, work: Callable[[slice], object], block: int = 2 * _BLOCK) -> None:
    """Do NumPy work on a long array in slices that stay in the cache, on every core."""

    def run(starts: Ints) -> None:
        for start in starts.tolist():
            work(slice(start, start + block))

    starts = np.arange(0, length, block)
    if length <= 4 * _BLOCK:
        run(starts)
    else:
        with ThreadPoolExecutor(cores := pl.thread_pool_size()) as pool:
            list(pool.map(run, np.array_split(starts, cores)))


def spread(values: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """`values[codes]`, without the 64-bit copy of all the codes that NumPy would make."""
    result = np.empty_like(codes, values.dtype)
    flat, out = codes.ravel("K"), result.ravel("K")
    in_blocks(len(flat), lambda part: values.take(flat[part], out=out[part], mode="wrap"))
    return result


def recode(codes: Ints, positions: Ints) -> Ints:
    """`positions[codes]`, which costs nothing when every code stays as it is."""
    same = codes.dtype == positions.dtype and (positions == np.arange(len(positions))).all()
    return codes if same else spread(positions, codes)


def fold(names: pl.Series) -> pl.Series:
    """Text without its differences in case, in spacing, and in how a word processor sets it."""
    plain = names.str.normalize("NFKC").str.replace_many(["\u2019", "\u2013", "\u2014"], [*"'--"])
    return plain.str.to_lowercase().str.replace_all(r"\s+", " ")
