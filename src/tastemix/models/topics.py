"""pLSA and LDA on purchases, where the expected counts behind the tastes are the parameters.

    taste(k, item) = (count(k, item) + beta) / (count(k) + beta x items)

A pass replaces the counts with the sums of the purchases' responsibilities.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_rows
from tastemix._kernels.simd import single
from tastemix.arrays import Floats
from tastemix.likelihoods.base import Likelihood, Statistics, log_shares
from tastemix.likelihoods.counts import CountShard
from tastemix.models import dirichlet
from tastemix.models.base import FitContext, Step
from tastemix.models.membership import LEAST, Membership, Observed
from tastemix.models.parameters import Parameters
from tastemix.models.priors import SmoothedProfiles
from tastemix.models.profiles import Cells

_SAMPLE = 30_000  # the counts that beta is learned from


class _Counts(NamedTuple):
    tables: list[Floats]
    alpha: Floats
    beta: Floats
    own: Floats


@dataclass(frozen=True, eq=False)
class PurchaseMembership(Membership):
    """Over purchases, where a taste's M-step is its counts plus `prior`, known as beta.

    A start holds the counts (items, segments), log alpha and log beta, in single precision.
    """

    learn_beta: bool = False

    @classmethod
    def for_fit(cls, likelihood: Likelihood, segments: int, context: FitContext) -> Self:
        model = super().for_fit(likelihood, segments, context)
        return replace(model, learn_beta=cls.dirichlet and context.learn_prior)

    def start(self, centre: Floats, rng: np.random.Generator) -> Floats:
        split = rng.standard_exponential((self.likelihood.size, self.segments), np.float32)
        split *= np.exp(centre.T) * self.picks / split.sum(axis=1, keepdims=True)
        return self._joined(
            split, Parameters.latent_classes(np.ones(self.segments), centre), self.prior
        )

    def theta(self, parameters: Parameters) -> Floats:
        beta = self.prior
        if self.learn_beta and isinstance(parameters.segment_prior, SmoothedProfiles):
            beta = parameters.segment_prior.beta[0]
        bought = np.maximum(parameters.shares, 1e-9) * self.picks + beta * self.likelihood.size
        counts = np.exp(log_shares(parameters.coefficients)).T * bought - beta
        return self._joined(counts, parameters, beta)

    def parameters(self, theta: Floats) -> Parameters:
        counts, alpha, beta = self._parts(theta)
        counts = np.maximum(counts.T, 0, dtype=np.float64)
        bought = counts.sum(axis=1) + 1e-9
        shares = bought / bought.sum()
        prior = self._segment_prior(shares, alpha)
        if self.learn_beta:
            prior = SmoothedProfiles(shares, alpha, np.full(self.segments, beta))
        return Parameters(log_shares(np.log(counts + beta)), prior)

    def prepare(self, theta: Floats) -> _Counts:
        counts, alpha, beta = zip(*map(self._parts, theta), strict=True)
        tables, own = [], np.empty((len(theta), self.segments))
        for start, table in enumerate(map(single, counts)):
            np.maximum(table, 0, out=table)  # momentum can overshoot zero
            table[:, : self.segments] += np.float32(beta[start])
            own[start] = 1 / _column_sums(table)[: self.segments]
            table *= single(own[start, None])
            tables.append(table)
        return _Counts(tables, np.array(alpha), np.array(beta), own)

    def expect(self, prepared: _Counts, shard: Any) -> Statistics:
        summaries, bought = [], []
        for start, observed in enumerate(self._observe(prepared, shard)):
            updates = self._updates(prepared.alpha[start], fitting=True)
            if self.dirichlet:
                own = single(prepared.own[start, None])
                updates = updates._replace(own=own, floor=own * np.float32(prepared.beta[start]))
            bought.append(simd.zeros(len(observed.table), observed.table.shape[1], np.float32))
            summaries.append(self._e_step(observed, updates, shard, bought[-1]))
        return np.array(summaries), *bought

    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        move = np.empty_like(theta)
        tail = slice(-self.segments - 1, -1)
        move[:, tail] = self._alpha_move(theta[:, tail], statistics[0])
        for start, bought in enumerate(statistics[1:]):
            counts, _, beta = self._parts(theta[start])
            out = move[start, : counts.size].reshape(counts.shape)
            np.subtract(bought[:, : self.segments], counts, out=out)
            move[start, -1] = self._beta_move(beta, bought) if self.learn_beta else 0
        return Step(statistics[0][:, 0], move)

    def _beta_move(self, beta: float, bought: Floats) -> float:
        totals = _column_sums(bought)[: self.segments]
        stride = max(len(bought) * self.segments // _SAMPLE, 1)
        some = bought[::stride, : self.segments].astype(np.float64)
        return math.log(dirichlet.update_beta(beta, some, totals, len(bought)) / beta)

    def _joined(self, counts: Floats, parameters: Parameters, beta: float) -> Floats:
        log_beta = np.log([max(beta, LEAST)])
        parts = [counts.ravel(), self._log_alpha(parameters), log_beta]
        return np.concatenate(parts, dtype=np.float32)

    def _parts(self, theta: Floats) -> tuple[Floats, Floats, float]:
        priors = np.exp(theta[-self.segments - 1 :], dtype=np.float64)
        return theta[: -len(priors)].reshape(-1, self.segments), priors[:-1], priors[-1]

    def _observe(self, prepared: _Counts, shard: CountShard) -> Iterator[Observed]:
        check_rows(prepared.tables[0], shard.table_rows)
        cells = Cells(shard.observation_bounds, shard.item, shard.count, shard.weight)
        return (Observed(table, cells) for table in prepared.tables)


class PurchasePLSA(PurchaseMembership):
    """With no prior on profiles."""

    dirichlet = False


def _column_sums(table: Floats) -> Floats:
    """Summed in blocks, since one long sum in single precision drifts."""
    ones = np.ones(1024, np.float32)
    blocks = (table[first : first + len(ones)] for first in range(0, len(table), len(ones)))
    return np.sum([ones[: len(block)] @ block for block in blocks], axis=0, dtype=np.float64)
