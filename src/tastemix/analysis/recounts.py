"""Counting real ballots: votes after withdrawals, transfers and lengths, for each segment.

A ballot that ties several candidates is split evenly among them. A ballot counts in each segment
by its voter's probability of being in it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastemix.arrays import Bools, Floats, Ints, group_sums, owners, take_groups
from tastemix.data import Rankings
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors


@dataclass(frozen=True, eq=False)
class Recount:
    """Each count is in ballots, and has a row for each segment."""

    ballots: Rankings
    mass: Floats  # (rankings, segments)

    @classmethod
    def of(cls, estimate: Estimate, ballots: Rankings) -> "Recount":
        """Of conformed rankings that had every item on offer."""
        mass = posteriors(estimate, ballots).membership * ballots.weight[:, None]
        return cls(ballots, mass[owners(ballots.task_bounds)] * (ballots.lengths() > 0)[:, None])

    @cached_property
    def sizes(self) -> Floats:
        """(segments,)"""
        return self.mass.sum(axis=0)

    def votes(self, standing: Bools) -> Floats:
        """(segments, items): the ballots on which each is the highest of those `standing`."""
        data = self.ballots
        part = _highest(data.entry_bounds, data.rank, self._marked & standing[data.item])
        return self._sums(data.item, self._ranking, part, len(standing))

    def transfers(self) -> Floats:
        """(segments, source, target): second choices by first. The last target is "exhausted"."""
        data, items = self.ballots, len(self.ballots.items)
        part = _highest(data.entry_bounds, data.rank, self._marked)
        top = np.flatnonzero(part)
        bounds, entry = take_groups(data.entry_bounds, self._ranking[top])
        first = top[owners(bounds)]
        onward = _highest(bounds, data.rank[entry], self._marked[entry] & (entry != first))
        ends = top[group_sums(bounds, onward) == 0]
        source = np.append(first, ends)
        target = np.append(data.item[entry], np.full(len(ends), items))
        moved = part[source] * np.append(onward, np.ones(len(ends)))
        cell = data.item[source] * (items + 1) + target
        sums = self._sums(cell, self._ranking[source], moved, items * (items + 1))
        return sums.reshape(-1, items, items + 1)

    def lengths(self) -> Floats:
        """(segments, items): the ballots that fill one place, two places, and so on."""
        every, length = np.arange(len(self.mass)), np.maximum(self.ballots.lengths(), 1)
        return self._sums(length - 1, every, np.ones(len(every)), len(self.ballots.items))

    @cached_property
    def _ranking(self) -> Ints:
        return owners(self.ballots.entry_bounds)

    @cached_property
    def _marked(self) -> Bools:
        """The entries that a voter ranked, as against those in a last tie of all the rest."""
        return self.ballots.rank <= self.ballots.lengths()[self._ranking]

    def _sums(self, cell: Ints, ranking: Ints, part: Floats, cells: int) -> Floats:
        some = np.flatnonzero(part)
        cell, ranking, part = cell[some], ranking[some], part[some]
        return np.array(
            [np.bincount(cell, part * mass[ranking], cells) for mass in self.mass.T], float
        )


def _highest(bounds: Ints, rank: Ints, eligible: Bools) -> Floats:
    """Each entry's part of its ballot, which goes to the best ranked of the eligible entries."""
    if not len(rank):
        return np.zeros(0)
    ballot = owners(bounds)
    best = np.minimum.reduceat(np.where(eligible, rank, rank.max() + 1), bounds[:-1])
    wins = eligible & (rank == best[ballot])
    return wins / np.maximum(group_sums(bounds, wins), 1)[ballot]
