"""Latent classes among people who also vary by degrees.

Both jobs here start from the one-segment hierarchical model, and weigh its posterior draws anew
(importance sampling), so that a mixture of normals costs no further pass over the answers.

`evidence` says whether classes are more than slices of one normal. `around` gives the classes a
spread. It stops EM early on purpose: at its maximum, a mixture of normals on real surveys spends
its segments on people with extreme answers, and no longer holds those that were found to come back.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.data import Tasks
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads, is_small, on_all_cores
from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import Packed, Shard, cost_of
from tastemix.models.hierarchical import Hierarchical
from tastemix.models.mixture import Mixture
from tastemix.models.parameters import Parameters
from tastemix.models.spreads import NormalSpread
from tastemix.models.weighted_draws import WeightedDraws, log_densities
from tastemix.selection.splits import Sample, infer
from tastemix.selection.trials import agreement

_MOST_TERMS = 100  # past this, the spread takes longer than a default should
_MOST_COST = 10  # times that of plain picks, which only rankings made of large ties exceed
_PASSES, _TOLERANCE = 30, 2e-5  # more moved no held-out log loss of the public choices by 0.001
_DRAWS, _MOST_NUMBERS = 64, 20_000_000  # for each person, and in all
_STEPS = 7  # of EM on the draws. The bars in `criteria` were set with this many
_SAME = 0.9  # the correlation of memberships down to which a segment is still its latent class
_DRIFT = 0.015  # how far its people may then add up from its share: within a survey's own error


class Evidence(NamedTuple):
    """The log-likelihood of a mixture of normals, and the parameters of its covariance."""

    log_likelihood: float
    parameters: int


def suits(problem: Problem) -> bool:
    """Whether a spread can be learned, and soon. A person's picks must touch most terms."""
    shards = problem.packed.shards
    return (
        isinstance(problem.data, Tasks)
        and cost_of(shards) <= _MOST_COST * sum(shard.size for shard in shards)
        and problem.design.covariates is None
        and 1 < problem.design.utility.free <= _MOST_TERMS
        and problem.picks >= max(2, problem.design.utility.free / 5) * problem.people
    )


def around(
    problem: Problem, classes: Sequence[Parameters], sample: Sample | None = None
) -> list[Parameters]:
    """A hierarchical model for each set of latent classes, with their shares and their people.

    A `sample` of the problem's people gives a start, or the whole answer if it holds them all.
    """
    if sample is None:
        draws = Draws.of(problem, rough=True)
    elif math.isclose(sample.problem.people, problem.people):
        draws = draws_of(sample)
    else:
        draws = Draws.of(problem, draws_of(sample).normal)
    return list(on_all_cores(draws.around, classes))


def draws_of(sample: Sample) -> "Draws":
    """Those of a sample, which serve both to choose the count and to give it a spread."""
    if Draws not in sample.derived:
        sample.derived[Draws] = Draws.of(sample.problem)
    draws: Draws = sample.derived[Draws]
    return draws


class _Lots(NamedTuple):
    """Some people's draws. A row that stands for many people has several lots."""

    row: Ints  # (lots,)
    weight: Floats  # (lots,)
    tastes: Floats  # (lots, terms, draws)
    log_ratio: Floats  # (lots, 1, draws): the log of each draw's weight over its normal density


class _Step(NamedTuple):
    """One step of EM on the draws."""

    gain: float  # the log-likelihood where it began, over the one normal's
    membership: Floats  # (lots, segments), there
    parameters: Parameters  # where it ended


@dataclass(frozen=True, eq=False)
class Draws:
    """People's posteriors under one normal."""

    problem: Problem
    normal: Parameters
    parts: list[_Lots]
    log_likelihood: float

    @classmethod
    def of(cls, problem: Problem, start: Parameters | None = None, *, rough: bool = False) -> Self:
        """Fit the one normal, and draw. A `rough` fit has the fewest draws, enough for a test."""
        if not problem.model_class.personal:
            problem = problem.under("hierarchical")
        model, shards = _model(problem, 1), problem.packed.shards
        model = replace(model, most_draws=_DRAWS) if rough else model
        theta = model.theta(start or Parameters.latent_classes(np.ones(1), problem.centre))[None]
        rows = sum(len(shard.weight) for shard in shards)
        given = problem.driver.executor
        here = isinstance(given, Threads) or is_small(shards)
        driver = Driver(Threads() if here else given, problem.driver.on_pass)
        theta = driver.optimise(model, shards, theta, _PASSES, _TOLERANCE).theta
        numbers = rows * model.draws_per_segment * problem.likelihood.terms
        shards = shards[:: -(-numbers // _MOST_NUMBERS)]
        normals = model.prepare(theta)[0]

        def draw(job: tuple[Shard, int]) -> tuple[_Lots, float]:
            shard, first = job
            repeats = np.clip(shard.weight / 4 / shard.typical_weight, 1, 64).astype(int)
            lots = [
                (people, tastes.copy(), weights, logs)
                for people, tastes, weights, logs in model.weighted_draws(normals, shard, repeats)
            ]
            people, tastes, weights, logs = map(np.concatenate, zip(*lots, strict=True))
            weight, densities = shard.weight / repeats, log_densities(tastes, *one)
            log_ratio = np.log(weights)[:, None] - densities
            return _Lots(first + people, weight[people], tastes, log_ratio), weight[people] @ logs

        one = normals.whitener, normals.means
        firsts = np.cumsum([0, *(len(shard.weight) for shard in shards[:-1])])
        parts, logs = zip(*on_all_cores(draw, zip(shards, firsts, strict=True)), strict=True)
        drawn = replace(problem, packed=Packed(shards, np.arange(0)))
        return cls(drawn, model.parameters(theta[0]), list(parts), float(sum(logs)))

    def evidence(self, classes: Parameters, *, independent: bool) -> Evidence:
        """Take a few EM steps from the classes, as in the EM-test of Chen and Li (2009).

        With `independent`, terms vary independently within a segment, and items also equally.
        """
        step = self._cut(classes)
        for _ in range(_STEPS):
            parameters = step.parameters
            step = self._step(self._without_correlations(parameters) if independent else parameters)
        free, by_item = self.problem.design.utility.free, self.problem.likelihood.by_item
        count = (1 if by_item else free) if independent else free * (free + 1) // 2
        return Evidence(self.log_likelihood + step.gain, count)

    def around(self, classes: Parameters) -> Parameters:
        """Cut the normal into the classes, and take EM steps for as long as they stay the same."""
        if len(classes.shares) == 1:
            return self.normal
        weight = np.concatenate([lots.weight for lots in self.parts])
        _, membership, kept = self._cut(classes)
        parameters = kept
        for _ in range(2 * _STEPS):
            _, now, following = self._step(parameters.with_shares(classes.shares))
            drift = abs(np.average(now, axis=0, weights=weight) - classes.shares).max()
            if drift > _DRIFT or agreement(membership, now, weight)[0] < _SAME:
                break
            kept, parameters = parameters, following
        return kept.with_shares(classes.shares)

    def _cut(self, classes: Parameters) -> _Step:
        """The first step: each person's own posterior is shared out by their latent class."""
        model = Mixture(self.problem.likelihood, len(classes.shares))
        membership = infer(self.problem, model, classes).membership
        alike = self.normal.take(np.zeros(len(classes.shares), int)).with_shares(classes.shares)
        return self._step(alike, np.log(membership + 1e-300))

    def _step(self, parameters: Parameters, log_odds: Floats | None = None) -> _Step:
        """The hierarchical model's own M-step, after weighing the draws anew.

        `log_odds` (rows, segments) stand in for the log shares.
        """
        model = _model(self.problem, len(parameters.shares))
        theta = model.theta(parameters)[None]
        normals = model.prepare(theta)[0]

        def expect(lots: _Lots) -> tuple[float, Floats, Floats, Floats]:
            joint = log_densities(lots.tastes, normals.whitener, normals.means)
            joint += lots.log_ratio
            joint += (normals.log_shares if log_odds is None else log_odds[lots.row])[..., None]
            drawn = WeightedDraws.of(lots.row, lots.tastes, joint.reshape(len(joint), -1))
            sums, squares = drawn.moments(lots.weight, model.segments)
            membership = sums[..., -1] / lots.weight[:, None]
            gain = float(lots.weight @ drawn.log_likelihood)
            return gain, membership, sums.sum(axis=0), squares

        gains, memberships, *moments = zip(*on_all_cores(expect, self.parts), strict=True)
        sums, squares = (np.sum(parts, axis=0) for parts in moments)
        statistics = np.zeros(1), np.diag(sums[:, -1])[None], sums[None, :, :-1], squares[None]
        move = model.maximise(theta, statistics).move
        return _Step(sum(gains), np.vstack(memberships), model.parameters((theta + move)[0]))

    def _without_correlations(self, parameters: Parameters) -> Parameters:
        assert isinstance(parameters.spread, NormalSpread)
        variances = parameters.spread.covariance.diagonal()
        if self.problem.likelihood.by_item:  # centring took one item's worth of variance away
            variances = np.full_like(variances, variances.sum() / (len(variances) - 1))
        return replace(parameters, spread=replace(parameters.spread, covariance=np.diag(variances)))


def _model(problem: Problem, segments: int) -> Hierarchical:
    model = problem.model(segments)
    assert isinstance(model, Hierarchical)
    return replace(model, draws=_DRAWS)
