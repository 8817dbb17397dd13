"""How often two items are in one order. Each item keeps only its most frequent partners."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import at
from tastemix.arrays import Bools, Floats, Ints, bounds_of, owners, run_bounds
from tastemix.data import Purchases
from tastemix.estimation.executors import on_all_cores
from tastemix.recommend.holdout import relative
from tastemix.recommend.keys import distinct, keys, unpacked
from tastemix.recommend.neighbors import FEWEST_BUYERS, affordable, compressed
from tastemix.recommend.orders import orders_of, times_of
from tastemix.recommend.top_k import drain, empty, filled, offer

PARTNERS = 100
_FEWEST_ORDERS = 2  # that hold a pair: once is mostly chance, and would fill the model file
# An order of n items has n - 1 pairs for each, so a few large ones would drown the rest. Powers
# from 0.3 to 0.75 scored alike on weeks 38-45 of Complete Journey.
_SIZE_POWER = 0.5
_HALVINGS = 1.5  # in a span of the log; there, 3 scored a little lower
_PAIRS_A_JOB = 5e6  # some ten milliseconds of counting


class Baskets(NamedTuple):
    """Orders, sorted by person."""

    table: Any  # sparse (orders, items), 1 where the order holds the item
    person: Ints
    weight: Floats  # how many orders each stands for
    time: Floats

    @classmethod
    def of(cls, data: Purchases) -> "Baskets":
        """A log's orders."""
        from scipy import sparse

        line_order = orders_of(data)
        order, item = unpacked(distinct(keys(line_order, data.item)))
        bounds = run_bounds(order) if len(order) else np.zeros(1, np.int64)
        cells = np.ones(len(item), np.float32), item, bounds
        a_line = np.empty(len(bounds) - 1, np.int64)
        a_line[line_order] = np.arange(len(line_order))
        person = data.line_bounds.searchsorted(a_line, "right") - 1
        table = sparse.csr_array(cells, (len(person), len(data.items)))
        return cls(table, person, data.weight[person], times_of(data)[a_line])

    def take(self, chosen: Bools | Ints) -> "Baskets":
        """Some of the orders."""
        return Baskets._make(column[chosen] for column in self)

    @property
    def sizes(self) -> Ints:
        """The distinct items in each order."""
        return np.diff(self.table.indptr)

    def buyers(self) -> tuple[Ints, Ints]:
        """Compressed rows of each item's distinct buyers."""
        bounds, order = compressed(self.table.tocsc())
        person = self.person.astype(np.int32)[order]
        firsts = run_bounds(owners(bounds), person)[:-1]
        return firsts.searchsorted(bounds).astype(np.int32), person[firsts]

    def ages(self) -> Floats:
        """From 0 for the latest orders to 1 for the earliest, stray dates apart."""
        start, end = np.quantile(self.time, [0.001, 0.999]) if len(self.time) else (0, 0)
        return np.clip((end - self.time) / (end - start or 1), 0, 1)

    def votes(self) -> Floats:
        """What each order's pairs count for: less if it is large or old. The mean line has 1."""
        sizes = self.sizes
        votes = relative(self.weight) * sizes**-_SIZE_POWER * np.exp2(-_HALVINGS * self.ages())
        votes *= sizes > 1
        return votes * (sizes.sum() / (votes @ sizes or 1))


class Pairs(NamedTuple):
    """For each item, compressed rows of its partners, from the most votes to the fewest."""

    bounds: Ints
    partner: Ints
    votes: Floats
    orders: Floats  # that hold both


def count_pairs(baskets: Baskets) -> Pairs:
    """A pair is kept only if several customers bought both items, so none gives a basket away."""
    items, some = baskets.table.shape[1], affordable(baskets.table)
    table, shape = baskets.table[some], (items, PARTNERS)
    partner, found, orders = np.empty(shape, np.int32), np.empty(shape), np.zeros(shape, np.float32)
    # A customer with one order is counted with it. Only the others have to be looked up.
    lone = np.zeros(len(baskets.person), bool)
    lone[some] = np.bincount(baskets.person)[baskets.person[some]] == 1
    by_item = compressed(table.tocsc())
    sides = compressed(table), by_item, baskets.take(~lone).buyers()
    adds = np.column_stack([np.ones(len(lone)), baskets.votes(), baskets.weight, lone])[some]
    people = baskets.person.max(initial=0) + 1

    def count(run: Ints) -> None:
        work = simd.zeros(items, 4), np.empty(items + 1, np.int32), np.full(people, -1, np.int32)
        _count(run, sides, adds, work, partner, found, orders)

    # Dealt out in turn, since neighbouring items tend to be equally popular.
    jobs = int(np.clip((np.diff(table.indptr) ** 2.0).sum() // _PAIRS_A_JOB, 1, 64))
    list(on_all_cores(count, [np.arange(first, items, jobs) for first in range(jobs)]))
    item, place, partner = filled(partner)
    bounds = bounds_of(np.bincount(item, minlength=items))
    return Pairs(bounds, partner, found[item, place].astype(np.float32), orders[item, place])


_ROWS, _VOTES, _ORDERS, _LONE = range(4)  # what an order adds to each of its pairs
Compressed: TypeAlias = tuple[Ints, Ints]


@kernel
def _count(
    items: Ints,
    sides: tuple[Compressed, Compressed, Compressed],
    adds: Floats,
    work: tuple[Floats, Ints, Ints],
    partners: Ints,
    votes: Floats,
    orders: Floats,
) -> None:
    """One item at a time, so that memory never grows as items squared."""
    (order_bounds, held), (item_bounds, holder), (buyer_bounds, buyer) = sides
    sums, met, last_item = work
    for item in items:
        count, heap, kept = 0, votes[item], partners[item]
        for place in range(item_bounds[item], item_bounds[item + 1]):
            order = at(holder, place)
            vote, weight, lone = adds[order, _VOTES], adds[order, _ORDERS], adds[order, _LONE]
            for cell in range(order_bounds[order], order_bounds[order + 1]):
                other = met[np.uint64(count)] = np.uint64(at(held, cell))
                count += sums[other, _ROWS] == 0
                sums[other, _ROWS] += 1
                sums[other, _VOTES] += vote
                sums[other, _ORDERS] += weight
                sums[other, _LONE] += lone
        for person in buyer[buyer_bounds[item] : buyer_bounds[item + 1]]:
            last_item[person] = item
        empty(heap, kept)
        for other in met[:count]:
            # Tested together, as each alone is too unpredictable a branch.
            if (sums[other, _ROWS] < _FEWEST_ORDERS) | (sums[other, _VOTES] < heap[0]):
                continue
            both, place = sums[other, _LONE], buyer_bounds[other]
            while both < FEWEST_BUYERS and place < buyer_bounds[other + 1]:
                both, place = both + (last_item[at(buyer, place)] == item), place + 1
            if both >= FEWEST_BUYERS and other != item:
                offer(heap, kept, sums[other, _VOTES], other)
        drain(heap, kept)
        for place in range(PARTNERS):
            orders[item, place] = sums[max(kept[place], 0), _ORDERS]
        for other in met[:count]:
            sums[other, _ROWS] = sums[other, _VOTES] = sums[other, _ORDERS] = sums[other, _LONE] = 0
