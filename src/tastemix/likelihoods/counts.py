"""Purchases: picks from the whole catalogue, with replacement."""

import math
from dataclasses import dataclass

import numpy as np

from tastemix import simd
from tastemix.arrays import Floats, Ints, group_sums
from tastemix.data import Purchases
from tastemix.jit import kernel
from tastemix.likelihoods.base import (
    Packed,
    Shard,
    Slope,
    Statistics,
    Tally,
    Unit,
    balance,
    log_shares,
    shard_ranges,
)
from tastemix.simd import LANES, add_to, load, splat, store


@dataclass(frozen=True, eq=False, kw_only=True)
class CountShard(Shard):
    """The non-zero cells of the people x items table. A cell is an observation."""

    item: Ints  # uint32
    count: Floats  # float32

    @classmethod
    def of(cls, data: Purchases, covariates: Floats | None = None) -> "CountShard":
        bounds, item, count = data.cells()
        return cls(
            weight=np.array(data.weight),
            evidence=group_sums(bounds, count.astype(np.float64)),
            observation_bounds=bounds,
            covariates=covariates,
            item=item.astype(np.uint32),
            count=np.require(count, np.float32, ["C", "W"]),
        )

    @property
    def size(self) -> int:
        return len(self.item)

    @property
    def times(self) -> Floats:
        return self.count

    def log_orders(self) -> Floats:
        """Each person's log multinomial coefficient, which no taste changes."""
        by_cell = group_sums(self.observation_bounds, _log_factorial(self.count))
        return _log_factorial(self.evidence) - by_cell


def pack_purchases(data: Purchases, covariates: Floats | None) -> Packed:
    """Shards of consecutive people."""
    shards = [
        CountShard.of(
            data if stop - start == len(data.people) else data.take(np.arange(start, stop)),
            None if covariates is None else covariates[start:stop],
        )
        for start, stop in shard_ranges(data.line_bounds, len(data.items))
    ]
    return Packed(shards, np.arange(len(data.people)))


@dataclass(frozen=True)
class CountLikelihood:
    """A taste is a log weight per item. The prior adds `prior` purchases of every item."""

    size: int
    spread = 0.5

    def table(self, tastes: Floats) -> Floats:
        return simd.in_lanes(log_shares(tastes))

    def evaluate(self, table: Floats, shard: CountShard, unit: Unit) -> tuple[Floats, Tally]:
        bounds, count = shard.observation_bounds, shard.count
        if unit == "observation":
            bounds, count = np.arange(shard.size + 1), np.ones_like(count)
        result = simd.empty(len(bounds) - 1, table.shape[1])
        _gather(bounds, shard.item, count, table, result)

        def tally(mass: Floats) -> Statistics:
            bought = simd.zeros(*table.shape)
            _scatter(bounds, shard.item, count, mass, bought)
            return (bought,)

        return result, tally

    def improve(self, tastes: Floats, statistics: Statistics, prior: float) -> Slope:
        log_weights = log_shares(tastes)
        observed = statistics[0].T[: len(tastes)] + prior
        expected = np.exp(log_weights) * observed.sum(axis=1, keepdims=True)
        return Slope(prior * log_weights.sum(axis=1), *balance(observed, expected))

    def coefficients(self, tastes: Floats) -> Floats:
        return log_shares(tastes)

    def tastes(self, coefficients: Floats) -> Floats:
        return coefficients


def _log_factorial(counts: Floats) -> Floats:
    distinct, position = np.unique(counts, return_inverse=True)
    return np.array([math.lgamma(count + 1) for count in distinct.tolist()])[position]


@kernel
def _gather(bounds: Ints, item: Ints, count: Floats, table: Floats, out: Floats) -> None:
    for unit in range(len(bounds) - 1):
        for lane in range(0, table.shape[1], LANES):
            total = splat(0.0)
            for cell in range(bounds[unit], bounds[unit + 1]):
                total += count[cell] * load(table, item[cell], lane)
            store(out, unit, lane, total)


@kernel
def _scatter(bounds: Ints, item: Ints, count: Floats, mass: Floats, bought: Floats) -> None:
    for unit in range(len(bounds) - 1):
        for lane in range(0, mass.shape[1], LANES):
            share = load(mass, unit, lane)
            for cell in range(bounds[unit], bounds[unit + 1]):
                add_to(bought, item[cell], lane, count[cell] * share)
