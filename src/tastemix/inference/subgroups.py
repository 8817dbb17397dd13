"""The model of a group of people, such as the women in a study, and its sampling error.

A mean of people's posteriors would pull every group towards everybody, and with one plain segment
would leave no difference at all. So the group's mean taste and its shares of the segments are
estimated afresh, by maximum likelihood from its own answers, and so is the width of any spread.
How the segments differ, and how tastes go together within them, stay as in the whole fit.
Segments with a spread overlap, so their shares are hard to tell from a move of them all. There the
shares follow the group's mean memberships, as `assign` gives them, and the move makes up the rest.

The result is an estimate like any other, from which any table can be made. Its covariance has two
parts: the sandwich (White 1982) of what was estimated afresh, which holds the luck of who was
sampled, and whatever of the whole fit's error that does not replace.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Bools, Floats
from tastemix.data import Data
from tastemix.estimation.executors import Threads, on_all_cores
from tastemix.fitted.estimate import Estimate, Part
from tastemix.fitted.scoring import log_likelihood, posteriors
from tastemix.inference.factors import factor_of
from tastemix.inference.shifts import Shifted, positive
from tastemix.inference.uncertainty import Uncertainty
from tastemix.models.parameters import Parameters

FEWEST_PEOPLE = 10  # whose answers can set a mean taste, and show how far people differ
MOST_TERMS = 200
# The precision of a normal prior on each number of a shift. A standard deviation of 2.5 keeps it
# finite where a group never picked an item, and hardly moves it otherwise (Gelman et al. 2008).
_PRIOR = 1 / 2.5**2
_MOST_STEPS = 30
_LONGEST = 1.5  # the most that one step moves any number
_NEAR = 0.3  # twice the log-likelihood left to gain, under which one more Newton step will do
_STEP = 1e-6


class Subgroup(NamedTuple):
    """The model of some people, and its error if that was wanted."""

    estimate: Estimate
    uncertainty: Uncertainty | None


@dataclass(frozen=True, eq=False)
class Baseline(Part):
    """Where the fit's own people stand, under a model that is not at their likelihood's maximum.

    A prior on the spread, or segments that were fixed first, leave them a mean score. A group is
    measured from that, so that one which answers like everybody gets everybody's figures.
    """

    mean_score: Floats
    mean_membership: Floats
    log_likelihood: Floats  # one number, by which to know those people again

    name = "baseline"

    @classmethod
    def of(cls, estimate: Estimate, data: Data) -> Self | None:
        """From the conformed data of the fit. None for a model that needs none."""
        model = estimate.model
        if not (model.personal or model.stops) or not 0 < estimate.utility.free < MOST_TERMS:
            return None
        shifted = _shifted(estimate, data)
        scores = shifted.scores(np.zeros(shifted.size))
        mean = np.average(scores, axis=0, weights=shifted.packed.column("weight"))
        return cls(mean, _mean_membership(shifted), np.array([_log_likelihood(estimate, data)]))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], version: int, estimate: Estimate) -> Self:
        least = estimate.utility.free + estimate.segments - 1
        if (
            arrays["mean_score"].ndim != 1
            or len(arrays["mean_score"]) < least
            or arrays["mean_membership"].shape != (estimate.segments,)
        ):
            raise ValueError("its baseline does not fit the rest")
        return cls(**arrays)


class _WholeErrors(NamedTuple):
    """The whole fit's factor, without covariates, and how its rows make up any given move."""

    factor: Floats
    inverse: Floats  # (rows, numbers): by least squares, with each number in its own errors

    @classmethod
    def of(cls, estimate: Estimate, whole: Uncertainty | None) -> Self | None:
        if whole is None or whole.factor is None:
            return None
        centre = whole.parameters.flat()
        factor = _moves(lambda row: whole.parameters.at(centre + row).marginal(), whole.factor)
        errors = _differences(estimate, factor)
        scale = np.linalg.norm(errors, axis=0)
        scale = np.where(scale > 1e-8 * scale.max(), scale, np.inf)
        return cls(factor, np.linalg.pinv((errors / scale).T, rcond=1e-6) / scale)


def subgroups(
    estimate: Estimate, groups: Iterable[Data], uncertainty: Uncertainty | None
) -> Iterator[Subgroup]:
    """Of each group's conformed data, on every core. `uncertainty` is that of the whole fit.

    The estimate should hold its `Baseline`: see `with_baseline`.
    """
    with Threads(1):
        errors = _WholeErrors.of(estimate, uncertainty)
    return on_all_cores(lambda data: _subgroup(estimate, data, uncertainty, errors), groups)


def subgroup(estimate: Estimate, data: Data, uncertainty: Uncertainty | None) -> Subgroup:
    """`subgroups`, for one group."""
    return next(subgroups(estimate, [data], uncertainty))


def _subgroup(
    estimate: Estimate, data: Data, uncertainty: Uncertainty | None, errors: _WholeErrors | None
) -> Subgroup:
    shifted, baseline = _shifted(estimate, data), estimate.part(Baseline)
    unknown = uncertainty and replace(uncertainty, factor=None)
    adrift = baseline is None and _is_refined(estimate)
    if estimate.model.blends or estimate.utility.size > MOST_TERMS or is_small(data) or adrift:
        own = replace(shifted.estimate, parameters=_posterior_means(shifted))
        return Subgroup(own, unknown and replace(unknown, parameters=own.parameters))

    moving = np.ones(shifted.size, bool)
    if estimate.model.personal:
        moving[len(shifted.axes) :][: estimate.segments - 1] = False
        shares = _mean_membership(shifted) + 1e-12
        if baseline is not None:
            shares *= estimate.parameters.shares / (baseline.mean_membership + 1e-12)
        parameters = shifted.estimate.parameters.with_shares(shares / shares.sum())
        shifted = replace(shifted, estimate=replace(shifted.estimate, parameters=parameters))
    usual = np.zeros(shifted.size) if baseline is None else baseline.mean_score
    shift, inverse = _maximum(shifted, usual * shifted.data.weight.sum(), moving)
    free = shifted.parameters(shift)
    allowed = replace(free, coefficients=estimate.utility.allowed(free.coefficients))
    own = replace(shifted.estimate, parameters=allowed)
    if uncertainty is None or errors is None:
        return Subgroup(own, unknown and replace(unknown, parameters=allowed))

    from scipy.special import stdtrit

    covariance, people = inverse, data.effective_size
    if uncertainty.clustered:
        squares = np.bincount(shifted.packed.rows, shifted.data.variance_weight)
        scores = shifted.scores(shift) - usual
        outer = (scores.T * squares) @ scores * people / (people - 1)
        covariance = inverse @ (outer + _PRIOR * np.eye(len(shift))) @ inverse
    old = shifted.estimate.parameters
    afresh = _moves(lambda row: shifted.parameters(shift + row), factor_of(covariance))
    kept = _moves(
        lambda row: shifted.parameters(shift, old.at(old.flat() + row)), _rest(shifted, errors)
    )
    z = float(stdtrit(people - 1, NormalDist().cdf(uncertainty.z)))
    factor = np.vstack([afresh, kept])
    return Subgroup(own, replace(uncertainty, parameters=allowed, factor=factor, z=z))


def with_baseline(estimate: Estimate, data: Data | None) -> Estimate:
    """The estimate with a baseline, from the conformed data of the fit if it holds none."""
    if data is None or estimate.part(Baseline) is not None:
        return estimate
    return estimate.with_part(Baseline.of(estimate, data))


def is_small(data: Data) -> bool:
    """Whether these people are too few to be estimated from their own answers."""
    return data.effective_size < FEWEST_PEOPLE - 1e-9


def is_fitted_to(estimate: Estimate, data: Data) -> bool:
    """Whether conformed data is what the estimate came from: as large, and as likely."""
    if data.describe() != estimate.described:
        return False
    recorded = estimate.selection.get_column("log_likelihood", default=pl.Series()).to_numpy()
    if (baseline := estimate.part(Baseline)) is not None:
        recorded = baseline.log_likelihood
    elif _is_refined(estimate):  # the table holds only the likelihood of its latent classes
        return True
    return bool(np.isclose(recorded, _log_likelihood(estimate, data), rtol=1e-6).any())


def _is_refined(estimate: Estimate) -> bool:
    """Whether its segments were fixed first, so that a group's estimate needs a baseline."""
    refined = estimate.model.personal or estimate.model.stops
    return refined and estimate.segments > 1 and not estimate.settings.get("named", True)


def _log_likelihood(estimate: Estimate, data: Data) -> float:
    return log_likelihood(estimate, data.normalised())


def _shifted(estimate: Estimate, data: Data) -> Shifted:
    """The group's own answers say whatever its covariates would, so those are left out."""
    design = replace(estimate.design, covariates=None, utility=estimate.utility.among(data))
    whole = replace(estimate, design=design, parameters=estimate.parameters.marginal(), parts=())
    return Shifted.of(whole, data.normalised())


def _maximum(shifted: Shifted, usual: Floats, moving: Bools) -> tuple[Floats, Floats]:
    """The shift at the posterior's mode, and the inverse curvature there, by Newton's method.

    `usual` is the gradient that as many of the fit's own people would have. Only the `moving`
    numbers leave zero, but the curvature is of them all, since the others have errors too.
    """
    shift, step, best = np.zeros(shifted.size), np.zeros(shifted.size), -np.inf
    inverse: Floats = np.eye(shifted.size)
    for _ in range(_MOST_STEPS * bool(shifted.size)):
        height, gradient, information = shifted.derivatives(trial := shift + step)
        height -= float(trial @ (usual + _PRIOR / 2 * trial))
        if height < best - _NEAR:
            step /= 2
            continue
        shift, best = trial, height
        curvature = positive(information) + _PRIOR * np.eye(len(shift))
        inverse, step = np.linalg.inv(curvature), np.zeros(len(shift))
        gradient = gradient - usual - _PRIOR * shift
        step[moving] = np.linalg.solve(curvature[np.ix_(moving, moving)], gradient[moving])
        if step @ gradient < _NEAR:
            return shift + step, inverse
        step *= min(1, _LONGEST / abs(step).max())
    return shift, inverse


def _posterior_means(shifted: Shifted) -> Parameters:
    """The people's mean membership, and where they have tastes of their own, the mean of those."""
    estimate, weight = shifted.estimate, shifted.data.weight
    parameters = estimate.parameters
    if estimate.model.personal:  # in standard deviations, a score is the posterior's own move
        shift = np.zeros(shifted.size)
        scores = shifted.scores(shift)[shifted.packed.rows, : len(shifted.axes)]
        shift[: len(shifted.axes)] = np.average(scores, axis=0, weights=weight)
        parameters = shifted.parameters(shift)
    return parameters.with_shares(_mean_membership(shifted))


def _mean_membership(shifted: Shifted) -> Floats:
    membership = posteriors(shifted.estimate, shifted.data).membership
    return np.average(membership, axis=0, weights=shifted.data.weight)


def _rest(shifted: Shifted, whole: _WholeErrors) -> Floats:
    """The whole fit's factor, less the ways of being off that a shift would make up for."""
    along = _differences(shifted.estimate, _moves(shifted.parameters, np.eye(shifted.size)))
    mixes = whole.inverse @ along.T
    rest: Floats = np.linalg.qr(mixes, "complete").Q[:, shifted.size :].T @ whole.factor
    return rest


def _differences(estimate: Estimate, moves: Floats) -> Floats:
    """Moves of `Parameters.flat`, less what a taste's log weights have in common."""
    moves, (segments, terms) = moves.copy(), estimate.parameters.coefficients.shape
    if estimate.utility.by_item:
        for taste in np.split(moves[:, : segments * terms], segments, axis=1):
            taste -= taste.mean(axis=1, keepdims=True)
    return moves


def _moves(parameters: Callable[[Floats], Parameters], rows: Floats) -> Floats:
    """The derivative of `Parameters.flat` along each row, at zero."""
    centre = parameters(np.zeros(rows.shape[1])).flat()
    nearby = np.reshape([parameters(_STEP * row).flat() for row in rows], (-1, len(centre)))
    return (nearby - centre) / _STEP
