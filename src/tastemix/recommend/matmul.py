"""Matrix products in which a person's row never depends on who else is in the batch.

BLAS rounds differently for one row than for many, which would reorder near ties.
"""

from typing import Any

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import inline, kernel, summing_kernel
from tastemix._kernels.simd import Vector, at, load, maximum, splat, store
from tastemix.arrays import Floats, Ints

_PANEL_BYTES = 128  # two vectors


class Panels:
    """A (terms, items) matrix, cut into panels of items that stay in the cache for a block."""

    def __init__(self, matrix: Floats) -> None:
        terms, self.items = matrix.shape
        width = _PANEL_BYTES // matrix.itemsize
        count = -(-self.items // width)
        padded = np.pad(matrix, [(0, 0), (0, count * width - self.items)])
        self._panels = simd.empty(count * terms, width, matrix.dtype.type)
        self._panels[:] = padded.reshape(terms, count, width).swapaxes(0, 1).reshape(-1, width)
        self._width = count * width

    def multiply(self, rows: Floats, floor: float = -np.inf) -> Floats:
        """max(rows @ matrix, floor), as (people, items)."""
        return self.multiply_padded(rows, floor)[:, : self.items]

    def multiply_padded(self, rows: Floats, floor: float) -> Floats:
        """`multiply`, with spare columns that keep it contiguous."""
        number = self._panels.dtype.type
        out = simd.empty(len(rows), self._width, number)
        _multiply(np.ascontiguousarray(rows, number), self._panels, number(0), number(floor), out)
        return out


def sum_rows(bounds: Ints, item: Ints, weight: Floats, rows: Floats) -> Floats:
    """For each person, the weighted sum of their items' rows."""
    out = np.zeros((len(bounds) - 1, rows.shape[1]), np.float32)
    _sum_rows(bounds, item, weight, rows, out)
    return out


def weighed(weights: Floats, rows: Floats) -> Floats:
    """weights @ rows, rounded alike wherever a column stands."""
    total = np.zeros(rows.shape[1], np.float32)
    for weight, row in zip(weights, rows, strict=True):
        total += weight * row
    return total


def gram_product(table: Any, basis: Floats) -> Floats:
    """table.T @ table @ basis for compressed rows, holding nothing as long as the table."""
    out, work = np.zeros_like(basis), np.empty(basis.shape[1], np.float32)
    bounds, column = table.indptr.astype(np.int64), table.indices.astype(np.int32)
    _gram_product(bounds, column, table.data, basis, work, out)
    return out


def dots(of_people: Floats, of_items: Floats, person: Ints, item: Ints) -> Floats:
    """of_people @ of_items.T, only at some pairs."""
    out = np.empty(len(person), np.float32)
    _dots(of_people, of_items, person.astype(np.int32), item.astype(np.int32), out)
    return out


@kernel
def _multiply(rows: Floats, panels: Floats, zero: Any, floor: Any, out: Floats) -> None:
    """Two people go at once. Fewer sums would wait on each other, and more overflow AVX2."""
    terms, width = rows.shape[1], panels.shape[1]
    for panel in range(out.shape[1] // width):
        for one in range(0, len(rows), 2):
            other = min(one + 1, len(rows) - 1)
            ones = others = splat(zero), splat(zero)
            for term in range(terms):
                ones = _plus(ones, rows[one, term], panels, panel * terms + term)
                others = _plus(others, rows[other, term], panels, panel * terms + term)
            for half in range(2):
                column = panel * width + half * width // 2
                store(out, one, column, maximum(ones[half], floor))
                store(out, other, column, maximum(others[half], floor))


@inline
def _plus(sums: Vector, part: float, panels: Floats, row: int) -> Vector:
    left, right = load(panels, row, 0), load(panels, row, panels.shape[1] // 2)
    return sums[0] + part * left, sums[1] + part * right


@kernel
def _sum_rows(bounds: Ints, item: Ints, weight: Floats, rows: Floats, out: Floats) -> None:
    for person in range(len(out)):
        for cell in range(bounds[person], bounds[person + 1]):
            _add(out[person], weight[cell], rows[at(item, cell)])


@kernel
def _gram_product(
    bounds: Ints, column: Ints, weight: Floats, basis: Floats, work: Floats, out: Floats
) -> None:
    for row in range(len(bounds) - 1):
        for k in range(len(work)):
            work[k] = 0
        for cell in range(bounds[row], bounds[row + 1]):
            _add(work, weight[cell], basis[at(column, cell)])
        for cell in range(bounds[row], bounds[row + 1]):
            _add(out[at(column, cell)], weight[cell], work)


@inline
def _add(total: Floats, part: float, row: Floats) -> None:
    for k in range(len(total)):
        total[k] += part * row[k]


@summing_kernel
def _dots(of_people: Floats, of_items: Floats, person: Ints, item: Ints, out: Floats) -> None:
    for pair in range(len(out)):
        left, right, total = of_people[at(person, pair)], of_items[at(item, pair)], np.float32(0)
        for k in range(len(right)):
            total += left[k] * right[k]
        out[pair] = total
