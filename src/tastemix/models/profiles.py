"""The E-step of pLSA and LDA: each person's odds over the segments, from their observations.

LDA uses collapsed variational Bayes of order zero (CVB0; Asuncion, Welling, Smyth and Teh 2009,
"On smoothing and inference for topic models"). A pick's responsibilities come from the counts
without that pick:

    r(k)  is proportional to  (person's picks in k - r(k) + alpha(k))
                              x (item's picks in k - r(k) + beta) / all picks in k

Profiles are worked out afresh in every pass, so nothing of size cells x segments exists, and the
r on the right is not known from the pass before. For the person it is estimated. For the item,
whose counts may be nearly all r, the equation is solved instead: see `_responsibilities`.

A pick has also swayed the person's other picks. To first order, its whole effect on a count is its
own share times odds / (odds - the count's variance), which is Onsager's reaction term.
"""

from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import inline, kernel
from tastemix._kernels.simd import (
    SINGLE_LANES,
    add_to,
    at,
    lane_sum,
    load,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
)
from tastemix.arrays import Floats, Ints

# Rows of the working space. The last is the first of many.
_ODDS, _COUNTS, _VARIANCE, _REACTION, _JOINT, _OTHERS, _KEPT = range(7)
_SHORT = 40  # picks, under which a history gets more rounds and keeps its shares between them
# How many times a cell is left out of its item's counts: it has also swayed the item's other cells.
# On weeks 1-37 of Complete Journey with 100 segments, 1 gave a held-out perplexity of 4,826 and 2
# gave 4,637. More gains little, and takes more passes.
_ITEM_REACTION = np.float32(2)
_ZERO, _ONE = np.float32(0), np.float32(1)


class Cells(NamedTuple):
    """People's observations, each a row of a table of probabilities (rows, segments)."""

    bounds: Ints
    row: Ints  # uint32
    times: Floats  # float32
    weight: Floats  # per person


class Updates(NamedTuple):
    """How to work out a profile. The matrices have one row, and are padded with zeros."""

    alpha: Floats
    own: Floats  # what one purchase added to its row of the table; zero if it added nothing
    floor: Floats  # the table's value for an item that nobody else bought
    leave: np.float32  # 1 to leave each pick out of its person's counts, or 0
    reaction: np.float32 = _ZERO  # how much of the reaction term to apply, up to 1
    rough_rounds: int = 8
    rounds: int = 16


def profiles(
    table: Floats,
    cells: Cells,
    updates: Updates,
    target: Ints,
    totals: Floats,
    *,
    each: bool = True,
) -> tuple[Floats, Floats]:
    """The profiles, and for each cell the sum over segments of odds x table.

    A profile is picks per segment plus alpha. Without `each`, one row holds the weighted sum of the
    profiles scaled to 1. Each cell's weighted picks are also added to its `target` row of `totals`.
    """
    counts = simd.zeros(len(cells.weight) if each else 1, table.shape[1], np.float32)
    scores = np.empty(len(cells.row), np.float32)
    work = simd.empty(_KEPT + _SHORT, table.shape[1], np.float32)
    _profiles(table, cells, updates, target, totals, each, counts, scores, work)
    return counts, scores


@kernel
def _profiles(
    table: Floats,
    cells: Cells,
    updates: Updates,
    target: Ints,
    totals: Floats,
    each: bool,
    counts: Floats,
    scores: Floats,
    work: Floats,
) -> None:
    width, zero, prior = table.shape[1], splat(_ZERO), updates.alpha.sum()
    for person in range(len(cells.weight)):
        first, stop = at(cells.bounds, person), at(cells.bounds, person + 1)
        picks, weight = cells.times[first:stop].sum(), np.float32(cells.weight[person])
        for k in range(0, width, SINGLE_LANES):
            store(work, _COUNTS, k, load(updates.alpha, 0, k))
            store(work, _VARIANCE, k, zero)
            store(work, _REACTION, k, splat(updates.leave))
        _restart(work, updates.alpha, picks)
        for _ in range(updates.rough_rounds if stop - first > 1 else 0):
            _rough_round(table, cells, first, stop, work)
            _restart(work, updates.alpha, picks)
        short = max(picks, stop - first) < _SHORT
        rounds = updates.rounds + 2 * short
        others = _ONE - _ONE / max(picks, _ONE)  # the other picks' part of the variance
        reaction = updates.reaction * others
        for turn in range(rounds):
            for cell in range(first, stop):
                row, count = _cell(cells, cell, stop)
                kept = _KEPT + cell - first if short else 0
                score = _responsibilities(table, row, count, kept if turn else 0, updates, work)
                scores[np.uint64(cell)] = score
                # Memory is the bottleneck, so fetch for a later cell, and for the next person.
                soon = at(target, min(cell + 8, len(target) - 1))
                later = at(cells.row, min(cell + stop - first, len(target) - 1))
                for k in range(0, width, SINGLE_LANES):
                    prefetch(totals, soon, k)
                    prefetch(table, later, k)
                    share = load(work, _JOINT, k) * (count / score)
                    add_to(work, _COUNTS, k, share)
                    if turn < rounds - 1:
                        chance = load(work, _JOINT, k) * (_ONE / score)
                        add_to(work, _VARIANCE, k, share - share * chance)
                        store(work, kept if short else _JOINT, k, chance)
                    else:
                        add_to(totals, at(target, cell), k, share * weight)
            for k in range(0, width, SINGLE_LANES):
                odds = load(work, _COUNTS, k) + load(updates.alpha, 0, k)
                firm = maximum(odds - load(work, _VARIANCE, k) * reaction, 1e-30)
                store(work, _ODDS, k, odds)
                store(work, _REACTION, k, odds / firm * updates.leave)
                store(work, _COUNTS, k, zero)
                store(work, _VARIANCE, k, zero)
        part = _ONE if each else weight * min(picks, _ONE) / (picks + prior)
        for k in range(0, width, SINGLE_LANES):
            add_to(counts, person if each else 0, k, load(work, _ODDS, k) * part)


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
    """An EM step on the profile, taken twice over for the price of one.

    Four cells go at once, so that none waits for the sums of the one before.
    """
    for cell in range(first, stop, 4):
        (a, na), (b, nb) = _cell(cells, cell, stop), _cell(cells, cell + 1, stop)
        (c, nc), (d, nd) = _cell(cells, cell + 2, stop), _cell(cells, cell + 3, stop)
        pa = pb = pc = pd = splat(_ZERO)
        for k in range(0, table.shape[1], SINGLE_LANES):
            odds = load(work, _ODDS, k)
            pa, pb = pa + odds * load(table, a, k), pb + odds * load(table, b, k)
            pc, pd = pc + odds * load(table, c, k), pd + odds * load(table, d, k)
        na, nb, nc, nd = na / lane_sum(pa), nb / lane_sum(pb), nc / lane_sum(pc), nd / lane_sum(pd)
        for k in range(0, table.shape[1], SINGLE_LANES):
            left = load(table, a, k) * na + load(table, b, k) * nb
            add_to(work, _COUNTS, k, left + load(table, c, k) * nc + load(table, d, k) * nd)
    for k in range(0, table.shape[1], SINGLE_LANES):
        growth = load(work, _COUNTS, k)
        store(work, _COUNTS, k, load(work, _ODDS, k) * growth * minimum(growth, 3.0))


@inline
def _cell(cells: Cells, cell: int, stop: int) -> tuple[int, np.float32]:
    """A cell's row and count. Past the person's last cell, the count is zero."""
    last = min(cell, stop - 1)
    return at(cells.row, last), cells.times[np.uint64(last)] if cell < stop else _ZERO


@inline
def _responsibilities(
    table: Floats, row: int, count: np.float32, kept: int, updates: Updates, work: Floats
) -> np.float32:
    """Leave a cell's unnormalised odds of each segment in the row `_JOINT`, and return their sum.

    The person's counts lose one pick. The item's lose the whole cell, because people buy the
    same thing again and again, and that must not pass for many people agreeing. What the cell
    put in is read from row `kept`, or without one is estimated from the odds.

    That estimate is good enough for the sum s, but not for the terms. A rare item's counts are the
    cell's own, so what the estimate leaves of them outweighs beta and sends the cell to another
    segment in every pass, for ever. Solving r = odds x (table - r x own) / s for r gives
    odds x table / (s + odds x own), which rises with the table and so settles.
    """
    total = splat(_ZERO)
    for k in range(0, table.shape[1], SINGLE_LANES):
        total += load(work, _ODDS, k) * load(table, row, k)
    scale, total = _ONE / lane_sum(total), splat(_ZERO)
    for k in range(0, table.shape[1], SINGLE_LANES):
        odds, chance = load(work, _ODDS, k), load(table, row, k)
        share = load(work, kept, k) if kept else odds * chance * scale
        odds = maximum(
            odds - share * min(count, _ONE) * load(work, _REACTION, k), load(updates.alpha, 0, k)
        )
        chance = maximum(
            chance - share * count * load(updates.own, 0, k), load(updates.floor, 0, k)
        )
        store(work, _JOINT, k, odds * chance)
        store(work, _OTHERS, k, odds)
        total += odds * chance
    score = lane_sum(total)
    if updates.own[0, 0] == 0:
        return score
    total = splat(_ZERO)
    for k in range(0, table.shape[1], SINGLE_LANES):
        odds = load(work, _OTHERS, k)
        own = odds * load(updates.own, 0, k) * (count * _ITEM_REACTION)
        joint = odds * load(table, row, k) * (score / (score + own))
        store(work, _JOINT, k, joint)
        total += joint
    return lane_sum(total)


@kernel
def mixed(table: Floats, cells: Cells, shares: Floats, out: Floats) -> None:
    """Each cell's probability under its person's row of `shares`."""
    for person in range(len(shares)):
        for cell in range(cells.bounds[person], cells.bounds[person + 1]):
            total = splat(_ZERO)
            for k in range(0, table.shape[1], SINGLE_LANES):
                total += load(shares, person, k) * load(table, at(cells.row, cell), k)
            out[cell] = lane_sum(total)
