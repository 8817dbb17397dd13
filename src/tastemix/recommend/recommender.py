"""The recommender: all that is learned from a log beyond its segments, and what that can answer."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from tastemix.data import Data, Purchases
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate, SomePart
from tastemix.learning.options import whole
from tastemix.messages import Notice, Option
from tastemix.recommend.assortment import Assortment, Shelf
from tastemix.recommend.audiences.model import CategoryResponseModel, ResponseModel
from tastemix.recommend.audiences.requests import Offers, audience_table
from tastemix.recommend.carts.counts import Baskets, Pairs
from tastemix.recommend.carts.lists import Carts, association_rules, cart_lists
from tastemix.recommend.carts.model import CartModel
from tastemix.recommend.filters import MOST_N, ListOptions, checked_flag, named
from tastemix.recommend.holdout import Holdout, sample_people
from tastemix.recommend.lists import PersonalLists
from tastemix.recommend.ranker.training import learn_ranker
from tastemix.recommend.ranker.weights import Ranker

PARTS = (Assortment, Ranker, ResponseModel, CategoryResponseModel, CartModel)
# Longer logs are sampled by person, so that learning takes seconds.
_MOST_LINES = 3_000_000
_MOST_WORK = 2e8  # lines x segments, for the ranker's refit
_MOST_CART_LINES = 10_000_000


class Recommender:
    """Lists, audiences and carts for one estimate.

    Each part comes from the estimate, if a model file gave it, or is learned from the log on first
    need, so that nobody waits for an answer that they did not ask for.
    """

    def __init__(self, estimate: Estimate, training: Data | None) -> None:
        self.estimate = estimate
        self._log = training if isinstance(training, Purchases) else None
        self._learned: dict[type, Any] = {}
        self._told = False

    def renamed(self, estimate: Estimate) -> "Recommender":
        """For the same estimate under other segment names. What was learned is kept."""
        other = Recommender(estimate, self._log)
        other._learned = self._learned
        return other

    def recommend(self, options: ListOptions) -> Callable[[Data], Iterator[pl.DataFrame]]:
        """A function from conformed data to frames of whole lists, which does not hold the log."""
        self.tell_of_non_products()
        return partial(self.lists.parts, options=options)

    def audience(
        self, items: Any, data: Purchases, n: int, repeats: bool, period: float | None
    ) -> pl.DataFrame:
        """For conformed data. A model that holds no weights for audiences learns them from it."""
        n, repeats = whole("n", n, 1, MOST_N), checked_flag("repeats", repeats)
        offers = Offers.named(self.shelf, items)

        def model_for(categories: bool) -> ResponseModel:
            model = self.response(categories) or Recommender(self.estimate, data).response(
                categories
            )
            if model is None:
                raise InputError(
                    f"{data.source.name} has too few purchases to learn audiences from."
                )
            return model

        table, ahead = audience_table(self.shelf, model_for, offers, data, n, repeats, period)
        fact = f"A score is the chance of buying in {ahead.words}."
        if ahead.length is None:
            notify(Notice("audience-period", fact))
        elif period is None:
            advice = "For another length, give ", Option("period"), "."
            notify(Notice("audience-period", fact, advice, period=ahead.length))
        return table

    def also_bought(self, carts: Any, options: ListOptions) -> Iterator[pl.DataFrame]:
        """Frames of whole lists, for carts in any form that `Carts.read` takes."""
        self.tell_of_non_products()
        return cart_lists(_required(self.carts), self.shelf, Carts.read(self.shelf, carts), options)

    def pairs(self, items: Any) -> pl.DataFrame:
        """The association rules from these items, or from every product."""
        self.tell_of_non_products()
        wanted = None if items is None else named(self.shelf, items, "items")
        return association_rules(_required(self.cart_counts), self.shelf, wanted)

    def with_parts(self, estimate: Estimate) -> Estimate:
        """The estimate with every part that can be learned, as a model file keeps it."""
        if self._log is None:
            return estimate
        ranker, response = self.ranker, self.response(categories=False)
        if ranker and response:
            response = replace(response, shared=response.features is ranker.features)
        for part in (
            self._assortment,
            ranker,
            response,
            self.response(categories=True),
            self.carts,
        ):
            estimate = estimate.with_part(part)
        return estimate

    @cached_property
    def shelf(self) -> Shelf:
        """All that can be listed."""
        return Shelf(self.estimate, self._assortment)

    @cached_property
    def lists(self) -> PersonalLists:
        """The model and any ranker, laid out for scoring."""
        return PersonalLists(self.shelf, self.ranker)

    @property
    def ranker(self) -> Ranker | None:
        """None where the segments alone do as well."""
        return self._part(Ranker, lambda log: learn_ranker(self.estimate, self._holdout))

    @property
    def carts(self) -> CartModel | None:
        """None for a model that never saw a log."""

        def learn(log: Purchases) -> CartModel:
            baskets = self._baskets(log)
            counts = self._learned.pop(Pairs, None) or CartModel.counted(
                baskets, self.shelf.categories
            )
            return counts.with_weights(baskets, self._seed)

        return self._part(CartModel, learn)

    @property
    def cart_counts(self) -> CartModel | None:
        """`carts`, or half the work of it: rules need its counts, but not its weights."""
        if self._log is None or CartModel in self._learned or self.estimate.part(CartModel):
            return self.carts
        if Pairs not in self._learned:
            self._learned[Pairs] = CartModel.counted(
                self._baskets(self._log), self.shelf.categories
            )
        counts: CartModel = self._learned[Pairs]
        return counts

    def _baskets(self, log: Purchases) -> Baskets:
        return Baskets.of(
            sample_people(log, _MOST_CART_LINES, np.random.default_rng([self._seed, 6]))
        )

    def response(self, categories: bool) -> ResponseModel | None:
        """The model behind audiences for items, or for categories."""
        kind = CategoryResponseModel if categories else ResponseModel

        def learn(_: Purchases) -> ResponseModel | None:
            if categories and not len(self.shelf.categories.names):
                return None
            holdout = (
                self._holdout.mapped(self.shelf.categories.log) if categories else self._holdout
            )
            return kind.learn(holdout) if len(holdout.seen.item) else None

        return self._part(kind, learn)

    @property
    def _assortment(self) -> Assortment:
        found = self._part(Assortment, lambda log: Assortment.of(self.estimate, log))
        return found or Assortment.of(self.estimate, None)

    def _part(
        self, kind: type[SomePart], learn: Callable[[Purchases], SomePart | None]
    ) -> SomePart | None:
        if kind not in self._learned:
            given = next((part for part in self.estimate.parts if type(part) is kind), None)
            self._learned[kind] = given or (None if self._log is None else learn(self._log))
        part: SomePart | None = self._learned[kind]
        return part

    @cached_property
    def _holdout(self) -> Holdout:
        assert self._log is not None
        lines = min(_MOST_LINES, _MOST_WORK / self.estimate.segments)
        some = sample_people(self._log, lines, np.random.default_rng([self._seed, 0]))
        return Holdout.of(some, self._seed)

    @property
    def _seed(self) -> int:
        return int(self.estimate.settings.get("seed", 0))

    def tell_of_non_products(self) -> None:
        """Once, since an application asks again and again."""
        if not self._told and len(found := self.shelf.non_products):
            names = listed([self.estimate.item_names[item] for item in found], 10)
            fact = f"Lists leave out postage, fees and the like, which are not products: {names}."
            advice = "To list one, name it in ", Option("only"), "."
            notify(Notice("non-products", fact, advice, items=len(found)))
        self._told = True


def _required(carts: CartModel | None) -> CartModel:
    if carts is None:
        raise InputError(
            "This model holds no orders to learn carts from, as it was stated, or saved by an "
            "earlier version. Fit it to the log again."
        )
    return carts
