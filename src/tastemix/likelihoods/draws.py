"""Plackett-Luce kernels (equations 1 and 2 of Ammar, Oh, Shah and Voloch 2014).

A *draw* lists rows of the weight table: its picks in order, then what was offered and left. In an
*open* draw the rest of the catalogue was offered too. A ranking or a choice is one draw, and a
best-worst task is two. Denominators are summed from the last place upwards, so nothing cancels.

`tied` and `pool` are None where there are no ties or the draws are closed, and Numba then
compiles the kernels without those branches.
"""

from typing import NamedTuple

import numpy as np

from tastemix._kernels.jit import inline, kernel
from tastemix._kernels.simd import (
    LANES,
    Vector,
    add_to,
    any_below,
    at,
    empty,
    load,
    log,
    maximum,
    minimum,
    rarely,
    splat,
    store,
    where_below,
    zeros,
)
from tastemix.arrays import Bools, Floats, Ints
from tastemix.likelihoods.ties import WORK_ROWS, tie


class Draws(NamedTuple):
    """The draws of one shard."""

    bounds: Ints  # (draws + 1,) into `row`
    picks: Ints  # (draws,) how many of a draw's rows were picked
    row: Ints
    open: bool
    longest: int


class Pool(NamedTuple):
    """The catalogue behind open draws.

    What a draw leaves is the total less its picks, unless that would cancel. Such a *steep* draw
    sums over the *head*, which holds each lane's heaviest items, and subtracts only from the tail.
    """

    totals: Floats  # (2, lanes) of everything, and of the tail
    head: Ints
    in_head: Bools

    @classmethod
    def all_in_head(cls, items: int, lanes: int) -> "Pool":
        """Always safe, and quick for a short catalogue, once the first totals are filled in."""
        return cls(zeros(2, lanes), np.arange(items), np.ones(items, bool))


class Scratch(NamedTuple):
    """Working space for one call."""

    inverses: Floats
    members: Floats
    slopes: Floats
    work: Floats
    picked_by: Ints  # per item, the last steep draw that picked it

    @classmethod
    def of(cls, draws: Draws, pool: Pool | None) -> "Scratch":
        places = draws.longest + 1
        space = empty(5 * places + WORK_ROWS, LANES)
        inverses, members, slopes = (space[i * places : (i + 1) * places] for i in range(3))
        picked_by = np.full(0 if pool is None else len(pool.in_head), -1)
        return cls(inverses, members, slopes, space[3 * places :], picked_by)


@inline
def _left_over(
    weights: Floats, lane: int, draws: Draws, draw: int, pool: Pool | None, picked_by: Ints
) -> tuple[Vector, bool]:
    """The weight that a draw did not pick, and whether the draw is steep."""
    first, stop = at(draws.bounds, draw), at(draws.bounds, draw + 1)
    listed = splat(0.0)
    for entry in range(first + at(draws.picks, draw) if pool is None else first, stop):
        listed += load(weights, at(draws.row, entry), lane)
    if pool is None:
        return listed, False
    total = load(pool.totals, 0, lane)
    if rarely(any_below(total * (1 - 1e-5), listed)):
        return _steep_rest(weights, lane, draws.row[first:stop], draw, pool, picked_by), True
    return total - listed, False


@inline
def _steep_rest(
    weights: Floats, lane: int, picked: Ints, draw: int, pool: Pool, picked_by: Ints
) -> Vector:
    rest = load(pool.totals, 1, lane)
    for row in picked:
        picked_by[row] = draw
        if not pool.in_head[row]:
            rest -= load(weights, row, lane)
    rest = maximum(rest, 0.0)
    for row in pool.head:
        if picked_by[row] != draw:
            rest += load(weights, row, lane)
    return rest


@inline
def _tie_of(
    weights: Floats, lane: int, rows: Ints, rest: Vector, scratch: Scratch, sloping: bool
) -> tuple[Vector, Vector]:
    """The log probability of a tie, and its weight. Its slopes can be left in the scratch space."""
    total = splat(0.0)
    for member in range(len(rows)):
        weight = load(weights, rows[member], lane)
        store(scratch.members, member, 0, weight)
        total += weight
    return tie(scratch.members, len(rows), rest, scratch.slopes, scratch.work, sloping), total


@kernel
def log_probabilities(
    weights: Floats,
    draws: Draws,
    tied: Ints | None,
    pool: Pool | None,
    units: Ints,
    scratch: Scratch,
    out: Floats,
) -> None:
    """Fill `out` (units, lanes). `units` bounds each unit's draws; `tied` sizes each pick's tie."""
    for lane in range(0, weights.shape[1], LANES):
        for unit in range(len(units) - 1):
            # Running products save a logarithm and a division for each pick.
            banked, above, below = splat(0.0), splat(1.0), splat(1.0)
            for draw in range(at(units, unit), at(units, unit + 1)):
                rest, _ = _left_over(weights, lane, draws, draw, pool, scratch.picked_by)
                first = at(draws.bounds, draw)
                stop = first + at(draws.picks, draw)
                while stop > first:
                    if tied is not None and at(tied, stop - 1) > 1:
                        rows = draws.row[stop - at(tied, stop - 1) : stop]
                        log_tie, weight = _tie_of(weights, lane, rows, rest, scratch, False)
                        banked, rest, stop = banked + log_tie, rest + weight, stop - len(rows)
                        continue
                    stop -= 1
                    weight = load(weights, at(draws.row, stop), lane)
                    rest += weight
                    above, below = above * weight, below * rest
                    if rarely(any_below(above, 1e-140) | any_below(1e140, below)):
                        banked += log(above) - log(below)
                        above, below = splat(1.0), splat(1.0)
            # A probability is left positive, and one that is a logarithm already is not.
            chance = above / below
            if rarely(any_below(banked, 0.0)):
                chance = minimum(0.0, banked + log(chance))
            store(out, unit, lane, chance)
        for unit in range(len(units) - 1):  # in a loop of their own, logarithms overlap
            chance = load(out, unit, lane)
            store(out, unit, lane, where_below(0.0, chance, log(chance), chance))


@kernel
def tally(
    weights: Floats,
    draws: Draws,
    tied: Ints | None,
    pool: Pool | None,
    units: Ints,
    scratch: Scratch,
    mass: Floats,
    wins: Floats,
    exposure: Floats,
) -> None:
    """Add each row's picks, and 1 / denominator for each pick that it was on offer for.

    A unit counts `mass[unit, lane]` times. The gradient by log weight is wins - weight x exposure.
    """
    inverses = scratch.inverses
    for lane in range(0, weights.shape[1], LANES):
        to_all, to_tail = splat(0.0), splat(0.0)  # open draws' exposure, added once at the end
        for unit in range(len(units) - 1):
            count = load(mass, unit, lane)
            for draw in range(at(units, unit), at(units, unit + 1)):
                rest, steep = _left_over(weights, lane, draws, draw, pool, scratch.picked_by)
                first, picks = at(draws.bounds, draw), at(draws.picks, draw)
                place, whole = picks, splat(0.0)
                store(inverses, picks, 0, whole)
                while place > 0:
                    if tied is not None and at(tied, first + place - 1) > 1:
                        rows = draws.row[
                            first + place - at(tied, first + place - 1) : first + place
                        ]
                        _, weight = _tie_of(weights, lane, rows, rest, scratch, True)
                        later = _expose_tie(
                            weights, lane, rows, place, count, rest, scratch, exposure
                        )
                        place, rest, whole = place - len(rows), rest + weight, whole + later
                        continue
                    place -= 1
                    rest += load(weights, at(draws.row, first + place), lane)
                    inverse = count / rest
                    store(inverses, place, 0, inverse)
                    whole += inverse

                running = splat(0.0)
                if pool is None:
                    for entry in range(first + picks, at(draws.bounds, draw + 1)):
                        add_to(exposure, at(draws.row, entry), lane, whole)
                elif steep:
                    to_tail += whole
                    rows = draws.row[first : first + picks]
                    _expose_head(lane, rows, draw, whole, pool, scratch.picked_by, exposure)
                else:
                    to_all, running = to_all + whole, 0.0 - whole
                for place in range(picks):
                    row = at(draws.row, first + place)
                    running += load(inverses, place, 0)
                    add_to(exposure, row, lane, running)
                    add_to(wins, row, lane, count)
        if pool is not None:
            for row in range(len(weights)):
                add_to(exposure, row, lane, to_all if pool.in_head[row] else to_all + to_tail)


@inline
def _expose_tie(
    weights: Floats,
    lane: int,
    rows: Ints,
    end: int,
    count: Vector,
    rest: Vector,
    scratch: Scratch,
    exposure: Floats,
) -> Vector:
    """Expose the members of a tie to each other. Returns the exposure of all that follows it."""
    later = splat(0.0)
    for member in range(len(rows)):
        slope = load(scratch.slopes, member, 0)
        own = count * maximum(1.0 - slope, 0.0) / load(weights, rows[member], lane)
        add_to(exposure, rows[member], lane, own)
        store(scratch.inverses, end - len(rows) + member, 0, splat(0.0))
        later += count * slope / rest
    add_to(scratch.inverses, end, 0, later)
    return later


@inline
def _expose_head(
    lane: int, picked: Ints, draw: int, whole: Vector, pool: Pool, picked_by: Ints, exposure: Floats
) -> None:
    """Expose what a steep draw left in the head, and exempt its picks from the tail's exposure."""
    for row in pool.head:
        if picked_by[row] != draw:
            add_to(exposure, row, lane, whole)
    for row in picked:
        if not pool.in_head[row]:
            add_to(exposure, row, lane, 0.0 - whole)
