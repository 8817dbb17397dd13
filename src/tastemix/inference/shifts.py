"""The likelihood of a group of people, as a function of how they differ from a fitted population.

A *shift* is one vector: a move of every segment's taste, a change in the segments' log odds, and
where tastes have a spread, a stretch of it. Its units are such that 1 is a large difference.
Each kind of model gives the derivatives by it that Newton's method and the sandwich need.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data, Tasks
from tastemix.estimation.executors import add_into, on_all_cores, tree_sum
from tastemix.fitted.estimate import Estimate
from tastemix.likelihoods.base import Packed, Shard, log_shares
from tastemix.models.ballots import Ballot
from tastemix.models.hierarchical import Hierarchical
from tastemix.models.parameters import Parameters
from tastemix.models.spreads import NormalSpread, Spread

_STEP = 1e-4
_DRAWS = 256  # of a person's taste, over all segments
_STRETCH_UNIT = 0.2  # of a log standard deviation, so the prior allows a factor of e either way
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

    odds_unit: ClassVar[float] = 1.0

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
        """(free terms, terms): what a unit of each number adds to a taste."""

    @property
    def size(self) -> int:
        return len(self.axes) + self.estimate.segments - 1

    def parameters(self, shift: Floats, old: Parameters | None = None) -> Parameters:
        """The estimate's, or others like them, after this shift."""
        old = old or self.estimate.parameters
        move, odds, stretch = np.split(shift, np.cumsum([len(self.axes), len(old.shares) - 1]))
        spread = self._stretched(old.spread, stretch)
        tastes: Floats = spread.means(old.spread.centres(old.coefficients) + move @ self.axes)
        tastes = log_shares(tastes) if self.estimate.utility.by_item else tastes
        shares = old.shares * np.exp(odds @ _contrasts(len(old.shares)) * self.odds_unit)
        return replace(old, coefficients=tastes, spread=spread).with_shares(shares / shares.sum())

    def _stretched(self, spread: Spread, stretch: Floats) -> Spread:
        return spread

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

    A person's score is the posterior mean of u, the score if their taste and segment were known.
    Their information is the variance of u in the population less its variance in their posterior.
    For the stretches that is a small difference of noisy numbers, so the scores' outer product
    stands in.
    """

    odds_unit = 0.4  # where segments overlap, their odds are hard to tell from a move of them all

    @cached_property
    def axes(self) -> Floats:
        """A unit is a standard deviation of the spread."""
        utility, covariance = self.estimate.utility, _covariance(self.estimate.parameters.spread)
        basis = _contrasts(utility.size) if utility.by_item else np.eye(utility.size)
        return np.linalg.cholesky(basis @ covariance @ basis.T).T @ basis

    @cached_property
    def blocks(self) -> Floats:
        """(stretches, terms): 1 for the terms of each attribute. All items stretch as one."""
        utility = self.estimate.utility
        if utility.by_item:
            return np.ones((1, utility.size))
        every = utility.with_attributes().main_attributes
        marks = [np.isin(np.arange(utility.size), one.terms) for one in every]
        return np.array(marks, float).reshape(-1, utility.size)

    @property
    def size(self) -> int:
        return super().size + len(self.blocks)

    def derivatives(self, shift: Floats) -> Derivatives:
        log_likelihood, scores, known = self._moments(shift)
        weight, first = self.packed.column("weight"), len(known)
        gradient = weight @ scores
        moves, stretches = np.split(scores - gradient / weight.sum(), [first], axis=1)
        # A regression on the other scores keeps the whole positive. It is shrunk for few people.
        trust = weight.sum() / (weight.sum() + 2 * first)
        slopes = trust * np.linalg.solve(known + np.eye(first), (moves.T * weight) @ stretches)
        left, joined = stretches - moves @ slopes, np.hstack([np.eye(first), slopes])
        information = joined.T @ known @ joined
        information[first:, first:] += (left.T * weight) @ left
        return Derivatives(log_likelihood, gradient, information)

    def scores(self, shift: Floats) -> Floats:
        return self._moments(shift)[1]

    def _stretched(self, spread: Spread, stretch: Floats) -> Spread:
        assert isinstance(spread, NormalSpread)
        scale = np.exp(_STRETCH_UNIT * stretch @ self.blocks)
        return replace(spread, covariance=spread.covariance * np.outer(scale, scale))

    def _moments(self, shift: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each row's scores, and the information on all but the stretches."""
        model, parameters = self.estimate.model, self.parameters(shift)
        assert isinstance(model, Hierarchical)
        model = replace(model, draws=max(_DRAWS // model.segments, 64))
        normals, each = model.prepare(model.theta(parameters)[None])[0], model.draws_per_segment
        centres = np.repeat(parameters.spread.centres(parameters.coefficients).T, each, axis=1)
        covariance, axes = _covariance(parameters.spread), self.axes
        dual = np.linalg.pinv(axes)
        on_axes = np.linalg.inv(dual.T @ covariance @ dual)
        precision, shares = dual @ on_axes @ dual.T, parameters.shares
        odds = self.odds_unit * _contrasts(len(shares)) @ (np.eye(len(shares)) - shares).T
        by_draw, first = np.repeat(odds, each, axis=1), len(axes) + len(odds)
        before = np.zeros((first, first))
        before[: len(axes), : len(axes)] = on_axes
        before[len(axes) :, len(axes) :] = (odds * shares) @ odds.T
        usual = (precision * covariance).sum(axis=1)

        def of_shard(shard: Shard) -> tuple[float, Floats, Floats]:
            total, squares = 0.0, np.zeros_like(before)
            scores = np.empty((len(shard.weight), self.size))
            for people, tastes, chances, logs in model.weighted_draws(normals, shard):
                apart, weight = tastes - centres, shard.weight[people]
                pull = precision @ apart
                u = np.hstack([axes @ pull, np.tile(by_draw, (len(people), 1, 1))])
                weighted = u * chances[:, None]
                wide = np.einsum("ptd,ptd,pd->pt", apart, pull, chances) - usual
                scores[people, :first] = weighted.sum(axis=2)
                scores[people, first:] = _STRETCH_UNIT * wide @ self.blocks.T
                squares += np.tensordot(weight, weighted @ u.mT, 1)
                total += float(weight @ logs)
            return total, squares, scores

        totals, squares, parts = zip(*on_all_cores(of_shard, self.packed.shards), strict=True)
        scores, weight = np.vstack(parts), self.packed.column("weight")
        outer = (scores[:, :first].T * weight) @ scores[:, :first]
        return sum(totals), scores, positive(weight.sum() * before - sum(squares) + outer)


def positive(information: Floats) -> Floats:
    """The matrix with the size of each eigenvalue, so that Newton's step is always uphill."""
    values, vectors = np.linalg.eigh((information + information.T) / 2)
    mended: Floats = (vectors * abs(values)) @ vectors.T
    return mended


def _covariance(spread: Spread) -> Floats:
    assert isinstance(spread, NormalSpread)
    return spread.covariance


@lru_cache(8)
def _contrasts(count: int) -> Floats:
    """(count - 1, count): orthonormal rows that each sum to zero (Helmert's)."""
    rows = np.tri(count - 1, count) - np.arange(1, count)[:, None] * np.eye(count - 1, count, 1)
    scaled: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return scaled
