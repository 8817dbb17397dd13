"""Intervals for the segments' shares, which allow for another sample drawing the segments anew.

A mixture's likelihood has ridges and rival peaks, which its curvature at one peak does not show.
So the delta method is joined by a bootstrap of the people, whose refits also try new starts.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import on_all_cores
from tastemix.fitted.estimate import Estimate, Part
from tastemix.fitted.scoring import posteriors
from tastemix.inference.uncertainty import Uncertainty, logit_bounds
from tastemix.learning.problem import Problem
from tastemix.learning.refits import problem_of
from tastemix.models.parameters import Parameters
from tastemix.selection import trust

RESAMPLES = 20
_STARTS = 2  # beside the fit's own segments
_KEPT_WORK = 1_000_000  # the `trust.work` up to which saving a model waits for its refits


@dataclass(frozen=True, eq=False)
class ShareRefits(Part):
    """How far each segment's share moved in refits to resamples of the people."""

    moves: Floats  # (resamples, segments)

    name = "share_refits"

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"moves": self.moves}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], version: int, estimate: Estimate) -> Self:
        if arrays["moves"].shape[1:] != (estimate.segments,) or not arrays["moves"].size:
            raise ValueError("its resampled shares do not fit the rest")
        return cls(arrays["moves"])


def is_quick(estimate: Estimate, data: Data) -> bool:
    """Whether the refits take little enough time to be made for every model file."""
    return trust.work(_plain_problem(estimate, data), estimate.segments) <= _KEPT_WORK


def refits(estimate: Estimate, data: Data) -> ShareRefits:
    """From the conformed data that `estimate` was fitted to."""
    from scipy.optimize import linear_sum_assignment

    problem, count = _plain_problem(estimate, data), estimate.segments
    data, start = problem.data, estimate.parameters
    if problem.options.model != estimate.model_name:
        start = Parameters.latent_classes(start.shares, start.plain().coefficients)
    mass = posteriors(estimate, data).membership.T * data.weight
    order = problem.packed.by_answers(data.weight)

    def matched(problem: Problem, starts: int) -> Parameters:
        """A refit, with its segments paired off with the fit's so as to share the most people."""
        found = problem.solve(count, [start], starts)
        return found.parameters.take(linear_sum_assignment(mass @ found.membership, True)[1])

    def resampled(number: int) -> Floats:
        rng = np.random.default_rng([problem.options.seed, number])
        options = replace(problem.options, seed=int(rng.integers(2**62)))
        sample = replace(data, weight=data.bootstrap_weight(order, rng))
        return matched(replace(problem, options=options).on(sample), _STARTS).shares

    start = matched(problem, 0)
    return ShareRefits(np.array(list(on_all_cores(resampled, range(RESAMPLES)))) - start.shares)


def intervals(
    estimate: Estimate, uncertainty: Uncertainty, resampled: ShareRefits | None
) -> pl.DataFrame:
    """segment, share, std_error, lower, upper: the wider of the delta method's and the refits'.

    The refits' error is their root mean square move, with Student's t for their number.
    """
    share = estimate.parameters.shares
    error = uncertainty.errors(lambda parameters: parameters.shares)
    margin = uncertainty.z * error
    if resampled is not None:
        from scipy.special import stdtrit

        if estimate.model.personal and not estimate.settings.get("named", True):
            # These segments are those of the latent classes, whatever the spread would allow.
            error = margin = np.zeros_like(share)
        moved = np.sqrt(np.mean(resampled.moves**2, axis=0))
        t = stdtrit(len(resampled.moves), NormalDist().cdf(uncertainty.z))
        error, margin = np.maximum(error, moved), np.maximum(margin, t * moved)
    lower, upper = logit_bounds(share, margin)
    columns = {"share": share, "std_error": error, "lower": lower, "upper": upper}
    return pl.DataFrame({"segment": np.arange(len(share)) + 1, **columns}).fill_nan(None)


def _plain_problem(estimate: Estimate, data: Data) -> Problem:
    """A model that refines latent classes is refitted as those, which is far quicker."""
    if estimate.model.nested() or estimate.model.first_step():
        settings = estimate.settings | {"model": "mixture"}
        estimate = replace(estimate, model_name="mixture", settings=settings)
    return problem_of(estimate, data.normalised(), Driver(coarse=True))
