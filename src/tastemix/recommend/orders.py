"""The times and orders of a log's lines."""

import numpy as np

from tastemix.arrays import Floats, Ints, owners, run_bounds
from tastemix.data import Purchases

DAY = 86_400e6  # in microseconds, the unit of dates


def times_of(data: Purchases, lines: slice = slice(None)) -> Floats:
    """Each line's time as a number: 0 if there is none."""
    if data.time is None:
        return np.zeros(len(data.item[lines]))
    time = data.time[lines]
    return (time.view(np.int64) if time.dtype.kind == "M" else time).astype(float)


def orders_of(data: Purchases) -> Ints:
    """Each line's order, numbered from 0 by person.

    Where the log names no orders, a customer's day is one. With numbered times each time is one,
    and with no times a whole history.
    """
    person = owners(data.line_bounds)
    if data.order is not None:
        within = data.order.astype(np.int64)
    elif data.time is None:
        return owners(run_bounds(person))
    elif data.time.dtype.kind == "M":
        within = data.time.astype("datetime64[D]").view(np.int64)
    else:
        within = np.unique(data.time, return_inverse=True)[1]
    key = (person.astype(np.int64) << 32) + (within - within.min(initial=0))
    by_order, order = np.argsort(key), np.empty(len(key), np.int32)
    order[by_order] = owners(run_bounds(key[by_order]))
    return order
