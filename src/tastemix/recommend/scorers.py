"""Every item's score for some people, and what lies behind a score."""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import SINGLE_LANES, exp, load, minimum, store
from tastemix.arrays import Floats, Ints, owners
from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.fitted.ballots import next_places
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.recommend.blend import Blend
from tastemix.recommend.pairs import distinct, keys, unpacked
from tastemix.recommend.products import Table
from tastemix.recommend.reasons import Reasons
from tastemix.recommend.signals import NEAR_FLOOR, Signals, weighed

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


class Scored(Protocol):
    """Some people, with their posteriors."""

    had: Had

    def scores(self, rows: slice) -> Floats:
        """(people, items), each row in proportion to the chance of being the next pick."""

    def reasons(self, person: Ints, item: Ints) -> Ints:
        """Codes of `Reasons`."""


class Tastes:
    """A model's tastes, laid out for scoring."""

    def __init__(self, estimate: Estimate, reasons: Reasons) -> None:
        self.estimate, self.reasons = estimate, reasons
        weights = np.maximum(estimate.weights, 1e-300)
        self.weights = Table(weights)
        self.by_item = Table(weights.T) if estimate.design.kind == Rankings.kind else None
        utility = estimate.utility
        self.terms = None if utility.by_item else Table(utility.with_attributes().item_terms.T)


class ByTaste:
    """The model's own probability. With `onwards`, that of the next place in a ranking."""

    def __init__(self, tastes: Tastes, data: Data, onwards: bool) -> None:
        self._tastes, self._placed = tastes, posteriors(tastes.estimate, data)
        self._by_item = tastes.by_item if onwards else None
        self.had = _had(tastes.estimate, data)

    def scores(self, rows: slice) -> Floats:
        tastes, own, odds = self._tastes, self._placed.coefficients, self._placed.membership[rows]
        if own is not None:
            utility = own[rows] if tastes.terms is None else tastes.terms.mix(own[rows])
            return np.exp(utility - utility.max(axis=1, keepdims=True))
        if self._by_item is not None and tastes.estimate.model.stops:
            ranked = np.zeros((len(odds), tastes.weights.items), bool)
            ranked[self.had.of(rows)] = True
            return next_places(tastes.estimate.parameters, odds, ranked)
        if self._by_item is not None:
            left = np.ones((len(odds), tastes.weights.items))
            left[self.had.of(rows)] = 0  # summed afresh: 1 less the ranked would cancel to nothing
            odds = odds / self._by_item.mix(left, 1e-300)
        return tastes.weights.mix(odds)

    def reasons(self, person: Ints, item: Ints) -> Ints:
        reasons, posterior = self._tastes.reasons, self._placed
        codes = reasons.by_segment(posterior.membership[person], item)
        if posterior.coefficients is not None:
            codes[codes == reasons.POPULAR] = reasons.OWN_TASTE
        return np.where(posterior.evidence[person] > 0, codes, reasons.POPULAR)


class Blended:
    """A blend, laid out for scoring."""

    def __init__(self, estimate: Estimate, blend: Blend, reasons: Reasons) -> None:
        self.clock, self.reasons = blend.clock, reasons
        self.signals = Signals(estimate, blend.market, float(blend.span))
        self.weights = [[self.signals.weights(row) for row in rows] for rows in blend.weights]


class ByBlend:
    """The blend's probability of being the next purchase."""

    def __init__(self, blended: Blended, data: Purchases) -> None:
        timed = data.time is not None and data.time.dtype.kind == blended.clock
        self._signals, self._reasons = blended.signals, blended.reasons
        self._people = self._signals.people(data if timed else replace(data, time=None))
        self._new, self._again = blended.weights[int(timed)]
        own = self._people.habits
        self._habits = weighed(self._again.habit, own.terms) + self._again.base[own.item]
        self.had = Had(own.person, own.item)

    def scores(self, rows: slice) -> Floats:
        logs, near = self._signals.all_lifts(self._people, rows)
        again, had = self._again, self.had.of(rows)
        own = again.taste[had[1]] * np.log(logs[had]) + again.near[had[1]] * np.log(near[had])
        self._signals.as_if_new(self._people, rows, logs, near, self._new)
        logs[had] = own + self._habits[self.had.cells(rows)]
        _exponentiate(logs)
        return logs[:, : len(again.base)]

    def reasons(self, person: Ints, item: Ints) -> Ints:
        """The signal that raises the score most."""
        reasons, signals, people, new = self._reasons, self._signals, self._people, self._new
        segment = reasons.by_segment(people.membership[person], item)
        taste, near = signals.log_lifts(people, person, item)
        alike = new.taste[item] * taste + new.near[item] * (near - np.log(1 + NEAR_FLOOR))
        alike[np.diff(people.habits.bounds)[person] == 0] = 0
        link, linked = signals.link(people, person, item)
        partner, partnered = signals.partner(people, person, item)
        # Segments and neighbours mostly agree, and then the segment is the plainer reason.
        segment[segment == reasons.POPULAR] = reasons.SIMILAR
        causes: list[tuple[Floats, Any]] = [
            (np.full(len(item), _NOTABLE), reasons.POPULAR),
            (alike, segment),
            (new.trend[item], reasons.RISING),
            (new.link[item] * link, reasons.goes_with(linked)),
            (new.partner[item] * np.maximum(partner, 0), reasons.goes_with(partnered)),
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
