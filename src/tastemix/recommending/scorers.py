"""Every item's score for some people, and what lies behind a score."""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from tastemix.arrays import Floats, Ints, owners, run_bounds
from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import place
from tastemix.recommending.blend import Blend
from tastemix.recommending.market import STEADY
from tastemix.recommending.products import Table
from tastemix.recommending.reasons import Reasons
from tastemix.recommending.signals import HABIT, ITEM, LINK, NEAR, TASTE, TREND, Signals, within

_NOTABLE = 0.2  # the least rise in a log score that counts as a reason


class Had(NamedTuple):
    """What people have ranked, picked or bought, sorted by person."""

    person: Ints
    item: Ints

    def of(self, rows: slice) -> tuple[Ints, Ints]:
        """As an index into the scores of a run of people."""
        cells = within(self.person, rows)
        return self.person[cells] - rows.start, self.item[cells]


class Scored(Protocol):
    """Some people, placed."""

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
        self.terms = None if estimate.item_terms is None else Table(estimate.item_terms.T)


class ByTaste:
    """The model's own probability. With `onwards`, that of the next place in a ranking."""

    def __init__(self, tastes: Tastes, data: Data, onwards: bool) -> None:
        self._tastes, self._placed = tastes, place(tastes.estimate, data)
        self._by_item = tastes.by_item if onwards else None
        self.had = _had(tastes.estimate, data)

    def scores(self, rows: slice) -> Floats:
        tastes, own, odds = self._tastes, self._placed.coefficients, self._placed.membership[rows]
        if own is not None:
            utility = own[rows] if tastes.terms is None else tastes.terms.mix(own[rows])
            return np.exp(utility - utility.max(axis=1, keepdims=True))
        if self._by_item is not None:
            left = np.ones((len(odds), tastes.weights.items))
            left[self.had.of(rows)] = 0  # summed afresh: 1 less the ranked would cancel to nothing
            odds = odds / self._by_item.mix(left, 1e-300)
        return tastes.weights.mix(odds)

    def reasons(self, person: Ints, item: Ints) -> Ints:
        reasons, placed = self._tastes.reasons, self._placed
        codes, _ = reasons.by_segment(placed.membership[person], item)
        if placed.coefficients is not None:
            codes[codes == reasons.POPULAR] = reasons.OWN_TASTE
        return np.where(placed.evidence[person] > 0, codes, reasons.POPULAR)


class Blended:
    """A blend, laid out for scoring."""

    def __init__(self, estimate: Estimate, blend: Blend, reasons: Reasons) -> None:
        self.blend, self.reasons = blend, reasons
        self.signals = Signals(estimate, blend.market, float(blend.span))
        terms, trends = self.signals.of_items, blend.market.traits[STEADY:]
        self.by_item = [
            (_weighed(new[ITEM], terms), _weighed(again[ITEM], terms), _weighed(new[TREND], trends))
            for new, again in blend.weights
        ]


class ByBlend:
    """The blend's probability of being the next purchase."""

    def __init__(self, blended: Blended, data: Purchases) -> None:
        blend, signals = blended.blend, blended.signals
        timed = data.time is not None and data.time.dtype.kind == blend.clock
        self._people = signals.people(data if timed else replace(data, time=None))
        self._signals, self._reasons = signals, blended.reasons
        self._new, self._again = blend.weights[int(timed)]
        self._of_items, of_own_items, self._trend = blended.by_item[int(timed)]
        own = self._people.habits
        self._of_habits = _weighed(self._again[HABIT], own.terms) + of_own_items[own.item]
        self.had = Had(own.person, own.item)

    def scores(self, rows: slice) -> Floats:
        new, again, linked = self._new, self._again, self._people.linked
        logs, near = self._signals.dense(self._people, rows)
        had, links = self.had.of(rows), within(linked.person, rows)
        own = again[TASTE] * logs[had] + again[NEAR] * near[had]
        logs *= new[TASTE]
        near *= new[NEAR]
        logs += near
        logs += self._of_items
        logs[linked.person[links] - rows.start, linked.item[links]] += (
            new[LINK] * linked.pull[links]
        )
        logs[had] = np.minimum(own + self._of_habits[within(self.had.person, rows)], 30)
        return np.exp(logs, out=logs)

    def reasons(self, person: Ints, item: Ints) -> Ints:
        """The signal that raises the score most."""
        reasons, people, new = self._reasons, self._people, self._new
        segment, lift = reasons.by_segment(people.membership[person], item)
        link = find(people.linked.person, people.linked.item, person, item)
        pull, source = (np.append(column, 0)[link] for column in people.linked[2:])
        near = self._signals.near(people, person, item)
        alike = new[TASTE] * np.log(lift + 1e-9) + new[NEAR] * near
        alike[np.diff(people.habits.bounds)[person] == 0] = 0
        sizes = [np.full(len(item), _NOTABLE), alike, self._trend[item], new[LINK] * pull]
        # Segments and neighbours mostly agree, and then the segment is the plainer reason.
        segment[segment == reasons.POPULAR] = reasons.SIMILAR
        codes: list[Any] = [reasons.POPULAR, segment, reasons.RISING, reasons.goes_with(source)]
        return np.choose(np.argmax(sizes, axis=0), codes)


def find(people: Ints, items: Ints, person: Ints, item: Ints) -> Ints:
    """Where each (person, item) is among pairs that are sorted by both, or -1."""
    keys, wanted = (p.astype(np.int64) << 32 | i for p, i in ((people, items), (person, item)))
    at = keys.searchsorted(wanted)
    return np.where(np.append(keys, -1)[at] == wanted, at, -1)


def _weighed(weights: Floats, rows: Floats) -> Floats:
    """weights @ rows, rounded alike wherever a column stands."""
    total = np.zeros(rows.shape[1], np.float32)
    for weight, row in zip(weights, rows, strict=True):
        total += weight * row
    return total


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
    keys = np.sort(person[kept].astype(np.int64) << 32 | item[kept])
    keys = keys[run_bounds(keys)[:-1]]
    return Had(keys >> 32, keys.astype(np.int32))
