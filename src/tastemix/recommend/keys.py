"""A pair of a person and an item as one number, which sorts by person and then by item."""

import numpy as np

from tastemix.arrays import Ints, run_bounds


def keys(person: Ints, item: Ints) -> Ints:
    return person.astype(np.int64) << 32 | item


def unpacked(pairs: Ints) -> tuple[Ints, Ints]:
    """The people and the items."""
    return (pairs >> 32).astype(np.int32), pairs.astype(np.int32)


def distinct(pairs: Ints) -> Ints:
    """Sorted, without repeats. `np.unique` hashes first, which is several times slower."""
    pairs = np.sort(pairs)
    return pairs[run_bounds(pairs)[:-1]]


def find(among: Ints, pairs: Ints) -> Ints:
    """Where each pair is among sorted ones, or -1."""
    at = among.searchsorted(pairs)
    return np.where(np.append(among, -1)[at] == pairs, at, -1)
