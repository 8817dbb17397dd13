"""NDCG of lists for carts: show some items of a held-out order, and look for the rest."""

from typing import Any

import numpy as np

from tastemix.arrays import Floats, Ints, owners
from tastemix.data import Purchases
from tastemix.evaluation.intervals import MODEL, POPULAR, Scores
from tastemix.fitted.runs import by_count
from tastemix.recommend.carts.counts import Baskets
from tastemix.recommend.carts.model import CartModel, cut_orders
from tastemix.recommend.holdout import sample_people
from tastemix.recommend.top_k import top_k

TOGETHER = "bought together"
_MOST_CARTS = 3_000
_MOST_LINES = 10_000_000  # that the baselines count, as for the model
_SCORES = 600_000  # carts x items held at once


def score_carts(
    model: CartModel, training: Purchases, held: Purchases, barred: Ints, n: int, seed: int
) -> list[Scores]:
    """For carts of one item and of three. A person's orders are not independent of each other.

    "Bought together" sums, over the cart's items, the part of their orders that held the item.
    """
    if held.time is None and held.order is None:
        return []
    rng = np.random.default_rng([seed, 2])
    past = Baskets.of(sample_people(training, _MOST_LINES, rng)).table
    later, orders = Baskets.of(held.over(training.items)[0]), past.sum(axis=0).astype(np.float64)
    confidence = past.T.tocsr().multiply(1 / np.maximum(orders, 1)[:, None]).tocsr()

    def methods(carts: Any) -> dict[str, Floats]:
        category = model.categories.of_item[carts.indices]
        kinds = model.kinds(owners(carts.indptr), category, carts.shape[0])
        return {
            MODEL: model.scores(carts, kinds),
            TOGETHER: (carts @ confidence @ past).toarray() + 1e-12 * orders,
            POPULAR: np.tile(orders, (carts.shape[0], 1)),
        }

    scores, discount = [], 1 / np.log2(np.arange(2, n + 2))
    for size in (1, 3):
        some = later.take(
            np.sort(rng.permutation(np.flatnonzero(later.sizes > size))[:_MOST_CARTS])
        )
        if not len(some.person):
            continue
        carts, rest = cut_orders(some.table, np.full(len(some.person), size), rng)
        gains: dict[str, list[Floats]] = {}
        for rows in by_count(np.arange(len(some.person)), _SCORES // len(orders)):
            shown, wanted = carts[rows], rest[rows].toarray()
            for method, values in methods(shown).items():
                values[shown.nonzero()] = values[:, barred] = 0
                listed = top_k(values, n)
                hits = np.take_along_axis(wanted, listed, 1) * (listed >= 0)
                gains.setdefault(method, []).append(hits @ discount[: hits.shape[1]])
        ideal, people = np.cumsum(discount)[np.minimum(some.sizes - size, n) - 1], len(held.people)
        sums: dict[str, Any] = {
            method: np.bincount(some.person, np.concatenate(parts) / ideal, people)
            for method, parts in gains.items()
        }
        cases = np.bincount(some.person, minlength=people).astype(np.float64)
        scores.append(Scores(f"cart of {size}", f"ndcg@{n}", sums, cases, held.weight))
    return scores
