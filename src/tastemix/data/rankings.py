"""Orders of items: full, cut short, or over a subset, with or without ties."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, keep_elements, run_bounds, take_groups
from tastemix.data.picks import Picks
from tastemix.data.tasks import Tasks, levels_with
from tastemix.errors import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rankings(Tasks):
    """A task's entries are sorted by rank, then item, and no item comes twice.

    `unranked` is None only when every ranking lists every item. With attributes, a ranking lists
    everything that was on offer, the unranked as a last tie.
    """

    kind = "rankings"
    levels = levels_with("rank")

    rank: Ints  # (entries,) int32 from 1; tied items share the first of their places
    unranked: Literal["worse", "unseen"] | None = None

    def describe(self) -> str:
        reading = f"; unranked items are {self.unranked}" if self.unranked else ""
        return (
            f"{counted(len(self.tasks), 'ranking')} of {counted(len(self.items), 'item')} "
            f"by {counted(len(self.people), 'person', 'people')}{reading}"
        )

    @property
    def is_open(self) -> bool:
        return self.unranked == "worse" and self.attributes is None

    @property
    def answer(self) -> Ints:
        return self.rank

    def times_picked(self) -> Bools:
        return (
            np.repeat(self._picked(self.entry_bounds, self.rank), np.diff(self.entry_bounds))
            >= self.rank
        )

    def picks(self, tasks: Ints) -> Picks:
        """A draw for each ranking. An open one lists only its picks."""
        bounds, entries = take_groups(self.entry_bounds, tasks)
        rank, sizes = self.rank[entries], np.diff(bounds)
        count, tied = self._picked(bounds, rank), _tie_sizes(bounds, rank)
        lengths = self._lengths(sizes, count)
        if self.is_open and (count < sizes).any():
            keep = rank <= np.repeat(count, sizes)
            bounds, entries = keep_elements(bounds, keep), entries[keep]
            tied = None if tied is None else tied[keep]
        worst = np.zeros(len(entries), bool)
        return Picks(bounds, count, entries, np.arange(len(bounds)), worst, tied, lengths)

    def lengths(self) -> Ints:
        """How many places each ranking fills, or 0 if not every item was on offer.

        A last tie of all the other items fills none.
        """
        return self._lengths(np.diff(self.entry_bounds), self._picked(self.entry_bounds, self.rank))

    def _lengths(self, sizes: Ints, picked: Ints) -> Ints:
        lengths = np.where(picked < sizes - 1, picked, sizes)
        return lengths if self.is_open else lengths * (sizes == len(self.items))

    def without_last_ties(self) -> Self:
        """Rankings that end in a tie of all the other items, as the top-l rankings they are."""
        sizes, count = np.diff(self.entry_bounds), self._picked(self.entry_bounds, self.rank)
        padded = (sizes == len(self.items)) & (count > 0) & (count < sizes - 1)
        if self.unranked == "unseen" or not padded.any():
            return self
        return self.keep(self.rank <= np.repeat(np.where(padded, count, sizes), sizes))

    def _picked(self, bounds: Ints, rank: Ints) -> Ints:
        """Each ranking's number of picks. The last of all on offer is left, tied or not."""
        sizes, before_last = np.diff(bounds), rank[bounds[1:] - 1].astype(np.int64) - 1
        return (
            np.where(sizes < len(self.items), sizes, before_last) if self.is_open else before_last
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


def _tie_sizes(bounds: Ints, rank: Ints) -> Ints | None:
    """How many entries share each entry's place. None if there are no ties."""
    starts = np.ones(len(rank) + 1, bool)
    np.not_equal(rank[1:], rank[:-1], out=starts[1:-1])
    starts[bounds] = True
    if starts.all():
        return None
    sizes = np.diff(np.flatnonzero(starts)).astype(np.int32)
    return np.repeat(sizes, sizes)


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
