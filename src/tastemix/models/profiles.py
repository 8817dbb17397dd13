"""The E-step of pLSA and LDA: each person's odds over the segments, from their observations.

LDA uses collapsed variational Bayes of order zero (CVB0; Asuncion, Welling, Smyth and Teh 2009,
"On smoothing and inference for topic models"). A pick's responsibilities come from the counts
without that pick:

    r(k)  is proportional to  (person's picks in k - r(k) + alpha(k))
                              x (item's picks in k - r(k) + beta) / all picks in k

Profiles are worked out afresh in every pass, so nothing of size cells x segments exists, and the
r on the right is not known from the pass before. For the person it is estimated. For the item,
whose counts may be nearly all r, the equation is solved instead: see `_responsibilities`.

A pick has also swayed the person's other picks. To first order, its whole effect on their counts is
r / (1 - echo), which is Onsager's reaction term. The echo is the sum over segments of the count's
variance / odds, divided by segments - 1, since counts with a fixed sum have so many ways to vary.

Every vector here holds one number for each of sixteen cells, or for their people: see `cells`.
"""

from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import inline, kernel, step
from tastemix._kernels.simd import (
    COLUMNS,
    SINGLE_LANES,
    Vector,
    gather,
    load,
    log,
    maximum,
    minimum,
    scatter,
    splat,
    store,
    sums_within,
)
from tastemix.arrays import Floats, Ints
from tastemix.models.cells import SHORT, Cells, deal

# Rows of the working space, with a vector for each segment. The last is the first of `SHORT`.
_ODDS, _COUNTS, _VARIANCE, _JOINT, _MEAN, _KEPT = range(6)
_PICKS, _WEIGHT, _LOG_SCORE = range(3)  # rows with one vector, of what each lane's person has
# How many times a cell is left out of its item's counts: it has also swayed the item's other cells.
# On weeks 1-37 of Complete Journey with 100 segments, 1 gave a held-out perplexity of 4,826 and 2
# gave 4,637. More gains little, and takes more passes.
_ITEM_REACTION = np.float32(2)
# A few rounds build up only so much of an echo, and taking more away erases what a person shows.
# On 14 simulated shops with overlapping types, 3 came closest to the truth, and 50 could lose it.
_MOST_REACTION = 3
_ZERO, _ONE, _TINY = np.float32(0), np.float32(1), np.float32(1e-30)


class Updates(NamedTuple):
    """How to work out a profile. The arrays are as wide as the table, in single precision."""

    segments: int
    alpha: Floats
    own: Floats  # what one purchase added to its row of the table; zero if it added nothing
    floor: Floats  # the table's value for an item that nobody else bought
    leave: np.float32  # 1 to leave each pick out of its person's counts, or 0
    reaction: np.float32 = _ZERO  # how much of the echo to allow for, up to 1
    rough_rounds: int = 8
    rounds: int = 16  # and two more for a short history


class Profiles(NamedTuple):
    """What the E-step finds."""

    odds: Floats  # (people, segments): picks per segment plus alpha. No rows while fitting
    total: Floats  # (segments,): the weighted sum of those odds, each person's scaled to sum to 1
    # Per person, the sum over picks of log (sum over segments of odds x table). While fitting, the
    # odds and the table are those without the pick.
    log_score: Floats


class _Space(NamedTuple):
    """Room for one block. The first three have a row for each step down the lanes."""

    rows: Ints
    times: Floats
    table: Floats  # the cells' rows of the table
    work: Floats
    lanes: Floats


def profiles(
    table: Floats, cells: Cells, updates: Updates, totals: Floats | None = None, *, fitting: bool
) -> Profiles:
    """Everybody's profile. Each cell's weighted picks are also added to its row of `totals`."""
    people, depth, width = len(cells.weight), cells.blocks.deepest, table.shape[1]
    odds = np.empty((0 if fitting else people, updates.segments), np.float32)
    found = Profiles(odds, np.zeros(updates.segments), np.zeros(people))
    wide = simd.empty(_KEPT + SHORT + depth, width * SINGLE_LANES, np.float32)
    narrow = simd.empty(3 + 2 * depth, SINGLE_LANES, np.float32)
    rows, times = narrow[:depth].view(np.uint32), narrow[depth:-3]
    space = _Space(rows, times, wide[:depth], wide[depth:], narrow[-3:])
    _profiles(table, cells, updates, table[:0] if totals is None else totals, found, space)
    return found


@kernel
def _profiles(
    table: Floats, cells: Cells, updates: Updates, totals: Floats, found: Profiles, space: _Space
) -> None:
    blocks, work, lanes, prior = cells.blocks, space.work, space.lanes, _ZERO
    for k in range(table.shape[1]):
        _put(work, _MEAN, k, splat(_ZERO))
        prior += updates.alpha[k]
    for block in range(len(blocks.span)):
        people = blocks.people[blocks.bounds[block] : blocks.bounds[block + 1]]
        span = blocks.span[block]
        depth = deal(cells, people, span, space.rows, space.times)
        for down in range(depth):
            gather(table, space.rows, down, min(down + 1, depth - 1), space.table, down)
        for row in (_PICKS, _WEIGHT):
            store(lanes, row, 0, splat(_ZERO))
        for place in range(len(people)):
            for lane in range(place * span, (place + 1) * span):
                lanes[_PICKS, lane] = blocks.picks[people[place]]
                lanes[_WEIGHT, lane] = cells.weight[people[place]]
        length = cells.bounds[people[0] + 1] - cells.bounds[people[0]]
        short = length < SHORT and lanes[_PICKS, 0] < SHORT
        _rough_rounds(updates, space, depth, span, updates.rough_rounds * (length > 1))
        score = _rounds(updates, space, depth, span, short, totals)

        if len(found.odds):
            score = splat(_ZERO)
            for down in range(depth):
                score += load(space.times, down, 0) * log(_mixed(space, down))
        store(lanes, _LOG_SCORE, 0, sums_within(score, span))
        for place in range(len(people)):
            found.log_score[people[place]] = lanes[_LOG_SCORE, place * span]
            for k in range(updates.segments if len(found.odds) else 0):
                found.odds[people[place], k] = work[_ODDS, k * SINGLE_LANES + place * span]
        picks = load(lanes, _PICKS, 0)
        part = load(lanes, _WEIGHT, 0) * minimum(picks, _ONE) / ((picks + prior) * span)
        for k in range(updates.segments):
            _add(work, _MEAN, k, _get(work, _ODDS, k) * part)
    for k in range(updates.segments):
        found.total[k] = simd.lane_sum(_get(work, _MEAN, k))


@step
def _rough_rounds(updates: Updates, space: _Space, depth: int, span: int, rounds: int) -> None:
    """EM steps on the profiles from alpha, each taken twice over for the price of one."""
    work, alpha, picks = space.work, updates.alpha, load(space.lanes, _PICKS, 0)
    total = splat(_TINY)
    for k in range(len(alpha)):
        _put(work, _COUNTS, k, splat(alpha[k]))
        total += alpha[k]
    for turn in range(rounds + 1):
        if turn:
            for down in range(depth):
                slope = load(space.times, down, 0) / _mixed(space, down)
                for first in range(0, len(alpha), COLUMNS):
                    for k in range(first, first + COLUMNS):
                        _add(work, _COUNTS, k, _get(space.table, down, k) * slope)
            total = splat(_TINY)
            for k in range(updates.segments):
                growth = sums_within(_get(work, _COUNTS, k), span)
                counts = _get(work, _ODDS, k) * growth * minimum(growth, 3.0)
                _put(work, _COUNTS, k, counts)
                total += counts
        scale = picks / total
        for k in range(len(alpha)):
            _put(work, _ODDS, k, _get(work, _COUNTS, k) * scale + alpha[k])
            _put(work, _COUNTS, k, splat(_ZERO))
            _put(work, _VARIANCE, k, splat(_ZERO))


@step
def _rounds(
    updates: Updates, space: _Space, depth: int, span: int, short: bool, totals: Floats
) -> Vector:
    """Collapsed updates. Returns each lane's sum of log scores in the last.

    Short histories keep their responsibilities from one round to the next.
    """
    work, picks = space.work, load(space.lanes, _PICKS, 0)
    rounds, reaction, log_score = updates.rounds + 2 * short, splat(updates.leave), splat(_ZERO)
    others = _ONE - _ONE / maximum(picks, _ONE)  # the other picks' part of the variance
    for turn in range(rounds):
        for down in range(depth):
            count = load(space.times, down, 0)
            score = _responsibilities(updates, space, down, reaction, short and turn > 0)
            scale = _ONE / score
            if turn == rounds - 1 and len(totals):
                log_score += count * log(score)
                weight, scale = load(space.lanes, _WEIGHT, 0), scale * count
                for first in range(0, len(updates.alpha), COLUMNS):
                    for k in range(first, first + COLUMNS):
                        share = _get(work, _JOINT, k) * scale
                        _add(work, _COUNTS, k, share)
                        _put(work, _JOINT, k, share * weight)
                scatter(totals, space.rows, down, min(down + 1, depth - 1), work, _JOINT)
                continue
            for k in range(updates.segments):
                chance = _get(work, _JOINT, k) * scale
                _add(work, _COUNTS, k, chance * count)
                if updates.reaction:
                    _add(work, _VARIANCE, k, (chance - chance * chance) * count)
                if short:
                    _put(work, _KEPT + down, k, chance)
            for k in range(updates.segments, len(updates.alpha) * short):
                _put(work, _KEPT + down, k, splat(_ZERO))
        echo = splat(_ZERO)
        for k in range(updates.segments):
            odds = sums_within(_get(work, _COUNTS, k), span) + updates.alpha[k]
            _put(work, _ODDS, k, odds)
            _put(work, _COUNTS, k, splat(_ZERO))
            if updates.reaction:
                echo += _get(work, _VARIANCE, k) / odds
                _put(work, _VARIANCE, k, splat(_ZERO))
        echo = sums_within(echo, span) * others * (updates.reaction / max(updates.segments - 1, 1))
        reaction = updates.leave / maximum(_ONE - echo, 1 / _MOST_REACTION)
    return log_score


@inline
def _responsibilities(
    updates: Updates, space: _Space, down: int, reaction: Vector, kept: bool
) -> Vector:
    """Leave the cells' unnormalised odds of each segment in the row `_JOINT`, and return their sum.

    The person's counts lose one pick. The item's lose the whole cell, because people buy the
    same thing again and again, and that must not pass for many people agreeing. What the cell
    put in was `kept` from the round before, or else is estimated from the odds.

    That estimate is good enough for the sum s, but not for the terms. A rare item's counts are the
    cell's own, so what the estimate leaves of them outweighs beta and sends the cell to another
    segment in every pass, for ever. Solving r = odds x (table - r x own) / s for r gives
    odds x table / (s + odds x own), which rises with the table and so settles.
    """
    work, table, count = space.work, space.table, load(space.times, down, 0)
    scale = splat(_ONE) if kept else _ONE / _mixed(space, down)
    of_person, of_item = scale * minimum(count, _ONE) * reaction, scale * count
    score, counted = splat(_ZERO), updates.own[0] > 0
    for first in range(0, len(updates.alpha), COLUMNS):
        part = splat(_ZERO)
        for k in range(first, first + COLUMNS):
            odds, chance = _get(work, _ODDS, k), _get(table, down, k)
            share = _get(work, _KEPT + down, k) if kept else odds * chance
            odds = maximum(odds - share * of_person, _of(updates.alpha, k))
            if counted:
                less = chance - share * of_item * _of(updates.own, k)
                chance = maximum(less, _of(updates.floor, k))
            _put(work, _JOINT, k, odds if counted else odds * chance)
            part += odds * chance
        score += part
    if not counted:
        return score
    total, pull = splat(_ZERO), count * _ITEM_REACTION
    for first in range(0, len(updates.alpha), COLUMNS):
        part = splat(_ZERO)
        for k in range(first, first + COLUMNS):
            odds = _get(work, _JOINT, k)
            joint = (
                odds * _get(table, down, k) * (score / (score + odds * _of(updates.own, k) * pull))
            )
            _put(work, _JOINT, k, joint)
            part += joint
        total += part
    return total


@inline
def _mixed(space: _Space, down: int) -> Vector:
    """The sum over segments of odds x table. It goes in parts, which do not wait for each other."""
    total = splat(_ZERO)
    for first in range(0, space.work.shape[1] // SINGLE_LANES, COLUMNS):
        part = splat(_ZERO)
        for k in range(first, first + COLUMNS):
            part += _get(space.work, _ODDS, k) * _get(space.table, down, k)
        total += part
    return total


@inline
def _of(numbers: Floats, segment: int) -> np.float32:
    return numbers[np.uint64(segment)]


@inline
def _get(matrix: Floats, row: int, segment: int) -> Vector:
    return load(matrix, row, segment * SINGLE_LANES)


@inline
def _put(matrix: Floats, row: int, segment: int, vector: Vector) -> None:
    store(matrix, row, segment * SINGLE_LANES, vector)


@inline
def _add(matrix: Floats, row: int, segment: int, vector: Vector) -> None:
    simd.add_to(matrix, row, segment * SINGLE_LANES, vector)
