"""Cutting people into runs, so that what is worked out for each fits in memory."""

import numpy as np

from tastemix.arrays import Ints


def by_count(people: Ints, most: int) -> list[Ints]:
    """Runs of `most` people, but never of fewer than one."""
    step = max(most, 1)
    return np.split(people, range(step, len(people), step))


def by_load(bounds: Ints, load: int) -> list[Ints]:
    """Runs of about this load, where person p brings `bounds[p + 1] - bounds[p]` of it."""
    people, step = np.arange(len(bounds) - 1), max(load, 1)
    cuts = np.unique(np.searchsorted(bounds, np.arange(step, bounds[-1], step)))
    return np.split(people, cuts[cuts < len(people)])
