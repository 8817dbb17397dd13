"""Sorting by several small whole numbers at once."""

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data.labels import in_blocks


def sort_keys(*keys: Ints) -> list[Ints]:
    """Sort columns of non-negative integers by the first, then the second, and so on."""
    return _sorted(keys, None)


def sort_into_groups(groups: int, group: Ints, *keys: Ints) -> list[Ints]:
    """Like `sort_keys`, with the bounds of the groups from 0 on in place of the first column."""
    return _sorted((group, *keys), groups)


def _sorted(keys: tuple[Ints, ...], groups: int | None) -> list[Ints]:
    widths = [int(key.max(initial=0)).bit_length() for key in keys]
    if groups is not None:
        widths[0] = max(widths[0], groups.bit_length())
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
    if (half := length // 2 + 1) < length:
        packed.partition(half)  # so that two cores can sort a half each
    in_blocks(length, lambda part: packed[part].sort(), half)
    return packed


def order_by(*keys: Ints) -> Ints:
    """The stable order that sorts by these keys."""
    return sort_keys(*keys, np.arange(len(keys[0]), dtype=np.int32))[-1]


def first_repeat(*keys: Ints) -> int | None:
    """The first position whose keys all came before, if there is one."""
    ordered = sort_keys(*keys)
    repeats = np.logical_and.reduce([key[1:] == key[:-1] for key in ordered])
    return int(order_by(*keys)[1:][repeats].min()) if repeats.any() else None
