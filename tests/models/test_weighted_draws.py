import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from tastemix.models.weighted_draws import WeightedDraws, log_densities


@pytest.mark.parametrize("shared", [False, True])
def test_moments_are_the_weighted_sums(shared):
    rng, people, terms, segments, each = np.random.default_rng(0), 5, 3, 2, 16
    draws = rng.normal(size=(people, terms, each if shared else segments * each))
    logs, counts = rng.normal(-900, 5, (people, segments * each)), rng.random(people)
    drawn = WeightedDraws.of(np.arange(people), draws, logs.copy())
    assert drawn.log_likelihood == pytest.approx(logsumexp(logs, axis=1))

    mass = np.exp(logs - logsumexp(logs, axis=1, keepdims=True)) * counts[:, None]
    draws = np.tile(draws, segments) if shared else draws
    with_ones = np.concatenate([draws, np.ones_like(draws[:, :1])], axis=1)
    by_segment = (with_ones * mass[:, None]).reshape(people, terms + 1, segments, each).sum(axis=3)
    sums, squares = drawn.moments(counts, segments)
    assert sums == pytest.approx(by_segment.mT)
    assert squares == pytest.approx(np.einsum("pl,pil,pjl->ij", mass, draws, draws))


def test_densities_are_normal():
    rng = np.random.default_rng(0)
    draws, means = rng.normal(size=(4, 3, 8)), rng.normal(size=(2, 3))
    whitener = np.tril(rng.normal(size=(3, 3))) + 2 * np.eye(3)
    covariance = np.linalg.inv(whitener.T @ whitener)
    expected = [multivariate_normal(mean, covariance).logpdf(draws.mT) for mean in means]
    found = log_densities(draws, whitener, means) - 1.5 * np.log(2 * np.pi)
    assert found == pytest.approx(np.stack(expected, axis=1))
