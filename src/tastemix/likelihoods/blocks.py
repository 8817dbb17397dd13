"""A shard's units in blocks, each so small that all of a pass's steps find it in the cache."""

from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix.arrays import Ints, owners
from tastemix.likelihoods.base import Unit
from tastemix.likelihoods.draws import Draws
from tastemix.likelihoods.packing import DrawShard

_UNITS = 128  # whose probabilities fit the first level of the cache
_ENTRIES = 500  # of a design that seldom repeats, whose weights and tallies fit the second


class Blocks(NamedTuple):
    """With attributes, each block has its own table, for the rows of the design that it uses."""

    size: int  # units in a block
    draws: Draws  # whose rows are those of their block's table
    table_rows: int  # the most that a table has
    design_rows: Ints  # of one block after another...
    bounds: Ints  # ...and where each block's begin


def blocks_of(shard: DrawShard, unit: Unit, items: int) -> Blocks:
    """They are worked out once for a shard."""
    blocks: Blocks | None = shard.derived.get((Blocks, unit))
    if blocks is None:
        blocks = _of_items(shard, unit, items) if shard.design is None else _of_design(shard, unit)
        shard.derived[Blocks, unit] = blocks
    return blocks


def _of_items(shard: DrawShard, unit: Unit, items: int) -> Blocks:
    """A tally of open draws ends with a walk over the catalogue, which a block must outweigh."""
    least = min(4 * items, len(shard.units[unit])) if shard.draws.open else 1
    unused = np.arange(0)
    return Blocks(
        simd.padded(least, _UNITS), shard.draws, items * (1 + shard.mirrored), unused, unused
    )


def _of_design(shard: DrawShard, unit: Unit) -> Blocks:
    """Where each row recurs many times, one block is best, which weighs it just once."""
    draws, units, rows = shard.draws, shard.units[unit], max(shard.table_rows, 1)
    size = len(units) if 4 * rows < shard.size else _ENTRIES * len(units) // max(shard.size, 1)
    size = simd.padded(max(size, 1))
    block = owners(draws.bounds[np.append(units[:-1:size], units[-1])]).astype(np.int64)
    used, place = np.unique(block * rows + draws.row, return_inverse=True)
    bounds = used.searchsorted(rows * np.arange(simd.padded(len(units) - 1, size) // size + 1))
    own = draws._replace(row=(place - bounds[block]).astype(np.uint32))
    return Blocks(size, own, int(np.diff(bounds).max(initial=0)), used % rows, bounds)
