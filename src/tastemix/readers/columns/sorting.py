"""Sorting by several small whole numbers at once."""

import numpy as np

from tastemix.arrays import Ints, bounds_of
from tastemix.data.labels import in_blocks, spread
from tastemix.data.rankings import places


def sort_keys(*keys: Ints, groups: int | None = None) -> list[Ints]:
    """Sort columns of non-negative integers by the first, then the second, and so on.

    Given the number of `groups` in the first column, their bounds come back in its place.
    """
    widths = [int(key.max(initial=0)).bit_length() for key in keys]
    widths[0] = max(widths[0], (groups or 0).bit_length())
    if sum(widths) > 63:
        order = order_by(*keys)
        first, *rest = (spread(key, order) for key in keys)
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
        packed.sort()
    return packed


def order_by(*keys: Ints) -> Ints:
    """The stable order that sorts by these keys.

    One pass sorts by as many leading bits as pack beside a row's number. Only rows that it leaves
    tied are sorted by the rest.
    """
    rows = np.arange(len(keys[0]), dtype=np.int32)
    row_bits, leading, widths, rest = len(rows).bit_length(), [], list[int](), []
    for key in keys:
        width = int(key.max(initial=0)).bit_length()
        taken = min(width, 63 - row_bits - sum(widths))
        if taken:
            leading.append(key if taken == width else key >> width - taken)
            widths.append(taken)
        if taken < width:
            rest.append((key, (1 << width - taken) - 1))
    packed = _sorted_numbers((*leading, rows), [*widths, row_bits])
    np.bitwise_and(packed, (1 << row_bits) - 1, out=rows, casting="unsafe")
    if rest:
        packed >>= row_bits
        follows = np.concatenate([[False], packed[1:] == packed[:-1], [False]])
        tied = np.flatnonzero(follows[:-1] | follows[1:])
        run, some = np.cumsum(~follows[tied]), rows[tied]
        rows[tied] = some[order_by(run, *(key[some] & mask for key, mask in rest))]
    return rows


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
