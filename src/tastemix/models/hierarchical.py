"""Each person has a taste of their own, drawn from a normal around their segment's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix.arrays import Floats, Ints, bounds_of, owners
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.base import Shard, Statistics, log_shares
from tastemix.likelihoods.personal import Walk
from tastemix.models.base import Model, Pace, Parameters, Posterior, Step
from tastemix.models.importance import Normals, Work, sample, standard_draws

MOST_TERMS = 200
_SHAPE = 2.0  # of the gamma prior on the imaginary people's variance
_BLOCK = 100_000  # numbers in the draws held at once, so that they stay in the cache


class Cloud(NamedTuple):
    """Some people's posteriors as weighted draws, one segment's after another's."""

    people: Ints
    coefficients: Floats  # (people, terms, lanes)
    weights: Floats  # (people, lanes), summing to 1 for each person
    log_likelihood: Floats


@dataclass(frozen=True, eq=False)
class Hierarchical(Model):
    """A start holds the means, the log shares, and the covariance's Cholesky factor.

    It is in the likelihood's basis, and the factor's diagonal is in logs. Log weights of items are
    centred: what they have in common changes no pick, and is given a fixed spread.

    The prior is normal on the means. On the covariance it is as if some imaginary people had been
    seen, whose tastes vary alike and independently in every direction (an inverse Wishart).
    """

    draws: int = 512  # for each person and segment
    story = "Each person has a taste of their own, near their segment's."
    personal = True
    pace = Pace(tolerance=1e-5, grain=4_000)

    @cached_property
    def basis(self) -> Floats:
        """Coefficients are this matrix times a taste."""
        if isinstance(self.likelihood, AttributeLikelihood):
            return self.likelihood.basis
        return np.eye(self.likelihood.size - 1)

    @property
    def by_item(self) -> bool:
        return not isinstance(self.likelihood, AttributeLikelihood)

    def theta(self, parameters: Parameters) -> Floats:
        inverse, given = np.linalg.inv(self.basis), parameters.covariance
        usual = self.likelihood.spread * np.eye(len(inverse))
        covariance = usual if given is None else inverse @ given[0] @ inverse.T
        return self._joined(parameters.coefficients @ inverse.T, parameters.shares, covariance)

    def parameters(self, theta: Floats) -> Parameters:
        means, log_share, root = self._split(theta)
        root = self.basis @ self._centred(root.T).T
        covariance = np.tile(root @ root.T, (self.segments, 1, 1))
        return Parameters(
            np.exp(log_share), self._usual(means @ self.basis.T), covariance=covariance
        )

    def prepare(self, theta: Floats) -> list[Normals]:
        return [self._normals(start) for start in theta]

    def expect(self, prepared: list[Normals], shard: Shard) -> Statistics:
        """Per start: the log-likelihood, each segment's mass and summed tastes, and the squares."""
        starts, terms = len(prepared), len(self.basis)
        total, mass = np.zeros(starts), np.zeros((starts, self.segments))
        sums, squares = np.zeros((starts, self.segments, terms)), np.zeros((starts, terms, terms))
        # A row that stands for many people would pass its sampling error on to them all.
        repeats = np.clip(shard.weight / (2 * np.median(shard.weight) + 1e-300), 1, 64).astype(int)
        weight = shard.weight / repeats
        for start, normals in enumerate(prepared):
            for people, tastes, weights, log_likelihood in self.clouds(normals, shard, repeats):
                total[start] += weight[people] @ log_likelihood
                weights *= weight[people, None]
                weighted = tastes * weights[:, None]
                mass[start] += weights.sum(axis=0).reshape(self.segments, -1).sum(axis=1)
                sums[start] += weighted.sum(axis=0).reshape(terms, self.segments, -1).sum(axis=2).T
                squares[start] += (weighted @ tastes.mT).sum(axis=0)
        return total, mass, sums, squares

    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        steps = [self._improve(*start) for start in zip(theta, *statistics, strict=True)]
        objective, best = map(np.array, zip(*steps, strict=True))
        return Step(objective, best - theta)

    def infer(self, prepared: list[Normals], shard: Shard) -> Posterior:
        people = len(shard.weight)
        membership, means = np.empty((people, self.segments)), np.empty((people, len(self.basis)))
        log_likelihood = np.empty(people)
        for rows, tastes, weights, logs in self.clouds(prepared[0], shard):
            membership[rows] = weights.reshape(len(weights), self.segments, -1).sum(axis=2)
            means[rows], log_likelihood[rows] = (tastes * weights[:, None]).sum(axis=2), logs
        log_likelihood[shard.evidence == 0] = 0
        return Posterior(membership, log_likelihood, self._usual(means))

    def clouds(self, normals: Normals, shard: Shard, repeats: Ints | int = 1) -> Iterator[Cloud]:
        """The shard's people, a few at a time. Each cloud overwrites the one before."""
        terms, lanes = len(self.basis), self.segments * normals.noise.shape[1]
        bounds = bounds_of(np.broadcast_to(repeats, shard.weight.shape))
        people = owners(bounds)
        jobs = np.column_stack([people, np.arange(len(people)) - bounds[people]])
        walk, work = Walk.of(shard, terms), Work.of(terms)
        size = max(min(_BLOCK // (terms * lanes), len(jobs)), 1)
        space = simd.empty(size * terms, lanes).reshape(size, terms, lanes)
        for first in range(0, len(jobs), size):
            some, tastes = jobs[first : first + size], space[: len(jobs) - first]
            weights = np.empty((len(some), lanes))
            sample(walk, some, normals, work, tastes, weights)
            top = weights.max(axis=1, keepdims=True)
            np.exp(np.maximum(weights - top, -300), out=weights)
            total = weights.sum(axis=1, keepdims=True)
            yield Cloud(some[:, 0], tastes, weights / total, (top + np.log(total))[:, 0])

    def _normals(self, theta: Floats) -> Normals:
        """In the coefficients' own units, which are those of the shards."""
        means, log_share, root = self._split(theta)
        root = np.linalg.qr((self.basis @ root).T).R.T
        whitener = np.ascontiguousarray(np.tril(np.linalg.inv(root)))
        noise = standard_draws(len(root), self.draws)
        log_noise = (noise**2).sum(axis=0, keepdims=True) / 2 - np.log(noise.shape[1])
        log_noise -= np.log(abs(root.diagonal())).sum()
        precision = whitener.T @ whitener
        return Normals(log_share, means @ self.basis.T, whitener, precision, noise, log_noise)

    def _improve(
        self, theta: Floats, log_likelihood: float, mass: Floats, sums: Floats, squares: Floats
    ) -> tuple[float, Floats]:
        """The objective at one start, and where EM goes from there."""
        means, log_share, root = self._split(theta)
        inverse, terms, prior = np.linalg.inv(self.basis), len(root), self.prior
        sums, squares = self._centred(sums @ inverse.T), inverse @ squares @ inverse.T
        covariance = root @ root.T
        imaginary, variance, log_prior = self._wishart(covariance)
        log_prior += prior * (log_share.sum() - (means**2).sum() / 8)

        mass = mass + 1e-9
        shrinking = mass[:, None, None] * np.eye(terms) + prior / 4 * covariance
        means = np.linalg.solve(shrinking, sums[..., None])[..., 0]
        scatter = squares - sums.T @ means - means.T @ sums + (means.T * mass) @ means
        scatter += (imaginary * variance + 1e-8 * mass.sum()) * np.eye(terms)
        best = self._joined(means, mass + prior, scatter / (mass.sum() + imaginary))
        return log_likelihood + log_prior, best

    def _wishart(self, covariance: Floats) -> tuple[float, float, float]:
        """The imaginary people, the variance v that they are likeliest to have, and the log prior.

        v has a gamma prior of its own around the likelihood's spread, so it cannot run away.
        """
        values = np.linalg.eigvalsh(covariance)
        free, inverses = len(values) - self.by_item, float((1 / values).sum()) - self.by_item
        people = 4 * self.prior * (free + 3)
        shape = people * free / 2 + _SHAPE
        variance = shape / (people * inverses / 2 + _SHAPE / self.likelihood.spread)
        return people, variance, shape * np.log(variance) - people / 2 * np.log(values).sum()

    def _joined(self, means: Floats, shares: Floats, covariance: Floats) -> Floats:
        if self.by_item:
            covariance = self._centred(self._centred(covariance).T) + 1 / len(covariance)
        root = np.linalg.cholesky(covariance)
        np.fill_diagonal(root, np.log(root.diagonal()))
        log_share = np.log(np.maximum(shares / shares.sum(), 1e-300))
        return np.concatenate(
            [self._centred(means).ravel(), log_share, root[np.tri(len(root)) > 0]]
        )

    def _split(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """One start's means, log shares and Cholesky factor."""
        terms = len(self.basis)
        means, odds, lower = np.split(theta, self.segments * np.array([terms, terms + 1]))
        root = np.zeros((terms, terms))
        root[np.tri(terms) > 0] = lower
        np.fill_diagonal(root, np.exp(root.diagonal()))
        return means.reshape(-1, terms), log_shares(odds), root

    def _centred(self, rows: Floats) -> Floats:
        return rows - rows.mean(axis=1, keepdims=True) if self.by_item else rows

    def _usual(self, coefficients: Floats) -> Floats:
        """As in every model, weights of items sum to 1."""
        return log_shares(coefficients) if self.by_item else coefficients
