"""Theorem 1: two mixtures that short rankings cannot tell apart."""

import numpy as np

from tastemix.arrays import Ints


def parity_orders(i: int) -> tuple[Ints, Ints]:
    """The orders of 1 ... 2^(i+1) that swap an even, and an odd, number of the first i + 1 pairs.

    A subset of 2i + 1 items misses a member of some pair. Swapping that pair changes the parity
    and leaves the subset's ranking as it was, so it matches the two mixtures order for order.
    """
    count = 2 ** (i + 1)
    swaps = np.arange(count)[:, None] >> np.arange(i + 1) & 1
    orders = np.tile(np.arange(count), (count, 1))
    orders[:, : 2 * i + 2] ^= np.repeat(swaps, 2, axis=1)
    odd = swaps.sum(axis=1) % 2 == 1
    return orders[~odd] + 1, orders[odd] + 1
