"""The observed information of a mixture, and the spread of its people's scores.

Derivatives are central differences of the likelihood itself, with the nearby tastes side by side
in lanes. Louis's identity (1982) joins the segments: the information is what there would be if
everybody's segment were known, less the variance of each person's score over their segments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix.arrays import Floats, bounds_of, group_sums, owners
from tastemix.estimation.executors import add_into, tree_sum
from tastemix.likelihoods.base import Shard, log_shares
from tastemix.models.mixture import Mixture

STEP = 1e-4
AT_ONCE = 32  # numbers that are nudged in one pass, each up and down


class Sums(NamedTuple):
    """By the numbers of one start. Each adds up over shards."""

    gradient: Floats
    information: Floats
    outer_product: Floats  # the sum over people of score x score'
    fourth: Floats  # the sum over people of score^4, which shows when a few make up that sum
    odds: Floats  # the information on the odds, if segments were known
    units: Floats  # (1,) the weight of the people, or tasks, that draw a segment


def of_people(model: Mixture, theta: Floats, shards: Sequence[Shard], squares: Floats) -> Sums:
    """`squares` weighs each of the shards' rows in the outer product of scores."""
    tastes, odds = model.split(theta[None])
    segments, size = tastes.shape
    by_task, prepared = model.unit == "observation", model.prepare(theta[None])
    bounds = bounds_of(np.concatenate([np.diff(shard.observation_bounds) for shard in shards]))
    of_rows = np.concatenate([shard.weight for shard in shards])
    weight = of_rows[owners(bounds)] if by_task else of_rows
    infer = Mixture.infer if by_task else type(model).infer
    posterior = np.vstack([infer(model, prepared, shard).membership for shard in shards])
    mass = posterior * weight[:, None]
    scores, curvature = _by_taste(model, tastes, shards, mass)

    known = np.vstack([model.odds_design(shard) for shard in shards]) @ model.odds_basis
    # Each unit's chance of each segment before its picks are seen.
    expected = np.exp(log_shares(known @ odds.reshape(segments, -1).T))
    information, on_odds = np.zeros((len(theta), len(theta))), np.zeros((odds.size, odds.size))
    for k, is_k in enumerate(np.eye(segments)):
        own, by_odds = slice(k * size, (k + 1) * size), _outer(is_k - expected, known)
        information[own, own] = curvature[k]
        on_odds += _weighted_square(by_odds, weight * expected[:, k])
        if segments > 1:
            both = np.r_[own, tastes.size : len(theta)]
            score_if_k = np.hstack([scores[:, k], by_odds])
            information[np.ix_(both, both)] -= _weighted_square(score_if_k, mass[:, k])
    information[tastes.size :, tastes.size :] += on_odds

    scores *= posterior[:, :, None]
    score = np.hstack([scores.reshape(len(weight), -1), _outer(posterior - expected, known)])
    by_person = group_sums(bounds, score) if by_task else score
    outer_product = _weighted_square(by_person, squares)
    if segments > 1:
        same = not by_task and np.array_equal(squares, weight)
        information += outer_product if same else _weighted_square(score, weight)
    fourth = (squares**2 / (of_rows + 1e-300)) @ np.square(np.square(by_person))
    return Sums(
        weight @ score, information, outer_product, fourth, on_odds, weight.sum(keepdims=True)
    )


def of_prior(model: Mixture, theta: Floats, shard: Shard) -> tuple[Floats, Floats]:
    """The prior's gradient and information: what is left when `shard` weighs nothing."""
    nobody = replace(shard, weight=np.zeros_like(shard.weight))

    def gradients(points: Floats) -> Floats:
        step = model.maximise(points, model.expect(model.prepare(points), nobody))
        assert step.scale is not None
        return step.move / step.scale

    rows = [difference(gradients(points)) for points in nearby(theta[None])]
    return gradients(theta[None])[0], -np.concatenate(rows)


def _by_taste(
    model: Mixture, tastes: Floats, shards: Sequence[Shard], mass: Floats
) -> tuple[Floats, Floats]:
    """Each unit's score under each taste, and each taste's information given `mass`."""
    likelihood, (segments, size) = model.likelihood, tastes.shape
    scores, curvature = np.empty((len(mass), tastes.size)), np.empty((tastes.size, size))
    for first, points in zip(range(0, tastes.size, AT_ONCE), nearby(tastes), strict=True):
        nudged = slice(first, first + len(points) // 2)
        segment = np.arange(nudged.start, nudged.stop) // size
        table, tallies, done = likelihood.table(points), [], 0
        for shard in shards:
            logs, tally = likelihood.evaluate(table, shard, model.unit)
            rows = slice(done, done + len(logs))
            done = rows.stop
            scores[rows, nudged] = difference(logs[:, : len(points)].T).T
            lanes = simd.zeros(*logs.shape)
            lanes[:, : len(points)] = mass[rows, np.tile(segment, 2)]
            tallies.append(tally(lanes))
        slope = likelihood.improve(points, tree_sum(tallies, add_into), 0.0)
        curvature[nudged] = -difference(slope.move / slope.scale)
    return scores.reshape(-1, segments, size), curvature.reshape(segments, size, size)


def nearby(rows: Floats) -> Iterator[Floats]:
    """Batches of copies of the rows with one number nudged: first all up, then all down."""
    for first in range(0, rows.size, AT_ONCE):
        row, column = np.divmod(np.arange(first, min(first + AT_ONCE, rows.size)), rows.shape[1])
        nudge = STEP * (column[:, None] == np.arange(rows.shape[1]))
        yield np.concatenate([rows[row] + nudge, rows[row] - nudge])


def difference(values: Floats) -> Floats:
    """The derivative by each nudged number, from the values at a batch of `nearby`."""
    half = len(values) // 2
    return (values[:half] - values[half:]) / (2 * STEP)


def _outer(left: Floats, right: Floats) -> Floats:
    """Row by row, flattened."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _weighted_square(rows: Floats, weight: Floats) -> Floats:
    scaled = rows * np.sqrt(weight)[:, None]
    return scaled.T @ scaled
