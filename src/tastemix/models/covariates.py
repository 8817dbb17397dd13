"""Latent classes with concomitant variables (Dayton and Macready 1988).

A person's covariates z set their odds: P(segment k) is in proportion to exp(slopes_k . (1, z)).
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tastemix.arrays import Floats
from tastemix.likelihoods.base import Likelihood, Shard, Statistics, log_shares
from tastemix.models.base import FitContext, Posterior, Step
from tastemix.models.mixture import Mixture, responsibilities
from tastemix.models.parameters import Parameters
from tastemix.models.priors import LogitShares


@dataclass(frozen=True, eq=False, kw_only=True)
class CovariateMixture(Mixture):
    """A start holds the tastes, then for each segment an intercept and slopes in `basis`."""

    basis: Floats  # (1 + terms, 1 + terms): makes the covariates uncorrelated, with unit variance

    @classmethod
    def for_fit(cls, likelihood: Likelihood, segments: int, context: FitContext) -> Self:
        basis = np.eye(1 + len(context.covariate_basis))
        basis[1:, 1:] = context.covariate_basis
        return cls(likelihood, segments, context.prior, basis=basis)

    @classmethod
    def for_scoring(cls, likelihood: Likelihood, parameters: Parameters) -> Self:
        segments, terms = parameters.segment_prior.log_odds.shape
        return cls(likelihood, segments, basis=np.eye(terms))

    @property
    def odds_basis(self) -> Floats:
        return self.basis

    def odds_design(self, shard: Shard) -> Floats:
        return np.column_stack([np.ones(len(shard.weight)), shard.covariates])

    def theta(self, parameters: Parameters) -> Floats:
        slopes = parameters.segment_prior.log_odds
        if slopes.shape[1] < len(
            self.basis
        ):  # an intercept alone, which an empty segment keeps finite
            slopes = np.pad(np.maximum(slopes, -28), [(0, 0), (0, len(self.basis) - 1)])
        tastes = self.likelihood.tastes(parameters.coefficients)
        return np.append(tastes, np.linalg.solve(self.basis, slopes.T).T)

    def parameters(self, theta: Floats) -> Parameters:
        slopes = self._slopes(theta[None])[0]
        plain = np.append(self.split(theta[None])[0], slopes[:, 0])
        classes = super().parameters(plain)
        return replace(classes, segment_prior=LogitShares(classes.shares, slopes))

    def prepare(self, theta: Floats) -> tuple[Any, Floats]:
        return self.likelihood.table(self.split(theta)[0]), self._slopes(theta)

    def expect(self, prepared: tuple[Any, Floats], shard: Shard) -> Statistics:
        lanes, tally = self.likelihood.evaluate(prepared[0], shard, "person")
        self._temper(lanes, shard)
        log_likelihood, before = self._update(lanes, prepared[1], shard, shard.weight)
        surprise = lanes[:, : before.shape[1]] - before * shard.weight[:, None]
        mass = shard.weight @ before
        return (
            log_likelihood @ shard.weight,
            surprise.T @ self.odds_design(shard),
            mass,
            *tally(lanes),
        )

    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        (tastes, slopes), starts = self.split(theta), len(theta)
        slope = self.likelihood.improve(tastes, statistics[3:], self.prior)
        gradient = (statistics[1] @ self.basis).reshape(starts, -1) - self.prior * slopes
        scale = np.repeat(1 / (statistics[2] + 1), len(self.basis)).reshape(starts, -1)
        log_prior = slope.log_prior.reshape(starts, -1).sum(axis=1)
        return Step(
            statistics[0] + log_prior - self.prior / 2 * (slopes**2).sum(axis=1),
            np.hstack([slope.move.reshape(starts, -1), scale * gradient]),
            None if self.horizon else np.hstack([slope.scale.reshape(starts, -1), scale]),
        )

    def infer(self, prepared: tuple[Any, Floats], shard: Shard) -> Posterior:
        lanes, _ = self.likelihood.evaluate(prepared[0], shard, "person")
        log_likelihood, _ = self._update(lanes, prepared[1], shard, np.ones(len(lanes)))
        return Posterior(lanes[:, : self.segments], log_likelihood[0])

    def _slopes(self, theta: Floats) -> Floats:
        """(starts, segments, 1 + terms), per unit of each covariate."""
        return self.split(theta)[1].reshape(len(theta), self.segments, -1) @ self.basis.T

    def _update(
        self, lanes: Floats, slopes: Floats, shard: Shard, weight: Floats
    ) -> tuple[Floats, Floats]:
        """`responsibilities` from each person's own odds. Returns log-likelihoods and the odds."""
        logits = slopes @ self.odds_design(shard).T
        log_odds = log_shares(logits, axis=1).reshape(-1, len(lanes)).T
        lanes[:, : log_odds.shape[1]] += log_odds
        return responsibilities(lanes, np.zeros(slopes.shape[:2]), weight)[0], np.exp(log_odds)
