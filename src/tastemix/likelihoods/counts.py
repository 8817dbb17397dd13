"""The multinomial likelihood: purchases are picks from the whole catalogue, with replacement.

log P(counts) = log (multinomial coefficient) + sum over items of count x log weight.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_rows, check_shape
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import LANES, add_to, load, splat, store
from tastemix.arrays import Floats, Ints, group_sums
from tastemix.data import Purchases
from tastemix.lazy import lazy
from tastemix.likelihoods.base import (
    Shard,
    Statistics,
    Tally,
    Unit,
    log_shares,
)
from tastemix.likelihoods.slopes import Slope, balance

_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(64)])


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
            covariates=np.zeros((len(data.weight), 0)) if covariates is None else covariates,
            item=item.astype(np.uint32),
            count=np.require(count, np.float32, ["C", "W"]),
        )

    @property
    def size(self) -> int:
        return len(self.item)

    @property
    def times(self) -> Floats:
        return self.count

    @lazy
    def table_rows(self) -> int:
        """The fewest rows that a table of weights must have."""
        return int(self.item.max()) + 1 if self.size else 0

    def log_orders(self) -> Floats:
        """Each person's log multinomial coefficient, which no taste changes."""
        orders = np.empty(len(self.weight))
        _log_orders(self.observation_bounds, self.count, _LOG_FACTORIALS, orders)
        return orders


@dataclass(frozen=True)
class CountLikelihood:
    """A taste is a log weight per item. The prior adds `prior` purchases of every item."""

    size: int
    spread = 0.5
    by_item: ClassVar[bool] = True

    @property
    def terms(self) -> int:
        return self.size

    @property
    def basis(self) -> Floats:
        return np.eye(self.size)

    def table(self, tastes: Floats) -> Floats:
        return simd.in_lanes(log_shares(tastes))

    def evaluate(self, table: Floats, shard: CountShard, unit: Unit) -> tuple[Floats, Tally]:
        check_rows(table, shard.table_rows)
        bounds, count = shard.observation_bounds, shard.count
        if unit == "observation":
            bounds, count = np.arange(shard.size + 1), np.ones_like(count)
        result = simd.empty(len(bounds) - 1, table.shape[1])
        _gather(bounds, shard.item, count, table, result)

        def tally(mass: Floats) -> Statistics:
            check_shape(mass, *result.shape)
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


@kernel
def _log_orders(bounds: Ints, count: Floats, known: Floats, out: Floats) -> None:
    for person in range(len(out)):
        picks = repeats = 0.0
        for times in count[bounds[person] : bounds[person + 1]]:
            whole = int(min(times, len(known) - 1))
            repeats += known[whole] if whole == times else math.lgamma(times + 1.0)
            picks += times
        out[person] = math.lgamma(picks + 1) - repeats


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
