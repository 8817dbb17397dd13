"""Hiding the end of the user's own log, so that weights can be learned from what foretells it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.data import Purchases
from tastemix.estimation.executors import on_all_cores
from tastemix.recommend.item_features import ItemFeatures, learn_item_features
from tastemix.recommend.orders import times_of

HIDDEN = 0.15  # of the lines: enough to learn from, while the rest is still like the whole
FEWEST_RETURNING = 30  # people with lines on both sides of the cut
MOST_JUDGED = 20_000  # people whose hidden lines are looked at; more no longer move the weights
_STRAY = 0.001  # of the lines at each end, so that a mistyped date is neither "first" nor "now"


class Clock(NamedTuple):
    """A log's time, in its own unit. Ages are in spans, so days, weeks and years all work."""

    kind: str  # NumPy's letter for the type of the times, or "" without times
    end: float
    span: float

    def reads(self, data: Purchases) -> bool:
        """Whether the data has times, of this kind."""
        return data.time is not None and data.time.dtype.kind == self.kind


@dataclass(frozen=True, eq=False)
class Holdout:
    """A log in two parts: `hidden` comes after `cut`, or without usable times is a random part."""

    whole: Purchases
    seen: Purchases
    hidden: Purchases
    clock: Clock
    cut: float
    seed: int

    @classmethod
    def of(cls, data: Purchases, seed: int) -> Self:
        """Cut by time if enough people come back afterwards."""
        time = times_of(data)
        start, cut, end = (
            np.quantile(time, [_STRAY, 1 - HIDDEN, 1 - _STRAY]) if len(time) else np.zeros(3)
        )
        cut = min(cut, time[time < end].max(initial=-np.inf))  # the last period may be a long one
        seen, hidden = data.keep(time <= cut), data.keep(time > cut)
        if (
            data.time is None
            or len(_returning(seen, hidden)) < FEWEST_RETURNING
            or len(hidden.item) > 1.5 * len(seen.item)
        ):
            data = replace(data, time=None)
            parts = data.thinned(HIDDEN, np.random.default_rng([seed, 2]))
            return cls(data, *parts, Clock("", 0.0, 1.0), 0.0, seed)
        clock = Clock(data.time.dtype.kind, float(end), float(end - start) or 1.0)
        return cls(data, seen, hidden, clock, float(cut), seed)

    def mapped(self, change: Callable[[Purchases], Purchases]) -> Self:
        """The same cut, through a changed log."""
        return replace(
            self, whole=change(self.whole), seen=change(self.seen), hidden=change(self.hidden)
        )

    @property
    def returning(self) -> Ints:
        """The people with lines in both parts."""
        return _returning(self.seen, self.hidden)

    @cached_property
    def item_features(self) -> tuple[ItemFeatures, ItemFeatures]:
        """Those of the seen part, to learn weights with, and of the whole, to use them with."""
        jobs = zip(
            (self.seen, self.whole), np.random.default_rng([self.seed, 3]).spawn(2), strict=True
        )
        past, present = on_all_cores(lambda job: learn_item_features(*job, self.clock.span), jobs)
        return past, present

    def views(self, history: Purchases) -> list[Purchases]:
        """Histories without times, and then with any: each gets weights of its own."""
        return [replace(history, time=None), *([history] if self.clock.kind else [])]


def sample_people(data: Purchases, lines: float, rng: np.random.Generator) -> Purchases:
    """Random people with about this many lines. Nobody's history is a large part of them."""
    sizes = np.diff(data.person_bounds)
    people = rng.permutation(np.flatnonzero((sizes > 0) & (sizes < lines / 20) & (data.weight > 0)))
    if len(people) == len(sizes) and len(data.item) <= lines and data.store is None:
        return data
    return data.take(np.sort(people[np.cumsum(sizes[people]) <= lines]))


def relative(weight: Floats) -> Floats:
    """People's weights with a mean of 1, since priors are measured in people."""
    return weight / weight.mean() if len(weight) else weight


def _returning(seen: Purchases, hidden: Purchases) -> Ints:
    return np.flatnonzero((np.diff(seen.line_bounds) > 0) & (np.diff(hidden.line_bounds) > 0))
