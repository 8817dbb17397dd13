"""Pairing off the segments of two fits: the linear assignment problem."""

from functools import cache
from itertools import permutations

import numpy as np

from tastemix.arrays import Floats, Ints

_FEW = 7  # segments, whose 5,040 pairings are all tried in well under a millisecond


def best_pairing(likeness: Floats) -> Ints:
    """A column for each row of a square matrix, no two the same, with the greatest sum.

    SciPy's solver takes longer to import than a small fit takes, so it is left the cases with many
    segments, and those where two pairings are equal but for rounding.
    """
    count = len(likeness)
    if count <= _FEW:
        pairings = _pairings(count)
        sums = likeness[np.arange(count), pairings].sum(axis=1)
        best: Ints = pairings[sums >= sums.max() - 1e-12 * abs(likeness).sum()]
        if len(best) == 1:
            return best.ravel()
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(likeness, maximize=True)[1])


@cache
def _pairings(count: int) -> Ints:
    return np.array(list(permutations(range(count))))
