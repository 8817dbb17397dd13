"""Ids of people and items, and their positions in the arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tastemix.arrays import Ints


@dataclass(frozen=True, eq=False)
class Labels:
    """Distinct ids in sorted order, in the type they came in."""

    values: pl.Series

    @classmethod
    def encode(cls, column: pl.Series) -> tuple["Labels", Ints]:
        """The labels in a column without nulls, and the position of each row among them."""
        values, codes = factorize(column)
        if values.is_sorted():
            return cls(values), codes
        order = values.arg_sort().to_numpy()
        positions = np.empty(len(order), np.int32)
        positions[order] = np.arange(len(order))
        return cls(values.gather(order)), positions.take(codes)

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
        """Like `find`, for items: failing an exact match, case and spacing do not count."""
        positions = self.find(other.values)
        if (positions < 0).any() and self.values.dtype == other.values.dtype == pl.String:
            free = np.setdiff1d(np.arange(len(self)), positions)
            mine, theirs = fold(self.take(free)), fold(other.values)
            spare = dict(zip(mine.filter(mine.is_unique()), free[mine.is_unique()], strict=True))
            for lost in np.flatnonzero(positions < 0):
                positions[lost] = spare.pop(theirs[int(lost)], -1)
        return positions

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {str(value): position for position, value in enumerate(self.values.to_list())}


def factorize(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct values of a column in any order, null included, and each row's among them."""
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        categories = pl.Categories.random()
        coded = column.cast(pl.String).cast(pl.Categorical(categories))
        values = categories.to_series().alias(column.name)  # they last only as long as `coded`
        coded = coded.to_physical()
        if coded.has_nulls():
            coded, values = coded.fill_null(len(values)), values.extend_constant(None, 1)
        return values, coded.to_numpy().view(np.int32)
    if column.dtype in (pl.Int32, pl.Int64) and len(column) and not column.has_nulls():
        numbers = column.to_numpy()
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < 4 * len(numbers):  # dense enough for a lookup table to beat hashing
            offsets = numbers - low
            seen = np.zeros(high - low + 1, bool)
            seen[offsets] = True
            values = pl.Series(column.name, np.flatnonzero(seen) + low, column.dtype)
            return values, (np.cumsum(seen, dtype=np.int32) - 1).take(offsets)
    values = column.unique().sort()
    codes = column.replace_strict(values, pl.int_range(len(values), dtype=pl.Int32, eager=True))
    return values, codes.to_numpy().astype(np.int32)


def fold(names: pl.Series) -> pl.Series:
    """Text without its differences in case and spacing."""
    return names.str.normalize("NFC").str.to_lowercase().str.replace_all(r"\s+", " ")
