"""The sample graph as a SciPy array, for those who want to look at it or bring their own."""

from typing import Any

import numpy as np

from tastemix.arrays import Ints, bounds_of
from tastemix.data import Rankings
from tastemix.errors import InputError
from tastemix.estimation.executors import Executor
from tastemix.neighbors.clustering import components, numbered, packed
from tastemix.neighbors.graph import Thresholds, adjacency
from tastemix.neighbors.samples import MOST_NODES, merged

MOST_EDGES = 50_000_000  # a sparse array takes ten bytes for each
_ROWS = 256  # of the graph, unpacked from bits at once


def sample_graph(samples: Rankings, thresholds: Thresholds, executor: Executor) -> Any:
    """A row per sample, whatever its weight."""
    from scipy import sparse

    count = len(samples.tasks)
    nodes, node = merged(samples, np.ones(count, np.int64))
    if count > nodes.most:
        raise _too_large(f"{count:,} rankings, and the limit at their length is {nodes.most:,}")
    bits = adjacency(nodes, thresholds, executor)
    columns, degrees = [], []
    for first in range(0, count, _ROWS):
        words = bits[node[first : first + _ROWS]].astype("<u8").view(np.uint8)
        rows = np.unpackbits(words, 1, bitorder="little").view(bool).take(node, axis=1)
        np.fill_diagonal(rows[:, first:], False)
        degrees.append(np.count_nonzero(rows, axis=1))
        columns.append((np.flatnonzero(rows) % count).astype(np.int32))
        if sum(map(len, columns)) > 2 * MOST_EDGES:
            raise _too_large(f"more than {MOST_EDGES:,} edges")
    column, bounds = np.concatenate(columns), bounds_of(np.concatenate(degrees)).astype(np.int32)
    return sparse.csr_array((np.ones(len(column), bool), column, bounds), (count, count))


def is_graph(source: Any) -> bool:
    """An array of rankings with three places or more cannot be all 0 and 1."""
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return source.dtype == bool or (source.shape[1] > 2 and bool(np.isin(source, (0, 1)).all()))
    return hasattr(source, "tocsr")


def clusters(matrix: Any) -> Ints:
    """Algorithm 1 on any symmetric adjacency matrix. The diagonal is ignored."""
    from scipy import sparse

    matrix, count = sparse.csr_array(matrix, dtype=bool), matrix.shape[0]
    if matrix.shape != (count, count) or not 0 < count <= MOST_NODES or (matrix != matrix.T).nnz:
        raise InputError(f"A graph must be a symmetric matrix of 1 to {MOST_NODES:,} rows.")
    bits = np.vstack([packed(matrix[at : at + _ROWS].toarray()) for at in range(0, count, _ROWS)])
    return numbered(*components(bits, np.ones(count, np.int64)), np.ones(count))


def _too_large(size: str) -> InputError:
    return InputError(
        f"This graph has {size}, too many to write out. Take a sample, or pass the rankings "
        "straight to tm.common_neighbors."
    )
