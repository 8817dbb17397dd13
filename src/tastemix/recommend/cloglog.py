"""Binary regression with the complementary log-log link, which all the learned weights come from.

If purchases of an item arrive at a Poisson rate, it is bought at least once with probability
1 - exp(-rate). The log of the rate is offset + weights . features (McCullagh and Nelder 1989,
"Generalized Linear Models", chapter 4).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tastemix.arrays import Bools, Floats, Ints

_LOG_RATES = -40, 3  # outside these the probability is 0 or 1 in single precision
_FEW = 30_000  # cases that bring the weights near enough for two or three steps on them all
_BLOCK = 4_096  # cases that stay in the cache
_ENOUGH = 0.5  # the log likelihood that fitting a useless weight gains, on average


class Cases(NamedTuple):
    """Pairs of a person (or an order) and an item, and whether the item was bought."""

    features: Floats  # (features, pairs)
    bought: Bools
    offset: Floats
    weight: Floats
    person: Ints
    item: Ints

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        """The pairs of all the parts."""
        return cls._make(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True))

    def take(self, chosen: Bools) -> "Cases":
        """Only the chosen pairs."""
        columns: list[Any] = [np.compress(chosen, column, axis=-1) for column in self]
        return Cases(*columns)

    def thinned(self, most: int) -> "Cases":
        """About this many pairs, evenly spread, which stand for them all."""
        stride = max(len(self.item) // most, 1)
        columns: list[Any] = [np.ascontiguousarray(column[..., ::stride]) for column in self]
        some = Cases(*columns)
        return some._replace(weight=some.weight * stride)

    def rates(self, weights: Floats) -> Floats:
        """The expected number of purchases of each pair."""
        return np.exp(np.clip(weights @ self.features + self.offset, *_LOG_RATES))

    def log_likelihoods(self, weights: Floats) -> Floats:
        """Of each pair, times its weight."""
        rate = self.rates(weights)
        return self.weight * np.where(self.bought, np.log(-np.expm1(-rate)), -rate)


class Prior(NamedTuple):
    """Independent normal priors on the weights, which is a ridge penalty around `mean`."""

    mean: Floats
    precision: Floats  # in purchases: a weight moves halfway to the data's after about this many


def fit_cloglog(
    cases: Cases, prior: Prior, start: Floats, free: list[int] | slice = slice(None)
) -> Floats:
    """The posterior mode of the `free` weights, by Newton's method with step halving."""
    features, weights = cases.features[free], start
    if len(cases.item) >= 4 * _FEW:
        weights = fit_cloglog(cases.thinned(_FEW), prior, start, free)

    def objective(weights: Floats) -> float:
        penalty = prior.precision @ (weights - prior.mean) ** 2 / 2
        return float(cases.log_likelihoods(weights).sum(dtype=float) - penalty)

    height = objective(weights)
    for _ in range(25):
        rate = cases.rates(weights)
        if_bought = rate / np.expm1(rate)
        score = np.where(cases.bought, if_bought, -rate)
        curvature = np.where(cases.bought, if_bought * np.maximum(if_bought + rate - 1, 0), rate)
        gradient = (
            features @ (cases.weight * score) - (prior.precision * (weights - prior.mean))[free]
        )
        information, scale = np.diag(prior.precision[free]), np.sqrt(cases.weight * curvature)
        for first in range(0, len(rate), _BLOCK):
            root = features[:, first : first + _BLOCK] * scale[first : first + _BLOCK]
            information = information + root @ root.T
        step = np.zeros_like(weights)
        step[free] = np.linalg.solve(information, gradient)
        expected = gradient @ step[free] / 2
        for _ in range(8):
            if (gain := objective(weights + step) - height) > 0:
                weights, height = weights + step, height + gain
                break
            step /= 2
        if gain <= 0 or expected < _ENOUGH * len(gradient):
            break
    return weights


def fit_with_intercept(cases: Cases, prior: Prior) -> Floats:
    """`fit_cloglog`, where the first feature is 1. It starts from the observed rate.

    Half an imaginary purchase keeps the intercept finite, and with no cases the prior stands.
    """
    start = prior.mean.copy()
    expected = cases.weight @ np.exp(start @ cases.features + cases.offset, dtype=np.float64)
    start[0] += np.log((cases.weight @ cases.bought + 0.5) / (expected + 0.5))
    return fit_cloglog(cases, prior._replace(mean=start), start)
