import numpy as np
import pytest

from tastemix._kernels import simd
from tastemix._kernels.jit import kernel, step
from tastemix._kernels.simd import exp, lane_sum, load, load_before, log, splat, store, transpose


@kernel
def exp_and_log(values, exps, logs):
    for row in range(len(values)):
        store(exps, row, 0, exp(load(values, row, 0)))
        store(logs, row, 0, log(load(exps, row, 0)))


@kernel
def sum_some(matrix, first, stop):
    return lane_sum(load_before(matrix, 0, first, stop, splat(0.0)))


@kernel
def there_and_back(matrix, block, again):
    transpose(matrix, 0, 8, block, 0, 0)
    transpose(block, 0, 0, again, 0, 0)


@pytest.mark.parametrize(("dtype", "lanes", "reach"), [(np.float64, 8, 690), (np.float32, 16, 84)])
def test_exp_and_log_match_numpy_to_rounding(dtype, lanes, reach):
    values = (np.random.default_rng(0).uniform(-1, 1, (2000, lanes)) ** 5 * reach).astype(dtype)
    exps, logs = np.empty((2, *values.shape), dtype)
    exp_and_log(values, exps, logs)
    rounding = 4 * np.finfo(dtype).eps
    np.testing.assert_allclose(exps, np.exp(values), rtol=rounding)
    np.testing.assert_allclose(logs, np.log(exps), rtol=rounding)


def test_a_masked_load_leaves_the_other_columns_out():
    assert sum_some(np.arange(7.0)[None], 2, 5) == 9


@pytest.mark.parametrize("rows", [1, 5, 8])
def test_transposing_keeps_to_the_rows_that_exist(rows):
    matrix = np.arange(rows * 16.0).reshape(rows, 16)
    block, again = np.empty((8, 8)), np.zeros((9, 8))
    there_and_back(matrix, block, again[:rows])
    np.testing.assert_array_equal(block[:, :rows], matrix[:, 8:].T)
    np.testing.assert_array_equal(again[:rows], matrix[:, 8:])
    assert not again[rows:].any()


def test_matrices_start_on_a_cache_line():
    assert all(simd.empty(rows, 8).ctypes.data % 64 == 0 for rows in range(1, 20))


def test_a_step_is_compiled_once_whatever_constants_it_is_given():
    @step
    def scaled(values, row, times):
        return lane_sum(times * load(values, row, 0) - 1)

    @kernel
    def both(values, row):
        return scaled(values, 0, 2) + scaled(values, row, 3)

    both._cache.disable()
    assert both(np.arange(16.0).reshape(2, 8), 1) == 2 * 28 + 3 * 92 - 16
    assert len(scaled.signatures) == 1


@kernel
def _there_and_back(table, rows, copy, totals, sums):
    simd.gather(table, rows, 0, 0, copy, 0)
    simd.scatter(totals, rows, 0, 0, copy, 0)
    for power in range(5):
        simd.store(sums, power, 0, simd.sums_within(simd.load(copy, 0, 0), 1 << power))


@pytest.mark.parametrize("width", [4, 16, 40])
def test_rows_move_into_lanes_and_back(width):
    rng = np.random.default_rng(0)
    table = rng.integers(99, size=(9, width)).astype(np.float32)
    rows = rng.integers(9, size=(1, 16), dtype=np.uint32)
    copy, totals = np.empty((1, 16 * width), np.float32), np.zeros_like(table)
    _there_and_back(table, rows, copy, totals, sums := np.empty((5, 16), np.float32))
    np.testing.assert_array_equal(copy[0], table[rows[0]].T.ravel())
    np.testing.assert_array_equal(totals, table * np.bincount(rows[0], minlength=9)[:, None])
    for power, found in enumerate(sums):
        runs = copy[0, :16].reshape(-1, 1 << power)
        np.testing.assert_array_equal(found, runs.sum(axis=1).repeat(1 << power))
