"""The k largest of many numbers, by a heap. Of two equal ones, the earlier item wins."""

import numpy as np

from tastemix._kernels.jit import inline, kernel, step
from tastemix.arrays import Floats, Ints

NOTHING = 1e-250  # a weight of zero is stored as 1e-300, and must not fill up a list
_STRIDE = 64


def top_k(keys: Floats, n: int) -> Ints:
    """The columns of each row's n largest positive keys, largest first, and then -1."""
    columns = np.empty((len(keys), min(n, keys.shape[1])), np.int32)
    _top_k(np.ascontiguousarray(keys), np.empty(columns.shape[1]), columns)
    return columns


def filled(columns: Ints) -> tuple[Ints, Ints, Ints]:
    """The row, place and column of whatever is not -1."""
    row, place = np.nonzero(columns >= 0)
    return row, place, columns[row, place]


@kernel
def _top_k(keys: Floats, heap: Floats, columns: Ints) -> None:
    for row in range(len(keys)):
        held = columns[row]
        empty(heap, held)
        for first in range(0, keys.shape[1], _STRIDE):
            some = keys[row, first : first + _STRIDE]
            least, above = heap[0], 0
            for column in range(len(some)):  # no branch, so it runs in vectors
                above += some[column] > least
            for column in range(len(some) if above else 0):
                offer(heap, held, some[column], first + column)
        drain(heap, held)


@inline
def empty(heap: Floats, held: Ints) -> None:
    """Start a heap of keys and their items, whose root is the worst so far."""
    for place in range(len(heap)):
        heap[place], held[place] = NOTHING, -1


@inline
def offer(heap: Floats, held: Ints, key: float, item: int) -> None:
    """Let an item in if it beats the worst."""
    if _worse(heap[0], held[0], key, item):
        _sink(heap, held, len(heap), np.float64(key), np.int32(item))


@step
def drain(heap: Floats, held: Ints) -> None:
    """Sort the heap, best first. Places that were never filled come last, as item -1."""
    for size in range(len(heap) - 1, 0, -1):
        key, item = heap[size], held[size]
        heap[size], held[size] = heap[0], held[0]
        _sink(heap, held, size, key, item)


@inline
def _worse(key: float, item: int, other_key: float, other_item: int) -> bool:
    return key < other_key or (key == other_key and item > other_item)


@step
def _sink(heap: Floats, held: Ints, size: int, key: np.float64, item: np.int32) -> None:
    """Replace the root."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _worse(heap[child + 1], held[child + 1], heap[child], held[child]):
            child += 1
        if not _worse(heap[child], held[child], key, int(item)):
            break
        heap[place], held[place] = heap[child], held[child]
        place = child
    heap[place], held[place] = key, item
