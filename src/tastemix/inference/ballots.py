"""The sampling covariance of the ballot model, which is fitted in two steps.

Its estimate solves three sets of equations at once: the mixture's score, the second step's score
given the mixture's posteriors, and shares = mean posterior. The covariance of such an estimate is
the sandwich J^-1 S J^-T, for the equations' Jacobian J and the outer product S of people's terms
(Murphy and Topel 1985; Newey and McFadden 1994, section 6). So the second step's errors include
what is uncertain about the segments. There is no classical form, and both kinds of error are this.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads, add_into, tree_sum
from tastemix.fitted.estimate import Estimate
from tastemix.inference.factors import CovarianceFactors, NoErrors, factor_of, inverse_factor
from tastemix.inference.information import STEP, difference, nearby
from tastemix.inference.mixture import NOT_AT_MAXIMUM, free_numbers
from tastemix.learning.options import Options
from tastemix.learning.refits import problem_of
from tastemix.likelihoods.base import Shard
from tastemix.likelihoods.packing import DrawShard, of_draws
from tastemix.models.ballots import Ballot
from tastemix.models.base import Model, Step


def factors(estimate: Estimate, data: Data) -> CovarianceFactors:
    """From the conformed data that `estimate` was fitted to."""
    with Threads() as threads:
        problem = problem_of(estimate, data, Driver(threads))
        model = replace(problem, options=Options(**estimate.settings)).model(estimate.segments)
        assert isinstance(model, Ballot)
        model = replace(model, profiled=False)
        shards, theta = of_draws(problem.packed.shards), model.theta(estimate.parameters)
        if len(theta) != len(estimate.model.theta(estimate.parameters)):  # other lengths
            raise NoErrors(NOT_AT_MAXIMUM)
        own = model.split(theta[None])[0].size
        free = np.ones(len(theta) + model.segments, bool)
        plain = replace(estimate, parameters=estimate.parameters.plain())
        free[:own] = free_numbers(plain, model.mixture, own)[0]

        batches = threads.map(lambda at: _equations(model, at, shards), list(nearby(theta[None])))
        jacobian = np.diag(np.full(len(free), problem.people))
        jacobian[:, : len(theta)] = -np.vstack([difference(batch) for batch in batches]).T
        squares = np.bincount(problem.packed.rows, data.variance_weight).astype(float)
        by_shard = np.split(squares, np.cumsum([len(shard.weight) for shard in shards])[:-1])
        parts = threads.map(
            lambda part: _outer_product(model, theta, estimate.parameters.shares, *part),
            list(zip(shards, by_shard, strict=True)),
        )
        outer_product = tree_sum(parts, np.add)

        second = slice(own, len(theta))
        gradient = _equations(model, theta[None], shards)[0, second]
        if ((inverse_factor(jacobian[second, second]) @ gradient) ** 2).sum() > 1:
            raise NoErrors(NOT_AT_MAXIMUM)
        inverse_factor(jacobian[:own, :own][np.ix_(free[:own], free[:own])])  # or it is singular
        # The prior is evidence too. Left out of the sandwich, it would pass for certainty.
        nobody = [replace(shards[0], weight=np.zeros_like(shards[0].weight))]
        prior = np.vstack([difference(_equations(model, at, nobody)) for at in nearby(theta[None])])
        for block in (slice(own), second):
            outer_product[block, block] -= prior[block, block]

        kept = np.ix_(free, free)
        factor = np.linalg.solve(jacobian[kept], factor_of(outer_product[kept]).T).T
        factor = factor @ _to_flat(model, theta, estimate.parameters.shares)[free]
    return CovarianceFactors(factor, factor)


def _equations(model: Ballot, points: Floats, shards: Sequence[Shard]) -> Floats:
    """At each point: the mixture's gradient, the second step's, and each segment's mass."""

    def step(of: Model, theta: Floats) -> tuple[Step, Floats]:
        prepared = of.prepare(theta)
        statistics = tree_sum((of.expect(prepared, shard) for shard in shards), add_into)
        return of.maximise(theta, statistics), statistics[1]

    own = model.split(points)[0]
    first, _ = step(model.mixture, own[:1] if (own == own[0]).all() else own)
    second, mass = step(model, points)
    assert first.scale is not None and second.scale is not None  # noqa: PT018
    gradient = second.move / second.scale
    gradient[:, : own.shape[1]] = first.move / first.scale
    return np.hstack([gradient, mass])


def _outer_product(
    model: Ballot, theta: Floats, shares: Floats, shard: DrawShard, squares: Floats
) -> Floats:
    """Of each person's terms in the equations."""
    mixture, own = model.mixture, model.split(theta[None])[0]
    posterior = mixture.infer(mixture.prepare(own), shard).membership

    def scores() -> Iterator[Floats]:
        for points in nearby(own):
            logs = [mixture.infer(mixture.prepare(at[None]), shard).log_likelihood for at in points]
            yield difference(np.array(logs))
        for rest in nearby(theta[None, own.size :]):
            points = np.hstack([own.repeat(len(rest), axis=0), rest])
            lanes = model.ballots.evaluate(model.prepare(points).table, shard, "person")[0]
            by_segment = lanes[:, : len(points) * len(shares)].reshape(len(lanes), len(points), -1)
            yield difference(np.einsum("upk,uk->pu", by_segment, posterior))
        yield ((posterior - shares) * (shard.evidence > 0)[:, None]).T

    terms = np.vstack(list(scores())) * np.sqrt(squares)
    return terms @ terms.T


def _to_flat(model: Ballot, theta: Floats, shares: Floats) -> Floats:
    """The derivative of `Parameters.flat` by each number of a start, and then by each share."""

    def flat(numbers: Floats) -> Floats:
        return model.parameters(numbers[: len(theta)]).with_shares(numbers[len(theta) :]).flat()

    centre = np.append(theta, shares)
    at_centre = flat(centre)
    return np.array([flat(at) - at_centre for at in centre + STEP * np.eye(len(centre))]) / STEP
