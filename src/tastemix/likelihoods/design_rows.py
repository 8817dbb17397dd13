"""Products of a matrix, such as a design, with one vector of tastes, or of slopes.

Four rows go at once, since each sum alone would wait for its own last term. `rows` picks rows of
the design, and None stands for all of them in order.
"""

import numpy as np

from tastemix._kernels.jit import inline, step
from tastemix._kernels.simd import Vector, add_to, at, exp, load, maximum, minimum, splat, store
from tastemix.arrays import Floats, Ints
from tastemix.likelihoods.items import LOG_LIMIT


@inline
def _row(rows: Ints | None, position: int, count: int) -> np.uint64:
    """Past the end, the last row stands in. Unsigned, which saves the test for a negative index."""
    position = min(position, count - 1)
    if rows is None:
        return np.uint64(position)
    return np.uint64(at(rows, position))


@step
def multiply_rows(
    design: Floats, rows: Ints | None, count: int, tastes: Floats, lane: int, out: Floats, to: int
) -> None:
    """out[i] = row i . tastes, from the lanes at `lane` into those at `to`."""
    for i in range(0, count, 4):
        a, b = _row(rows, i, count), _row(rows, i + 1, count)
        c, d = _row(rows, i + 2, count), _row(rows, i + 3, count)
        w, x, y, z = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
        for term in range(len(tastes)):
            taste = load(tastes, term, lane)
            w, x = w + design[a, term] * taste, x + design[b, term] * taste
            y, z = y + design[c, term] * taste, z + design[d, term] * taste
        store(out, i, to, w)
        store(out, min(i + 1, count - 1), to, x)
        store(out, min(i + 2, count - 1), to, y)
        store(out, min(i + 3, count - 1), to, z)


@step
def weigh_rows(
    design: Floats, rows: Ints, count: int, tastes: Floats, lane: int, out: Floats, to: int
) -> None:
    """The exponentials of `multiply_rows`, kept within range."""
    multiply_rows(design, rows, count, tastes, lane, out, to)
    for i in range(count):
        store(out, i, to, exp(maximum(minimum(load(out, i, to), LOG_LIMIT), -LOG_LIMIT)))


@inline
def _slope(slopes: Floats, position: int, count: int, lane: int) -> Vector:
    return load(slopes, position, lane) if position < count else splat(0.0)


@step
def add_rows(
    design: Floats, rows: Ints, count: int, slopes: Floats, lane: int, out: Floats, to: int
) -> None:
    """out[term] += the sum of row i's term x slopes[i], with lanes as in `multiply_rows`."""
    for i in range(0, count, 4):
        a, b = _row(rows, i, count), _row(rows, i + 1, count)
        c, d = _row(rows, i + 2, count), _row(rows, i + 3, count)
        w, x = _slope(slopes, i, count, lane), _slope(slopes, i + 1, count, lane)
        y, z = _slope(slopes, i + 2, count, lane), _slope(slopes, i + 3, count, lane)
        for term in range(design.shape[1]):
            half = design[a, term] * w + design[b, term] * x
            add_to(out, term, to, half + (design[c, term] * y + design[d, term] * z))
