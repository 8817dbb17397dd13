"""Standard errors and intervals for any smooth function of a fit, by the delta method.

Var g(parameters) = sum over the rows f of the covariance factor of (derivative of g along f)^2.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.errors import InputError, notify
from tastemix.estimation.executors import Threads
from tastemix.fitted.estimate import Estimate
from tastemix.inference import ballots, hierarchical, mixture
from tastemix.inference.factors import CovarianceFactors, NoErrors
from tastemix.messages import Notice
from tastemix.models.parameters import Parameters

MOST_NUMBERS = 2_500
ERRORS = ("clustered", "classical")
_KEPT_NUMBERS, _KEPT_WORK = (
    1_000,
    1e8,
)  # up to which, and numbers x entries, a file holds its errors
_STEP = 1e-6

Measure: TypeAlias = Callable[[Parameters], Floats]


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Without a `factor`, every error and bound is NaN."""

    parameters: Parameters
    factor: Floats | None
    z: float  # standard errors to either end of an interval
    clustered: bool = True  # whether errors allow for one person's answers being alike

    def errors(self, measure: Measure) -> Floats:
        """The standard error of each number that `measure` gives."""
        variance = np.zeros_like(measure(self.parameters))
        for slope in self.slopes(measure):
            variance += slope**2
        return np.sqrt(variance)

    def slopes(self, measure: Measure) -> Iterator[Floats]:
        """How far `measure` moves along each row of the factor. Products sum to covariances."""
        value, centre = measure(self.parameters), self.parameters.flat()
        if self.factor is None:
            yield np.full_like(value, np.nan)
            return
        with Threads(1):  # BLAS's own threads only slow down such small products
            for direction in self.factor:
                yield (measure(self.parameters.at(centre + _STEP * direction)) - value) / _STEP

    def around(self, name: str, measure: Measure) -> dict[str, Floats]:
        """The columns `name`, std_error, lower and upper."""
        value, error = measure(self.parameters), self.errors(measure)
        half = self.z * error
        return {name: value, "std_error": error, "lower": value - half, "upper": value + half}

    def within(self, name: str, measure: Measure, whole: float = 1.0) -> dict[str, Floats]:
        """The same for parts of a whole. The interval is even in log odds, so it stays inside."""
        columns = self.around(name, measure)
        lower, upper = logit_bounds(columns[name] / whole, self.z * columns["std_error"] / whole)
        return columns | {"lower": whole * lower, "upper": whole * upper}

    def recentred(self, name: str, value: Floats, modelled: Measure) -> dict[str, Floats]:
        """`within`, for a `value` that borrows the errors of its smooth, `modelled` counterpart."""
        centre = modelled(self.parameters)
        return self.within(name, lambda at: value + (modelled(at) - centre).reshape(value.shape))


def logit_bounds(part: Floats, margin: Floats) -> tuple[Floats, Floats]:
    """A proportion plus or minus its margin, taken on the scale of log odds."""
    part = np.clip(part, 1e-300, 1)
    odds = np.exp(np.minimum(margin / np.maximum(part * (1 - part), 1e-300), 600))
    return part / (part + (1 - part) * odds), part / (part + (1 - part) / odds)


def uncertainty(
    estimate: Estimate, find: Callable[[], CovarianceFactors], errors: str, level: float
) -> Uncertainty:
    """Check the options, then `find` the factors or say why there are none."""
    if errors not in ERRORS:
        raise InputError(f"errors must be 'clustered' or 'classical', not {errors!r}.")
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    z = NormalDist().inv_cdf((1 + level) / 2)
    try:
        found = find()
    except NoErrors as reason:
        notify(Notice("no-errors", f"There are no standard errors or intervals: {reason}."))
        return Uncertainty(estimate.parameters, None, z)
    factor = found.classical if errors == "classical" else found.clustered
    if factor is None:
        fact = (
            "These errors are classical: to cluster them takes more people than parameters, and "
            f"at least {mixture.FEWEST_CLUSTERS}."
        )
        notify(Notice("classical-errors", fact))
    factor = found.classical if factor is None else factor
    return Uncertainty(estimate.parameters, factor, z, errors == "clustered")


def factors(estimate: Estimate, data: Data | None) -> CovarianceFactors:
    """What the model file holds, or else worked out from the conformed data of the fit."""
    count = len(estimate.parameters.flat())
    if not estimate.settings:
        raise NoErrors("this model was stated, not estimated")
    if estimate.model.blends:
        raise NoErrors(
            "pLSA and LDA fit a profile for every person, so the usual theory does not hold. "
            "Model 'mixture' has them"
        )
    if estimate.settings["method"] != "em":
        raise NoErrors("Common Neighbors does not maximise the likelihood. Method 'em' has them")
    if count > MOST_NUMBERS:
        raise NoErrors(f"the model has {count:,} parameters, and their limit is {MOST_NUMBERS:,}")
    if (stored := estimate.part(CovarianceFactors)) is not None:
        return stored
    if data is None:
        raise NoErrors("the model file holds none. Give the data that the model was fitted to")
    method = (
        hierarchical if estimate.model.personal else ballots if estimate.model.stops else mixture
    )
    return method.factors(estimate, data.normalised())


def is_quick(estimate: Estimate, data: Data) -> bool:
    """Whether the factors are small and quick enough for every model file to hold them."""
    count = len(estimate.parameters.flat())
    return count <= _KEPT_NUMBERS and count * len(data.item) <= _KEPT_WORK
