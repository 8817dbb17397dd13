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
from tastemix.arrays import Floats
from tastemix.likelihoods import draws
from tastemix.likelihoods.base import Slope, Statistics, Tally, Unit, balance, log_shares
from tastemix.likelihoods.draws import Draws, Pool, Scratch
from tastemix.likelihoods.packing import DrawShard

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


def bounded_weights(log_weights: Floats) -> Floats:
    """Weights on a scale that keeps the greatest in range, and as many of the others as fit."""
    top = log_weights.max(axis=-1, keepdims=True)
    middle = (top + log_weights.min(axis=-1, keepdims=True)) / 2
    return np.exp(np.maximum(log_weights - np.maximum(middle, top - LOG_LIMIT), -LOG_LIMIT))


class WeightTable:
    """Weights (items, lanes), and what shards derive from them on first need."""

    def __init__(self, by_lane: Floats) -> None:
        self._by_lane, self._pools = by_lane, dict[int, Pool]()
        self.weights = simd.in_lanes(by_lane, 1.0)

    @cached_property
    def mirrored(self) -> Floats:
        both = simd.empty(2 * len(self.weights), self.weights.shape[1])
        return np.concatenate([self.weights, 1 / self.weights], out=both)

    def pool(self, draws: Draws) -> Pool | None:
        if draws.open and draws.longest not in self._pools:
            self._pools[draws.longest] = self._pool(draws.longest)
        return self._pools[draws.longest] if draws.open else None

    def _pool(self, longest: int) -> Pool:
        lanes, items = self._by_lane.shape
        totals, tail = np.full((2, self.weights.shape[1]), float(items)), items - longest - 1
        totals[:, :lanes] = whole = self._by_lane.sum(axis=1)
        in_head = np.full(items, tail <= 0)
        may_be_steep = (longest * self._by_lane.max(axis=1) > whole / 2).any()
        if tail > 0 and may_be_steep:
            in_head[np.argpartition(self._by_lane, tail, axis=1)[:, tail:]] = True
        if in_head.any():
            totals[1] = ~in_head @ self.weights
        return Pool(totals, np.flatnonzero(in_head), in_head)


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
        return WeightTable(bounded_weights(tastes[:, :-1]))

    def evaluate(self, table: WeightTable, shard: DrawShard, unit: Unit) -> tuple[Floats, Tally]:
        weights = table.mirrored if shard.mirrored else table.weights
        result, by_row = evaluate_draws(weights, shard, unit, table.pool(shard.draws))

        def tally(mass: Floats) -> Statistics:
            wins, expected = by_row(mass)
            expected *= weights
            if not shard.mirrored:
                return wins, expected
            n = self.items  # a worst pick pulls the other way
            return wins[:n] + expected[n:], expected[:n] + wins[n:]

        return result, tally

    def improve(self, tastes: Floats, statistics: Statistics, prior: float) -> Slope:
        lanes = len(tastes)
        lead = tastes[:, :-1] - tastes[:, -1:]
        half = np.tanh(lead / 2)  # twice the chance of beating the imaginary item, less 1
        observed, expected = np.empty((2, lanes, self.size))
        observed[:, :-1] = statistics[0].T[:lanes] + prior
        expected[:, :-1] = np.maximum(statistics[1].T[:lanes], 0) + prior * (1 + half)
        observed[:, -1] = prior * self.items
        expected[:, -1] = prior * (self.items - half.sum(axis=1))
        log_prior = prior * (2 * np.log1p(abs(half)) - abs(lead)).sum(axis=1)
        return Slope(log_prior, *balance(observed, expected))

    def coefficients(self, tastes: Floats) -> Floats:
        return log_shares(tastes[:, :-1])

    def tastes(self, coefficients: Floats) -> Floats:
        return np.column_stack([coefficients, np.median(coefficients, axis=1)])
