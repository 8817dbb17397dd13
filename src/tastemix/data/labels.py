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
        values = column.unique().sort()
        positions = column.replace_strict(values, pl.int_range(len(values), eager=True))
        return cls(values), positions.to_numpy().astype(np.int32)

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

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {str(value): position for position, value in enumerate(self.values.to_list())}
