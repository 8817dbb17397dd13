"""Finite mixtures, fitted by EM (Dempster, Laird and Rubin 1977).

P(a person's picks) = sum over segments k of share_k x P(picks | taste_k). This is the mixed
multinomial logit of Ammar, Oh, Shah and Voloch (2014, equation 3), also called the latent class
logit, and on purchases the mixture of multinomials.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import (
    LANES,
    add_to,
    exp,
    load,
    load_before,
    log,
    maximum,
    splat,
    store,
    transpose,
)
from tastemix.arrays import Floats, group_sums
from tastemix.likelihoods.base import Shard, Statistics, log_shares
from tastemix.likelihoods.slopes import balance
from tastemix.models.base import Model, Posterior, SearchSettings, Step
from tastemix.models.parameters import Parameters


@dataclass(frozen=True, eq=False)
class Mixture(Model):
    """A start holds the tastes, then the log odds of the segments.

    While annealing, a history longer than `horizon` picks counts as only that long when its
    segment is chosen. Otherwise the first guess at a long history would be final.
    """

    horizon: float | None = None
    story = "Each person belongs to one segment."
    search = SearchSettings(grain=100_000)  # its passes are the quickest, so its shards are largest

    def theta(self, parameters: Parameters) -> Floats:
        tastes = self.likelihood.tastes(parameters.coefficients)
        return np.append(tastes, np.log(np.maximum(parameters.shares, 1e-300)))

    def parameters(self, theta: Floats) -> Parameters:
        tastes, odds = self.split(theta[None])
        return Parameters.latent_classes(
            np.exp(log_shares(odds[0])), self.likelihood.coefficients(tastes)
        )

    @property
    def odds_basis(self) -> Floats:
        """Turns a segment's part of a start into its intercept and slopes."""
        return np.ones((1, 1))

    def odds_design(self, shard: Shard) -> Floats:
        """What those multiply, for each unit that draws a segment: here, just 1."""
        return np.ones((len(self.unit_weight(shard)), 1))

    def split(self, theta: Floats) -> tuple[Floats, Floats]:
        """The tastes of all starts (lanes, size), and the rest of each start."""
        size = self.likelihood.size
        return theta[:, : self.segments * size].reshape(-1, size), theta[:, self.segments * size :]

    def prepare(self, theta: Floats) -> tuple[Any, Floats]:
        tastes, odds = self.split(theta)
        return self.likelihood.table(tastes), log_shares(odds)

    def expect(self, prepared: tuple[Any, Floats], shard: Shard) -> Statistics:
        table, log_share = prepared
        lanes, tally = self.likelihood.evaluate(table, shard, self.unit)
        self._temper(lanes, shard)
        weight = self.unit_weight(shard)
        log_likelihood, mass = responsibilities(lanes, log_share, weight)
        return log_likelihood @ weight, mass, *tally(lanes)

    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        tastes, odds = self.split(theta)
        slope = self.likelihood.improve(tastes, statistics[2:], self.prior)
        log_share, observed = log_shares(odds), statistics[1] + self.prior
        move, scale = balance(observed, np.exp(log_share) * observed.sum(axis=1, keepdims=True))
        starts = len(theta)
        log_prior = (slope.log_prior.reshape(starts, -1) + self.prior * log_share).sum(axis=1)
        return Step(
            statistics[0] + log_prior,
            np.hstack([slope.move.reshape(starts, -1), move]),
            None if self.horizon else np.hstack([slope.scale.reshape(starts, -1), scale]),
        )

    def infer(self, prepared: tuple[Any, Floats], shard: Shard) -> Posterior:
        lanes, _ = self.likelihood.evaluate(prepared[0], shard, self.unit)
        log_likelihood, _ = responsibilities(lanes, prepared[1], np.ones(len(lanes)))
        return Posterior(lanes[:, : self.segments], log_likelihood[0])

    def _temper(self, lanes: Floats, shard: Shard) -> None:
        if self.horizon is not None:
            lanes *= (self.horizon / np.maximum(shard.evidence, self.horizon))[:, None]

    def unit_weight(self, shard: Shard) -> Floats:
        """Of each unit that draws a segment."""
        return shard.weight


@dataclass(frozen=True, eq=False)
class Shared(Mixture):
    """Every observation draws its own segment, so a person's tasks are as good as strangers'."""

    story = "Each answer comes from one segment's taste, with the same odds for everybody."
    unit = "observation"

    def infer(self, prepared: tuple[Any, Floats], shard: Shard) -> Posterior:
        """A person's membership is the part of their observations that each segment explains."""
        by_task, bounds = super().infer(prepared, shard), shard.observation_bounds
        mass = group_sums(bounds, by_task.membership * shard.times[:, None])
        mass[~mass.any(axis=1)] = np.exp(prepared[1])
        log_likelihood = group_sums(bounds, by_task.log_likelihood * shard.times)
        return Posterior(mass / mass.sum(axis=1, keepdims=True), log_likelihood)

    def unit_weight(self, shard: Shard) -> Floats:
        return np.repeat(shard.weight, np.diff(shard.observation_bounds)) * shard.times


def responsibilities(lanes: Floats, log_share: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Bayes' rule, in place: log probabilities (units, lanes) become weight x posterior.

    Returns the log-likelihoods (starts, units) and each segment's mass (starts, segments).
    """
    starts, segments = log_share.shape
    if (starts, segments) == (1, 1):  # nothing to weigh
        log_likelihood = lanes[:, :1].T + log_share
        lanes[:] = 0
        lanes[:, 0] = weight
        return log_likelihood, weight.sum(keepdims=True)[None]
    log_likelihood = np.empty((starts, simd.padded(len(lanes))))
    mass, block = simd.zeros(starts * segments, LANES), simd.empty(lanes.shape[1], LANES)
    apply_bayes(lanes, log_share, weight[None], log_likelihood, mass, block)
    return log_likelihood[:, : len(lanes)], mass.sum(axis=1).reshape(starts, segments)


@kernel
def apply_bayes(
    lanes: Floats, log_share: Floats, weight: Floats, out: Floats, mass: Floats, block: Floats
) -> None:
    """Eight units at a time, transposed into `block`, so that every sum runs down a column."""
    starts, segments = log_share.shape
    units, zero = len(lanes), splat(0.0)
    for unit in range(0, units, LANES):
        for lane in range(0, len(block), LANES):
            transpose(lanes, unit, lane, block, lane, 0)
        count = load_before(weight, 0, unit, units, zero)
        for start in range(starts):
            first, top, total = start * segments, splat(-1e300), zero
            for k in range(segments):
                joint = load(block, first + k, 0) + log_share[start, k]
                store(block, first + k, 0, joint)
                top = maximum(top, joint)
            for lane in range(first, first + segments):
                odds = exp(load(block, lane, 0) - top)
                store(block, lane, 0, odds)
                total += odds
            store(out, start, unit, top + log(total))
            scale = count / total
            for lane in range(first, first + segments):
                store(block, lane, 0, load(block, lane, 0) * scale)
                add_to(mass, lane, 0, load(block, lane, 0))
        for lane in range(starts * segments, len(block)):
            store(block, lane, 0, zero)
        for lane in range(0, len(block), LANES):
            transpose(block, lane, 0, lanes, unit, lane)
