"""For each item, the few others that its buyers take more often than chance would have it."""

from typing import Any, NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints, run_bounds
from tastemix.jit import kernel
from tastemix.recommending.best import drain, empty, offer
from tastemix.recommending.habits import Habits
from tastemix.simd import at

LINKS = 8
_FEWEST_BUYERS = 3  # of both items: a link that rested on one person would give their basket away
_MOST_PAIRS = 1e9


class Linked(NamedTuple):
    """The items that people's purchases link to, sorted by person, then item."""

    person: Ints
    item: Ints
    pull: Floats
    source: Ints  # the purchase with the strongest link


def learn_links(baskets: Any, voice: Floats, buyers: Floats) -> tuple[Ints, Floats]:
    """A link's strength is a cosine of the two items' buyers, less what chance gives."""
    sizes = np.diff(baskets.indptr)
    order = np.argsort(sizes, kind="stable")
    people = np.sort(order[np.cumsum(sizes[order].astype(float) ** 2) <= _MOST_PAIRS])
    rows, weight = baskets[people], voice[people] / (sizes[people] + 5)
    columns, items = rows.tocsc(), len(buyers)
    rows.data[:] = 1
    mass, reach = weight @ rows, (weight * sizes[people]) @ rows
    scale = 1 / np.sqrt(mass + np.median(mass) + 1e-9)
    links, strengths = np.empty((items, LINKS), np.int32), np.empty((items, LINKS))
    ragged = (a.astype(np.int32) for m in (rows, columns) for a in (m.indptr, m.indices))
    chance = reach / np.sqrt(reach.sum() + 1e-9)
    work = np.zeros((items, 2)), np.empty(items + 1, np.int32)
    _learn(*ragged, weight, chance, scale, *work, links, strengths)  # type: ignore[call-arg]
    return links, np.where(links < 0, 0, strengths).astype(np.float32)


def follow(links: Ints, strengths: Floats, habits: Habits) -> Linked:
    """Add up the links from each person's purchases, the recent ones counting for more."""
    pulls = (strengths[habits.item] * habits.recency[:, None]).ravel()
    kept = np.flatnonzero(pulls > 0)
    cell, item, pulls = kept // LINKS, links[habits.item].ravel()[kept], pulls[kept]
    # With the position in the key, a quick unstable sort gives the stable order.
    bits = len(kept).bit_length()
    keys = (habits.person[cell].astype(np.int64) * len(links) + item) << bits
    keys = np.sort(keys | np.arange(len(kept)))
    order, runs = keys & (1 << bits) - 1, run_bounds(keys >> bits)
    first, pulls = runs[:-1], pulls[order]
    ranked = pulls.view(np.int32).astype(np.int64) << 32 | habits.item[cell[order]]
    source = np.maximum.reduceat(ranked, first).astype(np.int32)
    pull = np.log1p(10 * np.add.reduceat(pulls, first))
    return Linked(habits.person[cell[order[first]]], item[order[first]], pull, source)


@kernel
def _learn(
    person_bounds: Ints,
    bought: Ints,
    item_bounds: Ints,
    buyer: Ints,
    weight: Floats,
    chance: Floats,
    scale: Floats,
    together: Floats,
    met: Ints,
    links: Ints,
    strengths: Floats,
) -> None:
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
