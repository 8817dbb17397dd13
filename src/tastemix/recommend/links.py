"""For each item, the few others that its buyers take more often than chance would have it.

`baskets` is a sparse table of people x items, with 1 for each item that a person bought.
"""

from typing import Any

import numpy as np

from tastemix._kernels.jit import kernel
from tastemix._kernels.simd import at
from tastemix.arrays import Floats, Ints, top
from tastemix.recommend.best import best, drain, empty, filled, offer

LINKS = 8
_FEWEST_BUYERS = 3  # of both items: a link that rested on one person would give their basket away
_MOST_PAIRS = 1e9
_BEST_SELLERS = 1_000
_RIDGE = 500  # in people


def learn_links(baskets: Any, voice: Floats) -> tuple[Ints, Floats]:
    """A link's strength is a cosine of the two items' buyers, less what chance gives."""
    rows, voice = _affordable(baskets, voice)
    sizes, items = np.diff(rows.indptr), rows.shape[1]
    weight = voice / (sizes + 5)
    mass, reach = weight @ rows, (weight * sizes) @ rows
    scale = 1 / np.sqrt(mass + np.median(mass) + 1e-9)
    chance = reach / np.sqrt(reach.sum() + 1e-9)
    common = np.flatnonzero(rows.sum(axis=0) >= _FEWEST_BUYERS)
    rows, shape = rows[:, common], (len(common), LINKS)
    found, strength = np.empty(shape, np.int32), np.empty(shape)
    work = np.zeros((len(common), 2)), np.empty(len(common) + 1, np.int32)
    sides = _ragged(rows), _ragged(rows.tocsc())
    _learn(*sides, weight, chance[common], scale[common], *work, found, strength)
    source, place, target = filled(found)
    return _table(items, common[source], common[target], strength[source, place])


def learn_partners(baskets: Any, voice: Floats) -> tuple[Ints, Floats]:
    """Links among the best sellers, each allowing for all the others.

    Best sellers all go together, so plain links say little of them. Each is regressed on the rest
    (EASE, Steck 2019). Most coefficients are noise, so an item keeps its largest, less the next.
    """
    sellers = np.sort(top(voice @ baskets, _BEST_SELLERS))
    rows, voice = _affordable(baskets[:, sellers].sorted_indices(), voice)
    sums = np.zeros((len(sellers), len(sellers), 2))
    _sum_pairs(*_ragged(rows), voice, sums)
    buyers, together = (half + np.tril(half, -1).T for half in np.moveaxis(sums, 2, 0))
    precision = np.linalg.inv(together + _RIDGE * np.eye(len(sellers)))
    effects = -precision / np.diag(precision)
    source, place, target = filled(best(effects, LINKS + 1))
    strength, noise = effects[source, target], np.zeros(len(sellers))
    noise[source[place == LINKS]] = strength[place == LINKS]
    strength -= noise[source]
    kept = (strength > 0) & (buyers[source, target] >= _FEWEST_BUYERS)
    return _table(baskets.shape[1], sellers[source[kept]], sellers[target[kept]], strength[kept])


def _affordable(baskets: Any, voice: Floats) -> tuple[Any, Floats]:
    """Everybody but the heaviest buyers, if these have too many pairs of items."""
    sizes = np.diff(baskets.indptr)
    order = np.argsort(sizes, kind="stable")
    people = np.sort(order[np.cumsum(sizes[order].astype(float) ** 2) <= _MOST_PAIRS])
    return baskets[people], voice[people]


def _table(items: int, source: Ints, target: Ints, strength: Floats) -> tuple[Ints, Floats]:
    """A row for each item, from links that are sorted by source and then strongest first."""
    place = np.arange(len(source)) - source.searchsorted(source)
    links, strengths = np.full((items, LINKS), -1, np.int32), np.zeros((items, LINKS), np.float32)
    links[source, place], strengths[source, place] = target, strength
    return links, strengths


def _ragged(table: Any) -> tuple[Ints, Ints]:
    return table.indptr.astype(np.int32), table.indices.astype(np.int32)


@kernel
def _sum_pairs(bounds: Ints, bought: Ints, voice: Floats, sums: Floats) -> None:
    """The lower triangle of the buyers of each two items: counted, and weighted."""
    for person in range(len(voice)):
        for cell in range(bounds[person], bounds[person + 1]):
            row = sums[at(bought, cell)]
            for earlier in range(bounds[person], cell + 1):
                other = np.uint64(at(bought, earlier))
                row[other, 0] += 1
                row[other, 1] += voice[person]


@kernel
def _learn(
    by_person: tuple[Ints, Ints],
    by_item: tuple[Ints, Ints],
    weight: Floats,
    chance: Floats,
    scale: Floats,
    together: Floats,
    met: Ints,
    links: Ints,
    strengths: Floats,
) -> None:
    (person_bounds, bought), (item_bounds, buyer) = by_person, by_item
    for item in range(len(links)):
        count = 0
        for person in buyer[item_bounds[item] : item_bounds[item + 1]]:
            for cell in range(person_bounds[person], person_bounds[person + 1]):
                other = met[count] = at(bought, cell)
                count += together[other, 0] == 0
                together[other, 0] += 1
                together[other, 1] += weight[person]
        heap, held = strengths[item], links[item]
        empty(heap, held)
        for other in met[:count]:
            if other != item and together[other, 0] >= _FEWEST_BUYERS:
                excess = together[other, 1] - chance[item] * chance[other]
                offer(heap, held, excess * scale[item] * scale[other], other)
            together[other, 0] = together[other, 1] = 0
        drain(heap, held)
