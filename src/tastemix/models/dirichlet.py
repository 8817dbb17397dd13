"""Learning a Dirichlet prior from expected counts.

Minka's fixed point multiplies each parameter by (sum of `filled`) / (sum of `room`).
"""

import numpy as np

from tastemix.arrays import Floats


def filled(prior: Floats | float, counts: Floats, totals: Floats) -> Floats:
    """E[digamma(prior + n) - digamma(prior)], where n has mean `counts` out of `totals` trials.

    Whether n is zero matters most, so that case is taken apart (Teh, Kurihara and Welling 2008).
    """
    counts, totals = counts + 1e-9, np.maximum(totals, 1.0)
    some = -np.expm1(totals * np.log1p(-np.minimum(counts / totals, 1 - 1e-9)))
    return some * room(prior, counts / some)


def room(prior: Floats | float, totals: Floats) -> Floats:
    """digamma(prior + totals) - digamma(prior)."""
    return _digamma(prior + totals) - _digamma(np.asarray(prior))


def _digamma(x: Floats) -> Floats:
    """Good to 1e-4, which is ample here, and several times faster than SciPy's."""
    shifted = x + 2.5
    return np.log(shifted) + 1 / (24 * shifted**2) - 1 / x - 1 / (x + 1) - 1 / (x + 2)
