"""The product or line-up with the best share, revenue or margin against given rivals.

Products are added greedily, then swapped one at a time until no swap gains (Green and Krieger
1985). Where the products are few enough, each step tries them all. Otherwise it starts from the
best of a random sample, and changes one attribute at a time.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tastemix.analysis.lineups import LineUp, of_products
from tastemix.analysis.product_space import ProductSpace
from tastemix.analysis.simulator import Market
from tastemix.arrays import Floats, Ints
from tastemix.errors import InputError, notify
from tastemix.estimation.executors import on_all_cores
from tastemix.fitted.runs import by_count
from tastemix.messages import Notice, Option

OBJECTIVES = ("share", "revenue", "margin")
MOST_PRODUCTS = 20
_TASTES = 4_096  # that stand for everybody during the search: an error of under a point of share
_WORK = 50_000_000  # products x tastes, up to which a step tries them all
_MOST_LISTED = 200_000
_SAMPLE = 2_000
_BLOCK = 200_000  # products x tastes held at once, so that they stay in the cache
_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Earnings:
    """What one sale brings in: `base`, plus something for each of the product's settings."""

    base: float
    by_setting: list[Floats]

    def of(self, products: Ints) -> Floats:
        parts = (
            added[settings] for added, settings in zip(self.by_setting, products.T, strict=True)
        )
        return sum(parts, np.full(len(products), self.base))


def best_products(
    market: Market,
    space: ProductSpace,
    rivals: LineUp,
    size: int,
    earnings: dict[str, Earnings],
    objective: str,
) -> pl.DataFrame:
    """item, the attributes, then each of `earnings` per person in the market, and exact."""
    tastes, mass = market.sample(_TASTES)
    listable = space.combinations <= min(_WORK // len(mass), _MOST_LISTED)
    pool = space.every() if listable else space.random(_SAMPLE, np.random.default_rng(0))
    if len(pool) < size:
        raise InputError(
            f"Only {len(pool)} of the products that the study allowed meet ",
            Option("fixed"),
            ". Ask for fewer, or leave more attributes open.",
        )
    rivals = rivals.at_means(market.utility)
    search = _Search(market, space, earnings[objective], tastes, mass, rivals, pool, listable)
    chosen = search.line_up(size)
    if not (exact := listable and size == 1):
        fact = (
            "There are too many possibilities to try them all. This is the best that was found, "
            f"and no change of one {'product' if listable else 'attribute'} improves it."
        )
        notify(Notice("search-inexact", fact))

    utility, products = market.estimate.utility.with_attributes(), space.frame(chosen)
    others = [] if rivals.products is None else rivals.products.to_dicts()
    unnamed = pl.DataFrame({"item": range(size + len(rivals.keys))})
    offer = of_products(utility, products.to_dicts() + others, unnamed, rivals.none)
    share = market.shares([offer])["share"][0, 0, :size]
    table = products.with_columns(
        **{name: share * earned.of(chosen) for name, earned in earnings.items()}, exact=exact
    ).sort(objective, descending=True, maintain_order=True)
    names = pl.Series("product", [f"New {number}" for number in range(1, size + 1)])
    return table if "item" in table or "product" in table else names.to_frame().hstack(table)


@dataclass(frozen=True, eq=False)
class _Search:
    market: Market
    space: ProductSpace
    earnings: Earnings
    tastes: Floats
    mass: Floats
    rivals: LineUp
    pool: Ints  # products to try at each step...
    complete: bool  # ...and whether those are all that there are

    def line_up(self, size: int) -> Ints:
        chosen, value = self.pool[:0], -np.inf
        while len(chosen) < size:
            chosen, value = self._with_best(chosen)
        calm = 1
        while calm < size:  # the first in the queue is tried again, and goes to the back
            trial, worth = self._with_best(chosen[1:], chosen[:1])
            calm = 1 if worth > value + _TIE * abs(value) else calm + 1
            chosen, value = trial, worth
        return chosen

    def _with_best(self, others: Ints, also: Ints | None = None) -> tuple[Ints, float]:
        """The line-up of `others` and the product that adds most to them, and its value."""
        candidates, best = self.pool if also is None else np.vstack([also, self.pool]), -np.inf
        while (values := self._values(others, candidates)).max() > best + _TIE * abs(values.max()):
            winner, best = candidates[values.argmax()], float(values.max())
            if self.complete:
                break
            candidates = self.space.near(winner)
        return np.vstack([others, winner]), best

    def _values(self, others: Ints, candidates: Ints) -> Floats:
        """What the line-up earns with each candidate beside `others`, which it may not repeat.

        A candidate with utility u takes p = 1 / (1 + exp(L - u)) of a taste, where L is the log of
        the sum of the others' exp(u). It leaves them the rest, in the same proportions.
        """
        scale, tastes = self.market.scale, self.tastes.T
        present = np.vstack([self._terms(others), self.rivals.alternatives]) @ tastes
        log_sum = np.logaddexp.reduce(scale * present, axis=0)
        before = (
            self.earnings.of(others) @ self.market.picks(present.T).T[: len(others)] * self.mass
        )
        terms, earned = scale * self._terms(candidates), self.earnings.of(candidates)

        def value(rows: Ints) -> Floats:
            taken = (1 + np.tanh((terms[rows] @ tastes - log_sum) / 2)) / 2
            return earned[rows] * (taken @ self.mass) + before.sum() - taken @ before

        runs = by_count(np.arange(len(candidates)), _BLOCK // len(self.mass))
        values = np.concatenate(list(on_all_cores(value, runs)))
        values[(candidates[:, None] == others).all(axis=2).any(axis=1)] = -np.inf
        return values

    def _terms(self, products: Ints) -> Floats:
        return self.market.utility.with_attributes().of_products(self.space.frame(products))
