"""The ranker's features: at some pairs to learn their weights, and for every item to make lists.

    log score = (a + a' popularity) log(lift by taste) + (b + b' popularity) log(lift by factors)
                + c cosine + d EASE + w . item terms + novelty x v . item terms

Novelty is 1 for a person of whom nothing is known, and falls as their history grows. Someone who
has bought much but no best seller will hardly start now, while a newcomer very likely will.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import SINGLE_LANES, at, load, log, single, store
from tastemix.arrays import Floats, Ints, group_sums
from tastemix.data import Purchases
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.recommend.item_features import POPULARITY, STEADY, TRAITS, ItemFeatures
from tastemix.recommend.matmul import Panels, dots, sum_rows, weighed
from tastemix.recommend.neighbors import eased
from tastemix.recommend.ranker.neighbor_scores import Sources, all_scores, scores_at
from tastemix.recommend.ranker.repeat_features import TERMS, RepeatFeatures, repeat_features

# The layout of a row of weights. An item that is new to the person has no repeat terms, and one
# that they bought before has no neighbour or newcomer terms.
LIFTS, WITH_POPULARITY = slice(0, 2), slice(2, 4)  # by taste and by factors
TASTE, COSINE, EASE, CONSTANT, USUAL = 0, 4, 5, 6, 7
ITEM = slice(CONSTANT, USUAL + 1 + TRAITS)
TREND = slice(USUAL + 1 + STEADY, ITEM.stop)
OF_NEWCOMERS = [0, 1, 2, 2 + POPULARITY]  # the item terms that novelty multiplies
NEWCOMER = slice(ITEM.stop, ITEM.stop + len(OF_NEWCOMERS))
REPEAT = slice(NEWCOMER.stop, NEWCOMER.stop + TERMS)
TASTE_ALONE = np.isin(np.arange(REPEAT.stop), [TASTE, USUAL]).astype(np.float32)

_HALF_KNOWN = 10  # items in a history, at which novelty is a half
_LEAST = 1e-12


class People(NamedTuple):
    """All that is worked out once per person."""

    membership: Floats
    position: Floats  # among the factors, then a constant
    own: RepeatFeatures
    for_cosine: Sources
    for_ease: Sources
    activity: Floats  # the sum of their weights in `for_ease`
    novelty: Floats


class Weights(NamedTuple):
    """A row of the ranker's weights, worked out for each item."""

    taste: Floats
    factors: Floats
    cosine: Floats
    ease: Floats
    base: Floats  # all that the item's own terms add
    trend: Floats  # the part of `base` that is due to lately
    repeat: Floats  # by term, not by item
    together: Floats  # `taste`, `factors`, `base` and what novelty multiplies, padded for vectors


class Features:
    """A model's tastes beside what its log says of the items."""

    def __init__(self, estimate: Estimate, items: ItemFeatures, span: float) -> None:
        self.estimate, self.items, self.span = estimate, items, span
        usual, self.popularity = np.maximum(estimate.usual, _LEAST), items.traits[POPULARITY]
        self.lifts = np.maximum(estimate.weights / usual, _LEAST).T.astype(np.float32, "C")
        ones = np.ones(len(usual))
        self.item_terms = np.vstack([ones, np.log(usual * len(usual)), items.traits], dtype="f4")
        self._with_ease = np.unique(items.ease.item[items.ease.item >= 0])

    def people(self, data: Purchases) -> People:
        """From conformed data."""
        own, items = repeat_features(data, self.span), self.items
        weight = own.recency * items.damping[own.item]
        position = sum_rows(own.bounds, own.item, weight, items.factors)
        position /= group_sums(own.bounds, own.recency)[:, None] + 5
        position = np.column_stack([position, np.full(len(position), items.FACTOR_FLOOR, "f4")])
        lasting = np.sqrt(own.recency)  # an EASE neighbour's effect fades half as fast
        return People(
            posteriors(self.estimate, data).membership.astype(np.float32),
            position,
            own,
            Sources(own.bounds, own.item, own.recency, *items.cosine),
            Sources(own.bounds, own.item, lasting, *items.ease),
            group_sums(own.bounds, lasting),
            (_HALF_KNOWN / (_HALF_KNOWN + np.diff(own.bounds))).astype(np.float32),
        )

    def weights(self, row: Floats) -> Weights:
        """From a row in the layout above."""
        taste, factors = row[LIFTS, None] + row[WITH_POPULARITY, None] * self.popularity
        base = weighed(row[ITEM], self.item_terms)
        newcomer = weighed(row[NEWCOMER], self.item_terms[OF_NEWCOMERS])
        trend = weighed(row[TREND], self.items.traits[STEADY:])
        cosine, ease = row[COSINE] * self.items.obscurity, np.full_like(base, row[EASE])
        together = single(np.array([taste, factors, base, newcomer]))
        return Weights(taste, factors, cosine, ease, base, trend, row[REPEAT], together)

    def log_lifts(self, people: People, person: Ints, item: Ints) -> Floats:
        """(2, pairs): by the person's taste, and by factors, or among people who buy like them."""
        items = self.items
        near = dots(people.position, items.factors, person, item) * items.factor_scale[item]
        taste = dots(people.membership, self.lifts, person, item)
        return np.log([taste, np.maximum(near, 0) + items.FACTOR_FLOOR])

    def cosine(self, people: People, person: Ints, item: Ints) -> tuple[Floats, Ints]:
        """For pairs sorted by person: the feature before obscurity, and the purchase behind it."""
        score, source = scores_at(people.for_cosine, person, item)
        return eased(score, self.items.COSINE_GAIN), source

    def ease(self, people: People, person: Ints, item: Ints) -> tuple[Floats, Ints]:
        """Like `cosine`, but less what as many random purchases would give."""
        (score, source), gain = scores_at(people.for_ease, person, item), self.items.EASE_GAIN
        by_chance = people.activity[person] * self.items.ease_by_chance[item]
        return eased(score, gain) - eased(by_chance, gain), source

    def all_lifts(self, people: People, rows: slice) -> tuple[Floats, Floats]:
        """`log_lifts` before their logs, as (people, items) with spare columns."""
        by_taste, by_position = self._panels
        taste = by_taste.multiply_padded(people.membership[rows], _LEAST)
        return taste, by_position.multiply_padded(people.position[rows], self.items.FACTOR_FLOOR)

    def as_if_new(
        self, people: People, rows: slice, logs: Floats, near: Floats, weights: Weights
    ) -> None:
        """Turn the first of `all_lifts` into the weighted sum of a new item's features."""
        _combine(logs, near, people.novelty[rows], weights.together)
        for sources, gain, weight in (
            (people.for_cosine, self.items.COSINE_GAIN, weights.cosine),
            (people.for_ease, self.items.EASE_GAIN, weights.ease),
        ):
            bounds, item, score = all_scores(sources.of(rows))
            _add_rows(logs, bounds, item, eased(score, gain), weight)
        some, count = self._with_ease, len(logs)
        by_chance = people.activity[rows, None] * self.items.ease_by_chance[some]
        lost, bounds = -eased(by_chance, self.items.EASE_GAIN), np.arange(count + 1) * len(some)
        _add_rows(logs, bounds, np.tile(some, count), lost.ravel(), weights.ease)

    @cached_property
    def _panels(self) -> tuple[Panels, Panels]:
        near = np.vstack([self.items.factors.T * self.items.factor_scale, self.item_terms[0]])
        return Panels(self.lifts.T), Panels(near)


@kernel
def _combine(taste: Floats, near: Floats, novelty: Floats, weights: Floats) -> None:
    for person in range(len(taste)):
        for item in range(0, weights.shape[1], SINGLE_LANES):
            total = load(weights, 2, item) + load(weights, 3, item) * novelty[person]
            total += log(load(near, person, item)) * load(weights, 1, item)
            total += log(load(taste, person, item)) * load(weights, 0, item)
            store(taste, person, item, total)


@kernel
def _add_rows(logs: Floats, bounds: Ints, item: Ints, value: Floats, weight: Floats) -> None:
    """Add compressed rows of values, each times its item's weight."""
    for person in range(len(logs)):
        for pair in range(bounds[person], bounds[person + 1]):
            column = np.uint64(at(item, pair))
            logs[person, column] += weight[column] * value[np.uint64(pair)]
