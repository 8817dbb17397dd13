"""Scores from neighbours: the sum, over a person's items i, of weight(i) x strength(i, item)."""

from typing import NamedTuple

import numpy as np

from tastemix._kernels.jit import inline, kernel
from tastemix._kernels.simd import at
from tastemix.arrays import Floats, Ints
from tastemix.recommend.neighbors import NEIGHBORS


class Sources(NamedTuple):
    """People's distinct items, how much each counts, and the neighbours of every item."""

    bounds: Ints
    item: Ints
    weight: Floats
    neighbors: Ints  # (items, NEIGHBORS)
    strengths: Floats

    def of(self, rows: slice) -> "Sources":
        return self._replace(bounds=self.bounds[rows.start : rows.stop + 1])


def scores_at(sources: Sources, person: Ints, item: Ints) -> tuple[Floats, Ints]:
    """For distinct pairs sorted by person: the score, and the purchase that adds most to it."""
    bounds = person.searchsorted(np.arange(len(sources.bounds), dtype=person.dtype))
    scores, source = np.zeros((2, len(item) + 1), np.float32), np.zeros(len(item) + 1, np.int32)
    pair = np.zeros(len(sources.neighbors), np.int32)
    _scores_at(sources, bounds, item.astype(np.int32), pair, scores, source)
    return scores[0, 1:], source[1:]


def all_scores(sources: Sources) -> tuple[Ints, Ints, Floats]:
    """Compressed rows of the items that are neighbours of a person's: bounds, items and scores."""
    most = (sources.bounds[-1] - sources.bounds[0]) * NEIGHBORS + 1
    bounds = np.zeros(len(sources.bounds), np.int64)
    item, score = np.empty(most, np.int32), np.empty(most, np.float32)
    _all_scores(sources, np.zeros(len(sources.neighbors), np.float32), bounds, item, score)
    return bounds, item[: bounds[-1]], score[: bounds[-1]]


@kernel
def _scores_at(
    sources: Sources, bounds: Ints, item: Ints, pair: Ints, scores: Floats, source: Ints
) -> None:
    """Pairs are numbered from 1 in `pair`, which has 0 for the items not asked about."""
    for person in range(len(bounds) - 1):
        for asked in range(bounds[person], bounds[person + 1]):
            pair[at(item, asked)] = asked + 1
        for cell in range(sources.bounds[person], sources.bounds[person + 1]):
            for slot in range(_count(sources, cell)):
                other, part = _follow(sources, cell, slot)
                found = at(pair, other)
                if found:
                    scores[0, found] += part
                    if part >= scores[1, found]:
                        scores[1, found], source[found] = part, at(sources.item, cell)
        for asked in range(bounds[person], bounds[person + 1]):
            pair[at(item, asked)] = 0


@kernel
def _all_scores(sources: Sources, sums: Floats, bounds: Ints, item: Ints, score: Floats) -> None:
    count = np.uint64(0)
    for person in range(len(bounds) - 1):
        for cell in range(sources.bounds[person], sources.bounds[person + 1]):
            for slot in range(_count(sources, cell)):
                other, part = _follow(sources, cell, slot)
                item[count] = other
                count += np.uint64((sums[other] == 0) & (part > 0))
                sums[other] += part
        bounds[person + 1] = count
        for pair in range(np.uint64(bounds[person]), count):
            other = np.uint64(item[pair])
            score[pair], sums[other] = sums[other], 0


@inline
def _count(sources: Sources, cell: int) -> int:
    """All or none, which the processor can predict. An item's strongest neighbour is first."""
    return NEIGHBORS if sources.strengths[at(sources.item, cell), 0] > 0 else 0


@inline
def _follow(sources: Sources, cell: int, slot: int) -> tuple[np.uint64, np.float32]:
    """A neighbour, and its score. A missing one is item 0, with no score."""
    bought, place = np.uint64(at(sources.item, cell)), np.uint64(slot)
    other = np.uint64(max(sources.neighbors[bought, place], 0))
    return other, sources.strengths[bought, place] * sources.weight[np.uint64(cell)]
