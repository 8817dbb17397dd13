"""From people's draws and their log weights to the sums that the hierarchical M-step needs."""

from typing import NamedTuple, Self

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_shape
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import LANES, add_to, exp, lane_sum, load, maximum, splat, store
from tastemix.arrays import Floats, Ints
from tastemix.likelihoods.design_rows import multiply_rows


class WeightedDraws(NamedTuple):
    """Some people's posteriors: one segment's weights after another's.

    Each segment has draws of its own, in the same lanes, unless all of them share one set.
    """

    people: Ints
    coefficients: Floats  # (people, terms, lanes), which `Hierarchical.linked` turns into tastes
    weights: Floats  # (people, lanes), summing to 1 for each person
    log_likelihood: Floats

    @classmethod
    def of(cls, people: Ints, coefficients: Floats, log_weights: Floats) -> Self:
        """A person's weights sum to their likelihood. They are normalised in place."""
        check_shape(log_weights, len(coefficients), simd.padded(log_weights.shape[1]))
        log_likelihood = np.empty(len(people))
        _normalise(log_weights, np.empty((1, LANES)), log_likelihood)
        return cls(people, coefficients, log_weights, log_likelihood)

    def moments(self, counts: Floats, segments: int) -> tuple[Floats, Floats]:
        """Posterior means, where each person stands for so many `counts`.

        The first is (people, segments, terms + 1): the draw b and then 1, times whether the person
        is in that segment. The second is b b', summed over the people.
        """
        people, terms, lanes = self.coefficients.shape
        check_shape(counts, people)
        shared = self.weights.shape[1] > lanes
        check_shape(self.weights, people, segments * lanes if shared else lanes)
        sums, squares = np.empty((people, segments, terms + 1)), np.empty((terms, terms))
        space = simd.empty(1, lanes), simd.zeros(terms * terms, LANES)
        _add_moments(self.coefficients, self.weights, counts, *space, sums, squares)
        return sums, squares


def log_densities(draws: Floats, whitener: Floats, means: Floats) -> Floats:
    """(people, segments, draws): under a normal for each segment, but for the constant in 2 pi.

    W'W is the inverse of their common covariance, for the lower triangular `whitener` W.
    """
    people, terms, lanes = draws.shape
    check_shape(whitener, terms, terms)
    out = np.empty((people, len(means) * simd.padded(lanes)))
    constant = float(np.log(abs(whitener.diagonal())).sum())
    _log_densities(draws, whitener, means @ whitener.T, constant, simd.empty(terms, LANES), out)
    return out.reshape(people, len(means), lanes)


@kernel
def _log_densities(
    draws: Floats, whitener: Floats, means: Floats, constant: float, white: Floats, out: Floats
) -> None:
    people, terms, lanes = draws.shape
    for person in range(people):
        for lane in range(0, lanes, LANES):
            multiply_rows(whitener, None, terms, draws[person], lane, white, 0)
            for k in range(len(means)):
                square = splat(0.0)
                for i in range(terms):
                    gap = load(white, i, 0) - means[k, i]
                    square += gap * gap
                store(out, person, k * lanes + lane, constant - 0.5 * square)


@kernel
def _normalise(weights: Floats, spare: Floats, log_totals: Floats) -> None:
    for person in range(len(weights)):
        tops, top, total = splat(-np.inf), -np.inf, splat(0.0)
        for lane in range(0, weights.shape[1], LANES):
            tops = maximum(tops, load(weights, person, lane))
        store(spare, 0, 0, tops)
        for lane in range(LANES):
            top = max(top, spare[0, lane])
        for lane in range(0, weights.shape[1], LANES):
            weight = exp(maximum(load(weights, person, lane) - top, -300.0))
            store(weights, person, lane, weight)
            total += weight
        log_totals[person], scale = top + np.log(lane_sum(total)), 1 / lane_sum(total)
        for lane in range(0, weights.shape[1], LANES):
            store(weights, person, lane, load(weights, person, lane) * scale)


@kernel
def _add_moments(
    draws: Floats,
    weights: Floats,
    counts: Floats,
    weighted: Floats,
    products: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    (people, terms, lanes), segments = draws.shape, sums.shape[1]
    for person in range(people):
        own, each = draws[person], weights.shape[1] // segments
        for i in range(terms + 1):
            for lane in range(0, lanes, LANES):
                store(weighted, 0, lane, splat(0.0))
            for k in range(segments):
                first, total = k * each if each < lanes else 0, splat(0.0)
                for draw in range(0, each, LANES):
                    part = load(weights, person, k * each + draw) * counts[person]
                    part = part * load(own, i, first + draw) if i < terms else part
                    add_to(weighted, 0, first + draw, part)
                    total += part
                sums[person, k, i] = lane_sum(total)
            for j in range(i + 1 if i < terms else 0):
                total = splat(0.0)
                for lane in range(0, lanes, LANES):
                    total += load(weighted, 0, lane) * load(own, j, lane)
                add_to(products, i * terms + j, 0, total)
    for i in range(terms):
        for j in range(i + 1):
            squares[i, j] = squares[j, i] = lane_sum(load(products, i * terms + j, 0))
