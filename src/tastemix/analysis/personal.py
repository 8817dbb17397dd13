"""The sampling covariance of a hierarchical model, from the outer product of people's scores.

A person's score is the posterior mean of what it would be if their taste were known (Fisher's
identity). In units where tastes z spread as a standard normal, that is z for their segment's mean
and z z' - I for the covariance. No second derivative is taken, as the draws would make it noisy.
"""

import numpy as np

from tastemix.analysis.covariance import Roots, flat, inverse_root
from tastemix.arrays import Floats, Ints
from tastemix.data import Data
from tastemix.estimation.executors import Threads, add_into, tree_sum
from tastemix.fitted.beliefs import beliefs, width
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.runs import by_count
from tastemix.learning.refits import squared_weights

_BLOCK = 1_000_000  # numbers in the beliefs held at once


def whitener(estimate: Estimate) -> Floats:
    """(directions, terms): from a taste to z. Items' log weights have no spread in common."""
    assert estimate.parameters.covariance is not None
    variances, axes = np.linalg.eigh(estimate.parameters.covariance[0])
    first = int(estimate.design.coding is None)
    matrix: Floats = axes.T[first:] / np.sqrt(variances[first:, None])
    return matrix


def roots(estimate: Estimate, data: Data) -> Roots:
    """Each person is one observation, so clustering changes nothing."""
    parameters, to_z = estimate.parameters, whitener(estimate)
    squares = squared_weights(data.weight)
    shares, size, from_z = parameters.shares, len(to_z), np.linalg.pinv(to_z)
    row, column = np.tril_indices(size)
    unit = np.where(row == column, 0.5**0.5, 1.0)  # a taste in plain sight then informs each by 1

    def scatters(people: Ints) -> tuple[Floats, ...]:
        weights, tastes = beliefs(estimate, data.take(people))
        each = weights.shape[1] // len(shares)
        z = to_z @ (tastes - np.repeat(parameters.coefficients.T, each, axis=1))
        weighted = z * weights[:, None]
        by_mean = weighted.reshape(len(people), size, -1, each).sum(axis=3).mT
        by_odds = weights.reshape(len(people), -1, each).sum(axis=2) - shares
        by_spread = (weighted @ z.mT - np.eye(size))[:, row, column] * unit
        score = np.hstack([by_mean.reshape(len(people), -1), by_odds[:, 1:], by_spread])
        return tuple((score.T * weight[people]) @ score for weight in (data.weight, squares))

    runs = by_count(np.arange(len(data.people)), _BLOCK // width(estimate))
    with Threads() as threads:
        information, scatter = tree_sum(threads.map(scatters, runs), add_into)
        # The prior on the covariance is worth about one imaginary person per direction.
        prior = np.diag(size * (np.arange(len(scatter)) >= len(scatter) - len(row)))
        inverse = inverse_root(information + prior)
        root = inverse_root(scatter + prior) @ (scatter + prior) @ inverse.T @ inverse

        means, odds, spread = np.split(root, [len(shares) * size, root.shape[1] - len(row)], axis=1)
        lower = np.zeros((len(root), size, size))
        lower[:, row, column] = spread * unit
        parts = (
            means.reshape(len(root), -1, size) @ from_z.T,
            odds @ (np.diag(shares) - np.outer(shares, shares))[1:],
            from_z @ (lower + lower.mT) @ from_z.T,
        )
    root = np.hstack([part.reshape(len(root), -1) for part in parts])
    assert root.shape[1] == len(flat(parameters))
    return Roots(root, root)
