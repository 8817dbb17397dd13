import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tastemix.recommending.best import best
from tastemix.recommending.habits import Habits
from tastemix.recommending.links import LINKS, follow, learn_links
from tastemix.recommending.products import Table, sum_rows


@given(st.integers(0, 999), st.integers(1, 200), st.integers(1, 250))
def test_best_is_a_stable_sort_of_the_positive_keys(seed, items, n):
    keys = np.random.default_rng(seed).integers(0, 6, (3, items)).astype(float)
    row, _, column = best(keys, n)
    for person, values in enumerate(keys):
        order = np.argsort(-values, kind="stable")[:n]
        assert column[row == person].tolist() == order[values[order] > 0].tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_match_numpy_and_ignore_the_batch(dtype):
    rng = np.random.default_rng(0)
    matrix, odds = rng.normal(size=(7, 131)).astype(dtype), rng.random((5, 7))
    together = Table(matrix).mix(odds, -0.5)
    np.testing.assert_allclose(together, np.maximum(odds @ matrix, -0.5), atol=1e-5)
    assert (Table(matrix).mix(odds[3:4], -0.5) == together[3]).all()


def test_sum_rows_is_a_sparse_product():
    cells = sparse.random_array((9, 20), density=0.2, format="csr", dtype=np.float32, rng=0)
    rows = np.random.default_rng(0).random((20, 5), np.float32)
    sums = sum_rows(cells.indptr.astype(np.int64), cells.indices, cells.data, rows)
    np.testing.assert_allclose(sums, cells @ rows, rtol=1e-5)


def test_links_match_dense_sums_and_need_three_buyers():
    bought = (np.random.default_rng(1).random((60, 30)) < 0.2).astype(np.float32)
    links, strengths = learn_links(sparse.csr_array(bought), np.ones(60), bought.sum(axis=0))
    sizes = bought.sum(axis=1)
    weight = 1 / (sizes + 5)
    mass, reach = weight @ bought, (weight * sizes) @ bought
    excess = (bought.T * weight) @ bought - np.outer(reach, reach) / reach.sum()
    cosine = excess / np.sqrt(np.outer(*[mass + np.median(mass)] * 2)) * (bought.T @ bought >= 3)
    np.fill_diagonal(cosine, 0)
    np.testing.assert_allclose(strengths, -np.sort(-cosine.clip(0))[:, :LINKS], atol=1e-6)
    np.testing.assert_allclose(
        strengths, np.take_along_axis(cosine, links, 1) * (links >= 0), atol=1e-6
    )


def test_following_links_adds_them_up_and_names_the_strongest():
    links, strengths = np.full((4, LINKS), -1, np.int32), np.zeros((4, LINKS), np.float32)
    links[:2, 0], strengths[:2, 0] = 3, [0.2, 0.3]
    person, item = np.array([0, 0, 1]), np.array([0, 1, 1], np.int32)
    linked = follow(links, strengths, Habits(None, person, item, np.float32([1, 0.5, 1]), None))
    assert [a.tolist() for a in (linked.person, linked.item, linked.source)] == [
        [0, 1],
        [3, 3],
        [0, 1],
    ]
    np.testing.assert_allclose(linked.pull, np.log1p([3.5, 3]), rtol=1e-6)
