"""Every item's score for some people, and what lies behind a score."""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from tastemix.arrays import Floats, Ints, owners, run_bounds
from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import place
from tastemix.recommending.blend import Blend
from tastemix.recommending.market import FAME, STEADY
from tastemix.recommending.products import Table
from tastemix.recommending.reasons import Reasons
from tastemix.recommending.signals import (
    HABIT,
    ITEM,
    LIFTS,
    LINK,
    TREND,
    WITH_FAME,
    Signals,
    within,
)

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


class Weights(NamedTuple):
    """A row of the blend's weights, worked out for each item."""

    taste: Floats
    near: Floats
    link: float
    base: Floats  # all that the item's own traits add
    trend: Floats  # the part of `base` that is due to lately
    habit: Floats  # by term, not by item

    @classmethod
    def of(cls, row: Floats, signals: Signals) -> "Weights":
        traits = signals.market.traits
        taste, near = row[LIFTS, None] + row[WITH_FAME, None] * traits[FAME]
        base, trend = _weighed(row[ITEM], signals.of_items), _weighed(row[TREND], traits[STEADY:])
        return cls(taste, near, row[LINK], base, trend, row[HABIT])


class Blended:
    """A blend, laid out for scoring."""

    def __init__(self, estimate: Estimate, blend: Blend, reasons: Reasons) -> None:
        self.clock, self.reasons = blend.clock, reasons
        self.signals = Signals(estimate, blend.market, float(blend.span))
        self.weights = [[Weights.of(row, self.signals) for row in rows] for rows in blend.weights]


class ByBlend:
    """The blend's probability of being the next purchase."""

    def __init__(self, blended: Blended, data: Purchases) -> None:
        timed = data.time is not None and data.time.dtype.kind == blended.clock
        self._signals, self._reasons = blended.signals, blended.reasons
        self._people = self._signals.people(data if timed else replace(data, time=None))
        self._new, self._again = blended.weights[int(timed)]
        own = self._people.habits
        self._habits = _weighed(self._again.habit, own.terms) + self._again.base[own.item]
        self.had = Had(own.person, own.item)

    def scores(self, rows: slice) -> Floats:
        new, again, linked = self._new, self._again, self._people.linked
        logs, near = self._signals.dense(self._people, rows)
        had, links = self.had.of(rows), within(linked.person, rows)
        own = again.taste[had[1]] * logs[had] + again.near[had[1]] * near[had]
        logs *= new.taste
        near *= new.near
        logs += near
        logs += new.base
        item = linked.item[links]
        logs[linked.person[links] - rows.start, item] += new.link * linked.pull[links]
        logs[had] = np.minimum(own + self._habits[within(self.had.person, rows)], 30)
        return np.exp(logs, out=logs)

    def reasons(self, person: Ints, item: Ints) -> Ints:
        """The signal that raises the score most."""
        reasons, people, new = self._reasons, self._people, self._new
        segment, lift = reasons.by_segment(people.membership[person], item)
        link = find(people.linked.person, people.linked.item, person, item)
        pull, source = (np.append(column, 0)[link] for column in people.linked[2:])
        near = self._signals.near(people, person, item)
        alike = new.taste[item] * np.log(lift + 1e-9) + new.near[item] * near
        alike[np.diff(people.habits.bounds)[person] == 0] = 0
        sizes = [np.full(len(item), _NOTABLE), alike, new.trend[item], new.link * pull]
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
