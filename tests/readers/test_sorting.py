import numpy as np
import pytest

from tastemix.readers.columns.sorting import order_by, sort_keys


@pytest.mark.parametrize("rows", [0, 1, 300])
@pytest.mark.parametrize("widths", [[5], [0, 3], [62, 62, 62], [20, 20, 20, 20, 9], [54, 1, 30]])
def test_keys_of_any_width_sort_stably(rows, widths):
    rng = np.random.default_rng(0)
    keys = [
        rng.choice(rng.integers(2**bits, size=3), rows) ^ rng.integers(2, size=rows)
        for bits in widths
    ]
    expected = np.lexsort(keys[::-1])
    np.testing.assert_array_equal(order_by(*keys), expected)
    np.testing.assert_array_equal(sort_keys(*keys), [key[expected] for key in keys])
