"""A population as a list of tastes, over which anything about one taste can be averaged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.posterior_draws import population
from tastemix.fitted.scoring import posteriors
from tastemix.inference.uncertainty import Measure
from tastemix.models.parameters import Parameters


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


def averaged(estimate: Estimate, of_tastes: Callable[[Floats], Floats]) -> Measure:
    """The mean of something about each taste, for parameters at or near the estimate's."""
    offsets, terms = estimate.offsets.T, estimate.utility.size

    def measure(parameters: Parameters) -> Floats:
        spread = parameters.spread.restretched(
            offsets, estimate.parameters.spread, estimate.utility.free
        )
        tastes = parameters.coefficients[:, None] + spread
        tastes = tastes.reshape(-1, terms)
        return TasteDistribution(tastes, _evenly(parameters.shares, len(tastes))).mean(
            of_tastes(tastes)
        )

    return measure


def _evenly(shares: Floats, tastes: int) -> Floats:
    each = tastes // len(shares)
    return np.repeat(np.diag(shares + 1e-300) / each, each, axis=0)
