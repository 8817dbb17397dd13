"""Algorithm 1, Common Neighbors: join neighbours who share more than half of their neighbours."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numba.extending import intrinsic

from tastemix._kernels.jit import inline, kernel
from tastemix.arrays import Bools, Floats, Ints
from tastemix.neighbors.graph import WORD, Bits

_NODES_A_CALL = 512  # so that Ctrl-C never waits long


class _Graph(NamedTuple):
    """Copies are counted in binary: plane p holds bit p of each node's copies beyond the first."""

    bits: Bits
    planes: Bits
    loop: Ints  # 1 where a node's row counts the sample itself, which is not its own neighbour
    degree: Ints


def components(bits: Bits, copies: Ints) -> tuple[Ints, Bools]:
    """The first node of each node's cluster, and whether its copies are each a cluster alone.

    The result is that of the graph with a node for every copy.
    """
    count = len(copies)
    nodes = np.arange(count)
    loop = (bits[nodes, nodes // WORD] >> (nodes % WORD).astype(np.uint64) & 1).astype(np.int64)
    extra = copies[: np.count_nonzero(copies > 1)] - 1
    planes = extra >> np.arange(int(extra.max(initial=0)).bit_length())[:, None] & 1
    graph = _Graph(bits, packed(planes > 0), loop, np.empty(count, np.int64))
    parent = nodes.copy()
    for first in range(0, count, _NODES_A_CALL):
        _unite(graph, parent, first, min(first + _NODES_A_CALL, count))
    while (parent != parent[parent]).any():
        parent = parent[parent]
    # Two copies have all their other neighbours in common: degree - 1 > degree / 2.
    together = (loop > 0) & (copies > 1) & (graph.degree > 2)
    return parent, (np.bincount(parent)[parent] == 1) & ~together


def numbered(label: Ints, alone: Bools, weight: Floats) -> Ints:
    """Number the clusters from 0, largest first, and then the samples that stand alone."""
    place = np.argsort(np.argsort(-masses(label, weight * ~alone), kind="stable"))
    cluster = np.where(alone, len(place) + np.arange(len(label)), place[label])
    return np.cumsum(np.bincount(cluster) > 0)[cluster] - 1


def masses(label: Ints, weight: Floats) -> Floats:
    """Each label's weight, summed from the lightest so that the rows' order changes no bit."""
    order = np.argsort(weight)
    return np.bincount(label[order], weight[order]).astype(np.float64)


def packed(rows: Bools) -> Bits:
    """Rows of truth values as rows of words."""
    whole_words = np.pad(rows, ((0, 0), (0, -rows.shape[1] % WORD)))
    return np.ascontiguousarray(np.packbits(whole_words, 1, "little")).view("<u8")


@kernel
def _unite(graph: _Graph, parent: Ints, first: int, stop: int) -> None:
    """Lines 2 to 6, over the edges from these nodes to earlier ones."""
    for u in range(first, stop):
        graph.degree[u] = _common(graph, u, u) - graph.loop[u]
        for word in range(u // WORD + 1):
            rest = graph.bits[u, word]
            while rest:
                lower = rest - np.uint64(1)
                v = word * WORD + _ones(lower & ~rest)
                rest &= lower
                if v >= u or parent[v] == parent[u]:
                    continue
                a, b = _find(parent, u), _find(parent, v)
                if a != b:
                    common = _common(graph, u, v) - graph.loop[u] - graph.loop[v]
                    if 2 * common > min(graph.degree[u], graph.degree[v]):
                        parent[max(a, b)] = min(a, b)


@inline
def _common(graph: _Graph, u: int, v: int) -> int:
    """The samples that are in both rows."""
    mine, theirs, total = graph.bits[u], graph.bits[v], 0
    for word in range(len(mine)):
        total += _ones(mine[word] & theirs[word])
    for power in range(len(graph.planes)):
        plane = graph.planes[power]
        for word in range(len(plane)):
            total += _ones(mine[word] & theirs[word] & plane[word]) << power
    return total


@inline
def _find(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_: Any, word: Any) -> Any:
    """How many bits are set."""
    return int64(word), lambda context, builder, signature, values: builder.ctpop(values[0])
