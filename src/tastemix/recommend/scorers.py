"""Every item's score for some people, and what lies behind a score."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import SINGLE_LANES, exp, load, minimum, store
from tastemix.arrays import Floats, Ints, owners
from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.fitted.ballots import next_places
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.recommend.keys import distinct, keys, unpacked
from tastemix.recommend.matmul import Panels, weighed
from tastemix.recommend.ranker.features import NEWCOMER, Features
from tastemix.recommend.ranker.weights import Ranker
from tastemix.recommend.reasons import Reasons

_HIGHEST = 30.0  # of a log score, so that no sum of scores overflows
_NOTABLE = 0.2  # the least rise in a log score that counts as a reason


class Had(NamedTuple):
    """What people have ranked, picked or bought, sorted by person."""

    person: Ints
    item: Ints

    def cells(self, rows: slice) -> slice:
        """Those of a run of people."""
        return slice(*self.person.searchsorted(np.array([rows.start, rows.stop], np.int32)))

    def of(self, rows: slice) -> tuple[Ints, Ints]:
        """As an index into the scores of a run of people."""
        cells = self.cells(rows)
        return self.person[cells] - rows.start, self.item[cells]


class Baseline(NamedTuple):
    """What lifts are measured against: each item's chance for somebody of whom nothing is known.

    Nothing, that is, but the length of their history. A newcomer picks as the population does,
    while an established customer's new items are seldom best sellers.
    """

    newcomer: Floats
    established: Floats

    def at(self, novelty: Floats, item: Ints) -> Floats:
        """For people with this novelty, from 0 to 1."""
        return novelty * self.newcomer[item] + (1 - novelty) * self.established[item]


class Scored(ABC):
    """Some people, with their posteriors."""

    had: Had
    baseline: Baseline
    novelty: Floats

    @abstractmethod
    def scores(self, rows: slice) -> Floats:
        """(people, items), each row in proportion to the chance of being the next pick."""

    @abstractmethod
    def reasons(self, person: Ints, item: Ints) -> Ints:
        """Codes of `Reasons`."""


class Tastes:
    """A model's tastes, laid out for scoring."""

    def __init__(self, estimate: Estimate, reasons: Reasons) -> None:
        self.estimate, self.reasons = estimate, reasons
        weights = np.maximum(estimate.weights, 1e-300)
        self.weights = Panels(weights)
        self.by_item = Panels(weights.T) if estimate.design.kind == Rankings.kind else None
        utility = estimate.utility
        self.terms = None if utility.by_item else Panels(utility.with_attributes().item_terms.T)


class ByTaste(Scored):
    """The model's own probability. With `onwards`, that of the next place in a ranking."""

    def __init__(self, tastes: Tastes, data: Data, onwards: bool) -> None:
        self._tastes, self._posteriors = tastes, posteriors(tastes.estimate, data)
        self._by_item = tastes.by_item if onwards else None
        self.had, self.novelty = _had(tastes.estimate, data), np.ones(len(data.people))
        self.baseline = Baseline(tastes.estimate.usual, tastes.estimate.usual)

    def scores(self, rows: slice) -> Floats:
        tastes, own, odds = (
            self._tastes,
            self._posteriors.coefficients,
            self._posteriors.membership[rows],
        )
        if own is not None:
            utility = own[rows] if tastes.terms is None else tastes.terms.multiply(own[rows])
            scores = np.exp(utility - utility.max(axis=1, keepdims=True))
            if tastes.estimate.design.covariates is None:  # the mean taste is nobody's
                scores[self._posteriors.evidence[rows] == 0] = tastes.estimate.usual
            return scores
        if self._by_item is not None and tastes.estimate.model.stops:
            ranked = np.zeros((len(odds), tastes.weights.items), bool)
            ranked[self.had.of(rows)] = True
            return next_places(tastes.estimate.parameters, odds, ranked)
        if self._by_item is not None:
            left = np.ones((len(odds), tastes.weights.items))
            left[self.had.of(rows)] = 0  # summed afresh: 1 less the ranked would cancel to nothing
            odds = odds / self._by_item.multiply(left, 1e-300)
        return tastes.weights.multiply(odds)

    def reasons(self, person: Ints, item: Ints) -> Ints:
        reasons, posterior = self._tastes.reasons, self._posteriors
        codes = reasons.by_segment(posterior.membership[person], item)
        if posterior.coefficients is not None:
            codes[codes == reasons.POPULAR] = reasons.OWN_TASTE
        return np.where(posterior.evidence[person] > 0, codes, reasons.POPULAR)


class Ranked:
    """A ranker, laid out for scoring."""

    def __init__(self, estimate: Estimate, ranker: Ranker, reasons: Reasons) -> None:
        self.clock, self.reasons = ranker.clock, reasons
        self.features = Features(estimate, ranker.features, ranker.span)
        self.weights = [[self.features.weights(row) for row in rows] for rows in ranker.weights]
        self.baselines = [self._baseline(new) for new, _ in ranker.weights]

    def _baseline(self, row: Floats) -> Baseline:
        """Without terms for newcomers, the weights say nothing of them, and the model's stand."""
        features = self.features
        if not row[NEWCOMER].any():
            return Baseline(features.estimate.usual, features.estimate.usual)
        weights, floor = features.weights(row), features.items.FACTOR_FLOOR
        extra = weights.together[3, : len(weights.base)]
        logs = weights.base + weights.factors * np.log([[floor], [1 + floor]]) + extra * [[1], [0]]
        chances = np.exp(np.clip(logs, -2 * _HIGHEST, _HIGHEST))
        return Baseline(*chances / chances.sum(axis=1, keepdims=True))


class ByRanker(Scored):
    """The ranker's probability of being the next purchase."""

    def __init__(self, ranked: Ranked, data: Purchases) -> None:
        timed = data.time is not None and data.time.dtype.kind == ranked.clock
        self._features, self._reasons = ranked.features, ranked.reasons
        self._people = self._features.people(data if timed else replace(data, time=None))
        (self._new, self._again), own = ranked.weights[int(timed)], self._people.own
        self._repeats = weighed(self._again.repeat, own.terms) + self._again.base[own.item]
        self.had, self.novelty = Had(own.person, own.item), self._people.novelty.astype(np.float64)
        self.baseline = ranked.baselines[int(timed)]

    def scores(self, rows: slice) -> Floats:
        logs, near = self._features.all_lifts(self._people, rows)
        again, had = self._again, self.had.of(rows)
        own = again.taste[had[1]] * np.log(logs[had]) + again.factors[had[1]] * np.log(near[had])
        self._features.as_if_new(self._people, rows, logs, near, self._new)
        logs[had] = own + self._repeats[self.had.cells(rows)]
        _exponentiate(logs)
        return logs[:, : len(again.base)]

    def reasons(self, person: Ints, item: Ints) -> Ints:
        """The feature that raises the score most."""
        reasons, features, people, new = self._reasons, self._features, self._people, self._new
        segment = reasons.by_segment(people.membership[person], item)
        taste, near = features.log_lifts(people, person, item)
        near -= np.log(1 + features.items.FACTOR_FLOOR)
        alike = new.taste[item] * taste + new.factors[item] * near
        alike[np.diff(people.own.bounds)[person] == 0] = 0
        cosine, by_cosine = features.cosine(people, person, item)
        ease, by_ease = features.ease(people, person, item)
        # Segments and factors mostly agree, and then the segment is the plainer reason.
        segment[segment == reasons.POPULAR] = reasons.SIMILAR
        causes: list[tuple[Floats, Any]] = [
            (np.full(len(item), _NOTABLE), reasons.POPULAR),
            (alike, segment),
            (new.trend[item], reasons.RISING),
            (new.cosine[item] * cosine, reasons.goes_with(by_cosine)),
            (new.ease[item] * np.maximum(ease, 0), reasons.goes_with(by_ease)),
        ]
        sizes, codes = zip(*causes, strict=True)
        return np.choose(np.argmax(sizes, axis=0), codes)


@kernel
def _exponentiate(logs: Floats) -> None:
    for person in range(len(logs)):
        for item in range(0, logs.shape[1], SINGLE_LANES):
            store(logs, person, item, exp(minimum(load(logs, person, item), _HIGHEST)))


def _had(estimate: Estimate, data: Data) -> Had:
    person, item = owners(data.person_bounds), data.item
    kept = np.ones(len(item), bool)
    if isinstance(data, Choices):
        kept = data.pick != 0
    elif isinstance(data, Rankings):
        # Where a ranking lists everything, a tie at its end holds what was left unranked.
        sizes, last = np.diff(data.entry_bounds), data.rank[data.entry_bounds[1:] - 1]
        whole = (sizes == len(data.items)) | (data.attributes is not None)
        kept = data.rank != np.repeat(np.where(whole & (last < sizes), last, 0), sizes)
    if data.items is not estimate.items:  # with attributes, data keeps its own items
        item = estimate.items.match(data.items)[item]
        kept &= item >= 0
    return Had(*unpacked(distinct(keys(person[kept], item[kept]))))
