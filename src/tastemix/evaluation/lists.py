"""NDCG and recall of lists, against what people went on to buy."""

from collections.abc import Callable, Mapping

import numpy as np

from tastemix.arrays import Bools, Floats, Ints, owners, run_bounds
from tastemix.data import Purchases
from tastemix.evaluation.intervals import OWN, POPULAR, Scores
from tastemix.evaluation.splits import positions
from tastemix.recommend.keys import distinct, find, keys, unpacked
from tastemix.recommend.top_k import filled

BothLists = Callable[[Purchases, int], tuple[Ints, Ints]]  # as `PersonalLists.both_lists`


def score_lists(
    recommenders: Mapping[str, BothLists], training: Purchases, held: Purchases, n: int
) -> list[Scores]:
    """A person's targets are the distinct items of the training part that they bought later."""
    people = len(training.people)
    later = later_cells(training, held)
    if not len(later):
        return []
    person, _ = unpacked(later)
    new, ranks = _baseline_ranks(training, later)
    scored = np.unique(person)
    for method, both_lists in recommenders.items():
        for repeats, lists in enumerate(both_lists(training.take(scored), n)):
            row, place, item = filled(lists)
            ranks[repeats][method] = _looked_up(later, keys(scored[row], item), place)
    discount = 1 / np.log2(np.arange(2, n + 2))
    scores = []
    for repeats, target in ((False, "new items"), (True, "with repeats")):
        wanted = new | repeats
        if not wanted.any() or (repeats and new.all()):
            continue
        targets = np.bincount(person[wanted], minlength=people)
        ideal = np.cumsum(discount)[np.clip(targets, 1, n) - 1]
        ndcg, recall = {}, {}
        for method, rank in ranks[repeats].items():
            hit = wanted & (rank >= 0) & (rank < n)
            ndcg[method] = np.bincount(person[hit], discount[rank[hit]], people) / ideal
            recall[method] = np.bincount(person[hit], None, people) / np.maximum(targets, 1)
        for metric, sums in ((f"ndcg@{n}", ndcg), (f"recall@{n}", recall)):
            scores.append(Scores(target, metric, sums, 1.0 * (targets > 0), training.weight))
    return scores


def later_cells(training: Purchases, held: Purchases) -> Ints:
    """Keys of the held-out pairs of a person and an item, both of which the training part has."""
    person = positions(training.people, held.people)[owners(held.line_bounds)]
    item = positions(training.items, held.items)[held.item]
    return distinct(keys(person, item)[(person >= 0) & (item >= 0)])


def _baseline_ranks(training: Purchases, later: Ints) -> tuple[Bools, list[dict[str, Ints]]]:
    """Which later cells are new, and their places in the baselines without and with repeats.

    Popularity is by buyers. A person's own list has what they bought most, then what is popular.
    Places are counted, so no list is ever built.
    """
    items, line_person = len(training.items), owners(training.line_bounds)
    firsts = run_bounds(line_person, training.item)[:-1]
    person, item = line_person[firsts], training.item[firsts]
    popular = np.empty(items, np.int64)
    buyers = np.bincount(item, training.weight[person], items)
    popular[np.argsort(-buyers, kind="stable")] = np.arange(items)

    bounds = np.searchsorted(person, np.arange(len(training.people) + 1))
    order = np.lexsort((popular[item], -np.add.reduceat(_faded(training), firsts), person))
    own = _looked_up(later, keys(person, item)[order], np.arange(len(item)) - bounds[person])
    buyer, wanted = unpacked(later)
    owned = np.sort(keys(person, popular[item]))
    among_new = popular[wanted] - (owned.searchsorted(keys(buyer, popular[wanted])) - bounds[buyer])
    own_first = np.where(own >= 0, own, among_new + np.diff(bounds)[buyer])
    return own < 0, [
        {OWN: among_new, POPULAR: among_new},
        {OWN: own_first, POPULAR: popular[wanted]},
    ]


def _faded(log: Purchases) -> Floats:
    """Each line's count, halved for every third of the log's span that has passed since."""
    if log.time is None or not (span := np.nanmax(log.time) - np.nanmin(log.time)):
        return log.count
    faded: Floats = log.count / 8 ** np.nan_to_num((np.nanmax(log.time) - log.time) / span, nan=1)
    return faded


def _looked_up(wanted: Ints, pairs: Ints, values: Ints) -> Ints:
    """The value for each of the sorted `wanted` pairs, or -1."""
    found = np.full(len(wanted) + 1, -1)
    found[find(wanted, pairs)] = values
    return found[:-1]
