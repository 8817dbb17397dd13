"""The sample graph, as a row of bits per distinct ranking.

A block of 64 rankings makes one word of every row. The block is inverted, from each of its items
to that item's 64 ranks, so one ranking meets all 64 in a few vector instructions per pair of items.
"""

from functools import partial
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tastemix._kernels.jit import inline, kernel
from tastemix.arrays import Floats, Ints, owners
from tastemix.errors import InputError
from tastemix.estimation.executors import Executor
from tastemix.neighbors.samples import Nodes

Bits: TypeAlias = NDArray[np.uint64]
WORD = 64


class Thresholds(NamedTuple):
    """The least overlap and affinity of two neighbours."""

    overlap: float
    affinity: float

    @classmethod
    def checked(cls, overlap: object, affinity: object) -> "Thresholds":
        return cls(_within("overlap", overlap, 0), _within("affinity", affinity, -1))


class _Block(NamedTuple):
    """A block's inverted index, and room to compare one ranking with it."""

    slot: Ints  # per item, its row of `ranks`, or -1
    ranks: Floats  # (slots, 64), NaN where a ranking lacks the item
    lengths: Ints  # (64,)
    found: Ints  # the entries of the ranking at hand whose items the block has
    shared: Ints  # (64,) how many items it shares with each...
    agreement: Ints  # (64,) ...and the concordant pairs of them, less the discordant

    @classmethod
    def of(cls, nodes: Nodes, word: int, items: int) -> "_Block":
        bounds = nodes.bounds[word * WORD : (word + 1) * WORD + 1]
        entries = slice(bounds[0], bounds[-1])
        present, row = np.unique(nodes.item[entries], return_inverse=True)
        slot = np.full(items, -1, np.int32)
        slot[present] = np.arange(len(present))
        ranks = np.full((len(present), WORD), np.nan, np.float32)
        ranks[row, owners(bounds)] = nodes.rank[entries]
        lengths, shared, agreement = np.zeros((3, WORD), np.int32)
        lengths[: len(bounds) - 1] = np.diff(bounds)
        return cls(slot, ranks, lengths, np.empty(len(present), np.int64), shared, agreement)


def adjacency(nodes: Nodes, thresholds: Thresholds, executor: Executor) -> Bits:
    """Bit v of row u is W[u, v]. The diagonal says whether copies of a ranking are neighbours."""
    count = len(nodes.copies)
    present, item = np.unique(nodes.item, return_inverse=True)
    bits = np.zeros((count, -(-count // WORD)), np.uint64)
    fill = partial(_fill, nodes._replace(item=item), len(present), thresholds, bits)
    for _ in executor.map(fill, range(bits.shape[1])):
        pass
    return bits


def compare(pair: Nodes) -> tuple[float, float]:
    """The overlap and affinity of two rankings. With under two shared items, affinity is 0."""
    pair = pair._replace(item=pair.item.astype(np.int64))
    block = _Block.of(pair, 0, int(pair.item.max()) + 1)
    _compare_first(pair, block)
    shared, agreement = int(block.shared[1]), int(block.agreement[1])
    return shared / int(block.lengths.max()), agreement / max(shared * (shared - 1) // 2, 1)


def _within(name: str, value: object, least: int) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= 1:
        raise InputError(f"{name} must be a number from {least} to 1, not {value!r}.")
    return float(value)


def _fill(nodes: Nodes, items: int, thresholds: Thresholds, bits: Bits, word: int) -> None:
    block = _Block.of(nodes, word, items)
    _link(nodes, block, word, *thresholds, bits, np.zeros(WORD, np.uint64))


@kernel
def _link(
    nodes: Nodes,
    block: _Block,
    word: int,
    overlap: float,
    affinity: float,
    bits: Bits,
    mirror: Bits,
) -> None:
    """Join a block to itself and to earlier ones. No two blocks write to the same word."""
    count = len(bits)
    for earlier in range(word + 1):
        mirror[:] = 0
        for node in range(earlier * WORD, min((earlier + 1) * WORD, count)):
            length = nodes.bounds[node + 1] - nodes.bounds[node]
            found = _look_up(nodes, node, block)
            if found < 2 or found / length < overlap:
                continue
            most = _count_shared(nodes, block, found)
            if most < 2 or most / length < overlap:
                continue
            _count_agreement(nodes, block, found)
            row = np.uint64(0)
            for lane in range(WORD):
                shared = np.float64(block.shared[lane])
                edge = np.uint64(
                    (shared > 1)
                    & (shared / max(length, block.lengths[lane]) >= overlap)
                    & (block.agreement[lane] / (shared * (shared - 1) / 2) >= affinity)
                )
                row |= edge << np.uint64(lane)
                mirror[lane] |= edge << np.uint64(node % WORD)
            bits[node, word] = row
        for lane in range(min(WORD, count - word * WORD)):
            bits[word * WORD + lane, earlier] = mirror[lane]


@kernel
def _compare_first(nodes: Nodes, block: _Block) -> None:
    found = _look_up(nodes, 0, block)
    _count_shared(nodes, block, found)
    _count_agreement(nodes, block, found)


@inline
def _look_up(nodes: Nodes, node: int, block: _Block) -> int:
    found = 0
    for entry in range(nodes.bounds[node], nodes.bounds[node + 1]):
        if block.slot[nodes.item[entry]] >= 0:
            block.found[found] = entry
            found += 1
    return found


@inline
def _count_shared(nodes: Nodes, block: _Block, found: int) -> int:
    """Returns the most that any of the block shares."""
    block.shared[:] = 0
    for entry in block.found[:found]:
        ranks = block.ranks[block.slot[nodes.item[entry]]]
        for lane in range(WORD):
            block.shared[lane] += ranks[lane] > 0
    most = 0
    for lane in range(WORD):
        most = max(most, block.shared[lane])
    return most


@inline
def _count_agreement(nodes: Nodes, block: _Block, found: int) -> None:
    """NaN is neither above nor below anything, so missing items count for nothing, as ties do."""
    agreement = block.agreement
    agreement[:] = 0
    for second in range(1, found):
        worse = block.found[second]
        below = block.ranks[block.slot[nodes.item[worse]]]
        for better in block.found[:second]:
            if nodes.rank[better] < nodes.rank[worse]:
                above = block.ranks[block.slot[nodes.item[better]]]
                for lane in range(len(agreement)):
                    a, b = above[lane], below[lane]
                    agreement[lane] += np.int32(a < b) - np.int32(a > b)
