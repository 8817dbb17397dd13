"""The tastes that a person may have, and the probability of each, under any model.

They are the segments' tastes, or in a hierarchical model draws from the person's posterior.
Whatever is true of one taste is true of the person when averaged over these.
"""

from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_shape, check_within
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import LANES, exp, lane_sum, load, load_before, maximum, splat, store
from tastemix.arrays import Floats, Ints
from tastemix.data import Data
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.models.hierarchical import Hierarchical


class TasteDraws(NamedTuple):
    """Tastes side by side in lanes. Log weights of items are right up to a constant per lane."""

    weights: Floats  # (people, lanes), summing to 1 for each person
    coefficients: Floats  # (people, terms, lanes), or (1, terms, lanes) where all share them


def population(estimate: Estimate) -> TasteDraws:
    """Of one person of whom nothing is known. The lanes hold one segment after another."""
    parameters, (terms, each) = estimate.parameters, estimate.offsets.shape
    tastes = parameters.spread.tastes(parameters.coefficients, estimate.offsets.T)
    draws = np.ascontiguousarray(tastes.reshape(-1, terms).T)
    return TasteDraws(np.repeat(parameters.shares / each, each)[None], draws[None])


def posterior_draws(estimate: Estimate, history: Data, *, linked: bool = True) -> TasteDraws:
    """Of each person of conformed data. It holds `width` numbers for each, so pass blocks.

    Unless they are `linked`, they are the normal draws behind tastes that meet constraints.
    """
    model = estimate.model
    if not isinstance(model, Hierarchical):
        tastes = estimate.parameters.coefficients.T[None]
        return TasteDraws(posteriors(estimate, history).membership, tastes)
    shards, rows = estimate.pack(history)
    weights = np.empty((len(rows), lanes(estimate)))
    coefficients = np.empty((len(rows), estimate.utility.size, lanes(estimate)))
    done = 0
    for shard in shards:
        for drawn in model.weighted_draws(estimate.prepared[0], shard):
            people = np.flatnonzero((rows >= done) & (rows < done + len(drawn.weights)))
            weights[people] = drawn.weights[rows[people] - done]
            draws = drawn.coefficients[rows[people] - done]
            coefficients[people] = model.linked(draws.mT).mT if linked else draws
            done += len(drawn.weights)
    return TasteDraws(weights, coefficients)


def lanes(estimate: Estimate) -> int:
    """How many tastes `posterior_draws` weighs for a person."""
    return estimate.segments * estimate.model.draws_per_segment


def width(estimate: Estimate) -> int:
    """How many numbers `posterior_draws` holds for a person."""
    return lanes(estimate) * (1 + estimate.model.personal * estimate.utility.size)


def chances(about: TasteDraws, offer: Ints | Floats, bounds: Ints, whose: Ints) -> Floats:
    """Each entry's chance of being picked from its task, by the person `whose[task]` of `about`.

    An entry of `offer` is an item's position, or a row of terms.
    """
    by_item, out = offer.ndim == 1, np.zeros(len(offer))
    item = np.require(offer if by_item else [], np.int64, ["C", "W"])
    terms = np.require(np.empty((0, 0)) if by_item else offer, np.float64, ["C", "W"])
    if by_item:
        check_within(item, about.coefficients.shape[1])
    else:
        check_shape(terms, None, about.coefficients.shape[1])
    check_shape(whose, len(bounds) - 1)
    check_within(whose, len(about.weights))
    check_within(bounds, len(offer) + 1)
    about = TasteDraws(*(np.require(array, np.float64, ["C", "W"]) for array in about))
    work = simd.empty(int(np.diff(bounds).max(initial=0)), LANES)
    _average(about, item, terms, bounds.astype(np.int64), whose.astype(np.int64), work, out)
    return out


@kernel
def _average(
    about: TasteDraws,
    item: Ints,
    terms: Floats,
    bounds: Ints,
    whose: Ints,
    work: Floats,
    out: Floats,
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
