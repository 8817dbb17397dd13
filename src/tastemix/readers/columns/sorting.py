"""Sorting by several small whole numbers at once."""

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of
from tastemix.data.labels import in_blocks
from tastemix.data.rankings import places


def sort_keys(*keys: Ints, groups: int | None = None) -> list[Ints]:
    """Sort columns of non-negative integers by the first, then the second, and so on.

    Given the number of `groups` in the first column, their bounds come back in its place.
    """
    widths = [int(key.max(initial=0)).bit_length() for key in keys]
    widths[0] = max(widths[0], (groups or 0).bit_length())
    if sum(widths) > 63:
        frame = pl.DataFrame({str(position): key for position, key in enumerate(keys)})
        first, *rest = (column.to_numpy(writable=True) for column in frame.sort(frame.columns))
        return [first if groups is None else first.searchsorted(np.arange(groups + 1)), *rest]
    packed = _sorted_numbers(keys, widths)
    bounds = []
    if groups is not None:
        bounds = [packed.searchsorted(np.arange(groups + 1, dtype=packed.dtype) << sum(widths[1:]))]
    columns = [np.empty_like(key) for key in keys[len(bounds) :]]

    def unpack(part: slice) -> None:
        block = packed[part]
        for column, width in zip(columns[::-1], widths[::-1], strict=False):
            np.bitwise_and(block, (1 << width) - 1, out=column[part], casting="unsafe")
            block >>= width

    in_blocks(len(packed), unpack)
    return bounds + columns


def _sorted_numbers(keys: tuple[Ints, ...], widths: list[int]) -> Ints:
    """Packed into one number, the rows sort ten times faster than through a permutation."""
    length = len(keys[0])
    packed: Ints = np.zeros(length, np.uint32 if sum(widths) <= 32 else np.int64)

    def pack(part: slice) -> None:
        block = packed[part]
        for key, width in zip(keys, widths, strict=True):
            block <<= width
            block |= key[part].astype(block.dtype)

    in_blocks(length, pack)
    if (packed[1:] < packed[:-1]).any():
        packed.partition(half := (length + 1) // 2)  # so that two cores can sort a half each
        in_blocks(length, lambda part: packed[part].sort(), half)
    return packed


def order_by(*keys: Ints) -> Ints:
    """The stable order that sorts by these keys."""
    return sort_keys(*keys, np.arange(len(keys[0]), dtype=np.int32))[-1]


def turns(group: Ints) -> Ints:
    """How many earlier rows are in each row's group."""
    turn = np.empty(len(group), np.int32)
    turn[order_by(group)] = places(bounds_of(np.bincount(group))) - 1
    return turn


def first_repeat(*keys: Ints) -> int | None:
    """The first position whose keys all came before, if there is one."""
    widths = [int(key.max(initial=0)).bit_length() for key in keys]
    ordered = sort_keys(*keys) if sum(widths) > 63 else [_sorted_numbers(keys, widths)]
    repeats = np.logical_and.reduce([key[1:] == key[:-1] for key in ordered])
    return int(order_by(*keys)[1:][repeats].min()) if repeats.any() else None
