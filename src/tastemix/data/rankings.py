"""Orders of items: full, cut short, or over a subset, with or without ties."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, run_bounds
from tastemix.data.population import Population
from tastemix.data.tasks import Tasks
from tastemix.errors import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rankings(Tasks):
    """A task's entries are sorted by rank, then item, and no item comes twice.

    `unranked` is None only when every ranking lists every item. With attributes, a ranking lists
    everything that was on offer, the unranked as a last tie.
    """

    kind = "rankings"

    rank: Ints  # (entries,) int32 from 1; tied items share the first of their places
    unranked: Literal["worse", "unseen"] | None = None

    def describe(self) -> str:
        reading = f"; unranked items are {self.unranked}" if self.unranked else ""
        return (
            f"{counted(len(self.tasks), 'ranking')} of {counted(len(self.items), 'item')} "
            f"by {counted(len(self.people), 'person', 'people')}{reading}"
        )

    def keep(self, entries: Bools) -> Self:
        kept = super().keep(entries)
        return replace(kept, rank=places(kept.entry_bounds, kept.rank))

    def _answers(self) -> list[pl.Series]:
        return [pl.Series("rank", self.rank, pl.Int64)]

    def _sort_keys(self) -> list[Ints]:
        return [self.item, self.rank]

    def _entries_at(self, entries: Ints) -> dict[str, Any]:
        return super()._entries_at(entries) | {"rank": self.rank[entries]}


def is_open(data: Population) -> bool:
    """Whether every item was on offer in every task, listed or not."""
    return isinstance(data, Rankings) and data.unranked == "worse" and data.attributes is None


def places(bounds: Ints, level: Ints | None = None) -> Ints:
    """Number each ranking's entries from 1. Neighbours of equal `level` share the first place."""
    sizes = np.diff(bounds)
    if len(sizes) and (sizes == sizes[0]).all():
        place = np.tile(np.arange(1, sizes[0] + 1, dtype=np.int32), len(sizes))
    else:
        place = np.arange(1, bounds[-1] + 1, dtype=np.int32)
        place -= np.repeat(bounds[:-1].astype(np.int32), sizes)
    if level is not None:
        tied = np.flatnonzero((level[1:] == level[:-1]) & (place[1:] > 1)) + 1
        runs = run_bounds(tied - np.arange(len(tied)))
        place[tied] = np.repeat(place[tied[runs[:-1]] - 1], np.diff(runs))
    return place
