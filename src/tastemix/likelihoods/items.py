"""Rankings and choices where a taste is a log weight per item."""

from dataclasses import dataclass, field

import numpy as np

from tastemix import simd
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
    units = shard.units[unit]
    walk = weights, shard.draws, shard.tied, pool, units, Scratch.of(shard.draws, pool)
    result = simd.empty(len(units) - 1, weights.shape[1])
    draws.log_probabilities(*walk, result)

    def tally(mass: Floats) -> Statistics:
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


@dataclass(frozen=True, eq=False)
class WeightTable:
    """Weights (items, lanes), and what shards derive from them on first need."""

    weights: Floats
    _pools: dict[int, Pool] = field(default_factory=dict)
    _mirrored: list[Floats] = field(default_factory=list)

    def mirrored(self) -> Floats:
        if not self._mirrored:
            both = simd.empty(2 * len(self.weights), self.weights.shape[1])
            self._mirrored.append(np.concatenate([self.weights, 1 / self.weights], out=both))
        return self._mirrored[0]

    def pool(self, draws: Draws) -> Pool | None:
        if not draws.open:
            return None
        tail = len(self.weights) - draws.longest - 1
        if tail not in self._pools:
            in_head = np.full(len(self.weights), tail <= 0)
            if tail > 0:
                in_head[np.argpartition(self.weights, tail, axis=0)[tail:]] = True
            totals = np.array([self.weights.sum(axis=0), self.weights[~in_head].sum(axis=0)])
            self._pools[tail] = Pool(totals, np.flatnonzero(in_head), in_head)
        return self._pools[tail]


@dataclass(frozen=True)
class ItemLikelihood:
    """The prior gives each item `prior` wins and as many losses against an imaginary item.

    That item's log weight is the last number of a taste. It settles among the middling items, so
    the pull on each item is bounded however steep the taste or large the catalogue.
    """

    items: int
    spread = 1.0

    @property
    def size(self) -> int:
        return self.items + 1

    def table(self, tastes: Floats) -> WeightTable:
        return WeightTable(simd.in_lanes(bounded_weights(tastes[:, :-1]), 1.0))

    def evaluate(self, table: WeightTable, shard: DrawShard, unit: Unit) -> tuple[Floats, Tally]:
        weights = table.mirrored() if shard.mirrored else table.weights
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
