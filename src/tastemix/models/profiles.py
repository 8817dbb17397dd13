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
from tastemix.arrays import Floats
from tastemix.models.cells import SHORT, Cells, deal
from tastemix.models.workspace import (
    COUNTS,
    JOINT,
    KEPT,
    LOG_SCORE,
    MEAN,
    ODDS,
    PICKS,
    VARIANCE,
    WEIGHT,
    Space,
    add,
    get,
    mixed,
    put,
)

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


def profiles(
    table: Floats, cells: Cells, updates: Updates, totals: Floats | None = None, *, fitting: bool
) -> Profiles:
    """Everybody's profile. Each cell's weighted picks are also added to its row of `totals`."""
    people, space = len(cells.weight), Space.of(cells.blocks.deepest, table.shape[1])
    odds = np.empty((0 if fitting else people, updates.segments), np.float32)
    found = Profiles(odds, np.zeros(updates.segments), np.zeros(people))
    _profiles(table, cells, updates, table[:0] if totals is None else totals, found, space)
    return found


@kernel
def _profiles(
    table: Floats, cells: Cells, updates: Updates, totals: Floats, found: Profiles, space: Space
) -> None:
    blocks, work, lanes, prior = cells.blocks, space.work, space.lanes, _ZERO
    for k in range(table.shape[1]):
        put(work, MEAN, k, splat(_ZERO))
        prior += updates.alpha[k]
    for block in range(len(blocks.span)):
        people = blocks.people[blocks.bounds[block] : blocks.bounds[block + 1]]
        span = blocks.span[block]
        depth = deal(cells, people, span, space.rows, space.times)
        for down in range(depth):
            gather(table, space.rows, down, min(down + 1, depth - 1), space.table, down)
        for row in (PICKS, WEIGHT):
            store(lanes, row, 0, splat(_ZERO))
        for place in range(len(people)):
            for lane in range(place * span, (place + 1) * span):
                lanes[PICKS, lane] = blocks.picks[people[place]]
                lanes[WEIGHT, lane] = cells.weight[people[place]]
        length = cells.bounds[people[0] + 1] - cells.bounds[people[0]]
        short = length < SHORT and lanes[PICKS, 0] < SHORT
        _rough_rounds(updates, space, depth, span, updates.rough_rounds * (length > 1))
        score = _rounds(updates, space, depth, span, short, totals)

        if len(found.odds):
            score = splat(_ZERO)
            for down in range(depth):
                score += load(space.times, down, 0) * log(mixed(space, down))
        store(lanes, LOG_SCORE, 0, sums_within(score, span))
        for place in range(len(people)):
            found.log_score[people[place]] = lanes[LOG_SCORE, place * span]
            for k in range(updates.segments if len(found.odds) else 0):
                found.odds[people[place], k] = work[ODDS, k * SINGLE_LANES + place * span]
        picks = load(lanes, PICKS, 0)
        part = load(lanes, WEIGHT, 0) * minimum(picks, _ONE) / ((picks + prior) * span)
        for k in range(updates.segments):
            add(work, MEAN, k, get(work, ODDS, k) * part)
    for k in range(updates.segments):
        found.total[k] = simd.lane_sum(get(work, MEAN, k))


@step
def _rough_rounds(updates: Updates, space: Space, depth: int, span: int, rounds: int) -> None:
    """EM steps on the profiles from alpha, each taken twice over for the price of one."""
    work, alpha, picks = space.work, updates.alpha, load(space.lanes, PICKS, 0)
    total = splat(_TINY)
    for k in range(len(alpha)):
        put(work, COUNTS, k, splat(alpha[k]))
        total += alpha[k]
    for turn in range(rounds + 1):
        if turn:
            for down in range(depth):
                slope = load(space.times, down, 0) / mixed(space, down)
                for first in range(0, len(alpha), COLUMNS):
                    for k in range(first, first + COLUMNS):
                        add(work, COUNTS, k, get(space.table, down, k) * slope)
            total = splat(_TINY)
            for k in range(updates.segments):
                growth = sums_within(get(work, COUNTS, k), span)
                counts = get(work, ODDS, k) * growth * minimum(growth, 3.0)
                put(work, COUNTS, k, counts)
                total += counts
        scale = picks / total
        for k in range(len(alpha)):
            put(work, ODDS, k, get(work, COUNTS, k) * scale + alpha[k])
            put(work, COUNTS, k, splat(_ZERO))
            put(work, VARIANCE, k, splat(_ZERO))


@step
def _rounds(
    updates: Updates, space: Space, depth: int, span: int, short: bool, totals: Floats
) -> Vector:
    """Collapsed updates. Returns each lane's sum of log scores in the last.

    Short histories keep their responsibilities from one round to the next.
    """
    work, picks = space.work, load(space.lanes, PICKS, 0)
    rounds, reaction, log_score = updates.rounds + 2 * short, splat(updates.leave), splat(_ZERO)
    others = _ONE - _ONE / maximum(picks, _ONE)  # the other picks' part of the variance
    for turn in range(rounds):
        for down in range(depth):
            count = load(space.times, down, 0)
            score = _responsibilities(updates, space, down, reaction, short and turn > 0)
            scale = _ONE / score
            if turn == rounds - 1 and len(totals):
                log_score += count * log(score)
                weight, scale = load(space.lanes, WEIGHT, 0), scale * count
                for first in range(0, len(updates.alpha), COLUMNS):
                    for k in range(first, first + COLUMNS):
                        share = get(work, JOINT, k) * scale
                        add(work, COUNTS, k, share)
                        put(work, JOINT, k, share * weight)
                scatter(totals, space.rows, down, min(down + 1, depth - 1), work, JOINT)
                continue
            for k in range(updates.segments):
                chance = get(work, JOINT, k) * scale
                add(work, COUNTS, k, chance * count)
                if updates.reaction:
                    add(work, VARIANCE, k, (chance - chance * chance) * count)
                if short:
                    put(work, KEPT + down, k, chance)
            for k in range(updates.segments, len(updates.alpha) * short):
                put(work, KEPT + down, k, splat(_ZERO))
        echo = splat(_ZERO)
        for k in range(updates.segments):
            odds = sums_within(get(work, COUNTS, k), span) + updates.alpha[k]
            put(work, ODDS, k, odds)
            put(work, COUNTS, k, splat(_ZERO))
            if updates.reaction:
                echo += get(work, VARIANCE, k) / odds
                put(work, VARIANCE, k, splat(_ZERO))
        echo = sums_within(echo, span) * others * (updates.reaction / max(updates.segments - 1, 1))
        reaction = updates.leave / maximum(_ONE - echo, 1 / _MOST_REACTION)
    return log_score


@inline
def _responsibilities(
    updates: Updates, space: Space, down: int, reaction: Vector, kept: bool
) -> Vector:
    """Leave the cells' unnormalised odds of each segment in the row `JOINT`, and return their sum.

    The person's counts lose one pick. The item's lose the whole cell, because people buy the
    same thing again and again, and that must not pass for many people agreeing. What the cell
    put in was `kept` from the round before, or else is estimated from the odds.

    That estimate is good enough for the sum s, but not for the terms. A rare item's counts are the
    cell's own, so what the estimate leaves of them outweighs beta and sends the cell to another
    segment in every pass, for ever. Solving r = odds x (table - r x own) / s for r gives
    odds x table / (s + odds x own), which rises with the table and so settles.
    """
    work, table, count = space.work, space.table, load(space.times, down, 0)
    scale = splat(_ONE) if kept else _ONE / mixed(space, down)
    of_person, of_item = scale * minimum(count, _ONE) * reaction, scale * count
    score, counted = splat(_ZERO), updates.own[0] > 0
    for first in range(0, len(updates.alpha), COLUMNS):
        part = splat(_ZERO)
        for k in range(first, first + COLUMNS):
            odds, chance = get(work, ODDS, k), get(table, down, k)
            share = get(work, KEPT + down, k) if kept else odds * chance
            odds = maximum(odds - share * of_person, _of(updates.alpha, k))
            if counted:
                less = chance - share * of_item * _of(updates.own, k)
                chance = maximum(less, _of(updates.floor, k))
            put(work, JOINT, k, odds if counted else odds * chance)
            part += odds * chance
        score += part
    if not counted:
        return score
    total, pull = splat(_ZERO), count * _ITEM_REACTION
    for first in range(0, len(updates.alpha), COLUMNS):
        part = splat(_ZERO)
        for k in range(first, first + COLUMNS):
            odds = get(work, JOINT, k)
            joint = (
                odds * get(table, down, k) * (score / (score + odds * _of(updates.own, k) * pull))
            )
            put(work, JOINT, k, joint)
            part += joint
        total += part
    return total


@inline
def _of(numbers: Floats, segment: int) -> np.float32:
    return numbers[np.uint64(segment)]
