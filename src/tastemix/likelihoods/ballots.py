"""The likelihood of a top-l ranking whose first two places, and whose length, have their own odds.

P(ranking) = P(first) x P(second | first) x P(length | first) x Plackett-Luce(the other places).

That is Plackett-Luce for the whole ranking, times a ratio that depends only on its first two items,
times a chance that depends only on its first item and its length. So `ItemLikelihood` does the long
work, and each ranking adds two *cells* of a small table of logarithms:

    row i x items + j                   i first and j second; j = i where no one item is second
    row items^2 + i x lengths + r       i first, and the r-th of the lengths

A ranking with a tie for first place adds no cell, and nor does a choice or a ranking of a subset.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_shape
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import LANES, add_to, at, load
from tastemix.arrays import Bools, Floats, Ints, keep_elements
from tastemix.lazy import lazy
from tastemix.likelihoods.base import Map, Statistics, Tally, Unit, log_shares
from tastemix.likelihoods.items import ItemLikelihood, WeightTable
from tastemix.likelihoods.packing import DrawShard

_NEVER = -1e30  # a log weight that is finite, so that it can be subtracted from itself


class BallotTable(NamedTuple):
    """Without `weights`, only the cells count."""

    weights: WeightTable | None
    cells: Floats  # (cells, lanes)


@dataclass(frozen=True, eq=False)
class BallotOdds:
    """Log probabilities, from the arrays of `BallotPlaces`. All may have a first axis of starts."""

    first_weights: Floats
    later_weights: Floats
    affinities: Floats
    stops: Floats
    leader_stops: Floats

    @lazy
    def first(self) -> Floats:
        """(segments, items): of each first choice."""
        return log_shares(self.first_weights)

    @lazy
    def later(self) -> Floats:
        """(segments, items): the weights of the third place onwards."""
        return log_shares(self.later_weights)

    @lazy
    def second(self) -> Floats:
        """(segments, first, second): of each second choice, if there is one."""
        return _among_the_rest(self.later[..., None, :] + self.affinities[..., None, :, :])

    @lazy
    def plain_second(self) -> Floats:
        """The same, as Plackett-Luce would have it."""
        return _among_the_rest(self.later[..., None, :])

    @lazy
    def stop(self) -> Floats:
        """(segments, first, lengths - 1): of stopping at each length, having reached it."""
        return -np.logaddexp(0, -self._stop_odds)

    @lazy
    def length(self) -> Floats:
        """(segments, first, lengths): of each length."""
        nothing = np.zeros((*self.stop.shape[:-1], 1))
        reached = np.cumsum(np.concatenate([nothing, self.stop - self._stop_odds], -1), -1)
        return reached + np.concatenate([self.stop, nothing], -1)

    @lazy
    def _stop_odds(self) -> Floats:
        by_leader = self.leader_stops @ leader_columns(self.stops, self.leader_stops).T
        return self.stops[..., None, :] + by_leader[..., None, :, :]

    def table(self) -> BallotTable:
        """For the log probability of a ranking's order and length."""
        ratio = self.second - self.plain_second + (self.first - self.later)[..., None]
        weights = WeightTable(self.later.reshape(-1, self.later.shape[-1]))
        return BallotTable(weights, _as_cells(ratio, self.length))

    @lazy
    def length_table(self) -> BallotTable:
        """For the log probability of a ranking's length alone."""
        overall = np.logaddexp.reduce(self.first[..., None] + self.length, axis=-2, keepdims=True)
        lengths = np.broadcast_to(overall, self.length.shape)
        return BallotTable(None, _as_cells(np.zeros_like(self.second), lengths))


def leader_columns(stops: Floats, leader_stops: Floats) -> Floats:
    """(lengths - 1, columns): a 1 for the column of `leader_stops` that bears on each stop."""
    columns = leader_stops.shape[-1]
    return np.eye(columns)[np.minimum(np.arange(stops.shape[-1]), columns - 1)]


def _among_the_rest(log_weights: Floats) -> Floats:
    """Row i's log shares once item i is gone. Its own place holds 0."""
    own = np.eye(log_weights.shape[-1], dtype=bool)
    return np.where(own, 0.0, log_shares(np.where(own, _NEVER, log_weights)))


def _as_cells(pairs: Floats, lengths: Floats) -> Floats:
    lanes = pairs[..., 0, 0].size
    return simd.in_lanes(np.hstack([pairs.reshape(lanes, -1), lengths.reshape(lanes, -1)]))


@dataclass(frozen=True)
class BallotLikelihood(ItemLikelihood):
    """A taste is the weights of later places. The last statistic is the mass in each cell."""

    lengths: tuple[int, ...]

    def evaluate(  # type: ignore[override]
        self, table: BallotTable, shard: DrawShard, unit: Unit
    ) -> tuple[Floats, Tally]:
        check_shape(table.cells, self.items * (self.items + len(self.lengths)), None)
        bounds, cell = self._cells(shard, unit)
        by_item: Tally = lambda _: ()  # noqa: E731
        if table.weights is None:
            result = simd.zeros(len(bounds) - 1, table.cells.shape[1])
        else:
            result, by_item = super().evaluate(table.weights, shard, unit)
        _gather(table.cells, bounds, cell, result)

        def tally(mass: Floats) -> Statistics:
            check_shape(mass, *result.shape)
            by_cell = simd.zeros(*table.cells.shape)
            _scatter(mass, bounds, cell, by_cell)
            return *by_item(mass), by_cell

        return result, tally

    def _cells(self, shard: DrawShard, unit: Unit) -> tuple[Ints, Ints]:
        """The bounds of each unit's cells, and the cells, worked out once for a shard."""
        found: tuple[Ints, Ints] | None = shard.derived.get((self, unit))
        if found is None:
            counted, first, second, length = openings(shard)
            step = steps(np.array(self.lengths), length)
            cells = first * self.items + second, self.items**2 + first * len(self.lengths) + step
            bounds = 2 * keep_elements(shard.units[unit], counted)
            found = shard.derived[self, unit] = bounds, np.column_stack(cells).ravel()
        return found


def openings(shard: DrawShard) -> tuple[Bools, Ints, Ints, Ints]:
    """Which draws have cells, and of each of those the first item, the second, and the length."""
    draws = shard.draws
    length = np.zeros(len(draws.picks), np.int64) if shard.lengths is None else shard.lengths
    alone = np.ones(len(draws.row), bool) if shard.tied is None else shard.tied == 1
    counted = (length > 0) & (draws.picks > 0)
    counted[counted] = alone[draws.bounds[:-1][counted]]
    first = draws.bounds[:-1][counted]
    second = first + (draws.picks[counted] > 1)
    items = draws.row[[first, np.where(alone[second], second, first)]].astype(np.int64)
    return counted, items[0], items[1], length[counted]


def steps(known: Ints, lengths: Ints) -> Ints:
    """Positions among the `known` lengths. Any other counts as the next shorter, or the first."""
    return np.maximum(np.searchsorted(known, lengths, "right") - 1, 0)


def lengths_in(shards: Sequence[DrawShard], spread: Map = map) -> tuple[int, ...]:
    """The lengths that rankings have, in rising order."""
    return tuple(sorted({n for lengths in spread(_lengths, shards) for n in lengths}))


def _lengths(shard: DrawShard) -> list[int]:
    return np.unique(openings(shard)[3]).tolist()


@kernel
def _gather(table: Floats, bounds: Ints, cell: Ints, out: Floats) -> None:
    for lane in range(0, table.shape[1], LANES):
        for unit in range(len(bounds) - 1):
            for position in range(at(bounds, unit), at(bounds, unit + 1)):
                add_to(out, unit, lane, load(table, at(cell, position), lane))


@kernel
def _scatter(mass: Floats, bounds: Ints, cell: Ints, table: Floats) -> None:
    for lane in range(0, table.shape[1], LANES):
        for unit in range(len(bounds) - 1):
            for position in range(at(bounds, unit), at(bounds, unit + 1)):
                add_to(table, at(cell, position), lane, load(mass, unit, lane))
