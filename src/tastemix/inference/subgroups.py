"""The model of a group of people, such as the women in a study, and its sampling error.

A mean of people's posteriors would pull every group towards everybody, and with one plain segment
would leave no difference at all. So the group's mean taste and its shares of the segments are
estimated afresh, by maximum likelihood from its own answers. How the segments differ, and how
people spread around them, stay as in the whole fit.

The result is an estimate like any other, from which any table can be made. Its covariance has two
parts: the sandwich (White 1982) of what was estimated afresh, which holds the luck of who was
sampled, and whatever of the whole fit's error that does not replace.
"""

from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.inference.factors import factor_of
from tastemix.inference.shifts import Shifted
from tastemix.inference.uncertainty import Uncertainty
from tastemix.models.parameters import Parameters
from tastemix.utility import AttributeUtility, Utility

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


def subgroup(estimate: Estimate, data: Data, uncertainty: Uncertainty | None) -> Subgroup:
    """Of the people of conformed data. `uncertainty` is that of the whole fit."""
    design = replace(estimate.design, covariates=None, utility=_among(estimate.utility, data))
    whole = replace(estimate, design=design, parameters=estimate.parameters.marginal(), parts=())
    shifted, unknown = Shifted.of(whole, data.normalised()), None
    if uncertainty is not None:
        unknown = replace(uncertainty, factor=None)
    if estimate.model.blends or estimate.utility.size > MOST_TERMS or is_small(data):
        parameters = _posterior_means(shifted)
        unknown = unknown and replace(unknown, parameters=parameters)
        return Subgroup(replace(whole, parameters=parameters), unknown)

    shift, inverse = _maximum(shifted)
    free = shifted.parameters(shift)
    allowed = replace(free, coefficients=estimate.utility.allowed(free.coefficients))
    own = replace(whole, parameters=allowed)
    if uncertainty is None or uncertainty.factor is None:
        return Subgroup(own, unknown and replace(unknown, parameters=own.parameters))

    from scipy.special import stdtrit

    covariance, people = inverse, data.effective_size
    if uncertainty.clustered:
        squares = np.bincount(shifted.packed.rows, shifted.data.variance_weight)
        scores = shifted.scores(shift)
        outer = (scores.T * squares) @ scores * people / (people - 1)
        covariance = inverse @ (outer + _PRIOR * np.eye(len(shift))) @ inverse
    centre = free.flat()
    nearby = [shifted.parameters(one).flat() for one in shift + _STEP * np.eye(len(shift))]
    along = (np.reshape(nearby, (len(shift), len(centre))) - centre) / _STEP
    factor = np.vstack([factor_of(covariance) @ along, _rest(shifted, uncertainty, own.parameters)])
    z = float(stdtrit(people - 1, NormalDist().cdf(uncertainty.z)))
    return Subgroup(own, replace(uncertainty, parameters=own.parameters, factor=factor, z=z))


def is_small(data: Data) -> bool:
    """Whether these people are too few to be estimated from their own answers."""
    return data.effective_size < FEWEST_PEOPLE - 1e-9


def is_fitted_to(estimate: Estimate, data: Data) -> bool:
    """Whether conformed data is what the estimate came from: as large, and as likely."""
    if data.describe() != estimate.described or "chosen" not in estimate.selection:
        return False
    recorded = estimate.selection.filter("chosen")["log_likelihood"].to_numpy()
    found = data.normalised().weight @ posteriors(estimate, data).log_likelihood
    return bool(np.isclose(recorded, found, rtol=1e-6).any())


def _among(utility: Utility, data: Data) -> Utility:
    """Where a column about people enters an interaction, tables take it at these people's mean."""
    if not isinstance(utility, AttributeUtility) or data.columns is None:
        return utility
    old, held = utility.interactions, data.columns
    known = [name for name in old.people if name in held and held[name].count()]
    means = {name: utility.every_column.mean(held[name], data.weight) for name in known}
    return replace(utility, interactions=replace(old, means=old.means | means))


def _maximum(shifted: Shifted) -> tuple[Floats, Floats]:
    """The shift at the posterior's mode, and the inverse curvature there, by Newton's method."""
    shift, step, best = np.zeros(shifted.size), np.zeros(shifted.size), -np.inf
    inverse = np.eye(shifted.size)
    for _ in range(_MOST_STEPS * bool(shifted.size)):
        log_likelihood, gradient, information = shifted.derivatives(shift + step)
        height = log_likelihood - _PRIOR / 2 * ((shift + step) ** 2).sum()
        if height < best - _NEAR:
            step /= 2
            continue
        shift, best = shift + step, height
        values, vectors = np.linalg.eigh((information + information.T) / 2)
        inverse = (vectors / (abs(values) + _PRIOR)) @ vectors.T  # so that a step is always uphill
        gradient = gradient - _PRIOR * shift
        step = inverse @ gradient
        if step @ gradient < _NEAR:
            return shift + step, inverse
        step *= min(1, _LONGEST / abs(step).max())
    return shift, inverse


def _posterior_means(shifted: Shifted) -> Parameters:
    """The people's mean membership, and where they have tastes of their own, the mean of those."""
    estimate, data, shift = shifted.estimate, shifted.data, np.zeros(0)
    parameters = estimate.parameters
    if estimate.model.personal:
        scores = shifted.scores(np.zeros(shifted.size))[shifted.packed.rows]
        shift = np.average(scores, axis=0, weights=data.weight)
        parameters = shifted.parameters(shift)
    membership = posteriors(estimate, data).membership
    return parameters.with_shares(np.average(membership, axis=0, weights=data.weight))


def _rest(shifted: Shifted, whole: Uncertainty, own: Parameters) -> Floats:
    """The whole fit's factor, less the ways of being off that a shift would make up for."""
    assert whole.factor is not None
    centre, marginal = whole.parameters.flat(), shifted.estimate.parameters.flat()
    factor = whole.factor
    if len(centre) != len(marginal):  # covariates were averaged out
        nearby = (whole.parameters.at(centre + _STEP * row).marginal().flat() for row in factor)
        factor = (np.array(list(nearby)) - marginal) / _STEP
    nearby = (shifted.parameters(one).flat() for one in _STEP * np.eye(shifted.size))
    along = (np.reshape(list(nearby), (-1, len(marginal))) - marginal) / _STEP
    both, (segments, terms) = np.vstack([factor, along]), own.coefficients.shape
    if shifted.estimate.utility.by_item:  # only the differences between log weights count
        for taste in np.split(both[:, : segments * terms], segments, axis=1):
            taste -= taste.mean(axis=1, keepdims=True)
    factor, along = np.split(both, [len(factor)])
    scale = np.linalg.norm(factor, axis=0)
    scale = np.where(scale > 1e-8 * scale.max(), scale, np.inf)
    mixes = np.linalg.lstsq((factor / scale).T, (along / scale).T, rcond=1e-7)[0]
    rest: Floats = np.linalg.qr(mixes, "complete").Q[:, shifted.size :].T @ factor
    # An error in a share is one in its log odds, so it scales with the group's own share.
    shares = slice(segments * terms, segments * (terms + 1))
    odds = rest[:, shares] / (shifted.estimate.parameters.shares + 1e-300)
    rest[:, shares] = own.shares * (odds - (odds @ own.shares)[:, None])
    return rest
