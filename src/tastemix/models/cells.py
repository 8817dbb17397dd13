"""People's observations, and how they are dealt to the lanes of a vector.

The E-step of mixed membership works on a block of people at once. Each person takes 1, 2, 4, 8 or
16 lanes, their *span*, and their cells run down those lanes. So no lane is idle for want of
segments, and sums over segments never cross lanes. A person's span depends on their own history
alone, which keeps their result the same in any company.
"""

from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from tastemix._kernels.jit import step
from tastemix._kernels.simd import SINGLE_LANES, at
from tastemix.arrays import Floats, Ints, group_sums, run_bounds
from tastemix.likelihoods.base import Shard

SHORT = 40  # picks and cells, under which a history is short
# Cells down a lane, past which a person takes twice the lanes. Shallower blocks spend more on each
# person's sums, and deeper ones fall out of the cache.
_DEPTH = 24


class Blocks(NamedTuple):
    """Runs of people with histories of like length. Those in one are all short or all long."""

    people: Ints  # everybody, block after block
    bounds: Ints  # (blocks + 1,) into them
    span: Ints  # of each block's people
    picks: Floats  # float32, of each person in their own order
    deepest: int  # the most cells down a lane

    @classmethod
    def of(cls, shard: Shard) -> "Blocks":
        """The shard's, which are worked out once."""
        if (known := _BLOCKS.get(shard)) is None:
            known = _BLOCKS[shard] = cls._sorted(shard.observation_bounds, shard.times)
        return known

    @classmethod
    def _sorted(cls, bounds: Ints, times: Floats) -> Self:
        cells, picks = np.diff(bounds), group_sums(bounds, times)
        doublings = _DEPTH * np.array([1, 2, 4, 8])
        span = 1 << doublings.searchsorted(cells)
        kind = 4 * span + 2 * (cells > 1) + (np.maximum(cells, picks) < SHORT)
        depth = -(-cells // span)
        key = kind.astype(np.uint16) << 8 | np.minimum(depth, 255).astype(np.uint16)
        people = np.argsort(key, kind="stable")
        runs = run_bounds(kind[people])
        rank = np.arange(len(people)) - np.repeat(runs[:-1], np.diff(runs))
        firsts = np.flatnonzero(rank * span[people] % SINGLE_LANES == 0)
        ends = np.append(firsts, len(people))
        return cls(people, ends, span[people[firsts]], picks, int(depth.max(initial=0)))


_BLOCKS = WeakKeyDictionary[Shard, Blocks]()


class Cells(NamedTuple):
    """People's observations, each a row of a table of probabilities (rows, segments)."""

    bounds: Ints
    row: Ints  # uint32
    times: Floats  # float32
    weight: Floats  # per person
    blocks: Blocks

    @classmethod
    def of(cls, shard: Shard, row: Ints) -> Self:
        """The shard's observations, at these rows of a table."""
        return cls(shard.observation_bounds, row, shard.times, shard.weight, Blocks.of(shard))


@step
def deal(cells: Cells, people: Ints, span: int, rows: Ints, times: Floats) -> int:
    """Lay a block's cells down the lanes of `rows` and `times`, and return how deep they go.

    Places that are left over are observed no times.
    """
    depth = 0
    for person in people:
        length = at(cells.bounds, person + 1) - at(cells.bounds, person)
        depth = max(depth, (length - 1) // span + 1)
    for down in range(depth):
        for lane in range(SINGLE_LANES):
            rows[down, lane], times[down, lane] = 0, 0
    for place in range(len(people)):
        first, stop = at(cells.bounds, people[place]), at(cells.bounds, people[place] + 1)
        own = (stop - first - 1) // span + 1
        for lane in range(place * span, (place + 1) * span):
            for down in range(min(own, stop - first)):
                cell, to = np.uint64(first + down), np.uint64(lane)
                rows[down, to], times[down, to] = cells.row[cell], cells.times[cell]
            first += own
    return depth
