import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tastemix.recommend.item_features import _factors
from tastemix.recommend.matmul import Panels, dots, gram_product, sum_rows
from tastemix.recommend.neighbors import NEIGHBORS, cosine_neighbors, ease_neighbors
from tastemix.recommend.ranker.neighbor_scores import Sources, all_scores, scores_at
from tastemix.recommend.top_k import filled, top_k


@given(st.integers(0, 999), st.integers(1, 200), st.integers(1, 250))
def test_best_is_a_stable_sort_of_the_positive_keys(seed, items, n):
    keys = np.random.default_rng(seed).integers(0, 6, (3, items)).astype(float)
    row, _, column = filled(top_k(keys, n))
    for person, values in enumerate(keys):
        order = np.argsort(-values, kind="stable")[:n]
        assert column[row == person].tolist() == order[values[order] > 0].tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_match_numpy_and_ignore_the_batch(dtype):
    rng = np.random.default_rng(0)
    matrix, odds = rng.normal(size=(7, 131)).astype(dtype), rng.random((5, 7))
    together = Panels(matrix).multiply(odds, -0.5)
    np.testing.assert_allclose(together, np.maximum(odds @ matrix, -0.5), atol=1e-5)
    assert (Panels(matrix).multiply(odds[3:4], -0.5) == together[3]).all()


def test_sparse_products_match_scipy():
    cells = sparse.random_array((9, 20), density=0.2, format="csr", dtype=np.float32, rng=0)
    rows = np.random.default_rng(0).random((20, 5), np.float32)
    sums = sum_rows(cells.indptr.astype(np.int64), cells.indices, cells.data, rows)
    np.testing.assert_allclose(sums, cells @ rows, rtol=1e-5)
    np.testing.assert_allclose(gram_product(cells, rows), cells.T @ sums, rtol=1e-5)
    person, item = cells.nonzero()
    expected = (sums @ rows.T)[person, item]
    np.testing.assert_allclose(dots(sums, rows, person, item), expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(48, 200), (200, 12)])
def test_factors_are_the_leading_directions_from_either_side(shape):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(shape[0], 3)) * [9, 3, 1] @ rng.normal(size=(3, shape[1]))
    table += rng.normal(0, 0.1, shape)
    _, values, directions = np.linalg.svd(table)
    energy = values[:3] ** 2
    expected = directions[:3].T * np.sqrt(energy / (energy + energy[1]))
    found = _factors(sparse.csr_array(table.astype(np.float32)), rng)
    np.testing.assert_allclose(abs(found), abs(expected), atol=1e-3)


def test_links_match_dense_sums_and_need_three_buyers():
    bought = (np.random.default_rng(1).random((60, 30)) < 0.2).astype(np.float32)
    links, strengths = cosine_neighbors(sparse.csr_array(bought), np.ones(60))
    sizes = bought.sum(axis=1)
    weight = 1 / (sizes + 5)
    mass, reach = weight @ bought, (weight * sizes) @ bought
    excess = (bought.T * weight) @ bought - np.outer(reach, reach) / reach.sum()
    cosine = excess / np.sqrt(np.outer(*[mass + np.median(mass)] * 2)) * (bought.T @ bought >= 3)
    np.fill_diagonal(cosine, 0)
    np.testing.assert_allclose(strengths, -np.sort(-cosine.clip(0))[:, :NEIGHBORS], atol=1e-6)
    np.testing.assert_allclose(
        strengths, np.take_along_axis(cosine, links, 1) * (links >= 0), atol=1e-6
    )


def test_partners_are_the_largest_ridge_coefficients_less_the_next():
    rng = np.random.default_rng(2)
    bought, weight = (rng.random((60, 30)) < 0.2).astype(np.float32), rng.uniform(0.5, 2, 60)
    partners, bonds = ease_neighbors(sparse.csr_array(bought), weight)
    effects, found = np.zeros((30, 30)), np.zeros((30, 31))
    for item in range(30):
        rest = np.delete(bought, item, axis=1)
        gram, moments = (rest.T * weight) @ rest, (rest.T * weight) @ bought[:, item]
        effects[np.arange(30) != item, item] = np.linalg.solve(gram + 500 * np.eye(29), moments)
    noise = np.sort(effects)[:, [-NEIGHBORS - 1]]
    expected = (effects - noise).clip(0) * (bought.T @ bought >= 3)
    np.put_along_axis(found, partners, bonds, axis=1)
    np.testing.assert_allclose(found[:, :30], expected, atol=1e-7)
    assert (np.diff(bonds) <= 0).all()


@given(st.integers(0, 999))
def test_pulls_add_up_the_links_and_name_the_strongest(seed):
    rng = np.random.default_rng(seed)
    strengths = -np.sort(-rng.normal(size=(12, NEIGHBORS)).clip(0)).astype(np.float32)
    links = rng.permuted(np.tile(np.arange(12, dtype=np.int32), (12, 1)), axis=1)[:, :NEIGHBORS]
    matrix = np.zeros((12, 12), np.float32)
    np.put_along_axis(matrix, links, strengths, axis=1)
    own = sparse.random_array((5, 12), density=0.2, format="csr", dtype=np.float32, rng=rng)
    links = np.where(strengths > 0, links, -1)
    sources = Sources(own.indptr.astype(np.int64), own.indices, own.data, links, strengths)
    parts = own.toarray()[:, :, None] * matrix

    bounds, item, pull = all_scores(sources.of(slice(1, 9)))
    found = sparse.csr_array((pull, item, bounds), (4, 12))
    np.testing.assert_allclose(found.toarray(), parts.sum(axis=1)[1:], rtol=1e-5)
    assert found.nnz == np.count_nonzero(found.toarray())
    asked = np.nonzero(rng.random((5, 12)) < 0.5)
    pull, source = scores_at(sources, *asked)
    np.testing.assert_allclose(pull, parts.sum(axis=1)[asked], rtol=1e-5)
    assert (source == parts.argmax(axis=1)[asked])[pull > 0].all()
