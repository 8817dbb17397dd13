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
from tastemix.inference.uncertainty import Uncertainty, logit_bounds
from tastemix.learning.problem import Problem
from tastemix.learning.refits import problem_of
from tastemix.likelihoods.base import Packed
from tastemix.models.parameters import Parameters
from tastemix.selection import trust
from tastemix.selection.pairing import best_pairing

RESAMPLES = 20
_STARTS = 1  # random ones, beside the fit's own segments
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
    problem, count = _plain_problem(estimate, data), estimate.segments
    data, start = problem.data, estimate.parameters
    if problem.options.model != estimate.model_name:
        start = Parameters.latent_classes(start.shares, start.plain().coefficients)
    shards, rows = problem.packed
    order, ends = problem.packed.by_answers(data.weight), np.cumsum([len(s.weight) for s in shards])

    def membership(parameters: Parameters) -> Floats:
        own = problem.estimate(parameters)
        return np.vstack([own.model.infer(own.prepared, shard).membership for shard in shards])

    start = replace(problem, renumber=False).solve(count, [start], 0).parameters
    mass = membership(start).T * problem.packed.column("weight")

    def resampled(number: int) -> Floats:
        """A refit's shares, paired off with the fit's segments by the people in common."""
        rng = np.random.default_rng([problem.options.seed, number])
        options = replace(problem.options, seed=int(rng.integers(2**62)))
        by_row = np.bincount(rows, data.bootstrap_weight(order, rng)).astype(float)
        weights = np.split(by_row, ends[:-1])
        drawn = [replace(shard, weight=w) for shard, w in zip(shards, weights, strict=True)]
        sample = replace(problem, options=options, packed=Packed(drawn, rows))
        found = sample.solve(count, [start], _STARTS).parameters
        return found.shares[best_pairing(mass @ membership(found))]

    return ShareRefits(np.array(list(on_all_cores(resampled, range(RESAMPLES)))) - start.shares)


def intervals(
    estimate: Estimate, uncertainty: Uncertainty, resampled: ShareRefits | None
) -> pl.DataFrame:
    """segment, share, std_error, lower, upper: the wider of the delta method's and the refits'.

    The refits' error is their root mean square move, with Student's t for their number. Moves to a
    rival peak are rare and far, so the interval also reaches the refits' own percentiles.
    """
    share = estimate.parameters.shares
    error = uncertainty.errors(lambda parameters: parameters.shares)
    margin, reach = uncertainty.z * error, np.zeros((2, len(share)))
    if resampled is not None:
        from scipy.special import stdtrit

        if estimate.model.personal and not estimate.settings.get("named", True):
            # These segments are those of the latent classes, whatever the spread would allow.
            error = margin = np.zeros_like(share)
        moved = np.sqrt(np.mean(resampled.moves**2, axis=0))
        top = NormalDist().cdf(uncertainty.z)
        t = stdtrit(len(resampled.moves), top)
        reach = np.quantile(resampled.moves, [1 - top, top], axis=0, method="weibull")
        error, margin = np.maximum(error, moved), np.maximum(margin, t * moved)
    lower, upper = logit_bounds(share, margin)
    least, most = np.clip(share + reach, 0, 1)
    lower, upper = np.minimum(lower, least), np.maximum(upper, most)
    columns = {"share": share, "std_error": error, "lower": lower, "upper": upper}
    return pl.DataFrame({"segment": np.arange(len(share)) + 1, **columns}).fill_nan(None)


def _plain_problem(estimate: Estimate, data: Data) -> Problem:
    """A model that refines latent classes is refitted as those, which is far quicker."""
    if estimate.model.nested() or estimate.model.first_step():
        settings = estimate.settings | {"model": "mixture"}
        estimate = replace(estimate, model_name="mixture", settings=settings)
    return problem_of(estimate, data.normalised(), Driver(coarse=True))
