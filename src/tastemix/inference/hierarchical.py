"""The sampling covariance of a hierarchical model, from the outer product of scores (BHHH).

A person's score is the posterior mean of what it would be if their taste were known (Fisher's
identity). In units where tastes z spread as a standard normal, that is z for their segment's mean,
z times their covariates for the shifts, and z z' - I for the covariance. No second derivative is
taken, as the draws would make it noisy.
"""

from dataclasses import replace

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.data import Data
from tastemix.estimation.executors import Threads, add_into, tree_sum
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.posterior_draws import posterior_draws, width
from tastemix.fitted.runs import by_count
from tastemix.inference.factors import CovarianceFactors, NoErrors, inverse_factor
from tastemix.models.parameters import Parameters
from tastemix.models.spreads import NormalSpread

_BLOCK = 1_000_000  # numbers in the posterior draws held at once
_STEP = 1e-6


def factors(estimate: Estimate, data: Data) -> CovarianceFactors:
    """Each person is one observation, so clustering changes nothing."""
    parameters, spread, known = (
        estimate.parameters,
        estimate.parameters.spread,
        estimate.design.covariates,
    )
    assert isinstance(spread, NormalSpread)
    if not (size := estimate.utility.free):
        raise NoErrors("one item leaves nothing to estimate")
    variances, axes = np.linalg.eigh(spread.covariance)  # log weights have no spread in common
    to_z = axes.T[-size:] / np.sqrt(variances[-size:, None])
    shares, from_z = parameters.shares, np.linalg.pinv(to_z)
    covariates = np.zeros((len(data.people), 0)) if known is None else known.matrix(data)
    row, column = np.tril_indices(size)
    unit = np.where(row == column, 0.5**0.5, 1.0)  # a taste in plain sight then informs each by 1
    centres = spread.centres(parameters.coefficients)
    weights = data.weight, data.variance_weight

    def outer_products(people: Ints) -> tuple[Floats, ...]:
        chances, tastes = posterior_draws(estimate, data.take(people), linked=False)
        each = chances.shape[1] // len(shares)
        tastes -= (covariates[people] @ spread.shifts.T)[:, :, None]
        z = to_z @ (tastes - np.repeat(centres.T, each, axis=1))
        weighted = z * chances[:, None]
        parts = (
            weighted.reshape(len(people), size, -1, each).sum(axis=3).mT,
            (chances.reshape(len(people), -1, each).sum(axis=2) - shares)[:, 1:],
            weighted.sum(axis=2)[:, :, None] * covariates[people, None],
            (weighted @ z.mT - np.eye(size))[:, row, column] * unit,
        )
        score = np.hstack([part.reshape(len(people), -1) for part in parts])
        return tuple((score.T * weight[people]) @ score for weight in weights)

    runs = by_count(np.arange(len(data.people)), _BLOCK // width(estimate))
    with Threads() as threads:
        information, outer = tree_sum(threads.map(outer_products, runs), add_into)
        # The prior on the covariance is worth about one imaginary person per direction.
        prior = np.diag(size * (np.arange(len(outer)) >= len(outer) - len(row)))
        inverse = inverse_factor(information + prior)
        factor = inverse_factor(outer + prior) @ (outer + prior) @ inverse.T @ inverse

        sizes = len(shares) * size, len(shares) - 1, size * covariates.shape[1]
        means, odds, shifts, covariance = np.split(factor, np.cumsum(sizes), axis=1)
        lower = np.zeros((len(factor), size, size))
        lower[:, row, column] = covariance * unit
        parts = (  # in the order of `Parameters.flat`
            means.reshape(len(factor), -1, size) @ from_z.T,
            odds @ (np.diag(shares) - np.outer(shares, shares))[1:],
            from_z @ (lower + lower.mT) @ from_z.T,
            from_z @ shifts.reshape(len(factor), size, -1),
        )
    factor = np.hstack([part.reshape(len(factor), -1) for part in parts])
    if len(estimate.utility.gaps):
        factor[:, : centres.size] = _of_means(replace(parameters, coefficients=centres), factor)
    return CovarianceFactors(factor, factor)


def _of_means(centred: Parameters, factor: Floats) -> Floats:
    """How the segments' mean tastes move along each row of a factor that moves their centres."""

    def means(numbers: Floats) -> Floats:
        moved = centred.at(numbers)
        return moved.spread.means(moved.coefficients).ravel()

    flat = centred.flat()
    return (np.array([means(flat + _STEP * row) for row in factor]) - means(flat)) / _STEP
