"""What foretells a repeat purchase: recency and frequency, for each item that a person bought."""

from typing import NamedTuple

import numpy as np

from tastemix._kernels.jit import kernel
from tastemix.arrays import Floats, Ints, group_sums, owners, run_bounds
from tastemix.data import Purchases
from tastemix.recommend.orders import times_of

# Times are measured in spans of the training log, so days, weeks and years all work.
_HALF_LIVES = np.array([[1 / 64], [1 / 16], [1 / 4]], np.float32)
TERMS = 10 + 2 * len(_HALF_LIVES)
FADED_COUNT = 9 + len(_HALF_LIVES)  # the term that is the log of the count, fading most slowly


class RepeatFeatures(NamedTuple):
    """A cell for each item that a person has bought, sorted by person, then item."""

    bounds: Ints
    person: Ints
    item: Ints
    recency: Floats  # from 0 to 1, by the age of the last purchase
    terms: Floats  # (TERMS, cells)


def repeat_features(data: Purchases, span: float) -> RepeatFeatures:
    """Ages count back from each person's own last purchase, so nobody else's history matters."""
    buyer, time = owners(data.line_bounds), times_of(data)
    lines = run_bounds(buyer, data.item)
    first, last = lines[:-1], lines[1:] - 1
    person = buyer[first]
    bounds = np.searchsorted(lines, data.line_bounds)
    now = np.full(len(data.people), -np.inf)
    np.maximum.at(now, person, time[last])
    age = np.minimum((now[buyer] - time) / span, 4).astype(np.float32)

    faded = np.vstack([data.count, np.exp2(-age / _HALF_LIVES)])
    counts, visits = np.zeros((len(faded), len(first)), np.float32), np.ones(len(first), np.float32)
    _tally(lines, faded, time, counts, visits)
    totals = group_sums(bounds, counts.T).T
    idle, known = np.log(age[last] + 0.02), np.log(age[first] + 0.02)
    size = np.log(totals[0] + 5)[person]
    terms = [
        np.log(counts[0] + 0.1),
        np.log(visits),
        1 / visits,
        idle,
        known,
        idle * np.log(visits),
        np.log(age[first] - age[last] + 0.02),
        size,
        size * size / 10,
        np.log(np.diff(bounds) + 5)[person],
        *np.log(counts[1:] + 0.1),
        *np.log(totals[1:] + 1)[:, person],
    ]
    recency = np.exp2(-age[last] / _HALF_LIVES[-1])
    return RepeatFeatures(bounds, person, data.item[first], recency, np.array(terms, np.float32))


@kernel
def _tally(lines: Ints, faded: Floats, time: Floats, counts: Floats, visits: Floats) -> None:
    """Sum each cell's lines, and count their later times. Most cells are too short for NumPy."""
    for cell in range(len(visits)):
        for line in range(lines[cell], lines[cell + 1]):
            visits[cell] += line > lines[cell] and time[line] != time[line - 1]
            for row in range(len(_HALF_LIVES) + 1):
                counts[row, cell] += faded[row, line]
