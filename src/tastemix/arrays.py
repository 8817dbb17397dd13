"""Array types, and ragged arrays: group g of a flat array is `flat[bounds[g]:bounds[g + 1]]`."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def bounds_of(sizes: Ints | Bools) -> Ints:
    """The bounds of consecutive groups with these sizes."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def owners(bounds: Ints) -> Ints:
    """The group of each element."""
    return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))


def take_groups(bounds: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """The bounds and the element positions of `groups`, laid end to end in that order."""
    starts = bounds[groups]
    sizes = bounds[groups + 1] - starts
    taken = bounds_of(sizes)
    positions = np.repeat(starts - taken[:-1], sizes)
    positions += np.arange(len(positions))
    return taken, positions


def keep_elements(bounds: Ints, keep: Bools) -> Ints:
    """The bounds after dropping the elements where `keep` is false. Groups may become empty."""
    return bounds_of(keep)[bounds]


def group_sums(bounds: Ints, values: NDArray[Any]) -> NDArray[Any]:
    """Sum each group along the first axis. An empty group sums to zero."""
    filled = np.diff(bounds) > 0
    dtype = np.int64 if values.dtype == bool else values.dtype
    if filled.all() and len(filled):
        return np.add.reduceat(values, bounds[:-1], dtype=dtype)
    sums = np.zeros((len(filled), *values.shape[1:]), dtype)
    sums[filled] = np.add.reduceat(values, bounds[:-1][filled], dtype=dtype)
    return sums


def top(scores: Floats | Ints, count: int) -> Ints:
    """The positions of the highest scores, in order, without sorting the rest."""
    least = np.partition(scores, -count)[-count] if 0 < count < len(scores) else -np.inf
    few = np.flatnonzero(scores >= least)
    return few[np.argsort(-scores[few], kind="stable")[:count]]


def run_bounds(*keys: NDArray[Any]) -> Ints:
    """The bounds of the runs over which no key changes."""
    changes = np.zeros(len(keys[0]) + 1, bool)
    changes[[0, -1]] = True
    for key in keys:
        changes[1:-1] |= key[1:] != key[:-1]
    return np.flatnonzero(changes)
