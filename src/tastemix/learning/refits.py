"""What errors, checks and tuning share: a finished fit's problem, and its people as a sample."""

from dataclasses import replace

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.errors import InputError
from tastemix.estimation.driver import Driver
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import packed_for
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import Packed


def problem_of(
    estimate: Estimate, data: Data, driver: Driver, packed: Packed | None = None
) -> Problem:
    """The estimate's own model and coding, ready to be fitted afresh to conformed data."""
    options = Options(**estimate.settings) if estimate.settings else Options(estimate.model)
    # A part of the people may have no finite optimum, and alphas per segment suit one count only.
    alpha = options.alpha if options.alpha and len(options.alpha) == 1 else None
    options = replace(options, prior=options.prior or None, alpha=alpha)
    packed = packed or packed_for(estimate, data)
    if not packed.column("evidence").any():
        raise InputError(f"Nobody in {data.source.name} picked any of the model's items.")
    return Problem.designed(data, options, driver, estimate.design, packed)


def are_copies(weight: Floats) -> bool:
    """Whole weights count copies of a person. Any others are sampling weights."""
    return bool((weight == weight.round()).all())


def squared_weights(weight: Floats) -> Floats:
    """How much each person adds to a variance."""
    return weight if are_copies(weight) else weight**2
