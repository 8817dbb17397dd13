"""Following links from what people bought. An item's pull is the sum of the links that reach it."""

from typing import NamedTuple

import numpy as np

from tastemix._kernels.jit import inline, kernel
from tastemix._kernels.simd import at
from tastemix.arrays import Floats, Ints
from tastemix.recommend.links import LINKS


class Sources(NamedTuple):
    """People's distinct items, how much each counts, and the links to follow from them."""

    bounds: Ints
    item: Ints
    weight: Floats
    links: Ints  # (items, LINKS)
    strengths: Floats

    def of(self, rows: slice) -> "Sources":
        return self._replace(bounds=self.bounds[rows.start : rows.stop + 1])


def pulls_at(sources: Sources, person: Ints, item: Ints) -> tuple[Floats, Ints]:
    """For distinct pairs sorted by person: the pull, and the purchase that pulls hardest."""
    bounds = person.searchsorted(np.arange(len(sources.bounds), dtype=person.dtype))
    pulls, source = np.zeros((2, len(item) + 1), np.float32), np.zeros(len(item) + 1, np.int32)
    pair = np.zeros(len(sources.links), np.int32)
    _pulls_at(sources, bounds, item.astype(np.int32), pair, pulls, source)
    return pulls[0, 1:], source[1:]


def all_pulls(sources: Sources) -> tuple[Ints, Ints, Floats]:
    """Compressed rows of the items that each person's links reach: bounds, items and pulls."""
    most = (sources.bounds[-1] - sources.bounds[0]) * LINKS + 1
    bounds = np.zeros(len(sources.bounds), np.int64)
    item, pull = np.empty(most, np.int32), np.empty(most, np.float32)
    _all_pulls(sources, np.zeros(len(sources.links), np.float32), bounds, item, pull)
    return bounds, item[: bounds[-1]], pull[: bounds[-1]]


@kernel
def _pulls_at(
    sources: Sources, bounds: Ints, item: Ints, pair: Ints, pulls: Floats, source: Ints
) -> None:
    """Pairs are numbered from 1 in `pair`, which has 0 for the items not asked about."""
    for person in range(len(bounds) - 1):
        for asked in range(bounds[person], bounds[person + 1]):
            pair[at(item, asked)] = asked + 1
        for cell in range(sources.bounds[person], sources.bounds[person + 1]):
            for link in range(_count(sources, cell)):
                other, part = _follow(sources, cell, link)
                found = at(pair, other)
                if found:
                    pulls[0, found] += part
                    if part >= pulls[1, found]:
                        pulls[1, found], source[found] = part, at(sources.item, cell)
        for asked in range(bounds[person], bounds[person + 1]):
            pair[at(item, asked)] = 0


@kernel
def _all_pulls(sources: Sources, sums: Floats, bounds: Ints, item: Ints, pull: Floats) -> None:
    count = np.uint64(0)
    for person in range(len(bounds) - 1):
        for cell in range(sources.bounds[person], sources.bounds[person + 1]):
            for link in range(_count(sources, cell)):
                other, part = _follow(sources, cell, link)
                item[count] = other
                count += np.uint64((sums[other] == 0) & (part > 0))
                sums[other] += part
        bounds[person + 1] = count
        for pair in range(np.uint64(bounds[person]), count):
            other = np.uint64(item[pair])
            pull[pair], sums[other] = sums[other], 0


@inline
def _count(sources: Sources, cell: int) -> int:
    """All or none, which the processor can predict. An item's strongest link comes first."""
    return LINKS if sources.strengths[at(sources.item, cell), 0] > 0 else 0


@inline
def _follow(sources: Sources, cell: int, link: int) -> tuple[np.uint64, np.float32]:
    """Where a link leads, and its pull. A missing one leads to item 0, with no pull."""
    bought, place = np.uint64(at(sources.item, cell)), np.uint64(link)
    other = np.uint64(max(sources.links[bought, place], 0))
    return other, sources.strengths[bought, place] * sources.weight[np.uint64(cell)]
