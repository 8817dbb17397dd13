"""A population as a list of tastes, over which anything about one taste can be averaged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tastemix.analysis import personal
from tastemix.analysis.uncertainty import Measure
from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.fitted.beliefs import population
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import place
from tastemix.models.base import Parameters


class Crowd(NamedTuple):
    """`mass` (tastes, segments) is the part of everybody who has a taste and is in a segment."""

    tastes: Floats
    mass: Floats

    @classmethod
    def of(cls, estimate: Estimate, data: Data | None = None) -> "Crowd":
        """The people of conformed data, or else the model's population."""
        if data is None:
            tastes = population(estimate).coefficients[0].T
            return cls(tastes, _evenly(estimate.parameters.shares, len(tastes)))
        placed = place(estimate, data)
        mass = placed.membership * (data.weight / data.weight.sum())[:, None] + 1e-300
        if placed.coefficients is None:
            return cls(estimate.parameters.coefficients, np.diag(mass.sum(axis=0)))
        return cls(placed.coefficients, mass)

    def mean(self, values: Floats) -> Floats:
        """From a row per taste to a row for everybody, then one per segment."""
        mass = np.column_stack([self.mass.sum(axis=1), self.mass])
        means: Floats = (mass / mass.sum(axis=0)).T @ values
        return means


def averaged(estimate: Estimate, of_tastes: Callable[[Floats], Floats]) -> Measure:
    """`Crowd.mean` of something about each taste, for parameters at or near the estimate's."""
    fitted, (segments, terms) = estimate.parameters, estimate.parameters.coefficients.shape
    noise = Crowd.of(estimate).tastes.reshape(segments, -1, terms) - fitted.coefficients[:, None]

    def measure(parameters: Parameters) -> Floats:
        tastes = parameters.coefficients[:, None] + noise
        if parameters.covariance is not None and fitted.covariance is not None:
            whitener = personal.whitener(estimate)
            change = parameters.covariance[0] - fitted.covariance[0]
            tastes += noise @ (whitener.T @ whitener @ change / 2)  # right to first order
        tastes = tastes.reshape(-1, terms)
        return Crowd(tastes, _evenly(parameters.shares, len(tastes))).mean(of_tastes(tastes))

    return measure


def _evenly(shares: Floats, tastes: int) -> Floats:
    each = tastes // len(shares)
    return np.repeat(np.diag(shares + 1e-300) / each, each, axis=0)
