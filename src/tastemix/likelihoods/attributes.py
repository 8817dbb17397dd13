"""The conditional logit (McFadden 1974), and for rankings its exploded form (Beggs et al. 1981).

It is Plackett-Luce in which an alternative's weight is exp(attributes . coefficients).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_shape
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import LANES, add_to, along, load, splat, store
from tastemix.arrays import Floats, Ints, group_sums
from tastemix.errors import InputError, listed
from tastemix.likelihoods.base import Map, Statistics, Tally, Unit
from tastemix.likelihoods.design_rows import add_rows, weigh_rows
from tastemix.likelihoods.items import evaluate_draws
from tastemix.likelihoods.packing import DrawShard
from tastemix.likelihoods.slopes import Slope
from tastemix.utility.coding import whitening


@dataclass(frozen=True, eq=False)
class AttributeLikelihood:
    """Coefficients are `basis` times a taste.

    For fitting, the basis is the one in which a random pick carries one unit of information in
    every direction. Steps, starts and the normal prior then ignore the attributes' units.
    """

    basis: Floats
    by_item: ClassVar[bool] = False

    @classmethod
    def whitened(
        cls, shards: Sequence[DrawShard], terms: list[str], spread: Map = map
    ) -> "AttributeLikelihood":
        picks = sum(float(shard.weight @ shard.evidence) for shard in shards)
        information = np.sum(list(spread(_information, shards)), axis=0) / picks
        if constant := np.array(terms)[information.diagonal() <= 0].tolist():
            raise InputError(
                f"The alternatives of a task never differ in {listed(constant)}, so no effect can "
                "be measured. Leave that out of the attributes, or make it a covariate."
            )
        return cls(whitening(information, terms))

    @property
    def size(self) -> int:
        return len(self.basis)

    @property
    def terms(self) -> int:
        return len(self.basis)

    @property
    def spread(self) -> float:
        return float(self.size**-0.5)

    def table(self, tastes: Floats) -> Floats:
        return simd.in_lanes(self.coefficients(tastes))

    def evaluate(self, table: Floats, shard: DrawShard, unit: Unit) -> tuple[Floats, Tally]:
        design = shard.design
        assert design is not None
        check_shape(design, None, len(table))
        rows, weights = np.arange(len(design)), simd.empty(len(design), table.shape[1])
        weigh_alternatives(design, rows, table, weights)
        result, by_row = evaluate_draws(weights, shard, unit)

        def tally(mass: Floats) -> Statistics:
            sums = simd.zeros(self.size + 1, table.shape[1])
            wins, exposure = by_row(mass)
            project(design, rows, weights, wins, exposure, sums)
            return (sums,)

        return result, tally

    def improve(self, tastes: Floats, statistics: Statistics, prior: float) -> Slope:
        in_lanes = simd.in_lanes(tastes)
        check_shape(statistics[0], self.size + 1, in_lanes.shape[1])
        slope = Slope.for_kernels(*in_lanes.shape)
        self._improve(in_lanes, statistics[0], float(prior), slope)
        return slope.in_rows(len(tastes))

    def _improve(self, tastes: Floats, sums: Floats, prior: float, out: Slope) -> None:
        improve_terms(np.ascontiguousarray(self.basis), tastes, sums, prior, out)

    def coefficients(self, tastes: Floats) -> Floats:
        return tastes @ self.basis.T

    def tastes(self, coefficients: Floats) -> Floats:
        return np.linalg.solve(self.basis, coefficients.T).T


def _information(shard: DrawShard) -> Floats:
    """The covariance of the attributes within each draw, summed over the picks."""
    assert shard.design is not None
    draws, sizes = shard.draws, np.diff(shard.draws.bounds)
    picks = draws.picks * np.repeat(shard.weight, np.diff(shard.units["person"]))
    by_row = np.bincount(draws.row, np.repeat(picks / sizes, sizes), len(shard.design))
    means = group_sums(draws.bounds, shard.design[draws.row]) / sizes[:, None]
    information: Floats = (shard.design.T * by_row) @ shard.design - (means.T * picks) @ means
    return information


@kernel
def weigh_alternatives(design: Floats, rows: Ints, coefficients: Floats, weights: Floats) -> None:
    """exp(design[rows] @ coefficients), kept within range."""
    for lane in range(0, coefficients.shape[1], LANES):
        weigh_rows(design, rows, len(rows), coefficients, lane, weights, lane)


@kernel
def project(
    design: Floats, rows: Ints, weights: Floats, wins: Floats, exposure: Floats, sums: Floats
) -> None:
    """Add the gradient by each coefficient, and in the last row the number of picks.

    `exposure` is left holding the gradient by each row's utility.
    """
    for lane in range(0, weights.shape[1], LANES):
        picks = splat(0.0)
        for row in range(len(rows)):
            won, weight = load(wins, row, lane), load(weights, row, lane)
            store(exposure, row, lane, won - weight * load(exposure, row, lane))
            picks += won
        add_to(sums, design.shape[1], lane, picks)
        add_rows(design, rows, len(rows), exposure, lane, sums, lane)


@kernel
def improve_terms(basis: Floats, tastes: Floats, sums: Floats, prior: float, out: Slope) -> None:
    """The gradient under a normal prior, over the number of picks, which is about the curvature."""
    terms = len(basis)
    for lane in range(0, tastes.shape[1], LANES):
        scale, squares = 1.0 / (load(sums, terms, lane) + (prior + 1e-12)), splat(0.0)
        for number in range(terms):
            taste = load(tastes, number, lane)
            gradient = along(basis[:, number], sums, lane) - prior * taste
            squares += taste * taste
            store(out.move, number, lane, scale * gradient)
            store(out.scale, number, lane, scale)
        store(out.log_prior, 0, lane, -0.5 * prior * squares)
