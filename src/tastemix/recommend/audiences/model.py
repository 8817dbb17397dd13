"""The response model: a regression of who bought what in a hidden period, on all who might have.

    P(person buys item in the period) = 1 - exp(-rate)
    log rate = w . activity(person) + w . sales(item) + w . affinity(person, item)

For an item that the person has bought before, how often and how lately take the place of affinity.
People who never came back are among the cases, so the chance includes whether they shop at all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.data import Purchases
from tastemix.estimation.executors import on_all_cores
from tastemix.fitted.estimate import Estimate, Part
from tastemix.fitted.runs import by_count
from tastemix.recommend import stored
from tastemix.recommend.assortment import categories_of
from tastemix.recommend.audiences.features import (
    AFFINITIES,
    ITEM_TERMS,
    PERSON_TERMS,
    REPEAT_TERMS,
    Activity,
    Affinities,
    item_terms,
)
from tastemix.recommend.cloglog import Cases, Prior, fit_with_intercept
from tastemix.recommend.holdout import MOST_JUDGED, Clock, Holdout, relative
from tastemix.recommend.item_features import ItemFeatures
from tastemix.recommend.matmul import weighed
from tastemix.recommend.ranker.weights import Ranker

_PERSON, _ITEM = slice(PERSON_TERMS), slice(PERSON_TERMS, PERSON_TERMS + ITEM_TERMS)
_PAIR = slice(_ITEM.stop, None)
_TILE = 400, 1_500  # people, and the items that are drawn for them: a block that stays in cache
_MISSES = 150_000  # pairs kept of those that were not bought; more no longer move the weights


def _prior(pair_terms: int, means: dict[int, float]) -> Prior:
    """All buyers of an item share its luck in one period, so item terms are held more firmly."""
    mean = np.zeros(_ITEM.stop + pair_terms, np.float32)
    mean[list(means)] = list(means.values())
    precision = np.full(len(mean), 10.0)
    precision[0], precision[_ITEM] = 0.1, 100
    return Prior(mean, precision)


# With no evidence, a first purchase's rate is (the person's first purchases lately) x (the item's,
# over those who have yet to buy it) x (its lift by factors). A repeat's is its own faded count.
_NEW = _prior(AFFINITIES, {0: -4, 1: 1, _ITEM.start: 1, _ITEM.stop - 2: -1, _PAIR.start: 1})
_REPEAT = _prior(REPEAT_TERMS, {0: -1, _PAIR.start + 1: 1})


@dataclass(frozen=True, eq=False)
class ResponseModel(Part):
    """The weights, and what they need to know of the items. It holds nothing of any one person."""

    new: Floats  # (history without or with times, terms)
    repeat: Floats
    item_terms: Floats  # (ITEM_TERMS, items)
    features: ItemFeatures
    breadth: float  # the items that the mean customer has bought
    clock: Clock
    period: float  # that the rates are for, in the log's unit of time; 0 without times
    shared: bool = False  # whether `features` are the ranker's, and so already in the file

    name = "audiences"

    @classmethod
    def learn(cls, holdout: Holdout) -> Self:
        """From a log whose end is hidden."""
        (past, present), clock = holdout.item_features, holdout.clock
        rng, then = np.random.default_rng([holdout.seed, 4]), clock._replace(end=holdout.cut)
        known = np.flatnonzero(np.diff(holdout.seen.line_bounds))
        people = np.sort(rng.permutation(known)[:MOST_JUDGED])
        terms, breadth = (
            item_terms(holdout.seen, then, past),
            past.buyers.sum() / max(len(known), 1),
        )
        before = cls(_NEW.mean[None], _REPEAT.mean[None], terms, past, breadth, then, 0.0)
        later, views = holdout.hidden.take(people), holdout.views(holdout.seen.take(people))
        jobs = zip(views, rng.spawn(len(views)), strict=True)
        weights = list(on_all_cores(lambda job: _weights(before, later, *job), jobs))
        new, repeat = (np.array([weights[0][kind], weights[-1][kind]]) for kind in (0, 1))
        terms = item_terms(holdout.whole, clock, present)
        breadth = float(present.buyers.sum() / len(holdout.whole.people))
        return cls(new, repeat, terms, present, breadth, clock, clock.end - holdout.cut)

    def log_rates(
        self, own: Activity, affinities: Affinities, items: Ints, timed: bool, repeats: bool
    ) -> Floats:
        """(people, items). Without `repeats`, what a person has bought before is -inf."""
        new, repeat = self.new[int(timed)], self.repeat[int(timed)]
        of_people, of_items = own.person_terms(self.breadth), self.item_terms[:, items]
        logs = weighed(new[_PERSON], of_people)[:, None] + weighed(new[_ITEM], of_items)
        for weight, affinity in zip(new[_PAIR], affinities.of(own), strict=True):
            logs += weight * affinity
        cells, row, column = affinities.owned(own)
        logs[row, column] = -np.inf
        if repeats:
            terms = np.vstack([of_people[:, row], of_items[:, column], own.repeat_terms(cells)])
            logs[row, column] = weighed(repeat, terms)
        return logs

    def to_arrays(self) -> stored.Arrays:
        own = {
            "new": self.new,
            "repeat": self.repeat,
            "item_terms": self.item_terms,
            "clock": np.array(self.clock.kind, "U1"),
            "scales": np.array([self.clock.end, self.clock.span, self.period, self.breadth]),
        }
        return own if self.shared else own | self.features.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: stored.Arrays, version: int, estimate: Estimate) -> Self:
        items, ranker = cls._count(estimate), estimate.part(Ranker)
        layout: stored.Layout = {
            "new": ("f4", (2, len(_NEW.mean))),
            "repeat": ("f4", (2, len(_REPEAT.mean))),
            "item_terms": ("f4", (ITEM_TERMS, items)),
            "clock": ("U", ()),
            "scales": ("f8", (4,)),
        }
        stored.check(arrays, layout)
        end, span, period, breadth = arrays["scales"].tolist()
        shared = "factors" not in arrays
        features = ranker.features if shared and ranker else ItemFeatures.from_arrays(arrays, items)
        clock = Clock(str(arrays["clock"]), end, span)
        stored.require(span > 0 and breadth >= 0 and (period > 0 or not clock.kind))
        stored.require(len(features.buyers) == items)
        weights = arrays["new"], arrays["repeat"], arrays["item_terms"]
        return cls(*weights, features, breadth, clock, period, shared)

    @staticmethod
    def _count(estimate: Estimate) -> int:
        return len(estimate.items)


class CategoryResponseModel(ResponseModel):
    """The same, learned from the log with each item replaced by its category."""

    name = "category_audiences"

    @staticmethod
    def _count(estimate: Estimate) -> int:
        return len(categories_of(estimate).names)


def _weights(
    model: ResponseModel, later: Purchases, history: Purchases, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """For first purchases, and for repeats."""
    people, buyers = len(history.people), model.features.buyers
    width = min(_TILE[1], int(np.count_nonzero(buyers)))
    if not people or not width:
        return _NEW.mean, _REPEAT.mean
    kept, tiles = min(_MISSES / (people * width), 1), []
    for some in by_count(np.arange(people), _TILE[0]):
        # Campaigns are for products that sell, so items are drawn by their buyers.
        luck = rng.exponential(size=len(buyers)) / np.maximum(buyers, 1e-30)
        items = np.sort(np.argpartition(luck, width - 1)[:width])
        rows = slice(some[0], some[-1] + 1)
        tiles.append(_cases(model, later, history, rows, items, kept, rng))
    new, repeat = map(Cases.joined, zip(*tiles, strict=True))
    return fit_with_intercept(new, _NEW), fit_with_intercept(repeat, _REPEAT)


def _cases(
    model: ResponseModel,
    later: Purchases,
    history: Purchases,
    rows: slice,
    items: Ints,
    kept: float,
    rng: np.random.Generator,
) -> tuple[Cases, Cases]:
    """New pairs, with only this part `kept` of those not bought, and all the pairs seen before."""
    own, affinities = Activity.of(history, rows, model.clock), Affinities(model.features, items)
    of_people, of_items = own.person_terms(model.breadth), model.item_terms[:, items]
    weight = relative(history.weight)[rows].astype(np.float32)
    bought = np.zeros((len(weight), len(items)), bool)
    bought[affinities.owned(Activity.of(later, rows, model.clock))[1:]] = True

    def cases(row: Ints, column: Ints, of_pairs: Floats, stand_for: Floats | float) -> Cases:
        features = np.vstack([of_people[:, row], of_items[:, column], of_pairs])
        offset, weights = np.zeros(len(row), np.float32), np.float32(stand_for) * weight[row]
        return Cases(features, bought[row, column], offset, weights, row, column)

    cells, *owned = affinities.owned(own)
    chosen = bought | (rng.random(bought.shape, np.float32) < kept)
    chosen[*owned] = False
    row, column = np.nonzero(chosen)
    of_pairs = np.array([affinity[row, column] for affinity in affinities.of(own)])
    new = cases(row, column, of_pairs, np.where(bought[row, column], 1, 1 / kept))
    return new, cases(owned[0], owned[1], own.repeat_terms(cells), 1.0)
