"""The Plackett-Luce likelihood (Luce 1959; Plackett 1975), with a log weight per item.

P(i1 > i2 > ...) is the product, over places, of the pick's weight over that of all still on offer.
A choice is a ranking's first place, and a pair is Bradley and Terry's model. The step is that of
Hunter's (2004) MM algorithm: multiply each weight by its wins over its expected wins.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_rows, check_shape
from tastemix._kernels.jit import kernel, step
from tastemix._kernels.simd import (
    LANES,
    Vector,
    add_to,
    any_below,
    exp,
    load,
    log,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where_below,
)
from tastemix.arrays import Bools, Floats
from tastemix.likelihoods import draws
from tastemix.likelihoods.base import Statistics, Tally, Unit, log_shares
from tastemix.likelihoods.draws import Draws, Pool, Scratch
from tastemix.likelihoods.packing import DrawShard
from tastemix.likelihoods.slopes import Slope, balance_in_place

LOG_LIMIT = 340.0  # weights lie within e^-340 and e^340, so a ratio of two never underflows


def evaluate_draws(
    weights: Floats, shard: DrawShard, unit: Unit, pool: Pool | None = None
) -> tuple[Floats, Tally]:
    """`Likelihood.evaluate` for a table of weights. Its statistics are wins and exposure by row."""
    check_rows(weights, shard.table_rows)
    units = shard.units[unit]
    walk = weights, shard.draws, shard.tied, pool, units, Scratch.of(shard.draws, pool)
    result = simd.empty(len(units) - 1, weights.shape[1])
    draws.log_probabilities(*walk, result)

    def tally(mass: Floats) -> Statistics:
        check_shape(mass, *result.shape)
        both = simd.zeros(2 * len(weights), weights.shape[1])
        wins, exposure = both[: len(weights)], both[len(weights) :]
        draws.tally(*walk, mass, wins, exposure)
        return wins, exposure

    return result, tally


class WeightTable:
    """Weights (items, lanes), and what shards derive from them on first need."""

    def __init__(self, log_weights: Floats) -> None:
        self._logs, self._pools = simd.in_lanes(log_weights), dict[int, Pool]()

    @cached_property
    def weights(self) -> Floats:
        return self._table(1)

    @cached_property
    def mirrored(self) -> Floats:
        """The weights, and then their reciprocals."""
        return self._table(2)

    def pool(self, draws: Draws) -> Pool | None:
        if draws.open and draws.longest not in self._pools:
            self._pools[draws.longest] = self._pool(draws.longest)
        return self._pools[draws.longest] if draws.open else None

    def _table(self, copies: int) -> Floats:
        table = simd.empty(copies * len(self._logs), self._logs.shape[1])
        weigh_items(self._logs, table)
        return table

    def _pool(self, longest: int) -> Pool:
        pool = Pool.all_in_head(*self.weights.shape)
        return pool._replace(head=pool.head[: fill_pool(self.weights, longest, pool)])


@dataclass(frozen=True)
class ItemLikelihood:
    """The prior gives each item `prior` wins and as many losses against an imaginary item.

    That item's log weight is the last number of a taste. It settles among the middling items, so
    the pull on each item is bounded however steep the taste or large the catalogue.
    """

    items: int
    spread = 1.0
    by_item: ClassVar[bool] = True

    @property
    def terms(self) -> int:
        return self.items

    @property
    def basis(self) -> Floats:
        return np.eye(self.terms, self.size)

    @property
    def size(self) -> int:
        return self.items + 1

    def table(self, tastes: Floats) -> WeightTable:
        return WeightTable(tastes[:, :-1])

    def evaluate(self, table: WeightTable, shard: DrawShard, unit: Unit) -> tuple[Floats, Tally]:
        weights = table.mirrored if shard.mirrored else table.weights
        result, by_row = evaluate_draws(weights, shard, unit, table.pool(shard.draws))

        def tally(mass: Floats) -> Statistics:
            wins, expected = by_row(mass)
            expect_wins(weights, self.items, wins, expected)
            return wins[: self.items], expected[: self.items]

        return result, tally

    def improve(self, tastes: Floats, statistics: Statistics, prior: float) -> Slope:
        in_lanes = simd.in_lanes(tastes)
        for counts in statistics:
            check_shape(counts, self.items, in_lanes.shape[1])
        slope = Slope.for_kernels(*in_lanes.shape)
        improve_items(in_lanes, statistics[0], statistics[1], float(prior), slope)
        return slope.in_rows(len(tastes))

    def coefficients(self, tastes: Floats) -> Floats:
        return log_shares(tastes[:, :-1])

    def tastes(self, coefficients: Floats) -> Floats:
        return np.column_stack([coefficients, np.median(coefficients, axis=1)])


@kernel
def weigh_items(log_weights: Floats, weights: Floats) -> None:
    """Weights on a scale that keeps the greatest in range, and as many of the others as fit.

    A table with twice the rows also gets their reciprocals.
    """
    items = len(log_weights)
    for lane in range(0, weights.shape[1], LANES):
        top, bottom = splat(-np.inf), splat(np.inf)
        for item in range(items):
            value = load(log_weights, item, lane)
            top, bottom = maximum(top, value), minimum(bottom, value)
        origin = maximum((top + bottom) * 0.5, top - LOG_LIMIT)
        for item in range(items):
            weight = exp(maximum(load(log_weights, item, lane) - origin, -LOG_LIMIT))
            store(weights, item, lane, weight)
            if len(weights) > items:
                store(weights, items + item, lane, 1.0 / weight)


@kernel
def fill_pool(weights: Floats, longest: int, pool: Pool) -> int:
    """Find the totals and the head, for draws of up to `longest` picks. Returns the head's size."""
    items, heads = len(pool.in_head), 0
    for item in range(items):
        pool.in_head[item] = items <= longest + 1
    for lane in range(0, weights.shape[1], LANES):
        total, top, bottom = splat(0.0), splat(0.0), splat(np.inf)
        for item in range(items):
            weight = load(weights, item, lane)
            total, top, bottom = total + weight, maximum(top, weight), minimum(bottom, weight)
        store(pool.totals, 0, lane, total)
        if items > longest + 1 and any_below(total, 2.0 * longest * top):  # a draw may be steep
            _mark_head(weights, lane, longest, bottom, top, pool.in_head)
    for lane in range(0, weights.shape[1], LANES):
        tail = splat(0.0)
        for item in range(items):
            if not pool.in_head[item]:
                tail += load(weights, item, lane)
        store(pool.totals, 1, lane, tail)
    for item in range(items):
        pool.head[heads] = item
        heads += pool.in_head[item]
    return heads


@step
def _mark_head(
    weights: Floats, lane: int, longest: int, low: Vector, high: Vector, in_head: Bools
) -> None:
    """Leave in the tail only items that weigh at most twice what any draw must leave.

    Bisection keeps more than `longest` weights from `low` up, and no more than that above `high`.
    """
    while any_below(2.0 * low, high):
        middle, heavier = sqrt(low * high), splat(0.0)
        for item in range(len(in_head)):
            heavier += where_below(middle, load(weights, item, lane), 1.0, 0.0)
        low = where_below(longest, heavier, middle, low)
        high = where_below(longest, heavier, high, middle)
    for item in range(len(in_head)):
        in_head[item] |= any_below(high, load(weights, item, lane))


@kernel
def expect_wins(weights: Floats, items: int, wins: Floats, exposure: Floats) -> None:
    """Turn each item's exposure into its expected wins. A worst pick pulls the other way."""
    for row in range(len(weights)):
        for lane in range(0, weights.shape[1], LANES):
            expected = load(exposure, row, lane) * load(weights, row, lane)
            if row < items:
                store(exposure, row, lane, expected)
            else:
                add_to(wins, row - items, lane, expected)
                add_to(exposure, row - items, lane, load(wins, row, lane))


@kernel
def improve_items(tastes: Floats, wins: Floats, expected: Floats, prior: float, out: Slope) -> None:
    """Add the prior's games against the imaginary item, and balance wins with expected wins."""
    items = len(tastes) - 1
    for lane in range(0, tastes.shape[1], LANES):
        log_prior, lost = splat(0.0), splat(0.0)
        for item in range(items):
            lead = load(tastes, item, lane) - load(tastes, items, lane)
            gap = maximum(lead, 0.0 - lead)
            ahead = 2.0 / (1.0 + exp(0.0 - gap))  # twice the chance that the better one wins
            won = where_below(lead, 0.0, 2.0 - ahead, ahead)
            log_prior, lost = log_prior + (2.0 * log(ahead) - gap), lost + (2.0 - won)
            store(out.move, item, lane, load(wins, item, lane) + prior)
            store(out.scale, item, lane, maximum(load(expected, item, lane), 0.0) + prior * won)
        store(out.log_prior, 0, lane, prior * log_prior)
        store(out.move, items, lane, splat(prior * items))
        store(out.scale, items, lane, prior * lost)
    balance_in_place(out.move, out.scale)
