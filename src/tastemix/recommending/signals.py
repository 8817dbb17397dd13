"""The signals that the blend weighs. Tuning and scoring both read them from here."""

from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums
from tastemix.data import Purchases
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import place
from tastemix.recommending import habits, market
from tastemix.recommending.links import Linked, follow
from tastemix.recommending.products import Table, sum_rows

# The layout of a row of weights. An item that is new to the person has no habit terms.
LIFTS, WITH_FAME = slice(0, 2), slice(2, 4)  # the two of `Signals.dense`, then each times fame
TASTE, LINK, CONSTANT, USUAL = 0, 4, 5, 6
ITEM = slice(CONSTANT, USUAL + 1 + market.TRAITS)
HABIT = slice(ITEM.stop, ITEM.stop + habits.TERMS)
TREND = slice(USUAL + 1 + market.STEADY, ITEM.stop)
TASTE_ALONE = np.isin(np.arange(HABIT.stop), [TASTE, USUAL]).astype(np.float32)

_NEAR_FLOOR = 0.3
_LEAST = 1e-12


class People(NamedTuple):
    """All that is worked out once per person."""

    membership: Floats
    position: Floats  # among the market's factors, then a constant
    habits: habits.Habits
    linked: Linked


class Signals:
    """A model's tastes beside a market."""

    def __init__(self, estimate: Estimate, sales: market.Market, span: float) -> None:
        self.estimate, self.market, self.span = estimate, sales, span
        usual = np.maximum(estimate.usual, _LEAST)
        lifts = np.maximum(estimate.weights / usual, _LEAST)
        self._tastes = Table(lifts.astype(np.float32))
        self._damping = market.damping(sales.buyers)
        # Undo the damping, and compare with the item's share of all that is bought.
        self._scale = scale = sales.buyers.sum() / (self._damping * (sales.buyers + 1))
        ones = np.ones(len(usual))
        self._near = Table(np.vstack([sales.factors.T * scale, ones], dtype=np.float32))
        self.of_items = np.vstack([ones, np.log(usual * len(usual)), sales.traits], dtype="f4")

    def people(self, data: Purchases) -> People:
        own = habits.habits(data, self.span)
        weight = own.recency * self._damping[own.item]
        position = sum_rows(own.bounds, own.item, weight, self.market.factors)
        position /= group_sums(own.bounds, own.recency)[:, None] + 5
        position = np.column_stack([position, np.full(len(position), _NEAR_FLOOR, np.float32)])
        linked = follow(self.market.links, self.market.strengths, own)
        # The factors already explain who buys best sellers, so links speak for the rest.
        linked.pull[:] *= np.square(1 - self.market.traits[market.FAME, linked.item])
        return People(place(self.estimate, data).membership, position, own, linked)

    def dense(self, people: People, rows: slice | Ints) -> tuple[Floats, Floats]:
        """(people, items) log lifts: by the person's taste, and among people who buy like them."""
        taste = self._tastes.mix(people.membership[rows])
        return np.log(taste), np.log(self._near.mix(people.position[rows], _NEAR_FLOOR))

    def near(self, people: People, person: Ints, item: Ints) -> Floats:
        """The second of `dense` for some pairs, less what an average person would have."""
        lift = (people.position[person, :-1] * self.market.factors[item]).sum(axis=1)
        lift = np.maximum(lift * self._scale[item], 0)
        return np.log((lift + _NEAR_FLOOR) / (1 + _NEAR_FLOOR))


def within(person: Ints, rows: slice) -> slice:
    """The cells of a run of people, where cells are sorted by person."""
    return slice(*person.searchsorted(np.array([rows.start, rows.stop], person.dtype)))
