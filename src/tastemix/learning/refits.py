"""A finished fit's problem, which standard errors, checks and tuning all need."""

from dataclasses import replace

from tastemix.data import Data
from tastemix.errors import InputError
from tastemix.estimation.driver import Driver
from tastemix.fitted.estimate import Estimate
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import Packed


def problem_of(
    estimate: Estimate, data: Data, driver: Driver, packed: Packed | None = None
) -> Problem:
    """The estimate's own model and utility, ready to be fitted afresh to conformed data."""
    options = Options(**estimate.settings) if estimate.settings else Options(estimate.model_name)
    # A part of the people may have no finite optimum, and alphas per segment suit one count only.
    alpha = options.alpha if options.alpha and len(options.alpha) == 1 else None
    options = replace(options, prior=options.prior or None, alpha=alpha)
    packed = packed or estimate.pack(data)
    if not packed.column("evidence").any():
        raise InputError(f"Nobody in {data.source.name} picked any of the model's items.")
    return Problem.designed(data, options, driver, estimate.design, packed)
