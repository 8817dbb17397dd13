"""Sorting by several small whole numbers at once."""

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data.labels import in_blocks


def sort_keys(*keys: Ints) -> list[Ints]:
    """Sort columns of non-negative integers by the first, then the second, and so on."""
    widths = [int(key.max(initial=0)).bit_length() for key in keys]
    if sum(widths) > 63:
        frame = pl.DataFrame({str(position): key for position, key in enumerate(keys)})
        return [column.to_numpy(writable=True) for column in frame.sort(frame.columns)]
    # Packed into one number, the rows sort ten times faster than through a permutation.
    length = len(keys[0])
    packed, columns = np.zeros(length, np.int64), [np.empty_like(key) for key in keys]

    def pack(part: slice) -> None:
        block = packed[part]
        for key, width in zip(keys, widths, strict=True):
            block <<= width
            block |= key[part]

    def unpack(part: slice) -> None:
        block = packed[part]
        for column, width in zip(columns[::-1], widths[::-1], strict=True):
            np.bitwise_and(block, (1 << width) - 1, out=column[part], casting="unsafe")
            block >>= width

    in_blocks(length, pack)
    half = length // 2 + 1
    if half < length:
        packed.partition(half)  # so that two cores can sort a half each
    in_blocks(length, lambda part: packed[part].sort(), half)
    in_blocks(length, unpack)
    return columns


def order_by(*keys: Ints) -> Ints:
    """The stable order that sorts by these keys."""
    return sort_keys(*keys, np.arange(len(keys[0]), dtype=np.int32))[-1]


def first_repeat(*keys: Ints) -> int | None:
    """The first position whose keys all came before, if there is one."""
    ordered = sort_keys(*keys)
    repeats = np.logical_and.reduce([key[1:] == key[:-1] for key in ordered])
    return int(order_by(*keys)[1:][repeats].min()) if repeats.any() else None
