"""Standard errors and intervals for any smooth function of a fit, by the delta method."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from tastemix.analysis import covariance, personal
from tastemix.analysis.covariance import NoErrors, Roots, flat
from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.errors import InputError, notify
from tastemix.estimation.executors import Threads
from tastemix.fitted.estimate import Estimate
from tastemix.models.base import Parameters

MOST_NUMBERS = 2_500
ERRORS = ("clustered", "classical")
_KEPT_NUMBERS, _KEPT_WORK = 500, 5e7  # up to which, and numbers x entries, a file holds its errors
_STEP = 1e-6

Measure: TypeAlias = Callable[[Parameters], Floats]


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Without a `root`, every error and bound is NaN."""

    parameters: Parameters
    root: Floats | None
    z: float  # standard errors to either end of an interval

    def errors(self, measure: Measure) -> Floats:
        """The standard error of each number that `measure` gives."""
        value = measure(self.parameters)
        if self.root is None:
            return np.full_like(value, np.nan)
        variance, centre = np.zeros_like(value), flat(self.parameters)
        with Threads(1):  # BLAS's own threads only slow down such small products
            for direction in self.root:
                variance += (measure(self._at(centre + _STEP * direction)) - value) ** 2
        return np.sqrt(variance) / _STEP

    def around(self, name: str, measure: Measure) -> dict[str, Floats]:
        """The columns `name`, std_error, lower and upper."""
        value, error = measure(self.parameters), self.errors(measure)
        half = self.z * error
        return {name: value, "std_error": error, "lower": value - half, "upper": value + half}

    def within(self, name: str, measure: Measure, whole: float = 1.0) -> dict[str, Floats]:
        """The same for parts of a whole. The interval is even in log odds, so it stays inside."""
        columns = self.around(name, measure)
        part = np.clip(columns[name] / whole, 1e-300, 1)
        half = self.z * columns["std_error"] / whole / np.maximum(part * (1 - part), 1e-300)
        odds = np.exp(np.minimum(half, 600))
        columns["lower"] = whole * part / (part + (1 - part) * odds)
        columns["upper"] = whole * part / (part + (1 - part) / odds)
        return columns

    def _at(self, numbers: Floats) -> Parameters:
        """The inverse of `flat`."""
        old = self.parameters
        shares = slice(old.coefficients.size, old.coefficients.size + len(old.shares))
        rest = numbers[shares.stop :]
        return replace(
            old,
            coefficients=numbers[: shares.start].reshape(old.coefficients.shape),
            shares=numbers[shares],
            slopes=None if old.slopes is None else rest.reshape(old.slopes.shape),
            covariance=None if old.covariance is None else np.resize(rest, old.covariance.shape),
        )


def uncertainty(
    estimate: Estimate, find: Callable[[], Roots], errors: str, level: float
) -> Uncertainty:
    """Check the options, then `find` the roots or say why there are none."""
    if errors not in ERRORS:
        raise InputError(f"errors must be 'clustered' or 'classical', not {errors!r}.")
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    z = NormalDist().inv_cdf((1 + level) / 2)
    try:
        found = find()
    except NoErrors as reason:
        notify(f"There are no standard errors or intervals: {reason}.")
        return Uncertainty(estimate.parameters, None, z)
    root = found.classical if errors == "classical" else found.clustered
    if root is None:
        notify(
            "These errors are classical: to cluster them takes more people than parameters, and "
            f"at least {covariance.FEWEST_CLUSTERS}."
        )
    return Uncertainty(estimate.parameters, found.classical if root is None else root, z)


def roots(estimate: Estimate, data: Data | None) -> Roots:
    """What the model file holds, or else worked out from the conformed data of the fit."""
    count = len(flat(estimate.parameters))
    if not estimate.settings:
        raise NoErrors("this model was stated, not estimated")
    if estimate.recipe.blends:
        raise NoErrors(
            "pLSA and LDA fit a profile for every person, so the usual theory does not hold. "
            "Model 'mixture' has them"
        )
    if estimate.settings["method"] != "em":
        raise NoErrors("Common Neighbors does not maximise the likelihood. Method 'em' has them")
    if count > MOST_NUMBERS:
        raise NoErrors(f"the model has {count:,} parameters, and their limit is {MOST_NUMBERS:,}")
    classical, clustered = (estimate.extras.get(f"errors.{name}") for name in Roots._fields)
    if classical is not None:
        if any(root is not None and root.shape[1:] != (count,) for root in (classical, clustered)):
            raise InputError("The model's saved errors do not fit the rest of it. Fit it again.")
        return Roots(classical, clustered)
    if data is None:
        raise NoErrors("the model file holds none. Give the data that the model was fitted to")
    if estimate.recipe.personal:
        return personal.roots(estimate, data)
    return covariance.roots(estimate, data)


def with_errors(estimate: Estimate, data: Data, find: Callable[[], Roots]) -> Estimate:
    """The estimate for a model file, which holds its errors where they are small and quick."""
    count = len(flat(estimate.parameters))
    if count <= _KEPT_NUMBERS and count * len(data.item) <= _KEPT_WORK:
        with suppress(NoErrors):
            kept = {f"errors.{k}": root for k, root in find()._asdict().items() if root is not None}
            return replace(estimate, extras=estimate.extras | kept)
    return estimate
