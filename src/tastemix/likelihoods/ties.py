"""The exact probability that a tied group is picked, in any order, before everything else."""

import math

from numba.cpython.unsafe.numbers import trailing_zeros

from tastemix.arrays import Floats
from tastemix.jit import inline, step
from tastemix.simd import (
    Vector,
    add_to,
    any_below,
    exp,
    load,
    log,
    maximum,
    minimum,
    splat,
    store,
    where_below,
)

SMALL = 8  # up to here, summing over subsets is cheaper than integrating
WORK_ROWS = 3 << SMALL
_INVERSE, _REACH = 1 << SMALL, 2 << SMALL  # the rows of 1 / (w(S) + rest), and of dlog P / dP(S)
_TINY = 1e-300


@step
def tie(
    members: Floats, size: int, rest: Vector, slopes: Floats, work: Floats, sloping: bool
) -> Vector:
    """log P(the first `size` weights in `members` all come before a total weight `rest`).

    If `sloping`, `slopes` receives the derivative by each member's log weight. `work` has
    `WORK_ROWS` rows, and at least one per member.
    """
    for member in range(size):
        store(slopes, member, 0, splat(0.0))
    if size <= SMALL:
        _over_subsets(members, size, rest, work)
        if sloping:
            _back_over_subsets(members, size, slopes, work)
        return log(load(work, (1 << size) - 1, 0))
    return _by_integral(members, size, rest, slopes, work)


@inline
def _over_subsets(members: Floats, size: int, rest: Vector, work: Floats) -> None:
    """Row S of `work` becomes P(S) = sum over i in S of w_i P(S - i) / (w(S) + rest)."""
    store(work, 0, 0, splat(1.0))
    for subset in range(1, 1 << size):
        total, paths, left = rest, splat(0.0), subset
        while left:
            member, left = trailing_zeros(left), left & left - 1
            total += load(members, member, 0)
            paths += load(members, member, 0) * load(work, subset ^ 1 << member, 0)
        store(work, _INVERSE + subset, 0, 1.0 / total)
        store(work, subset, 0, maximum(paths * load(work, _INVERSE + subset, 0), _TINY))


@inline
def _back_over_subsets(members: Floats, size: int, slopes: Floats, work: Floats) -> None:
    """The same sums in reverse give the derivatives."""
    full = (1 << size) - 1
    for subset in range(full):
        store(work, _REACH + subset, 0, splat(0.0))
    store(work, _REACH + full, 0, 1.0 / load(work, full, 0))
    for subset in range(full, 0, -1):
        left, reach = subset, load(work, _REACH + subset, 0)
        while left:
            member, left = trailing_zeros(left), left & left - 1
            smaller = subset ^ 1 << member
            flow = reach * (load(members, member, 0) * load(work, _INVERSE + subset, 0))
            add_to(work, _REACH + smaller, 0, flow)
            add_to(slopes, member, 0, flow * (load(work, smaller, 0) - load(work, subset, 0)))


@inline
def _by_integral(members: Floats, size: int, rest: Vector, slopes: Floats, work: Floats) -> Vector:
    """P = integral over t > 0 of e^-t prod(1 - exp(-t w_i / rest)).

    In log t the integrand is log-concave, with a width of at least 1 / sqrt(size), so the
    trapezoid rule is exact to rounding. The walk starts past the peak and ends in the far tail.
    """
    gap = 0.6 / math.sqrt(size + 1.0)
    log_t = math.log(size + 40.0 + 10.0 * math.sqrt(size))
    peak, area, height = splat(-1e300), splat(0.0), splat(0.0)
    while any_below(peak - 34.0, height):
        t = math.exp(log_t)
        height, product, rate = splat(log_t - t), splat(1.0), t / rest
        for member in range(size):
            x = minimum(maximum(load(members, member, 0) * rate, 1e-200), 700.0)
            survives = exp(0.0 - x)
            series = x * (1.0 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24))))  # no cancellation near 0
            picked = where_below(x, 1e-3, series, 1.0 - survives)
            store(work, member, 0, x * survives / picked)
            product *= picked
            if any_below(product, 1e-100):
                height, product = height + log(product), splat(1.0)
        height += log(product)
        top = maximum(peak, height)
        old, new = exp(peak - top), exp(height - top)
        peak, area = top, area * old + new
        for member in range(size):
            store(slopes, member, 0, load(slopes, member, 0) * old + load(work, member, 0) * new)
        log_t -= gap
    for member in range(size):
        store(slopes, member, 0, load(slopes, member, 0) / area)
    return peak + log(area * gap)
