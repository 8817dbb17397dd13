import numpy as np

from tastemix import simd
from tastemix.jit import kernel
from tastemix.simd import (
    exp,
    lane_max,
    lane_sum,
    load,
    load_before,
    log,
    splat,
    store,
    store_before,
)


@kernel
def exp_and_log(values, exps, logs):
    for row in range(len(values)):
        store(exps, row, 0, exp(load(values, row, 0)))
        store(logs, row, 0, log(load(exps, row, 0)))


@kernel
def double_some(matrix, first, stop):
    some = load_before(matrix, 0, first, stop, splat(0.0))
    store_before(matrix, 0, first, stop, some * 2.0)
    return lane_sum(some), lane_max(some)


def test_exp_and_log_match_numpy_to_rounding():
    values = np.random.default_rng(0).uniform(-1, 1, (2000, 8)) ** 5 * 690
    exps, logs = np.empty((2, *values.shape))
    exp_and_log(values, exps, logs)
    np.testing.assert_allclose(exps, np.exp(values), rtol=1e-15)
    np.testing.assert_allclose(logs, np.log(exps), rtol=1e-15)


def test_masked_access_leaves_the_other_columns_alone():
    matrix = np.arange(7.0)[None]
    assert double_some(matrix, 2, 5) == (9, 4)
    assert matrix.tolist() == [[0, 1, 4, 6, 8, 5, 6]]


def test_matrices_start_on_a_cache_line():
    assert all(simd.empty(rows, 8).ctypes.data % 64 == 0 for rows in range(1, 20))
