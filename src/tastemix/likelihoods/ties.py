"""The exact probability that a tied group is picked, in any order, before everything else."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tastemix._kernels.jit import inline, step
from tastemix._kernels.simd import (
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
from tastemix.arrays import Floats, Ints

SMALL = 8  # up to here, summing over subsets is cheaper than integrating
WORK_ROWS = 3 << SMALL
_INVERSE, _REACH = 1 << SMALL, 2 << SMALL  # the rows of 1 / (w(S) + rest), and of dlog P / dP(S)
_TINY = 1e-300
_RUNG = math.log(2)


def cost(sizes: Ints) -> int:
    """The untied picks that take as long as picks in ties of these sizes."""
    return int(np.minimum(1 << np.minimum(sizes - 1, SMALL), 64).sum())


@step
def tie(
    members: Floats, size: int, rest: Vector, slopes: Floats, work: Floats, sloping: bool
) -> Vector:
    """log P(the first `size` weights in `members` all come before a total weight `rest`).

    If `sloping`, `slopes` receives the derivative by each member's log weight. `work` has
    `WORK_ROWS` rows, and at least two per member.
    """
    for member in range(size):
        store(slopes, member, 0, splat(0.0))
    if size <= SMALL:
        _over_subsets(members, size, rest, work)
        if sloping:
            _back_over_subsets(members, size, slopes, work)
        return log(load(work, (1 << size) - 1, 0))
    return _by_integral(members, size, rest, slopes, work, sloping)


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
def _by_integral(
    members: Floats, size: int, rest: Vector, slopes: Floats, work: Floats, sloping: bool
) -> Vector:
    """P = integral over t > 0 of e^-t prod(1 - exp(-t w_i / rest)).

    In log t the integrand is log-concave, with a width of at least 1 / sqrt(size), so the
    trapezoid rule is exact to rounding. Its nodes lie on *ladders* whose rungs double t, since a
    factor p then becomes p (2 - p) with no exponential. A walk from past the peak finds their foot.
    """
    foot, rungs = math.log(size + 40.0 + 10.0 * math.sqrt(size)) + _RUNG, 0
    peak, area, height = splat(-1e300), splat(0.0), splat(0.0)
    while any_below(peak - 34.0, height):
        foot, rungs = foot - _RUNG, rungs + 1
        _set_factors(members, size, math.exp(foot) / rest, work)
        height = _log_product(size, work) + (foot - math.exp(foot))
        peak = maximum(peak, height)
    ladders = math.ceil(_RUNG * math.sqrt(size + 1.0) / 0.6)
    for ladder in range(ladders):
        log_t = foot + _RUNG * ladder / ladders
        t = math.exp(log_t)
        _set_factors(members, size, t / rest, work)
        for _ in range(rungs - 1):
            height = _log_product(size, work) + (log_t - t)
            top = maximum(peak, height)
            old, new = exp(peak - top), exp(height - top)
            peak, area, log_t, t = top, area * old + new, log_t + _RUNG, 2 * t
            for member in range(size):
                picked = load(work, member, 0)
                store(work, member, 0, picked * (2.0 - picked))
                if sloping:
                    x = load(work, size + member, 0)
                    slope = x * (1.0 - picked) / picked
                    store(slopes, member, 0, load(slopes, member, 0) * old + slope * new)
                    store(work, size + member, 0, minimum(x + x, 700.0))
    for member in range(size):
        store(slopes, member, 0, load(slopes, member, 0) / area)
    return peak + log(area * (_RUNG / ladders))


@inline
def _set_factors(members: Floats, size: int, rate: Vector, work: Floats) -> None:
    """Fill `work` with each member's 1 - exp(-x), and then with each x = weight x rate."""
    for member in range(size):
        x = minimum(maximum(load(members, member, 0) * rate, 1e-200), 700.0)
        series = x * (1.0 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24))))  # no cancellation near 0
        store(work, member, 0, where_below(x, 1e-3, series, 1.0 - exp(0.0 - x)))
        store(work, size + member, 0, x)


@inline
def _log_product(size: int, work: Floats) -> Vector:
    banked, product = splat(0.0), splat(1.0)
    for member in range(size):
        product *= load(work, member, 0)
        if any_below(product, 1e-100):
            banked, product = banked + log(product), splat(1.0)
    return banked + log(product)
