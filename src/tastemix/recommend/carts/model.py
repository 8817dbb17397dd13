"""The chance that each item is the next one in a cart.

With c(i, j) the votes of orders that hold both items, n(i) those that hold i, and p(j) the chance
of j beside any item, the cart's association with j is the mean, over its items i, of

    (c(i, j) / p(j) + m) / (n(i) + m)

which is the confidence of the rule i -> j, shrunk towards p(j) by m imaginary orders, over p(j).
The log of j's score is a weighted sum of the log of that, of whether j shares a category with the
cart, and of j's sales. The weights are learned from the log's last orders, with items hidden.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums, keep_elements, owners, top
from tastemix.fitted.estimate import Estimate, Part
from tastemix.recommend import stored
from tastemix.recommend.assortment import Categories, categories_of
from tastemix.recommend.carts.counts import Baskets, Pairs, count_pairs
from tastemix.recommend.cloglog import Cases, Prior, fit_with_intercept
from tastemix.recommend.holdout import HIDDEN, relative
from tastemix.recommend.keys import distinct, find, keys, unpacked
from tastemix.recommend.matmul import weighed

_SHRINKAGE = 30  # m. From 5 to 60 scored alike on weeks 38-45 of Complete Journey
_ITEM_TERMS = 5
_ITEM, _ASSOCIATION, _CATEGORY = slice(_ITEM_TERMS), _ITEM_TERMS, _ITEM_TERMS + 1
# With no evidence the score is the shrunk confidence. Item terms are held more firmly, since all
# orders of one period share an item's luck.
_PRIOR = Prior(np.array([0, 1, 0, 0, 0, 1, 0], "f4"), np.array([0.1, 30, 30, 30, 30, 5, 5]))
_CATEGORY_ALONE = np.float32(5)  # enough to put a category first, unless it hardly sells
_MOST_CARTS = 4_000  # of each size, to learn from
_BEST_SELLERS = 40
_MISSES = 200_000  # pairs kept of those that were not bought


@dataclass(frozen=True, eq=False)
class CartModel(Part):
    """Sums over orders, from which no order can be read back."""

    weights: Floats  # (a cart of one item or of several, terms)
    pairs: Pairs
    item_terms: Floats  # (_ITEM_TERMS, items): 1, log p(j), then trends and loyalty
    votes: Floats  # n(i)
    unlisted: Floats  # c(i, j) / p(j) for the pairs that were not kept
    orders: Floats  # that hold each item
    total: float  # all the orders
    categories: Categories

    name = "carts"

    def with_weights(self, baskets: Baskets, seed: int) -> Self:
        """Learned from the last of the orders that were `counted`, against the rest."""
        rng = np.random.default_rng([seed, 5])
        place = np.lexsort((rng.random(len(baskets.time)), baskets.time)).argsort()
        late = place >= (1 - HIDDEN) * len(place)
        before, hidden = self.counted(baskets.take(~late), self.categories), baskets.take(late)
        weights = [
            fit_with_intercept(before._cases(hidden, sizes, rng), _PRIOR)
            for sizes in ((1, 1), (2, 4))
        ]
        return replace(self, weights=np.array(weights))

    def scores(self, carts: Any, kinds: Any) -> Floats:
        """(carts, items), in proportion to the chances.

        `carts` is a sparse table of 1s, and `kinds` has each cart's share in each category.
        """
        several = (np.diff(carts.indptr) > 1).astype(np.intp)
        scores, weights = self._bases[several], self.weights[several]
        excess, floor = self._association(carts)
        row = owners(excess.indptr)
        scores[row, excess.indices] *= (1 + excess.data / floor[row]) ** weights[row, _ASSOCIATION]
        shared = kinds @ self._members
        row = owners(shared.indptr)
        # The weight is for what a category adds to the pairs. Unsold products have no pairs.
        weight = np.where(np.diff(carts.indptr), weights[:, _CATEGORY], _CATEGORY_ALONE)
        scores[row, shared.indices] *= np.exp(shared.data * weight[row])
        return scores

    def usual(self, carts: Any) -> Floats:
        """`scores` for carts of these sizes that tell nothing."""
        return self._bases[(np.diff(carts.indptr) > 1).astype(np.intp)]

    def kinds(self, cart: Ints, category: Ints, carts: int) -> Any:
        """(carts, categories): the part of each cart's items that is in each category."""
        from scipy import sparse

        share, known = (1 / np.bincount(cart)[cart]).astype(np.float32), category >= 0
        cells = share[known], (cart[known], category[known])
        return sparse.csr_array(cells, (carts, max(len(self.categories.names), 1)))

    def to_arrays(self) -> stored.Arrays:
        own = {
            "weights": self.weights,
            "item_terms": self.item_terms,
            "votes": self.votes,
            "unlisted": self.unlisted,
        }
        pairs = {f"pair_{name}": array for name, array in self.pairs._asdict().items()}
        return own | pairs | {"orders": self.orders, "total": np.array(self.total)}

    @classmethod
    def from_arrays(cls, arrays: stored.Arrays, version: int, estimate: Estimate) -> Self:
        items, count = len(estimate.items), len(arrays["pair_partner"])
        layout: stored.Layout = {
            "weights": ("f4", (2, len(_PRIOR.mean))),
            "item_terms": ("f4", (_ITEM_TERMS, items)),
            **dict.fromkeys(("votes", "unlisted", "orders"), ("f4", (items,))),
            "total": ("f8", ()),
            "pair_bounds": ("i8", (items + 1,)),
            "pair_partner": ("i4", (count,)),
            **dict.fromkeys(("pair_votes", "pair_orders"), ("f4", (count,))),
        }
        stored.check(arrays, layout)
        pairs = Pairs._make(arrays[f"pair_{name}"] for name in Pairs._fields)
        stored.require(pairs.bounds[0] == 0 and pairs.bounds[-1] == count)
        stored.require((np.diff(pairs.bounds) >= 0).all() and (pairs.partner < items).all())
        stored.require(
            all((array >= 0).all() for array in (*pairs, arrays["votes"], arrays["unlisted"]))
        )
        sums = (
            arrays["item_terms"],
            arrays["votes"],
            arrays["unlisted"],
            arrays["orders"],
            float(arrays["total"]),
        )
        return cls(arrays["weights"], pairs, *sums, categories_of(estimate))

    @classmethod
    def counted(cls, baskets: Baskets, categories: Categories) -> Self:
        """The sums over these orders, with the prior's weights."""
        table, votes, weight = baskets.table, baskets.votes(), relative(baskets.weight)
        own, orders = votes @ table, weight @ table
        paired, pairs = (votes * (baskets.sizes - 1)) @ table, count_pairs(baskets)
        beside = (paired + 1) / (own.sum() + 1)
        # Katz's back-off: the votes of the pairs that were not kept are spread in proportion to p.
        left = np.maximum(paired - group_sums(pairs.bounds, pairs.votes), 0)
        others = beside.sum() - beside - group_sums(pairs.bounds, beside[pairs.partner])
        unlisted = np.minimum(left / np.maximum(others, 1e-9), own)
        ages = baskets.ages()
        parts = [(weight * np.exp2(-halvings * ages)) @ table for halvings in (16, 64)]
        parts.append(np.diff(baskets.buyers()[0]))
        ratios = [(p * (orders.sum() / (p.sum() or 1)) + 10) / (orders + 10) for p in parts]
        terms = np.array([np.ones(len(own)), np.log(beside), *np.log(ratios)], np.float32)
        counts = np.array([own, unlisted, baskets.weight @ table], np.float32)
        weights, total = np.tile(_PRIOR.mean, (2, 1)), float(baskets.weight.sum())
        return cls(weights, pairs, terms, counts[0], counts[1], counts[2], total, categories)

    def _cases(self, hidden: Baskets, sizes: tuple[int, int], rng: np.random.Generator) -> Cases:
        """Orders cut into some shown items and the rest, against the likelier other items."""
        shown = rng.integers(sizes[0], sizes[1] + 1, len(hidden.time))
        able = np.sort(rng.permutation(np.flatnonzero(hidden.sizes > shown))[:_MOST_CARTS])
        hidden, shown = hidden.take(able), shown[able]
        carts, rest = cut_orders(hidden.table, shown, rng)
        excess, floor = self._association(carts)
        excess.sort_indices()
        listed, wanted = (keys(owners(t.indptr), t.indices) for t in (excess, rest))
        # Lists are made of partners and best sellers, so the weights are fitted to those alone.
        popular = keys(np.arange(len(able))[:, None], top(self.item_terms[1], _BEST_SELLERS))
        pairs = distinct(np.append(listed, popular))
        pairs = pairs[find(keys(owners(carts.indptr), carts.indices), pairs) < 0]
        bought, chance = find(wanted, pairs) >= 0, min(_MISSES / max(len(pairs), 1), 1)
        drawn = bought | (rng.random(len(pairs)) < chance)
        pairs, bought = pairs[drawn], bought[drawn]
        (row, item), kept = unpacked(pairs), np.where(bought, 1, chance)
        lifted = np.append(excess.data, np.float32(0))[find(listed, pairs)]

        of_item = self.categories.of_item
        kinds = self.kinds(owners(carts.indptr), of_item[carts.indices], len(able))
        shared = np.zeros(len(row))
        if (known := of_item[item] >= 0).any():
            shared[known] = kinds[row[known], of_item[item[known]]]
        terms = [self.item_terms[:, item], np.log(lifted + floor[row]), shared]
        left = (hidden.sizes - shown)[row]  # each order has one vote, shared among what is left
        offset, weight = np.log(left), relative(hidden.weight)[row] / (left * kept)
        features = np.vstack(terms, dtype=np.float32)
        return Cases(features, bought, offset.astype("f4"), weight.astype("f4"), row, item)

    def _association(self, carts: Any) -> tuple[Any, Floats]:
        """It is a floor for each cart, plus a sparse (carts, items) excess."""
        sizes = np.maximum(np.diff(carts.indptr), 1).astype(np.float32)
        excess = carts @ self._lifts
        excess.data /= sizes[owners(excess.indptr)]
        return excess, np.where(np.diff(carts.indptr), carts @ self._floors / sizes, np.float32(1))

    @cached_property
    def _floors(self) -> Floats:
        return (self.unlisted + _SHRINKAGE) / (self.votes + _SHRINKAGE)

    @cached_property
    def _lifts(self) -> Any:
        from scipy import sparse

        bounds, partner, votes, _ = self.pairs
        item = owners(bounds)
        lifts = (votes / np.exp(self.item_terms[1])[partner] + _SHRINKAGE) / (
            self.votes + _SHRINKAGE
        )[item]
        cells = lifts - self._floors[item], partner, bounds.astype(np.int32)
        return sparse.csr_array(cells, (len(self.votes),) * 2)

    @cached_property
    def _members(self) -> Any:
        """(categories, items)."""
        of_item = self.categories.of_item
        return self.kinds(np.arange(len(of_item)), of_item, len(of_item)).T.tocsr()

    @cached_property
    def _bases(self) -> Floats:
        logs = np.array([weighed(row[_ITEM], self.item_terms) for row in self.weights])
        return np.exp(logs - logs.max(axis=1, keepdims=True))


def cut_orders(table: Any, shown: Ints, rng: np.random.Generator) -> tuple[Any, Any]:
    """Each row of a sparse table, as this many of its items at random, and the rest."""
    row = owners(table.indptr)
    place = np.lexsort((rng.random(len(row)), row)).argsort() - table.indptr[row]
    first, second = (
        type(table)(
            (table.data[kept], table.indices[kept], keep_elements(table.indptr, kept)), table.shape
        )
        for kept in (place < shown[row], place >= shown[row])
    )
    return first, second
