"""The working space of the E-step of mixed membership, for one block of people."""

from typing import NamedTuple, Self

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import inline
from tastemix._kernels.simd import COLUMNS, SINGLE_LANES, Vector, load, splat, store
from tastemix.arrays import Floats, Ints
from tastemix.models.cells import SHORT

# Rows of `work`, with a vector for each segment. The last is the first of `SHORT`.
ODDS, COUNTS, VARIANCE, JOINT, MEAN, KEPT = range(6)
PICKS, WEIGHT, LOG_SCORE = range(3)  # rows of `lanes`: a vector of what each lane's person has


class Space(NamedTuple):
    """Room for one block. The first three have a row for each step down the lanes."""

    rows: Ints
    times: Floats
    table: Floats  # the cells' rows of the table
    work: Floats
    lanes: Floats

    @classmethod
    def of(cls, depth: int, width: int) -> Self:
        """For blocks up to this deep, and a table this wide."""
        wide = simd.empty(KEPT + SHORT + depth, width * SINGLE_LANES, np.float32)
        narrow = simd.empty(3 + 2 * depth, SINGLE_LANES, np.float32)
        rows, times = narrow[:depth].view(np.uint32), narrow[depth:-3]
        return cls(rows, times, wide[:depth], wide[depth:], narrow[-3:])


@inline
def mixed(space: Space, down: int) -> Vector:
    """The sum over segments of odds x table. It goes in parts, which do not wait for each other."""
    total = splat(np.float32(0))
    for first in range(0, space.work.shape[1] // SINGLE_LANES, COLUMNS):
        part = splat(np.float32(0))
        for k in range(first, first + COLUMNS):
            part += get(space.work, ODDS, k) * get(space.table, down, k)
        total += part
    return total


@inline
def get(matrix: Floats, row: int, segment: int) -> Vector:
    """A segment's vector."""
    return load(matrix, row, segment * SINGLE_LANES)


@inline
def put(matrix: Floats, row: int, segment: int, vector: Vector) -> None:
    """Replace a segment's vector."""
    store(matrix, row, segment * SINGLE_LANES, vector)


@inline
def add(matrix: Floats, row: int, segment: int, vector: Vector) -> None:
    """Add to a segment's vector."""
    simd.add_to(matrix, row, segment * SINGLE_LANES, vector)
