"""Sorting by several small whole numbers at once."""

import numpy as np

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
        order = order_by(*keys)
        first, *rest = (key[order] for key in keys)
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

    Keys too wide to pack beside a row's number are sorted in passes, the least important first.
    """
    rows = np.arange(len(keys[0]), dtype=np.int32)
    room = 63 - len(rows).bit_length()
    passes: list[list[Ints]] = [[]]
    left = room
    for key in keys:
        width = int(key.max(initial=0)).bit_length()
        digits = [(key, width)]
        if width > room:
            digits = [(key >> room, width - room), (key & (1 << room) - 1, room)]
        for digit, bits in digits:
            if bits > left:
                passes, left = [*passes, []], room
            passes[-1].append(digit)
            left -= bits
    order = sort_keys(*passes.pop(), rows)[-1]
    for digits_left in reversed(passes):
        order = order[sort_keys(*(digit[order] for digit in digits_left), rows)[-1]]
    return order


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
