import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from tastemix.selection.pairing import best_pairing


@pytest.mark.parametrize("count", range(1, 10))
def test_the_pairing_is_scipys_even_among_ties(count):
    drawn = np.random.default_rng(count).normal(size=(20, count, count))
    for likeness in [*drawn, *drawn.round()]:
        expected = linear_sum_assignment(likeness, maximize=True)[1]
        assert best_pairing(likeness).tolist() == expected.tolist()
