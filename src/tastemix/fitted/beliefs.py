"""The tastes that a person may have, and the probability of each, under any model.

They are the segments' tastes, or in a hierarchical model draws from the person's posterior.
Whatever is true of one taste is true of the person when averaged over these.
"""

from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import LANES, exp, lane_sum, load, load_before, maximum, splat, store
from tastemix.arrays import Floats, Ints
from tastemix.data import Data
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import packed_for, place
from tastemix.models.hierarchical import Hierarchical
from tastemix.models.importance import standard_draws

_CROWD = 4_096  # the draws that stand for a whole segment


class Beliefs(NamedTuple):
    """Tastes side by side in lanes. Log weights of items are right up to a constant per lane."""

    weights: Floats  # (people, lanes), summing to 1 for each person
    coefficients: Floats  # (people, terms, lanes), or (1, terms, lanes) where all share them


def population(estimate: Estimate) -> Beliefs:
    """About one person of whom nothing is known. The lanes hold one segment after another."""
    shares, means = estimate.parameters.shares, estimate.parameters.coefficients.T
    if not estimate.recipe.personal:
        return Beliefs(shares[None], means[None])
    noise = np.linalg.solve(estimate.prepared[0].whitener, standard_draws(len(means), _CROWD))
    draws = (means[:, :, None] + noise[:, None]).reshape(1, len(means), -1)
    return Beliefs(np.repeat(shares / noise.shape[1], noise.shape[1])[None], draws)


def beliefs(estimate: Estimate, history: Data) -> Beliefs:
    """About each person of conformed data. It holds `width` numbers for each, so pass blocks."""
    recipe = estimate.recipe
    if not isinstance(recipe, Hierarchical):
        return Beliefs(place(estimate, history).membership, population(estimate).coefficients)
    shards, rows = packed_for(estimate, history)
    weights = np.empty((len(rows), lanes(estimate)))
    coefficients = np.empty((len(rows), len(recipe.basis), lanes(estimate)))
    done = 0
    for shard in shards:
        for cloud in recipe.clouds(estimate.prepared[0], shard):
            people = np.flatnonzero((rows >= done) & (rows < done + len(cloud.weights)))
            weights[people] = cloud.weights[rows[people] - done]
            coefficients[people] = cloud.coefficients[rows[people] - done]
            done += len(cloud.weights)
    return Beliefs(weights, coefficients)


def lanes(estimate: Estimate) -> int:
    """How many tastes `beliefs` weighs for a person."""
    if not estimate.recipe.personal:
        return estimate.segments
    return estimate.segments * estimate.prepared[0].noise.shape[1]


def width(estimate: Estimate) -> int:
    """How many numbers `beliefs` holds for a person."""
    if not estimate.recipe.personal:
        return lanes(estimate)
    return lanes(estimate) * (1 + estimate.parameters.coefficients.shape[1])


def chances(about: Beliefs, offer: Ints | Floats, bounds: Ints, whose: Ints) -> Floats:
    """Each entry's chance of being picked from its task, by the person `whose[task]` of `about`.

    An entry of `offer` is an item's position, or a row of terms.
    """
    by_item, out = offer.ndim == 1, np.zeros(len(offer))
    item = np.require(offer if by_item else [], np.int64, ["C", "W"])
    terms = np.require(np.empty((0, 0)) if by_item else offer, np.float64, ["C", "W"])
    about = Beliefs(*(np.require(array, np.float64, ["C", "W"]) for array in about))
    work = simd.empty(int(np.diff(bounds).max(initial=0)), LANES)
    _average(about, item, terms, bounds.astype(np.int64), whose.astype(np.int64), work, out)
    return out


@kernel
def _average(
    about: Beliefs, item: Ints, terms: Floats, bounds: Ints, whose: Ints, work: Floats, out: Floats
) -> None:
    count, zero = about.weights.shape[1], splat(0.0)
    for task in range(len(whose)):
        first, size = bounds[task], bounds[task + 1] - bounds[task]
        tastes = about.coefficients[min(whose[task], len(about.coefficients) - 1)]
        for lane in range(0, count, LANES):
            top, total = splat(-1e300), zero
            for entry in range(size):
                utility = zero
                if len(item):
                    utility = load_before(tastes, item[first + entry], lane, count, zero)
                for term in range(terms.shape[1]):
                    taste = load_before(tastes, term, lane, count, zero)
                    utility += terms[first + entry, term] * taste
                store(work, entry, 0, utility)
                top = maximum(top, utility)
            for entry in range(size):
                store(work, entry, 0, exp(load(work, entry, 0) - top))
                total += load(work, entry, 0)
            scale = load_before(about.weights, whose[task], lane, count, zero) / total
            for entry in range(size):
                out[first + entry] += lane_sum(load(work, entry, 0) * scale)
