"""The hierarchical (normal mixed) logit, fitted by Monte Carlo EM (Train 2008).

A person in segment k, with covariates z, has the taste b ~ Normal(mean_k + shifts . z, covariance).
The E-step weighs draws of each person's b by importance sampling. The M-step is a multivariate
regression of those draws on the segment and the covariates. Under constraints b is only a draw, and
the person's taste is a function of it (see `links`).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_shape
from tastemix.arrays import Floats, Ints, bounds_of, owners
from tastemix.errors import InputError
from tastemix.likelihoods.base import Likelihood, Shard, Statistics, log_shares
from tastemix.likelihoods.personal import Walk
from tastemix.models.base import FitContext, Model, Posterior, SearchSettings, Step
from tastemix.models.importance_sampling import Normals, Work, sample, standard_draws
from tastemix.models.links import Link
from tastemix.models.mixture import Mixture
from tastemix.models.parameters import Parameters
from tastemix.models.priors import ConstantShares
from tastemix.models.spreads import LinkedSpread, NormalSpread
from tastemix.models.weighted_draws import WeightedDraws

MOST_TERMS = 200
_SHAPE = 2.0  # of the gamma prior on the imaginary people's variance: the least with a finite mode
_BLOCK = 100_000  # numbers in the draws held at once, so that they stay in the cache
_DRAWS_A_PASS = 70_000  # many people need few draws each, since their errors average out
_POPULATION = 4_096  # the draws that stand for a whole segment


@dataclass(frozen=True, eq=False)
class Hierarchical(Model):
    """A start holds the means, the shifts, the log shares, and the covariance's Cholesky factor.

    It is in the likelihood's basis, and the factor's diagonal is in logs. Log weights of items are
    centred: what they have in common changes no pick, and is given a fixed spread.

    The prior is normal on the means and shifts. On the covariance it is an inverse Wishart: as if
    imaginary people had been seen, whose tastes vary alike and independently in each direction.
    """

    draws: int = 512  # for each person and segment
    most_draws: int = 512  # that `for_shards` may take
    covariate_basis: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    given_link: Link | None = None  # a fit's own, in place of that of the likelihood's constraints
    story = "Each person has a taste of their own, near their segment's."
    personal = True
    search = SearchSettings(tolerance=1e-5, grain=4_000, window=40, sample_rows=3_000)

    @classmethod
    def for_fit(cls, likelihood: Likelihood, segments: int, context: FitContext) -> Self:
        if likelihood.terms > MOST_TERMS:
            raise InputError(
                "Model 'hierarchical' learns how every two "
                f"{'items' if likelihood.by_item else 'terms'} go together, so it takes up to "
                f"{MOST_TERMS}, and here are {likelihood.terms:,}. Use model 'mixture'."
            )
        return cls(likelihood, segments, context.prior, covariate_basis=context.covariate_basis)

    @classmethod
    def for_scoring(cls, likelihood: Likelihood, parameters: Parameters) -> Self:
        covariates = parameters.spread.effects(likelihood.terms).shape[1]
        link, segments = parameters.spread.link(likelihood.terms), len(parameters.shares)
        return cls(likelihood, segments, covariate_basis=np.eye(covariates), given_link=link)

    def for_shards(self, shards: Sequence[Shard]) -> Self:
        rows = sum(len(shard.weight) for shard in shards)
        return replace(self, draws=int(np.clip(_DRAWS_A_PASS // rows, 64, self.most_draws)))

    def nested(self) -> Mixture:
        """Latent classes are this model with no spread."""
        return Mixture(self.likelihood, self.segments, self.prior)

    def offsets(self, parameters: Parameters) -> Floats:
        whitener = self._normals(self.theta(parameters.marginal())).whitener
        return np.linalg.solve(whitener, standard_draws(len(whitener), _POPULATION))

    @property
    def draws_per_segment(self) -> int:
        return standard_draws(len(self.basis), self.draws).shape[1]

    @cached_property
    def basis(self) -> Floats:
        """Coefficients are this square matrix times a taste."""
        return self.likelihood.basis[:, : self.likelihood.terms]

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self.basis)

    @cached_property
    def link(self) -> Link:
        return self.given_link or Link.of(self.likelihood)

    def linked(self, draws: Floats) -> Floats:
        """The tastes for draws (..., terms)."""
        return self.link.tastes(draws)

    def theta(self, parameters: Parameters) -> Floats:
        inverse, spread = self._inverse, parameters.spread
        covariance = self.likelihood.spread * np.eye(len(inverse))
        shifts: Floats = np.zeros((len(self.covariate_basis), len(inverse)))
        if isinstance(spread, NormalSpread):
            covariance = inverse @ spread.covariance @ inverse.T
            if spread.shifts.T.shape == shifts.shape:
                shifts = np.linalg.solve(self.covariate_basis, spread.shifts.T)
        locations = np.vstack([spread.centres(parameters.coefficients), shifts]) @ inverse.T
        return self._joined(locations, parameters.shares, covariance)

    def parameters(self, theta: Floats) -> Parameters:
        locations, log_share, root = self._split(theta)
        means, shifts = self._means_and_shifts(locations)
        root = self.basis @ self._centred(root.T).T
        moments = np.linalg.inv(self.covariate_basis @ self.covariate_basis.T)
        spread = NormalSpread(root @ root.T, shifts, moments)
        if len(self.link.gaps):
            spread = LinkedSpread(spread.covariance, shifts, moments, *self.link)
        return Parameters(
            self._usual(spread.means(means)), ConstantShares(np.exp(log_share)), spread
        )

    def prepare(self, theta: Floats) -> list[Normals]:
        return [self._normals(start) for start in theta]

    def expect(self, prepared: list[Normals], shard: Shard) -> Statistics:
        """Per start: the log-likelihood, and the posterior means of X'X, X'B and B'B.

        B has a row for each person's taste, and X for their segment (0/1) and their covariates.
        """
        by_start = [self._moments(normals, shard) for normals in prepared]
        return tuple(map(np.array, zip(*by_start, strict=True)))

    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        steps = [self._improve(*start) for start in zip(theta, *statistics, strict=True)]
        objective, best = map(np.array, zip(*steps, strict=True))
        return Step(objective, best - theta)

    def infer(self, prepared: list[Normals], shard: Shard) -> Posterior:
        people = len(shard.weight)
        membership, means = np.empty((people, self.segments)), np.empty((people, len(self.basis)))
        log_likelihood = np.empty(people)
        for rows, draws, weights, logs in self.weighted_draws(prepared[0], shard):
            tastes = self.linked(draws.mT).mT
            membership[rows] = weights.reshape(len(weights), self.segments, -1).sum(axis=2)
            means[rows], log_likelihood[rows] = (tastes * weights[:, None]).sum(axis=2), logs
        log_likelihood[shard.evidence == 0] = 0
        return Posterior(membership, log_likelihood, self._usual(means))

    def weighted_draws(
        self, normals: Normals, shard: Shard, repeats: Ints | int = 1
    ) -> Iterator[WeightedDraws]:
        """The shard's people, a few at a time. Each lot of draws overwrites the one before."""
        terms, lanes = len(self.basis), self.segments * normals.noise.shape[1]
        bounds = bounds_of(np.broadcast_to(repeats, shard.weight.shape))
        people, covariates = owners(bounds), shard.covariates
        check_shape(normals.means, self.segments, terms)
        check_shape(normals.link.gaps, None, terms)
        check_shape(covariates, len(shard.weight), normals.shifts.shape[1])
        jobs = np.column_stack([people, np.arange(len(people)) - bounds[people]])
        walk, work = Walk.of(shard, terms), Work.of(terms, normals.link)
        size = max(min(_BLOCK // (terms * lanes), len(jobs)), 1)
        space = simd.empty(size * terms, lanes).reshape(size, terms, lanes)
        for first in range(0, len(jobs), size):
            some, tastes = jobs[first : first + size], space[: len(jobs) - first]
            weights = np.empty((len(some), lanes))
            sample(walk, some, covariates, normals, work, tastes, weights)
            yield WeightedDraws.of(some[:, 0], tastes, weights)

    def _moments(self, normals: Normals, shard: Shard) -> tuple[float, Floats, Floats, Floats]:
        # A row that stands for many people would pass its sampling error on to them all.
        repeats = np.clip(shard.weight / (2 * shard.typical_weight + 1e-300), 1, 64).astype(int)
        weight, lots = shard.weight / repeats, []
        for drawn in self.weighted_draws(normals, shard, repeats):
            sums, squares = drawn.moments(weight[drawn.people], self.segments)
            lots.append((drawn.people, drawn.log_likelihood, sums, squares[None]))
        people, log_likelihood, sums, squares = map(np.concatenate, zip(*lots, strict=True))
        weight, z = weight[people], (shard.covariates @ self.covariate_basis)[people]
        mass, sums = sums[..., -1], sums[..., :-1]
        by_segment = np.hstack([np.diag(mass.sum(axis=0)), mass.T @ z])
        gram = np.vstack([by_segment, np.hstack([z.T @ mass, (z.T * weight) @ z])])
        cross = np.vstack([sums.sum(axis=0), z.T @ sums.sum(axis=1)])
        return float(weight @ log_likelihood), gram, cross, squares.sum(axis=0)

    def _normals(self, theta: Floats) -> Normals:
        """In the coefficients' own units, which are those of the shards."""
        locations, log_share, root = self._split(theta)
        root = np.linalg.qr((self.basis @ root).T).R.T
        whitener = np.ascontiguousarray(np.tril(np.linalg.inv(root)))
        noise = standard_draws(len(root), self.draws)
        log_noise = (noise**2).sum(axis=0, keepdims=True) / 2 - np.log(noise.shape[1])
        log_noise -= np.log(abs(root.diagonal())).sum()
        means, shifts = self._means_and_shifts(locations)
        precision = whitener.T @ whitener
        return Normals(log_share, means, shifts, whitener, precision, noise, log_noise, self.link)

    def _improve(
        self, theta: Floats, log_likelihood: float, gram: Floats, sums: Floats, squares: Floats
    ) -> tuple[float, Floats]:
        """The objective at one start, and where EM goes from there."""
        locations, log_share, root = self._split(theta)
        inverse, terms, prior = self._inverse, len(root), self.prior
        sums, squares = self._centred(sums @ inverse.T), inverse @ squares @ inverse.T
        covariance = root @ root.T
        imaginary, variance, log_prior = self._wishart(covariance)
        log_prior += prior * (log_share.sum() - (locations**2).sum() / 8)

        # Ridge regression: gram L + prior / 4 L covariance = sums, solved along gram's axes.
        gram = gram + 1e-9 * np.eye(len(gram))
        sizes, axes = np.linalg.eigh(gram)
        shrinking = sizes.clip(1e-9)[:, None, None] * np.eye(terms) + prior / 4 * covariance
        locations = axes @ np.linalg.solve(shrinking, (axes.T @ sums)[..., None])[..., 0]
        mass = gram.diagonal()[: self.segments]
        residual = squares - sums.T @ locations - locations.T @ (sums - gram @ locations)
        residual += (imaginary * variance + 1e-8 * mass.sum()) * np.eye(terms)
        best = self._joined(locations, mass + prior, residual / (mass.sum() + imaginary))
        return log_likelihood + log_prior, best

    def _wishart(self, covariance: Floats) -> tuple[float, float, float]:
        """The imaginary people, the variance v that they are likeliest to have, and the log prior.

        v has a gamma prior of its own around the likelihood's spread, so it cannot run away.
        """
        values, fixed = np.linalg.eigvalsh(covariance), self.likelihood.by_item
        free, inverses = len(values) - fixed, float((1 / values).sum()) - fixed
        people = 4 * self.prior * (free + 3)
        shape = people * free / 2 + _SHAPE
        variance = shape / (people * inverses / 2 + _SHAPE / self.likelihood.spread)
        return people, variance, shape * np.log(variance) - people / 2 * np.log(values).sum()

    def _joined(self, locations: Floats, shares: Floats, covariance: Floats) -> Floats:
        if self.likelihood.by_item:
            covariance = self._centred(self._centred(covariance).T) + 1 / len(covariance)
        root = np.linalg.cholesky(covariance)
        np.fill_diagonal(root, np.log(root.diagonal()))
        log_share = np.log(np.maximum(shares / shares.sum(), 1e-300))
        lower = root[np.tri(len(root)) > 0]
        return np.concatenate([self._centred(locations).ravel(), log_share, lower])

    def _split(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """One start's locations (its means, then its shifts), log shares and Cholesky factor."""
        terms = len(self.basis)
        size = (self.segments + len(self.covariate_basis)) * terms
        locations, odds, lower = np.split(theta, [size, size + self.segments])
        root = np.zeros((terms, terms))
        root[np.tri(terms) > 0] = lower
        np.fill_diagonal(root, np.exp(root.diagonal()))
        return locations.reshape(-1, terms), log_shares(odds), root

    def _means_and_shifts(self, locations: Floats) -> tuple[Floats, Floats]:
        """(segments, terms) and (terms, covariates), in the user's own units."""
        means, shifts = np.split(locations @ self.basis.T, [self.segments])
        return means, shifts.T @ self.covariate_basis.T

    def _centred(self, rows: Floats) -> Floats:
        return rows - rows.mean(axis=1, keepdims=True) if self.likelihood.by_item else rows

    def _usual(self, coefficients: Floats) -> Floats:
        """As in every model, weights of items sum to 1."""
        return log_shares(coefficients) if self.likelihood.by_item else coefficients
