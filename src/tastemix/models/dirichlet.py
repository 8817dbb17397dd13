"""Learning LDA's two Dirichlet priors."""

import numpy as np

from tastemix.arrays import Floats, Ints


def pair_slope(table: Floats, pairs: Ints, alpha: Floats) -> Floats:
    """The mean gradient and information of rho = 1 / (1 + sum of alpha), over pairs of rows.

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


def alpha_after(
    alpha: Floats, gradient: Floats, information: Floats, profiles: Floats, trust: float
) -> Floats:
    """Per start: alpha in proportion to the summed profiles. Its total moves toward `trust` times
    what a Newton step gives.
    """
    total = alpha.sum(axis=1)
    rho = np.clip(1 / (1 + total) + gradient / (information + 1), 0.002, 0.99)
    wanted = trust * (1 / rho - 1)
    # While the tastes are still taking shape the step is poor, so it is kept short.
    total = total * np.clip((wanted / total) ** 0.3, 1 / 1.03, 1.03)
    return np.maximum(profiles * (total / profiles.sum(axis=1))[:, None], 1e-3)


def beta_after(beta: float, counts: Floats, totals: Floats, items: int) -> float:
    """Minka's fixed point, from the expected `counts` of some items and each segment's total.

    Whether a count is zero matters most, so that case is taken apart (Teh, Kurihara and Welling
    2008). Expected counts are smoother than true ones, which the factor of 0.8 offsets.
    """
    some = -np.expm1(-counts - 1e-9)
    filled = (some * _rise(beta, (counts + 1e-9) / some)).sum() / len(counts)
    return float(np.clip(0.8 * beta * filled / _rise(beta * items, totals).sum(), 1e-3, 1))


def _rise(prior: float, counts: Floats) -> Floats:
    return _digamma(prior + counts) - _digamma(np.array(prior))


def _digamma(x: Floats) -> Floats:
    """Good to 1e-4, which is ample here, and several times faster than SciPy's."""
    shifted = x + 2.5
    return np.log(shifted) + 1 / (24 * shifted**2) - 1 / x - 1 / (x + 1) - 1 / (x + 2)
