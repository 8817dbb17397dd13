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


def tastes_of(estimate: Estimate, parameters: Parameters, draws: int | None = None) -> Floats:
    """(segments, draws, terms): even draws of a population at or near the estimate's."""
    offsets = parameters.spread.restretched(
        estimate.offsets.T[:draws], estimate.parameters.spread, estimate.utility.free
    )
    return parameters.spread.tastes(parameters.coefficients, offsets)


def averaged(estimate: Estimate, of_tastes: Callable[[Floats], Floats]) -> Measure:
    """The mean of something about each taste: a row for everybody, then one per segment.

    `of_tastes` gets a row per taste, one segment's after another's. The delta method asks for
    hundreds of parameters near the estimate's, so the change from those is taken on few draws.
    """

    def mean(parameters: Parameters, draws: int | None) -> Floats:
        tastes = tastes_of(estimate, parameters, draws)
        values = of_tastes(tastes.reshape(-1, tastes.shape[2]))
        by_segment = values.reshape(*tastes.shape[:2], -1).mean(axis=1)
        return np.vstack([parameters.shares @ by_segment / parameters.shares.sum(), by_segment])

    at_estimate = cache(partial(mean, estimate.parameters))

    def measure(parameters: Parameters) -> Floats:
        if parameters is estimate.parameters:
            return at_estimate(None).copy()
        return at_estimate(None) + (mean(parameters, _FEW_DRAWS) - at_estimate(_FEW_DRAWS))

    return measure


def _evenly(shares: Floats, tastes: int) -> Floats:
    each = tastes // len(shares)
    return np.repeat(np.diag(shares + 1e-300) / each, each, axis=0)
