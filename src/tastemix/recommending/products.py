"""Matrix products in which a person's row never depends on who else is in the batch.

BLAS rounds differently for one row than for many, which would reorder near ties.
"""

from typing import Any

import numpy as np

from tastemix import simd
from tastemix.arrays import Floats, Ints
from tastemix.jit import kernel
from tastemix.simd import at, load, maximum, splat, store

_PANEL_BYTES = 256  # four vectors


class Table:
    """A (terms, items) matrix, cut into panels of items that stay in the cache for a block."""

    def __init__(self, matrix: Floats) -> None:
        terms, self.items = matrix.shape
        width = _PANEL_BYTES // matrix.itemsize
        count = -(-self.items // width)
        padded = np.pad(matrix, [(0, 0), (0, count * width - self.items)])
        self._panels = simd.empty(count * terms, width, matrix.dtype.type)
        self._panels[:] = padded.reshape(terms, count, width).swapaxes(0, 1).reshape(-1, width)
        self._width = count * width

    def mix(self, odds: Floats, floor: float = -np.inf) -> Floats:
        """max(odds @ matrix, floor), as (people, items)."""
        number = self._panels.dtype.type
        out = np.empty((len(odds), self._width), number)
        _mix(np.ascontiguousarray(odds, number), self._panels, number(0), number(floor), out)
        return out[:, : self.items]


def sum_rows(bounds: Ints, item: Ints, weight: Floats, rows: Floats) -> Floats:
    """For each person, the weighted sum of their items' rows."""
    out = np.zeros((len(bounds) - 1, rows.shape[1]), np.float32)
    _sum_rows(bounds, item, weight, rows, out)
    return out


@kernel
def _mix(odds: Floats, panels: Floats, zero: Any, floor: Any, out: Floats) -> None:
    terms, width = odds.shape[1], panels.shape[1]
    lanes = width // 4
    for panel in range(out.shape[1] // width):
        for person in range(len(odds)):
            a = b = c = d = splat(zero)
            for term in range(terms):
                part, row = odds[person, term], panel * terms + term
                a += part * load(panels, row, 0)
                b += part * load(panels, row, lanes)
                c += part * load(panels, row, 2 * lanes)
                d += part * load(panels, row, 3 * lanes)
            first = panel * width
            store(out, person, first, maximum(a, floor))
            store(out, person, first + lanes, maximum(b, floor))
            store(out, person, first + 2 * lanes, maximum(c, floor))
            store(out, person, first + 3 * lanes, maximum(d, floor))


@kernel
def _sum_rows(bounds: Ints, item: Ints, weight: Floats, rows: Floats, out: Floats) -> None:
    for person in range(len(out)):
        for cell in range(bounds[person], bounds[person + 1]):
            part, row = weight[cell], at(item, cell)
            for column in range(rows.shape[1]):
                out[person, column] += part * rows[row, column]
