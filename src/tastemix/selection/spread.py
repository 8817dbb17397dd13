"""Latent classes among people who also vary by degrees.

Both jobs here start from the one-segment hierarchical model, and weigh its posterior draws anew
(importance sampling), so that a mixture of normals costs no further pass over the answers.

`evidence` says whether classes are more than slices of one normal. `around` gives the classes a
spread. It stops EM early on purpose: at its maximum, a mixture of normals on real surveys spends
its segments on people with extreme answers, and no longer holds those that were found to come back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.data import Tasks
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads, on_all_cores
from tastemix.learning.problem import Problem
from tastemix.likelihoods.base import Packed, Shard, cost_of
from tastemix.models.hierarchical import Hierarchical
from tastemix.models.mixture import Mixture
from tastemix.models.parameters import Parameters
from tastemix.models.spreads import NormalSpread
from tastemix.selection.splits import infer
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


def around(problem: Problem, classes: Sequence[Parameters]) -> list[Parameters]:
    """A hierarchical model for each set of latent classes, with their shares and their people."""
    return list(on_all_cores(Draws.of(problem).around, classes))


@dataclass(frozen=True, eq=False)
class Draws:
    """People's posteriors under one normal. A row that stands for many people has several lots."""

    problem: Problem
    normal: Parameters
    row: Ints  # (lots,)
    weight: Floats  # (lots,)
    tastes: Floats  # (terms, lots x draws), less `origin` so that single precision will do
    origin: Floats
    log_ratio: Floats  # (lots x draws,) the log of each draw's weight over its normal density
    log_likelihood: float

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Fit the one normal, and draw."""
        if not problem.model_class.personal:
            problem = problem.under("hierarchical")
        model, shards = _model(problem, 1), problem.packed.shards
        theta = model.theta(Parameters.latent_classes(np.ones(1), problem.centre))[None]
        rows = sum(len(shard.weight) for shard in shards)
        with Threads() as threads:
            driver = Driver(threads, problem.driver.on_pass)
            for stride in sorted({max(rows // model.search.sample_rows, 1), 1}, reverse=True):
                theta = driver.optimise(model, shards[::stride], theta, _PASSES, _TOLERANCE).theta
        numbers = rows * model.draws_per_segment * problem.likelihood.terms
        shards = shards[:: -(-numbers // _MOST_NUMBERS)]
        normals = model.prepare(theta)[0]

        def draw(shard: Shard) -> tuple[Floats, ...]:
            repeats = np.clip(shard.weight / 4 / np.median(shard.weight), 1, 64).astype(int)
            lots = []
            for people, tastes, weights, logs in model.weighted_draws(normals, shard, repeats):
                tastes = np.moveaxis(tastes - normals.means.T, 1, 2).astype(np.float32, order="C")
                lots.append((people, (shard.weight / repeats)[people], tastes, weights, logs))
            return tuple(map(np.concatenate, zip(*lots, strict=True)))

        row, *rest = zip(*on_all_cores(draw, shards), strict=True)
        weight, tastes, weights, logs = map(np.concatenate, rest)
        firsts = np.cumsum([0, *(len(shard.weight) for shard in shards[:-1])])
        tastes = np.ascontiguousarray(tastes.reshape(-1, tastes.shape[2]).T)
        log_ratio = np.log(weights).ravel() - _log_kernel(normals.whitener, tastes)
        return cls(
            replace(problem, packed=Packed(shards, np.arange(0))),
            model.parameters(theta[0]),
            np.concatenate([first + some for first, some in zip(firsts, row, strict=True)]),
            weight,
            tastes,
            normals.means[0],
            log_ratio.astype(np.float32),
            float(weight @ logs),
        )

    def evidence(self, classes: Parameters, *, independent: bool) -> Evidence:
        """Take a few EM steps from the classes, as in the EM-test of Chen and Li (2009).

        With `independent`, terms vary independently within a segment, and items also equally.
        """
        joint, parameters, gain = self._joint(self._membership(classes)), self._start(classes), 0.0
        for _ in range(_STEPS):
            parameters = self._maximise(parameters, joint)
            if independent:
                parameters = self._without_correlations(parameters)
            joint, gain = self._expect(parameters)
        free, by_item = self.problem.design.utility.free, self.problem.likelihood.by_item
        count = (1 if by_item else free) if independent else free * (free + 1) // 2
        return Evidence(self.log_likelihood + gain, count)

    def around(self, classes: Parameters) -> Parameters:
        """Cut the normal into the classes, and take EM steps for as long as they stay the same."""
        if len(classes.shares) == 1:
            return self.normal
        membership = self._membership(classes)
        kept = parameters = self._maximise(self._start(classes), self._joint(membership))
        for _ in range(2 * _STEPS):
            joint = self._expect(parameters.with_shares(classes.shares))[0]
            now = joint.sum(axis=2).T
            drift = abs(np.average(now, axis=0, weights=self.weight) - classes.shares).max()
            if drift > _DRIFT or agreement(membership, now, self.weight)[0] < _SAME:
                break
            kept, parameters = parameters, self._maximise(parameters, joint)
        return kept.with_shares(classes.shares)

    def _membership(self, classes: Parameters) -> Floats:
        model = Mixture(self.problem.likelihood, len(classes.shares))
        return infer(self.problem, model, classes).membership[self.row]

    def _start(self, classes: Parameters) -> Parameters:
        return self.normal.take(np.zeros(len(classes.shares), int)).with_shares(classes.shares)

    def _joint(self, membership: Floats) -> Floats:
        """(segments, lots, draws): each person's own posterior, shared out by their membership."""
        return self._expect(self.normal)[0] * membership.T[:, :, None].astype(np.float32)

    def _expect(self, parameters: Parameters) -> tuple[Floats, float]:
        """The posterior of each segment and draw, and the log-likelihood over the one normal's."""
        model = _model(self.problem, len(parameters.shares))
        normals = model.prepare(model.theta(parameters)[None])[0]
        means = normals.means - self.origin
        pulls = means @ normals.precision
        joint = pulls.astype(np.float32) @ self.tastes
        joint += (normals.log_shares - (pulls * means).sum(axis=1) / 2).astype(np.float32)[:, None]
        joint += self.log_ratio + _log_kernel(normals.whitener, self.tastes)
        joint = np.exp(joint.clip(-60, 60, out=joint), out=joint)
        joint = joint.reshape(len(means), len(self.row), -1)
        totals = joint.sum(axis=(0, 2))
        joint /= totals[:, None]
        return joint, float(self.weight @ np.log(totals))

    def _maximise(self, parameters: Parameters, joint: Floats) -> Parameters:
        """The hierarchical model's own M-step, on these statistics."""
        mass = (joint * self.weight.astype(np.float32)[:, None]).reshape(len(joint), -1)
        sizes, sums = mass.sum(axis=1, dtype=float), (mass @ self.tastes.T).astype(float)
        squares = ((self.tastes * mass.sum(axis=0)) @ self.tastes.T).astype(float)
        cross = np.outer(sums.sum(axis=0) + sizes.sum() / 2 * self.origin, self.origin)
        squares, sums = squares + cross + cross.T, sums + np.outer(sizes, self.origin)
        model = _model(self.problem, len(joint))
        theta = model.theta(parameters)[None]
        step = model.maximise(theta, (np.zeros(1), np.diag(sizes)[None], sums[None], squares[None]))
        return model.parameters((theta + step.move)[0])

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


def _log_kernel(whitener: Floats, tastes: Floats) -> Floats:
    """The log density of a normal around zero at each column, but for the constant in 2 pi."""
    white = whitener.astype(np.float32) @ tastes
    log_density: Floats = np.einsum("ij,ij->j", white, white) / -2
    log_density += float(np.log(abs(whitener.diagonal())).sum())
    return log_density
