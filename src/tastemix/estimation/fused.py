"""Many passes of a finite mixture in one call, for data that fits in a single shard.

Such a pass takes about as long as the Python around it, and only one thread at a time can run
Python. This strings together the kernels that `Mixture` and its likelihoods call one by one, so
that fits to several starts, halves or resamples can use a core each. A test holds it to `Mixture`.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_rows, check_shape
from tastemix._kernels.jit import kernel, step
from tastemix._kernels.simd import LANES, dot, lane_sum, load, splat, store
from tastemix.arrays import Floats, Ints
from tastemix.estimation.acceleration import MEMORY, QuasiNewton, quasi_newton_step, settle
from tastemix.likelihoods.attributes import improve_terms, project, weigh_alternatives
from tastemix.likelihoods.base import Shard
from tastemix.likelihoods.blocks import Blocks, blocks_of
from tastemix.likelihoods.constrained import ConstrainedLikelihood, fold, unfold
from tastemix.likelihoods.design_rows import multiply_rows
from tastemix.likelihoods.draws import Draws, Pool, Scratch, log_probabilities, tally
from tastemix.likelihoods.items import expect_wins, fill_pool, improve_items, weigh_items
from tastemix.likelihoods.packing import DrawShard
from tastemix.likelihoods.slopes import Slope, balance_in_place
from tastemix.models.base import Model
from tastemix.models.mixture import Mixture, Shared, apply_bayes

WORK_A_CALL = 200_000_000  # entries x lanes: a tenth of a second, for which Ctrl-C must wait


class _Terms(NamedTuple):
    """The parts of an `AttributeLikelihood`, with no gaps if it is not constrained."""

    design: Floats
    rows: Ints  # those of `Blocks`
    bounds: Ints
    basis: Floats
    normals: Floats
    pushes: Floats
    folded: Floats  # (terms, lanes): the tastes, within their constraints
    coefficients: Floats
    sums: Floats

    @classmethod
    def of(cls, likelihood: Any, design: Floats, blocks: Blocks, lanes: int) -> Self:
        terms = likelihood.size
        check_shape(design, None, terms)
        gaps = np.empty((0, terms)), np.empty((0, terms))
        if isinstance(likelihood, ConstrainedLikelihood):
            gaps = likelihood.normals, likelihood.pushes
        space = _matrices(lanes, terms, terms, terms + 1)
        basis = np.ascontiguousarray(likelihood.basis)
        return cls(design, blocks.design_rows, blocks.bounds, basis, *gaps, *space)


class _Pass(NamedTuple):
    """The data, and space for one pass. The segments of all the starts stand in lanes."""

    draws: Draws
    units: Ints
    weight: Floats  # (blocks, units in a block)
    scratch: Scratch
    log_share: Floats  # (starts, segments)
    by_unit: Floats  # (starts, units in a block) log-likelihoods
    mass: Floats  # (lanes, 8): each row sums to a segment's
    transposed: Floats
    slope: Slope
    tastes: Floats  # (numbers, lanes)
    weights: Floats  # (rows of the table, lanes)
    wins: Floats
    exposure: Floats
    posterior: Floats  # (units in a block, lanes)
    odds_move: Floats  # (1, lanes)
    odds_scale: Floats
    objective: Floats  # the `Step`, with a row per start
    move: Floats
    scale: Floats
    two_loop: Floats  # for the quasi-Newton step

    @classmethod
    def of(
        cls, model: Mixture, shard: DrawShard, blocks: Blocks, pool: Pool | None, starts: int
    ) -> Self:
        size, segments = model.likelihood.size, model.segments
        lanes, weight = simd.padded(starts * segments), model.unit_weight(shard)
        rows, block = blocks.table_rows, blocks.size
        weight = np.append(weight, np.zeros(-len(weight) % block))
        move, scale = np.empty((2, starts, segments * (size + 1)))
        tastes, weights, wins, exposure = _matrices(lanes, size, rows, rows, rows)
        posterior, odds_move, odds_scale = _matrices(lanes, block, 1, 1)
        return cls(
            draws=blocks.draws,
            units=shard.units[model.unit],
            weight=weight.reshape(-1, block),
            scratch=Scratch.of(shard.draws, pool),
            log_share=np.empty((starts, segments)),
            by_unit=simd.empty(starts, block),
            mass=simd.empty(lanes, LANES),
            transposed=simd.empty(lanes, LANES),
            slope=Slope.for_kernels(size, lanes),
            tastes=tastes,
            weights=weights,
            wins=wins,
            exposure=exposure,
            posterior=posterior,
            odds_move=odds_move,
            odds_scale=odds_scale,
            objective=np.empty(starts),
            move=move,
            scale=scale,
            two_loop=np.empty((2, MEMORY)),
        )


def suits(model: Model, shards: Sequence[Shard]) -> bool:
    """Whether this is a plain mixture on one shard of rankings or choices."""
    return (
        type(model) in (Mixture, Shared)
        and getattr(model, "horizon", None) is None
        and len(shards) == 1
        and isinstance(shards[0], DrawShard)
    )


def climb(
    model: Any, shard: Any, state: Any, starts: Ints, passes: int, tolerance: float, calm: Ints
) -> int:
    """Make up to so many passes, until one of the `starts` converges. Returns how many."""
    likelihood, lanes = model.likelihood, simd.padded(len(starts) * model.segments)
    pool = Pool.all_in_head(likelihood.terms, lanes) if shard.draws.open else None
    blocks = blocks_of(shard, model.unit, likelihood.terms)
    terms = None if shard.design is None else _Terms.of(likelihood, shard.design, blocks, lanes)
    work = _Pass.of(model, shard, blocks, pool, len(starts))
    check_rows(work.weights if terms is None else terms.design, shard.table_rows)
    check_shape(state.trial, len(calm), work.move.shape[1])
    passes = min(int(passes), WORK_A_CALL // max(shard.cost * lanes, 1) + 1)
    rule = float(model.prior), passes, tolerance, calm
    return _climb(work, shard.tied, pool, terms, state, starts, *rule)


def _matrices(columns: int, *rows: int) -> list[Floats]:
    space, done = simd.zeros(sum(rows), columns), 0
    return [space[done : (done := done + count)] for count in rows]


@kernel
def _climb(
    work: _Pass,
    tied: Ints | None,
    space: Pool | None,
    terms: _Terms | None,
    state: QuasiNewton,
    starts: Ints,
    prior: float,
    passes: int,
    tolerance: float,
    calm: Ints,
) -> int:
    tastes, weights, wins, exposure = work.tastes, work.weights, work.wins, work.exposure
    for made in range(passes):
        _spread_out(state.trial, starts, tastes, work.log_share)
        if terms is None:
            weigh_items(tastes[:-1], weights)
            _clear(wins)
            _clear(exposure)
        else:
            fold(terms.normals, terms.pushes, tastes, terms.folded)
            for lane in range(0, tastes.shape[1], LANES):
                basis = terms.basis
                multiply_rows(basis, None, len(basis), terms.folded, lane, terms.coefficients, lane)
            _clear(terms.sums)
        pool = _filled(space, weights, work.draws.longest)

        _clear(work.mass)
        for start in range(len(starts)):
            work.objective[start] = 0.0
        blocks, size = work.weight.shape
        for block in range(blocks):
            units = work.units[block * size : (block + 1) * size + 1]
            posterior, weight = work.posterior[: len(units) - 1], work.weight[block : block + 1]
            if terms is not None:
                rows = terms.rows[terms.bounds[block] : terms.bounds[block + 1]]
                weigh_alternatives(terms.design, rows, terms.coefficients, weights)
                _clear(wins)
                _clear(exposure)
            log_probabilities(weights, work.draws, tied, pool, units, work.scratch, posterior)
            apply_bayes(posterior, work.log_share, weight, work.by_unit, work.mass, work.transposed)
            tally(weights, work.draws, tied, pool, units, work.scratch, posterior, wins, exposure)
            _add_log_likelihoods(work.by_unit, weight, len(posterior), work.objective)
            if terms is not None:
                project(terms.design, rows, weights, wins, exposure, terms.sums)

        if terms is None:
            expect_wins(weights, len(tastes) - 1, wins, exposure)
            improve_items(tastes, wins, exposure, prior, work.slope)
        else:
            improve_terms(terms.basis, terms.folded, terms.sums, prior, work.slope)
            unfold(terms.normals, terms.pushes, tastes, work.slope)
        _improve_shares(work.log_share, work.mass, prior, work.odds_move, work.odds_scale)
        _collect(work, prior)
        quasi_newton_step(state, starts, work.objective, work.move, work.scale, work.two_loop)
        if settle(state.gain, state.objective, starts, tolerance, calm):
            return made + 1
    return passes


@step
def _filled(space: Pool | None, weights: Floats, longest: int) -> Pool | None:
    if space is None:
        return space  # a plain None would make the type optional, and every caller compile again
    return Pool(space.totals, space.head[: fill_pool(weights, longest, space)], space.in_head)


@step
def _spread_out(theta: Floats, starts: Ints, tastes: Floats, log_share: Floats) -> None:
    """Put each start's tastes in lanes, and turn its log odds into log shares."""
    size, segments = len(tastes), log_share.shape[1]
    for position in range(len(starts)):
        start, total = starts[position], 0.0
        odds = theta[start, segments * size :]
        top = odds[0]
        for k in range(segments):
            top = max(top, odds[k])
            for number in range(size):
                tastes[number, position * segments + k] = theta[start, k * size + number]
        for k in range(segments):
            total += math.exp(odds[k] - top)
        for k in range(segments):
            log_share[position, k] = odds[k] - top - math.log(total)


@step
def _improve_shares(
    log_share: Floats, mass: Floats, prior: float, move: Floats, scale: Floats
) -> None:
    starts, segments = log_share.shape
    for start in range(starts):
        first, total = start * segments, 0.0
        for lane in range(first, first + segments):
            move[0, lane] = lane_sum(load(mass, lane, 0)) + prior
            total += move[0, lane]
        for k in range(segments):
            scale[0, first + k] = math.exp(log_share[start, k]) * total
    balance_in_place(move, scale)


@step
def _collect(work: _Pass, prior: float) -> None:
    """From lanes back to a row for each start, with the log prior added to its objective."""
    size, (starts, segments), slope = len(work.tastes), work.log_share.shape, work.slope
    for start in range(starts):
        for k in range(segments):
            lane = start * segments + k
            work.objective[start] += slope.log_prior[0, lane] + prior * work.log_share[start, k]
            work.move[start, segments * size + k] = work.odds_move[0, lane]
            work.scale[start, segments * size + k] = work.odds_scale[0, lane]
            for number in range(size):
                work.move[start, k * size + number] = slope.move[number, lane]
                work.scale[start, k * size + number] = slope.scale[number, lane]


@step
def _add_log_likelihoods(by_unit: Floats, weight: Floats, units: int, totals: Floats) -> None:
    for start in range(len(totals)):
        totals[start] += dot(by_unit, start, weight, units)


@step
def _clear(matrix: Floats) -> None:
    for row in range(len(matrix)):
        for lane in range(0, matrix.shape[1], LANES):
            store(matrix, row, lane, splat(0.0))
