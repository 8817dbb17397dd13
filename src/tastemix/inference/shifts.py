"""The likelihood of a group of people, as a function of how they differ from a fitted population.

A *shift* is one vector: a move of every segment's taste, then a change in the segments' log odds.
Each kind of model gives the derivatives by it that Newton's method and the sandwich need.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data, Tasks
from tastemix.estimation.executors import add_into, on_all_cores, tree_sum
from tastemix.fitted.estimate import Estimate
from tastemix.likelihoods.base import Packed, Shard, log_shares
from tastemix.models.ballots import Ballot
from tastemix.models.hierarchical import Hierarchical
from tastemix.models.parameters import Parameters
from tastemix.models.spreads import NormalSpread

_STEP = 1e-4
_DRAWS = 256  # of a person's taste, over all segments
_SEEN = 200  # the people whose tasks show the range of each term


class Derivatives(NamedTuple):
    """Of the weighted log-likelihood."""

    log_likelihood: float
    gradient: Floats
    information: Floats


@dataclass(frozen=True, eq=False)
class Shifted(ABC):
    """The people of conformed `data`, under an `estimate` that has no covariates."""

    estimate: Estimate
    data: Data

    @classmethod
    def of(cls, estimate: Estimate, data: Data) -> "Shifted":
        if estimate.model.stops:
            return _Ballots(estimate, data)
        return (_Personal if estimate.model.personal else _Classes)(estimate, data)

    @cached_property
    def packed(self) -> Packed:
        return self.estimate.pack(self.data)

    @property
    @abstractmethod
    def axes(self) -> Floats:
        """(free terms, terms): what a unit of each number adds to a taste. A unit is a lot."""

    @property
    def size(self) -> int:
        return len(self.axes) + self.estimate.segments - 1

    def parameters(self, shift: Floats) -> Parameters:
        """The estimate's, after this shift."""
        old = self.estimate.parameters
        move, odds = np.split(shift, [len(self.axes)])
        tastes: Floats = old.spread.means(old.spread.centres(old.coefficients) + move @ self.axes)
        shares = log_shares(np.log(old.shares + 1e-300) + odds @ _contrasts(len(old.shares)))
        tastes = log_shares(tastes) if self.estimate.utility.by_item else tastes
        return replace(old, coefficients=tastes).with_shares(np.exp(shares))

    @abstractmethod
    def derivatives(self, shift: Floats) -> Derivatives:
        """At this shift."""

    @abstractmethod
    def scores(self, shift: Floats) -> Floats:
        """(rows of `packed`, size): the gradient of each person's log-likelihood."""


class _Classes(Shifted):
    """Differences of the gradient that the model's own EM step gives, with shifts side by side."""

    @cached_property
    def axes(self) -> Floats:
        """A unit is one of utility: between items, or over the range of a term."""
        utility, data = self.estimate.utility, self.data
        if utility.by_item:
            return _contrasts(utility.size)
        assert isinstance(data, Tasks)
        some = data.take(np.arange(min(len(data.people), _SEEN)))
        ranges = np.ptp(utility.alternatives(some), axis=0)
        return np.diag(1 / np.where(ranges > 0, ranges, 1))

    def derivatives(self, shift: Floats) -> Derivatives:
        model, (centre, along) = self.estimate.model, self._thetas(shift)
        thetas = np.vstack([centre, centre + _STEP * along])
        prepared = model.prepare(thetas)
        parts = on_all_cores(lambda shard: model.expect(prepared, shard), self.packed.shards)
        step = model.maximise(thetas, tree_sum(parts, add_into))
        assert step.scale is not None
        gradients = (step.move / step.scale) @ along.T
        return Derivatives(step.objective[0], gradients[0], (gradients[0] - gradients[1:]) / _STEP)

    def scores(self, shift: Floats) -> Floats:
        centre, along = self._thetas(shift)
        logs = np.array(list(on_all_cores(self._by_row, [centre, *(centre + _STEP * along)])))
        scores: Floats = (logs[1:] - logs[0]).T / _STEP
        return scores

    def _by_row(self, theta: Floats) -> Floats:
        model = self.estimate.model
        prepared, shards = model.prepare(theta[None]), self.packed.shards
        return np.concatenate([model.infer(prepared, one).log_likelihood for one in shards])

    def _thetas(self, shift: Floats) -> tuple[Floats, Floats]:
        """The model's own numbers at this shift, and their derivative by each of its numbers."""
        nearby = shift + _STEP * np.eye(self.size + 1, self.size, -1)
        thetas = np.array([self.estimate.model.theta(self.parameters(one)) for one in nearby])
        return thetas[0], (thetas[1:] - thetas[0]) / _STEP


class _Ballots(_Classes):
    """The shift moves the first place. The information is the outer product of people's scores.

    The model's own step will not do, as it holds the segments' odds fixed.
    """

    def derivatives(self, shift: Floats) -> Derivatives:
        scores, weight = self.scores(shift), self.packed.column("weight")
        logs = self._by_row(self.estimate.model.theta(self.parameters(shift)))
        return Derivatives(float(weight @ logs), weight @ scores, (scores.T * weight) @ scores)

    def _by_row(self, theta: Floats) -> Floats:
        model = self.estimate.model
        assert isinstance(model, Ballot)
        prepared = model.prepare(theta[None])
        return np.concatenate([model.joint(prepared, shard) for shard in self.packed.shards])


class _Personal(Shifted):
    """Posterior moments, by the identities of Fisher and of Louis (1982).

    If a person's taste and segment were known, their score u would be the standardised taste
    beside the segment's indicator less the shares. Their score is E[u], and their information is
    the variance of u in the population less its variance in their posterior.
    """

    @cached_property
    def axes(self) -> Floats:
        """A unit is a standard deviation of the spread, along one of its principal axes."""
        spread = self.estimate.parameters.spread
        assert isinstance(spread, NormalSpread)
        variances, axes = np.linalg.eigh(spread.covariance)
        scaled: Floats = (axes * np.sqrt(np.maximum(variances, 0))).T[::-1]
        return scaled[: self.estimate.utility.free]

    def derivatives(self, shift: Floats) -> Derivatives:
        return self._moments(shift)[0]

    def scores(self, shift: Floats) -> Floats:
        return self._moments(shift)[1]

    def _moments(self, shift: Floats) -> tuple[Derivatives, Floats]:
        model, parameters = self.estimate.model, self.parameters(shift)
        assert isinstance(model, Hierarchical)
        model = replace(model, draws=max(_DRAWS // model.segments, 64))
        normals, each = model.prepare(model.theta(parameters)[None])[0], model.draws_per_segment
        to_z, means = (
            np.linalg.pinv(self.axes).T,
            np.repeat(parameters.spread.centres(parameters.coefficients).T, each, axis=1),
        )
        odds = _contrasts(model.segments) @ (np.eye(model.segments) - parameters.shares).T
        by_draw, free = np.repeat(odds, each, axis=1), len(self.axes)
        before = np.eye(self.size)
        before[free:, free:] = (odds * parameters.shares) @ odds.T

        def of_shard(shard: Shard) -> tuple[float, Floats, Floats]:
            total, squares = 0.0, np.zeros_like(before)
            scores = np.empty((len(shard.weight), self.size))
            for people, tastes, chances, logs in model.weighted_draws(normals, shard):
                known = np.broadcast_to(by_draw, (len(people), *by_draw.shape))
                u, weight = np.hstack([to_z @ (tastes - means), known]), shard.weight[people]
                weighted = u * chances[:, None]
                scores[people] = weighted.sum(axis=2)
                squares += np.tensordot(weight, weighted @ u.mT, 1)
                total += float(weight @ logs)
            return total, squares, scores

        totals, squares, parts = zip(*on_all_cores(of_shard, self.packed.shards), strict=True)
        scores, weight = np.vstack(parts), self.packed.column("weight")
        information = weight.sum() * before - sum(squares) + (scores.T * weight) @ scores
        return Derivatives(sum(totals), weight @ scores, information), scores


def _contrasts(count: int) -> Floats:
    """(count - 1, count): orthonormal rows that each sum to zero (Helmert's)."""
    rows = np.tri(count - 1, count) - np.arange(1, count)[:, None] * np.eye(count - 1, count, 1)
    scaled: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return scaled
