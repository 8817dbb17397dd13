"""LDA's E-step by Gaussian quadrature over the profile, for few segments and a small catalogue.

Where types overlap, sharper tastes with a larger alpha give the same means and covariances of
people's counts. Only higher moments tell them apart. Collapsed updates and expectation propagation
get those moments wrong, and the pairwise likelihood does not see them, so a fit slides along that
ridge. Here both the tastes and alpha follow the likelihood itself:

    P(history) = sum over nodes s of weight(s) x product over picks of (profile(s) . tastes(item))

A Dirichlet is a stick broken by independent Betas, and each Beta gets the Gauss-Jacobi rule. With m
nodes to a break, the sum is exact for histories of up to 2m - 1 picks.
"""

from typing import NamedTuple, Self

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import SINGLE_LANES, add_to, at, exp, lane_sum, load, splat, store
from tastemix.arrays import Floats
from tastemix.models.cells import Cells

_NODES = {2: 32, 3: 16, 4: 8, 5: 5, 6: 4}  # to a break, by segments: no grid passes 1,024 points
_MOST_NUMBERS = 200_000  # items x points, which stay in the cache
_NUDGE = 1e-4  # of rho, for the derivative
_NEVER = -1e30  # the log weight of a spare lane


def nodes_for(segments: int, items: int, length: float) -> int:
    """The nodes to a break for histories of this typical length, or 0 if no grid is fine enough.

    The gaps between m nodes shrink as 1 / m, and a posterior's width as 1 / sqrt(length).
    """
    nodes = _NODES.get(segments, 0)
    fits = nodes and length <= 2 * nodes**2 and items * nodes ** (segments - 1) <= _MOST_NUMBERS
    return nodes if fits else 0


class Grid(NamedTuple):
    """The quadrature under one start. Slopes are by rho = 1 / (1 + sum of alpha)."""

    tastes: Floats  # (items, segments)
    profile: Floats  # (points, segments)
    profile_slope: Floats
    log_weight: Floats  # (1, points)
    log_weight_slope: Floats  # (points,)
    chance: Floats  # (items, points)
    log_chance: Floats

    @classmethod
    def of(cls, tastes: Floats, alpha: Floats, nodes: int) -> Self:
        """With the points padded to whole vectors, where the kernel reads them."""
        nudged = alpha * (1 / (1 / (1 + alpha.sum()) + _NUDGE) - 1) / alpha.sum()
        (profile, other), (log_weight, log_other) = dirichlet_rule(np.array([alpha, nudged]), nodes)
        chance = tastes @ profile.T.astype(np.float32)
        padded = simd.single(log_weight[None])
        padded[:, len(profile) :] = _NEVER
        slopes = (other - profile) / _NUDGE, (log_other - log_weight) / _NUDGE
        return cls(
            tastes, profile, slopes[0], padded, slopes[1], chance, simd.single(np.log(chance))
        )

    def expect(self, cells: Cells, totals: Floats) -> tuple[float, float, Floats]:
        """Add the picks to `totals`. Returns the log-likelihood, its slope and profiles' sum."""
        (items, points), width = self.chance.shape, self.log_weight.shape[1]
        tally, work = simd.zeros(items, width, np.float32), simd.zeros(3, width, np.float32)
        objective = _posteriors(self.log_chance, self.log_weight, cells, tally, work)
        ratio, mass = tally[:, :points] / self.chance, work[1, :points].astype(np.float64)
        totals[:, : self.tastes.shape[1]] += ratio @ self.profile.astype(np.float32) * self.tastes
        slope = mass @ self.log_weight_slope + np.vdot(ratio.T @ self.tastes, self.profile_slope)
        return objective, float(slope), mass @ self.profile


def dirichlet_rule(alpha: Floats, nodes: int) -> tuple[Floats, Floats]:
    """For each row of alpha: points (points, segments) on the simplex, and their log weights."""
    rest = np.cumsum(alpha[:, :0:-1], axis=1)[:, ::-1]
    cuts, log_weights = _beta_rule(alpha[:, :-1, None], rest[..., None], nodes)
    breaks = alpha.shape[1] - 1
    which = np.arange(breaks), np.indices((nodes,) * breaks).reshape(breaks, -1).T
    cut, whole = cuts[:, *which], np.ones((len(alpha), nodes**breaks, 1))
    left = np.concatenate([whole, np.cumprod(1 - cut, axis=2)], axis=2)
    return left * np.concatenate([cut, whole], axis=2), log_weights[:, *which].sum(axis=2)


def _beta_rule(a: Floats, b: Floats, nodes: int) -> tuple[Floats, Floats]:
    """Gauss's rule for Beta(a, b), from its Jacobi matrix (Golub and Welsch 1969)."""
    n, whole = np.arange(1, nodes), a + b
    s = 2 * n + whole
    jacobi = np.zeros((*a.shape[:-1], nodes, nodes))
    jacobi[..., 0, :1] = a / whole
    jacobi[..., n, n] = 0.5 + (a - b) * (whole - 2) / (2 * s * (s - 2))
    ratio = np.divide(n + whole - 2, s - 3, out=np.ones_like(s), where=n > 1)
    jacobi[..., n, n - 1] = np.sqrt(n * (n + a - 1) * (n + b - 1) * ratio / (s - 1)) / (s - 2)
    points, vectors = np.linalg.eigh(jacobi)
    return points.clip(0, 1), np.log(vectors[..., 0, :] ** 2 + 1e-300)


@kernel
def _posteriors(
    log_chance: Floats, log_weight: Floats, cells: Cells, tally: Floats, work: Floats
) -> float:
    """Add each person's posterior to work[1], and to the `tally` of each pick. Returns the fit."""
    width, objective = log_weight.shape[1], 0.0
    for person in range(len(cells.weight)):
        first, stop = at(cells.bounds, person), at(cells.bounds, person + 1)
        if first == stop:
            continue
        highest = splat(np.float32(_NEVER))
        for point in range(0, width, SINGLE_LANES):
            joint = load(log_weight, 0, point)
            for cell in range(first, stop):
                joint += cells.times[np.uint64(cell)] * load(log_chance, at(cells.row, cell), point)
            store(work, 0, point, joint)
            highest = simd.maximum(highest, joint)
        store(work, 2, 0, highest)
        top, total = work[2, 0], splat(np.float32(0))
        for lane in range(SINGLE_LANES):
            top = max(top, work[2, lane])
        for point in range(0, width, SINGLE_LANES):
            # The floor keeps products clear of subnormal numbers, which are slow.
            odds = exp(simd.maximum(load(work, 0, point) - top, -40.0))
            store(work, 0, point, odds)
            total += odds
        objective += cells.weight[person] * (top + np.log(np.float64(lane_sum(total))))
        scale = np.float32(cells.weight[person]) / lane_sum(total)
        for point in range(0, width, SINGLE_LANES):
            add_to(work, 1, point, load(work, 0, point) * scale)
        for cell in range(first, stop):
            row, part = at(cells.row, cell), cells.times[np.uint64(cell)] * scale
            for point in range(0, width, SINGLE_LANES):
                add_to(tally, row, point, load(work, 0, point) * part)
    return objective
