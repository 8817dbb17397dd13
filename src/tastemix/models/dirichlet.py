"""Empirical Bayes for LDA's Dirichlet priors: alpha on profiles, and beta on tastes."""

import numpy as np

from tastemix.arrays import Floats, Ints


def pairwise_score(table: Floats, pairs: Ints, alpha: Floats) -> Floats:
    """The mean score and information of rho = 1 / (1 + sum of alpha), by pairwise likelihood.

    Two picks by one person share a segment outright with probability rho, and otherwise draw
    theirs independently. That is exact, so it has none of the bias of expected counts.
    """
    rho, mean = 1 / (1 + alpha.sum()), np.zeros(table.shape[1], np.float32)
    mean[: len(alpha)] = alpha / alpha.sum()
    first, second = table.take(pairs, axis=0)
    first /= (first @ mean)[:, None]
    first *= second
    excess = (first @ mean / (second @ mean)).astype(np.float64) - 1
    slopes = excess / (1 + rho * excess)
    return np.array([slopes.sum(), slopes @ slopes]) / max(len(slopes), 1)


def update_alpha(
    alpha: Floats, gradient: Floats, information: Floats, profiles: Floats, shrinkage: float
) -> Floats:
    """Per start, alpha in proportion to the summed profiles.

    Its total moves toward `shrinkage` times what a step of Fisher scoring on rho gives.
    """
    total = alpha.sum(axis=1)
    rho = np.clip(1 / (1 + total) + gradient / (information + 1), 0.002, 0.99)
    wanted = shrinkage * (1 / rho - 1)
    # While the tastes are still taking shape the step is poor, so it is kept short.
    total = total * np.clip((wanted / total) ** 0.3, 1 / 1.03, 1.03)
    return np.maximum(profiles * (total / profiles.sum(axis=1))[:, None], 1e-3)


def update_beta(beta: float, counts: Floats, totals: Floats, items: int) -> float:
    """Minka's (2000) fixed point, from some items' expected `counts` and each segment's total.

        beta <- beta x mean over items of sum over k of (digamma(count + beta) - digamma(beta))
                     / sum over k of (digamma(total + items x beta) - digamma(items x beta))

    Whether a count is zero matters most, so that case is taken apart (Teh, Kurihara and Welling
    2008). Expected counts are smoother than true ones, which the factor of 0.8 offsets.
    """
    some = -np.expm1(-counts - 1e-9)
    filled = (some * _digamma_gap(beta, (counts + 1e-9) / some)).sum() / len(counts)
    return float(np.clip(0.8 * beta * filled / _digamma_gap(beta * items, totals).sum(), 1e-3, 1))


def _digamma_gap(prior: float, counts: Floats) -> Floats:
    """digamma(prior + counts) - digamma(prior)."""
    from scipy.special import digamma

    gap: Floats = digamma(prior + counts) - digamma(prior)
    return gap
