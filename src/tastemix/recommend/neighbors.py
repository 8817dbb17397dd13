"""Item-to-item neighbours: for each item, the few others that its buyers favour.

`baskets` is a sparse table of people x items, with 1 for each item that a person bought.
"""

from typing import Any, NamedTuple

import numpy as np

from tastemix._kernels.jit import inline, kernel
from tastemix._kernels.simd import at
from tastemix.arrays import Floats, Ints, top
from tastemix.recommend.top_k import drain, empty, filled, offer, top_k

NEIGHBORS = 8
FEWEST_BUYERS = 3  # of both items: a pair that rested on one person would give their basket away
_MOST_PAIRS = 1e9  # a few seconds' work
_ONE_BUYER = 1 << 40  # a tally counts buyers in its high bits, and sums their weights in the rest
_BEST_SELLERS = 1_000  # as many as can be inverted in a moment
_RIDGE = 500  # in people; chosen on weeks 38-45 of Complete Journey


class Neighbors(NamedTuple):
    """Each is (items, NEIGHBORS), strongest first. A spare place has item -1 and strength 0."""

    item: Ints
    strength: Floats

    @classmethod
    def of(cls, items: int, source: Ints, target: Ints, strength: Floats) -> "Neighbors":
        """From pairs that are sorted by source and then strongest first."""
        place, shape = np.arange(len(source)) - source.searchsorted(source), (items, NEIGHBORS)
        table = cls(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        table.item[source, place], table.strength[source, place] = target, strength
        return table

    def matrix(self) -> Any:
        """The strengths as a sparse (items, items) table."""
        from scipy import sparse

        source, place, target = filled(self.item)
        cells = self.strength[source, place], (source.astype(np.int32), target)
        return sparse.csr_array(cells, (len(self.item),) * 2)


def cosine_neighbors(baskets: Any, weight: Floats) -> Neighbors:
    """Item-based collaborative filtering (Deshpande and Karypis 2004), corrected for chance.

    strength(i, j) = (buyers of both - those expected) / sqrt((buyers(i) + m) (buyers(j) + m))

    A person counts for 1 / (their items + 5), and m is the median of buyers(i).
    """
    some = affordable(baskets)
    rows, items = baskets[some], baskets.shape[1]
    sizes = np.diff(rows.indptr)
    weight = weight[some] / (sizes + 5)
    mass, reach = weight @ rows, (weight * sizes) @ rows
    scale = 1 / np.sqrt(mass + np.median(mass) + 1e-9)
    chance = reach / np.sqrt(reach.sum() + 1e-9)
    common = np.flatnonzero(rows.sum(axis=0) >= FEWEST_BUYERS)
    rows, shape = rows[:, common], (len(common), NEIGHBORS)
    found, strength = np.empty(shape, np.int32), np.empty(shape)
    unit = (2 * weight.sum() + 1e-9) / _ONE_BUYER
    tallies = _ONE_BUYER + np.round(weight / unit).astype(np.int64)
    sides = compressed(rows.sorted_indices()), compressed(rows.tocsc())
    work = np.zeros(len(common), np.int64), sides[0][0].copy()
    _cosines(*sides, tallies, unit, chance[common], scale[common], *work, found, strength)
    source, place, target = filled(found)
    return Neighbors.of(items, common[source], common[target], strength[source, place])


def ease_neighbors(baskets: Any, weight: Floats) -> Neighbors:
    """Among the best sellers, ridge regressions of each on all the rest (EASE, Steck 2019).

    With P the inverse of (X'X + ridge), the effect of i on j is -P(i, j) / P(j, j). Best sellers
    all go together, so cosines say little of them. Most effects are noise, so an item keeps its
    largest, less the next.
    """
    sellers = np.sort(top(weight @ baskets, _BEST_SELLERS))
    rows = baskets[:, sellers].sorted_indices()
    some, sums = affordable(rows), np.zeros((len(sellers), len(sellers), 2))
    _sum_pairs(*compressed(rows[some]), weight[some], sums)
    buyers, together = (half + np.tril(half, -1).T for half in np.moveaxis(sums, 2, 0))
    precision = np.linalg.inv(together + _RIDGE * np.eye(len(sellers)))
    effects = -precision / np.diag(precision)
    source, place, target = filled(top_k(effects, NEIGHBORS + 1))
    strength, noise = effects[source, target], np.zeros(len(sellers))
    noise[source[place == NEIGHBORS]] = strength[place == NEIGHBORS]
    strength -= noise[source]
    kept = (strength > 0) & (buyers[source, target] >= FEWEST_BUYERS)
    pairs = sellers[source[kept]], sellers[target[kept]]
    return Neighbors.of(baskets.shape[1], *pairs, strength[kept])


def eased(score: Floats, gain: int) -> Floats:
    """log(1 + gain x score): a second neighbour in a history adds less than the first."""
    return np.log(1 + gain * score)


def affordable(baskets: Any) -> Ints:
    """Every row but the largest, if these have too many pairs of items."""
    sizes = np.diff(baskets.indptr)
    order = np.argsort(sizes, kind="stable")
    return np.sort(order[np.cumsum(sizes[order].astype(float) ** 2) <= _MOST_PAIRS])


def compressed(table: Any) -> tuple[Ints, Ints]:
    """A sparse table's bounds and indices, as kernels take them."""
    return table.indptr.astype(np.int32), table.indices.astype(np.int32)


@kernel
def _sum_pairs(bounds: Ints, bought: Ints, weight: Floats, sums: Floats) -> None:
    """The lower triangle of the buyers of each two items: counted, and weighted."""
    for person in range(len(weight)):
        for cell in range(bounds[person], bounds[person + 1]):
            row = sums[at(bought, cell)]
            for earlier in range(bounds[person], cell + 1):
                other = np.uint64(at(bought, earlier))
                row[other, 0] += 1
                row[other, 1] += weight[person]


@kernel
def _cosines(
    by_person: tuple[Ints, Ints],
    by_item: tuple[Ints, Ints],
    tallies: Ints,
    unit: float,
    chance: Floats,
    scale: Floats,
    together: Ints,
    passed: Ints,
    neighbors: Ints,
    strengths: Floats,
) -> None:
    """Each item is tallied `together` with the later ones, and each pair is offered to both.

    `passed` marks how far into each person's cells the items so far reach.
    """
    (person_bounds, bought), (item_bounds, buyer) = by_person, by_item
    for item in range(len(neighbors)):
        empty(strengths[item], neighbors[item])
    pair = unit, chance, scale, together, neighbors, strengths
    for item in range(len(neighbors)):
        buyers, pairs = buyer[item_bounds[item] : item_bounds[item + 1]], 0
        for person in buyers:
            passed[person] += 1
            later, tally = bought[passed[person] : person_bounds[person + 1]], tallies[person]
            pairs += len(later)
            for cell in range(len(later)):
                together[np.uint64(later[cell])] += tally
        if pairs > len(neighbors) - item:  # then every later item is the shorter way round
            for other in range(item + 1, len(neighbors)):
                _settle(item, other, pair)
        else:
            for person in buyers:
                for cell in range(passed[person], person_bounds[person + 1]):
                    _settle(item, at(bought, cell), pair)
        drain(strengths[item], neighbors[item])


@inline
def _settle(item: int, other: int, pair: tuple[float, Floats, Floats, Ints, Ints, Floats]) -> None:
    """Offer two items to each other if enough people bought both, and clear their tally."""
    unit, chance, scale, together, neighbors, strengths = pair
    tally, together[np.uint64(other)] = at(together, other), 0
    if tally >= FEWEST_BUYERS * _ONE_BUYER:
        excess = tally % _ONE_BUYER * unit - chance[item] * chance[other]
        strength = excess * scale[item] * scale[other]
        offer(strengths[item], neighbors[item], strength, other)
        offer(strengths[other], neighbors[other], strength, item)
