"""Picks from the whole catalogue, with replacement."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Bools, Floats, Ints, keep_elements, owners, take_groups
from tastemix.data.population import Level, Population
from tastemix.errors import counted

_OPTIONAL = ("time", "order", "amount")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Purchases(Population):
    """Each person's lines, sorted by item, then time."""

    kind = "purchases"
    levels = (
        Level(("people", "weight", "columns"), "line_bounds"),
        Level(("item", "count", *_OPTIONAL)),
    )

    line_bounds: Ints  # (people + 1,) int64, into the lines
    count: Floats  # (lines,) float32 > 0: the purchases that a line stands for
    time: NDArray[Any] | None = None  # (lines,) datetime64[us], or float64 such as week numbers
    order: Ints | None = None  # (lines,) int32: equal on the lines of one person's one order
    amount: Floats | None = None  # (lines,) float64: the money that a line brought in
    unsold: pl.DataFrame | None = None  # the item table's rows with no line: item, name, category

    @property
    def person_bounds(self) -> Ints:
        return self.line_bounds

    def cells(self) -> tuple[Ints, Ints, Floats]:
        """The people x items counts as compressed rows: bounds, items and counts."""
        first = np.ones(len(self.item) + 1, bool)
        np.not_equal(self.item[1:], self.item[:-1], out=first[1:-1])
        first[self.line_bounds] = True
        starts = np.flatnonzero(first[:-1])
        counts = np.add.reduceat(self.count, starts) if len(starts) else self.count
        return np.searchsorted(starts, self.line_bounds), self.item[starts], counts

    def keep(self, entries: Bools) -> Self:
        line_bounds = keep_elements(self.line_bounds, entries)
        return replace(self, line_bounds=line_bounds, **self._lines_at(entries))

    def _take(self, people: Ints) -> Self:
        bounds, lines = take_groups(self.line_bounds, people)
        return replace(self, line_bounds=bounds, **self._people_at(people), **self._lines_at(lines))

    def times_picked(self) -> Floats:
        return self.count

    def split(self, rng: np.random.Generator) -> tuple[Self, Self]:
        return self.thinned(0.5, rng)[::-1]

    def thinned(self, chance: float | Floats, rng: np.random.Generator) -> tuple[Self, Self]:
        """Move each purchase with this chance. Returns those that stayed, and those that moved."""
        whole = np.ceil(self.count).astype(np.int64)
        moved = (rng.binomial(whole, chance) / whole).astype(np.float32)
        stayed, gone = (replace(self, count=self.count * p).keep(p > 0) for p in (1 - moved, moved))
        return stayed, gone

    def to_frame(self) -> pl.DataFrame:
        columns = {
            "person": self.people.take(owners(self.line_bounds)),
            "item": self.items.take(self.item),
            "count": self.count.astype(np.float64),
        }
        given = {name: getattr(self, name) for name in _OPTIONAL if getattr(self, name) is not None}
        return pl.DataFrame(columns | given)

    def describe(self) -> str:
        return (
            f"{counted(self.summed(_purchases), 'purchase')} "
            f"of {counted(len(self.items), 'item')} "
            f"by {counted(len(self.people), 'person', 'people')}"
        )

    def _sorted(self) -> Self:
        return replace(self, **self._lines_at(np.lexsort((self.item, owners(self.line_bounds)))))

    def _lines_at(self, lines: Ints | Bools) -> dict[str, Any]:
        columns = {name: getattr(self, name) for name in ("item", "count", *_OPTIONAL)}
        kept = {name: values[lines] for name, values in columns.items() if values is not None}
        return kept | {"store": None}


def _purchases(data: Purchases) -> float:
    return float(data.count.sum(dtype=np.float64))
