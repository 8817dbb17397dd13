"""A population as a list of tastes, over which anything about one taste can be averaged."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.posterior_draws import population
from tastemix.fitted.scoring import posteriors
from tastemix.inference.uncertainty import Measure
from tastemix.models.parameters import Parameters

_FEW_DRAWS = 256  # in opposite pairs, which is exact for whatever is linear in a taste
_STEP = 1e-6  # in standard deviations of the spread


class TasteDistribution(NamedTuple):
    """`mass` (tastes, segments) is the part of everybody who has a taste and is in a segment."""

    tastes: Floats
    mass: Floats

    @classmethod
    def of(cls, estimate: Estimate, data: Data | None = None) -> "TasteDistribution":
        """The people of conformed data, or else the model's population."""
        if data is None:
            tastes = population(estimate).coefficients[0].T
            return cls(tastes, _evenly(estimate.parameters.shares, len(tastes)))
        posterior = posteriors(estimate, data)
        mass = posterior.membership * (data.weight / data.weight.sum())[:, None] + 1e-300
        if posterior.coefficients is None:
            return cls(estimate.parameters.coefficients, np.diag(mass.sum(axis=0)))
        return cls(posterior.coefficients, mass)

    def mean(self, values: Floats) -> Floats:
        """From a row per taste to a row for everybody, then one per segment."""
        mass = np.column_stack([self.mass.sum(axis=1), self.mass])
        means: Floats = (mass / mass.sum(axis=0)).T @ values
        return means


def even_tastes(estimate: Estimate) -> Floats:
    """(segments, draws, terms): even draws of the population."""
    parameters = estimate.parameters
    return parameters.spread.tastes(parameters.coefficients, estimate.offsets.T)


def averaged(estimate: Estimate, of_tastes: Callable[[Floats], Floats]) -> Measure:
    """The mean of something about each taste: a row for everybody, then one per segment.

    `of_tastes` gets a row per taste, one segment's after another's. The measure holds at the
    estimate's parameters and, to first order, near them.
    """

    def values(tastes: Floats) -> Floats:
        return of_tastes(tastes.reshape(-1, tastes.shape[2])).reshape(*tastes.shape[:2], -1)

    def pooled(parameters: Parameters, by_segment: Floats) -> Floats:
        return np.vstack([parameters.shares @ by_segment / parameters.shares.sum(), by_segment])

    old = estimate.parameters
    if not estimate.model.personal:
        return lambda new: pooled(new, values(new.coefficients[:, None].copy())[:, 0])
    at_estimate = pooled(old, values(even_tastes(estimate)).mean(axis=1))
    tangent = cache(partial(_tangent, estimate, values))

    def measure(new: Parameters) -> Floats:
        if new is old:
            return at_estimate.copy()
        centres, means, by_centre, by_stretch = tangent()
        same = np.eye(centres.shape[1])
        stretch = new.spread.restretched(same, old.spread, estimate.utility.free) - same
        move = new.spread.centres(new.coefficients) - centres
        change = (move[:, None] @ by_centre)[:, 0] + stretch.ravel() @ by_stretch
        return at_estimate + (pooled(new, means + change) - pooled(old, means))

    return measure


def _tangent(estimate: Estimate, values: Callable[[Floats], Floats]) -> tuple[Floats, ...]:
    """The segments' centres and mean values, and the slopes of those means.

    A draw is centre + offset (I + A). The delta method asks about hundreds of centres and A, but
    by the chain rule it takes only one nudge of the draws for each term to answer them all. The
    slopes are (segments, terms, values) by the centre, and (segments, terms^2, values) by A.
    """
    spread, offsets = estimate.parameters.spread, estimate.offsets.T[:_FEW_DRAWS]
    centres, link = spread.centres(estimate.parameters.coefficients), spread.link(offsets.shape[1])
    draws = centres[:, None] + offsets
    at_draws, steps = values(link.tastes(draws)), _STEP * offsets.std(axis=0) + 1e-12
    weights = np.vstack([np.ones(len(offsets)), offsets.T]) / len(offsets)
    slopes = np.stack(
        [
            weights @ (values(link.tastes(draws + nudge)) - at_draws) / step
            for step, nudge in zip(steps, np.diag(steps), strict=True)
        ],
        axis=2,
    )
    by_stretch = slopes[:, 1:].reshape(len(centres), -1, at_draws.shape[2])
    return centres, at_draws.mean(axis=1), slopes[:, 0], by_stretch


def _evenly(shares: Floats, tastes: int) -> Floats:
    each = tastes // len(shares)
    return np.repeat(np.diag(shares + 1e-300) / each, each, axis=0)
