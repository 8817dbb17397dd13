"""The signals that the blend weighs: at some pairs for tuning, and for every item for lists."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import SINGLE_LANES, at, load, log, single, store
from tastemix.arrays import Floats, Ints, group_sums
from tastemix.data import Purchases
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.recommend import habits, market
from tastemix.recommend.products import Table, dots, sum_rows
from tastemix.recommend.pulls import Sources, all_pulls, pulls_at

# The layout of a row of weights. An item that is new to the person has no habit terms, and one
# that they bought before has no link or partner.
LIFTS, WITH_FAME = slice(0, 2), slice(2, 4)  # by taste and by who is near, then each times fame
TASTE, LINK, PARTNER, CONSTANT, USUAL = 0, 4, 5, 6, 7
ITEM = slice(CONSTANT, USUAL + 1 + market.TRAITS)
HABIT = slice(ITEM.stop, ITEM.stop + habits.TERMS)
TREND = slice(USUAL + 1 + market.STEADY, ITEM.stop)
TASTE_ALONE = np.isin(np.arange(HABIT.stop), [TASTE, USUAL]).astype(np.float32)

NEAR_FLOOR = 0.3
_LINK_GAIN, _PARTNER_GAIN = 10, 100
_LEAST = 1e-12


class People(NamedTuple):
    """All that is worked out once per person."""

    membership: Floats
    position: Floats  # among the market's factors, then a constant
    habits: habits.Habits
    for_links: Sources
    for_partners: Sources
    activity: Floats  # the sum of their weights in `for_partners`


class Weights(NamedTuple):
    """A row of the blend's weights, worked out for each item."""

    taste: Floats
    near: Floats
    link: Floats
    partner: Floats
    base: Floats  # all that the item's own traits add
    trend: Floats  # the part of `base` that is due to lately
    habit: Floats  # by term, not by item
    together: Floats  # `taste`, `near` and `base`, padded for vectors


class Signals:
    """A model's tastes beside a market."""

    def __init__(self, estimate: Estimate, sales: market.Market, span: float) -> None:
        self.estimate, self.market, self.span = estimate, sales, span
        usual, self.fame = np.maximum(estimate.usual, _LEAST), sales.traits[market.FAME]
        self.lifts = np.maximum(estimate.weights / usual, _LEAST).T.astype(np.float32, "C")
        self._damping = market.damping(sales.buyers)
        # Undo the damping, and compare with the item's share of all that is bought.
        self._scale = sales.buyers.sum() / (self._damping * (sales.buyers + 1))
        ones = np.ones(len(usual))
        self.of_items = np.vstack([ones, np.log(usual * len(usual)), sales.traits], dtype="f4")
        # The factors already explain who buys best sellers, so links speak for the rest.
        self.obscurity = np.square(1 - self.fame)
        linked = sales.partners >= 0
        by_chance = (sales.bonds * (sales.buyers / sales.buyers.sum())[:, None])[linked]
        self._chance_pull = np.bincount(sales.partners[linked], by_chance, len(usual)).astype("f4")
        self._partnered = np.unique(sales.partners[linked])

    def people(self, data: Purchases) -> People:
        own, sales = habits.habits(data, self.span), self.market
        weight = own.recency * self._damping[own.item]
        position = sum_rows(own.bounds, own.item, weight, sales.factors)
        position /= group_sums(own.bounds, own.recency)[:, None] + 5
        position = np.column_stack([position, np.full(len(position), NEAR_FLOOR, np.float32)])
        for_links = Sources(own.bounds, own.item, own.recency, sales.links, sales.strengths)
        lasting = np.sqrt(own.recency)  # a partner's pull fades half as fast as a link's
        for_partners = Sources(own.bounds, own.item, lasting, sales.partners, sales.bonds)
        membership = posteriors(self.estimate, data).membership.astype(np.float32)
        activity = group_sums(own.bounds, lasting)
        return People(membership, position, own, for_links, for_partners, activity)

    def weights(self, row: Floats) -> Weights:
        taste, near = row[LIFTS, None] + row[WITH_FAME, None] * self.fame
        base = weighed(row[ITEM], self.of_items)
        trend = weighed(row[TREND], self.market.traits[market.STEADY :])
        link, partner = row[LINK] * self.obscurity, np.full_like(base, row[PARTNER])
        together = single(np.array([taste, near, base]))
        return Weights(taste, near, link, partner, base, trend, row[HABIT], together)

    def log_lifts(self, people: People, person: Ints, item: Ints) -> Floats:
        """(2, pairs): by the person's taste, and among people who buy like them."""
        near = dots(people.position, self.market.factors, person, item) * self._scale[item]
        taste = dots(people.membership, self.lifts, person, item)
        return np.log([taste, np.maximum(near, 0) + NEAR_FLOOR])

    def link(self, people: People, person: Ints, item: Ints) -> tuple[Floats, Ints]:
        """For pairs sorted by person: the signal before `obscurity`, and the purchase behind it."""
        pull, source = pulls_at(people.for_links, person, item)
        return _eased(pull, _LINK_GAIN), source

    def partner(self, people: People, person: Ints, item: Ints) -> tuple[Floats, Ints]:
        """Like `link`, but less what as many random purchases would give."""
        pull, source = pulls_at(people.for_partners, person, item)
        by_chance = people.activity[person] * self._chance_pull[item]
        return _eased(pull, _PARTNER_GAIN) - _eased(by_chance, _PARTNER_GAIN), source

    def all_lifts(self, people: People, rows: slice) -> tuple[Floats, Floats]:
        """`log_lifts` before their logs, as (people, items) with spare columns."""
        by_taste, by_position = self._tables
        taste = by_taste.mix_padded(people.membership[rows], _LEAST)
        return taste, by_position.mix_padded(people.position[rows], NEAR_FLOOR)

    def as_if_new(
        self, people: People, rows: slice, logs: Floats, near: Floats, weights: Weights
    ) -> None:
        """Turn the first of `all_lifts` into the weighted sum of a new item's signals."""
        _combine(logs, near, weights.together)
        for sources, gain, weight in (
            (people.for_links, _LINK_GAIN, weights.link),
            (people.for_partners, _PARTNER_GAIN, weights.partner),
        ):
            bounds, item, pull = all_pulls(sources.of(rows))
            _add_rows(logs, bounds, item, _eased(pull, gain), weight)
        some, count = self._partnered, len(logs)
        by_chance = _eased(people.activity[rows, None] * self._chance_pull[some], _PARTNER_GAIN)
        bounds = np.arange(count + 1) * len(some)
        _add_rows(logs, bounds, np.tile(some, count), -by_chance.ravel(), weights.partner)

    @cached_property
    def _tables(self) -> tuple[Table, Table]:
        near = np.vstack([self.market.factors.T * self._scale, self.of_items[0]])
        return Table(self.lifts.T), Table(near)


def weighed(weights: Floats, rows: Floats) -> Floats:
    """weights @ rows, rounded alike wherever a column stands."""
    total = np.zeros(rows.shape[1], np.float32)
    for weight, row in zip(weights, rows, strict=True):
        total += weight * row
    return total


def _eased(pull: Floats, gain: int) -> Floats:
    return np.log(1 + gain * pull)


@kernel
def _combine(taste: Floats, near: Floats, weights: Floats) -> None:
    for person in range(len(taste)):
        for item in range(0, weights.shape[1], SINGLE_LANES):
            total = load(weights, 2, item) + log(load(near, person, item)) * load(weights, 1, item)
            total += log(load(taste, person, item)) * load(weights, 0, item)
            store(taste, person, item, total)


@kernel
def _add_rows(logs: Floats, bounds: Ints, item: Ints, value: Floats, weight: Floats) -> None:
    """Add compressed rows of values, each times its item's weight."""
    for person in range(len(logs)):
        for pair in range(bounds[person], bounds[person + 1]):
            column = np.uint64(at(item, pair))
            logs[person, column] += weight[column] * value[np.uint64(pair)]
