"""NDCG and recall of lists, against what people went on to buy."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints, owners, run_bounds
from tastemix.data import Purchases
from tastemix.evaluation.intervals import OWN, POPULAR, Scores

Recommend = Callable[..., pl.DataFrame]  # (history, n, repeats=) to person, rank, item


class _Cells(NamedTuple):
    """Distinct pairs of a person and an item of the training part, in that order."""

    person: Ints
    item: Ints
    key: Ints

    @classmethod
    def of(cls, person: Ints, item: Ints, items: int) -> "_Cells":
        key = np.unique((person.astype(np.int64) * items + item)[(person >= 0) & (item >= 0)])
        return cls(key // items, key % items, key)


def score_lists(
    recommenders: Mapping[str, Recommend], training: Purchases, held: Purchases, n: int
) -> list[Scores]:
    """A person's targets are the distinct items of the training part that they bought later."""
    people, items = len(training.people), len(training.items)
    person = training.people.find(held.people.values)[owners(held.line_bounds)]
    later = _Cells.of(person, training.items.find(held.items.values)[held.item], items)
    new, baselines = _baseline_ranks(training, later)
    discount = 1 / np.log2(np.arange(2, n + 2))
    scores = []
    for repeats, target in ((False, "new items"), (True, "with repeats")):
        wanted = new | repeats
        if not wanted.any() or (repeats and new.all()):
            continue
        targets = np.bincount(later.person[wanted], minlength=people)
        history = training.take(np.flatnonzero(targets))
        ranks = baselines[repeats] | {
            method: _listed_ranks(recommend(history, n, repeats=repeats), training, later)
            for method, recommend in recommenders.items()
        }
        ideal = np.cumsum(discount)[np.clip(targets, 1, n) - 1]
        ndcg, recall = {}, {}
        for method, rank in ranks.items():
            hit = wanted & (rank >= 0) & (rank < n)
            ndcg[method] = np.bincount(later.person[hit], discount[rank[hit]], people) / ideal
            recall[method] = np.bincount(later.person[hit], None, people) / np.maximum(targets, 1)
        for metric, sums in ((f"ndcg@{n}", ndcg), (f"recall@{n}", recall)):
            scores.append(Scores(target, metric, sums, 1.0 * (targets > 0), training.weight))
    return scores


def _listed_ranks(lists: pl.DataFrame, training: Purchases, later: _Cells) -> Ints:
    """Each later cell's place in its person's list, from 0, or -1."""
    person, item = (
        labels.values.search_sorted(lists[name]).to_numpy().astype(np.int64)
        for name, labels in (("person", training.people), ("item", training.items))
    )
    return _looked_up(later.key, person * len(training.items) + item, lists["rank"].to_numpy() - 1)


def _baseline_ranks(training: Purchases, later: _Cells) -> tuple[Bools, list[dict[str, Ints]]]:
    """Which later cells are new, and their places in the baselines without and with repeats.

    Popularity is by buyers. A person's own list has what they bought most, then what is popular.
    Places are counted, so no list is ever built.
    """
    items, line_person = len(training.items), owners(training.line_bounds).astype(np.int64)
    firsts = run_bounds(line_person, training.item)[:-1]
    person, item = line_person[firsts], training.item[firsts]
    popular = np.empty(items, np.int64)
    buyers = np.bincount(item, training.weight[person], items)
    popular[np.argsort(-buyers, kind="stable")] = np.arange(items)

    bounds = np.searchsorted(person, np.arange(len(training.people) + 1))
    order = np.lexsort((popular[item], -np.add.reduceat(_faded(training), firsts), person))
    own = _looked_up(
        later.key, (person * items + item)[order], np.arange(len(item)) - bounds[person]
    )
    owned = np.sort(person * items + popular[item])
    ahead = (
        np.searchsorted(owned, later.person * items + popular[later.item]) - bounds[later.person]
    )
    among_new = popular[later.item] - ahead
    own_first = np.where(own >= 0, own, among_new + np.diff(bounds)[later.person])
    return own < 0, [
        {OWN: among_new, POPULAR: among_new},
        {OWN: own_first, POPULAR: popular[later.item]},
    ]


def _faded(log: Purchases) -> Floats:
    """Each line's count, halved for every third of the log's span that has passed since."""
    if log.time is None or not (span := np.nanmax(log.time) - np.nanmin(log.time)):
        return log.count
    faded: Floats = log.count / 8 ** np.nan_to_num((np.nanmax(log.time) - log.time) / span, nan=1)
    return faded


def _looked_up(wanted: Ints, keys: Ints, values: Ints) -> Ints:
    """The value for each of the sorted `wanted` keys, or -1."""
    found = np.full(len(wanted) + 1, -1)
    position = np.searchsorted(wanted, keys)
    present = np.append(wanted, -1)[position] == keys
    found[position[present]] = values[present]
    return found[:-1]
