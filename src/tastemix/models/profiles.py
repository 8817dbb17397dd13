"""The kernel of pLSA and LDA: each person's odds over the segments, from their observations.

A profile is worked out afresh in every pass, so a pass needs no memory of the last one and
nothing of size cells x segments exists. LDA's last step is collapsed (CVB0, Asuncion et al. 2009):
a pick's segment is judged by the counts without that pick.
"""

from typing import NamedTuple

import numpy as np

from tastemix import simd
from tastemix.arrays import Floats, Ints
from tastemix.jit import inline, kernel
from tastemix.simd import SINGLE_LANES, add_to, at, lane_sum, load, maximum, minimum, splat, store

_ODDS, _COUNTS, _SPARE = range(3)  # rows of the working space
_ZERO, _ONE = np.float32(0), np.float32(1)


class Cells(NamedTuple):
    """People's observations, each a row of a table of probabilities (rows, segments)."""

    bounds: Ints
    row: Ints  # uint32
    count: Floats  # float32
    weight: Floats  # per person


class Rules(NamedTuple):
    """How to work out a profile. The matrices have one row, and are padded with zeros."""

    alpha: Floats
    own: Floats  # what one purchase added to its row of the table; zero if it added nothing
    floor: Floats  # the table's value for an item that nobody else bought
    leave: np.float32  # 1 to leave each pick out of its person's counts, or 0
    rough_rounds: int
    rounds: int


def single(values: Floats) -> Floats:
    """A (rows, segments) matrix in the kernel's precision and padding."""
    table = simd.zeros(len(values), simd.padded(values.shape[1], SINGLE_LANES), np.float32)
    table[:, : values.shape[1]] = values
    return table


def profiles(
    table: Floats, cells: Cells, rules: Rules, target: Ints, totals: Floats
) -> tuple[Floats, Floats]:
    """Each person's picks per segment, and for each cell the sum over segments of odds x table.

    Each cell's weighted picks per segment are also added to its `target` row of `totals`.
    """
    counts = simd.empty(len(cells.weight), table.shape[1], np.float32)
    scores = np.empty(len(cells.row), np.float32)
    work = simd.empty(3, table.shape[1], np.float32)
    _profiles(table, cells, rules, target, totals, counts, scores, work)
    return counts, scores


@kernel
def _profiles(
    table: Floats,
    cells: Cells,
    rules: Rules,
    target: Ints,
    totals: Floats,
    counts: Floats,
    scores: Floats,
    work: Floats,
) -> None:
    width, zero = table.shape[1], splat(_ZERO)
    for person in range(len(cells.weight)):
        first, stop = np.uint64(cells.bounds[person]), np.uint64(cells.bounds[person + 1])
        picks, weight = cells.count[first:stop].sum(), np.float32(cells.weight[person])
        for k in range(0, width, SINGLE_LANES):
            store(work, _COUNTS, k, load(rules.alpha, 0, k))
        _restart(work, rules.alpha, picks)
        for _ in range(rules.rough_rounds if stop > first + _ONE else 0):
            _rough_round(table, cells, first, stop, work)
            _restart(work, rules.alpha, picks)
        for remaining in range(rules.rounds, 0, -1):
            for cell in range(first, stop):
                scores[cell] = _judge(table, at(cells.row, cell), cells.count[cell], rules, work)
                scale = cells.count[cell] / scores[cell]
                for k in range(0, width, SINGLE_LANES):
                    share = load(work, _SPARE, k) * scale
                    add_to(work, _COUNTS, k, share)
                    if remaining == 1:
                        add_to(totals, at(target, cell), k, share * weight)
            for k in range(0, width, SINGLE_LANES):
                store(counts, person, k, load(work, _COUNTS, k))
                store(work, _ODDS, k, load(work, _COUNTS, k) + load(rules.alpha, 0, k))
                store(work, _COUNTS, k, zero)


@inline
def _restart(work: Floats, alpha: Floats, picks: np.float32) -> None:
    """Scale the counts to sum to `picks`, add the prior to make the odds, and clear the counts."""
    total = splat(np.float32(1e-30))
    for k in range(0, work.shape[1], SINGLE_LANES):
        total += load(work, _COUNTS, k)
    scale = picks / lane_sum(total)
    for k in range(0, work.shape[1], SINGLE_LANES):
        store(work, _ODDS, k, load(work, _COUNTS, k) * scale + load(alpha, 0, k))
        store(work, _COUNTS, k, splat(_ZERO))


@inline
def _rough_round(table: Floats, cells: Cells, first: int, stop: int, work: Floats) -> None:
    """An EM step on the profile, taken twice over for the price of one."""
    for cell in range(first, stop):
        row, total = at(cells.row, cell), splat(_ZERO)
        for k in range(0, table.shape[1], SINGLE_LANES):
            total += load(work, _ODDS, k) * load(table, row, k)
        scale = cells.count[cell] / lane_sum(total)
        for k in range(0, table.shape[1], SINGLE_LANES):
            add_to(work, _COUNTS, k, load(table, row, k) * scale)
    for k in range(0, table.shape[1], SINGLE_LANES):
        growth = load(work, _COUNTS, k)
        store(work, _COUNTS, k, load(work, _ODDS, k) * growth * minimum(growth, 3.0))


@inline
def _judge(table: Floats, row: int, count: np.float32, rules: Rules, work: Floats) -> np.float32:
    """Leave a cell's unnormalised odds of each segment in the spare row, and return their sum.

    The person's counts lose one pick. The item's lose the whole cell, because people buy the
    same thing again and again, and that must not pass for many people agreeing.
    """
    total = splat(_ZERO)
    for k in range(0, table.shape[1], SINGLE_LANES):
        total += load(work, _ODDS, k) * load(table, row, k)
    scale, total = _ONE / lane_sum(total), splat(_ZERO)
    for k in range(0, table.shape[1], SINGLE_LANES):
        odds, chance = load(work, _ODDS, k), load(table, row, k)
        share = odds * chance * scale
        odds = maximum(odds - share * (rules.leave * min(count, _ONE)), load(rules.alpha, 0, k))
        chance = maximum(chance - share * count * load(rules.own, 0, k), load(rules.floor, 0, k))
        store(work, _SPARE, k, odds * chance)
        total += odds * chance
    return lane_sum(total)  # type: ignore[no-any-return]


@kernel
def mixed(table: Floats, cells: Cells, shares: Floats, out: Floats) -> None:
    """Each cell's probability under its person's row of `shares`."""
    for person in range(len(shares)):
        for cell in range(cells.bounds[person], cells.bounds[person + 1]):
            total = splat(_ZERO)
            for k in range(0, table.shape[1], SINGLE_LANES):
                total += load(shares, person, k) * load(table, at(cells.row, cell), k)
            out[cell] = lane_sum(total)
