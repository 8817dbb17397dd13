"""pLSA and LDA: every observation draws a segment, by odds that belong to the person."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tastemix import simd
from tastemix.arrays import Floats, group_sums
from tastemix.likelihoods.base import Shard, Statistics, log_shares
from tastemix.likelihoods.counts import CountShard
from tastemix.models import dirichlet
from tastemix.models.base import Model, Pace, Parameters, Posterior, Step
from tastemix.models.profiles import Cells, Rules, mixed, profiles, single

_FLAT = 1e-3  # pLSA's stand-in for no prior, which keeps a profile off exact zeros
_LEAST = 1e-20  # the smallest probability in a table, well inside single precision
_SAMPLE = 30_000  # the counts that beta is learned from


class Observed(NamedTuple):
    """A shard under one start: cell c has probability table[cells.row[c]] x exp(offset[c])."""

    table: Floats
    cells: Cells
    offset: Floats | float = 0.0


@dataclass(frozen=True, eq=False)
class Membership(Model):
    """A start holds the tastes, then log alpha. Without `dirichlet` this is pLSA."""

    dirichlet: bool = True
    alpha: Floats | None = None  # given, not learned
    pace = Pace(
        lap=20, rough=2e-5, tolerance=2e-5, budget=2e7, eagerness=1, upkeep=10, narrowest=16
    )

    def infer(self, prepared: Any, shard: Shard) -> Posterior:
        observed, alpha = next(self._observe(prepared, shard)), prepared.alpha[0]
        sink = single(np.zeros((1, self.segments)))
        target = np.zeros(len(observed.cells.row), np.uint32)
        counts, scores = profiles(*observed[:2], self._rules(alpha, fitting=False), target, sink)
        odds = counts[:, : self.segments].astype(np.float64)
        membership = odds / odds.sum(axis=1, keepdims=True)
        mixed(observed.table, observed.cells, single(membership), scores)
        by_cell = (np.log(scores, dtype=np.float64) + observed.offset) * observed.cells.times
        return Posterior(membership, group_sums(shard.observation_bounds, by_cell))

    def causes(self, prepared: Any, shard: Shard) -> Floats:
        """For each observation, the probability that each segment was behind it."""
        observed, alpha = next(self._observe(prepared, shard)), prepared.alpha[0]
        cells = observed.cells._replace(weight=np.ones(len(shard.weight)))
        totals = single(np.zeros((len(cells.row), self.segments), np.float32))
        target = np.arange(len(totals), dtype=np.uint32)
        profiles(observed.table, cells, self._rules(alpha, fitting=False), target, totals)
        return totals[:, : self.segments] / cells.times[:, None]

    @abstractmethod
    def _observe(self, prepared: Any, shard: Any) -> Iterator[Observed]:
        """The shard under each start."""

    def _rules(self, alpha: Floats, *, fitting: bool) -> Rules:
        nothing = single(np.zeros((1, self.segments)))
        rounds = (3 if self.dirichlet else 8, 1) if fitting else (8, 16)
        return Rules(single(alpha[None]), nothing, nothing, np.float32(self.dirichlet), *rounds)

    def _log_alpha(self, parameters: Parameters) -> Floats:
        known = self.alpha if self.alpha is not None else parameters.alpha
        alpha = (0.3 if known is None else known) if self.dirichlet else _FLAT
        return np.log(np.broadcast_to(alpha, self.segments))

    def _sweep(self, observed: Observed, rules: Rules, shard: Shard, totals: Floats) -> Floats:
        """Add the picks to `totals`. Returns the objective, then what alpha is learned from."""
        cells, alpha = observed.cells, rules.alpha[0, : self.segments].astype(np.float64)
        mean, scores = profiles(observed.table, cells, rules, cells.row, totals, each=False)
        picks = group_sums(cells.bounds, cells.times).astype(np.float64)
        np.log(scores, out=scores)  # in place: fresh memory is slow, above all on Dask's workers
        scores += observed.offset
        scores *= cells.times
        whole = np.log(np.maximum(picks - rules.leave, 0) + alpha.sum())
        objective = shard.weight @ (group_sums(cells.bounds, scores) - picks * whole)
        if not self._learns_alpha:
            return np.array([objective])
        pairs, stand_for = shard.pairs
        slope = stand_for * dirichlet.pair_slope(observed.table, cells.row[pairs], alpha)
        return np.hstack([objective, slope, mean[0, : self.segments]])

    @property
    def _learns_alpha(self) -> bool:
        return self.dirichlet and self.alpha is None and self.segments > 1

    def _alpha_move(self, log_alpha: Floats, summary: Floats) -> Floats:
        if not self._learns_alpha:
            return np.zeros_like(log_alpha)
        better = dirichlet.alpha_after(
            np.exp(log_alpha), summary[:, 1], summary[:, 2], summary[:, 3:]
        )
        return np.log(better) - log_alpha


class _Tastes(NamedTuple):
    table: Any
    alpha: Floats


@dataclass(frozen=True, eq=False)
class TaskMembership(Membership):
    """Over rankings or choices, through any likelihood."""

    def theta(self, parameters: Parameters) -> Floats:
        return np.append(
            self.likelihood.tastes(parameters.coefficients), self._log_alpha(parameters)
        )

    def parameters(self, theta: Floats) -> Parameters:
        alpha = np.exp(theta[-self.segments :])
        coefficients = self.likelihood.coefficients(self._tastes(theta[None]))
        return Parameters(alpha / alpha.sum(), coefficients, alpha if self.dirichlet else None)

    def prepare(self, theta: Floats) -> _Tastes:
        return _Tastes(
            self.likelihood.table(self._tastes(theta)), np.exp(theta[:, -self.segments :])
        )

    def expect(self, prepared: _Tastes, shard: Shard) -> Statistics:
        lanes, tally = self.likelihood.evaluate(prepared.table, shard, "observation")
        mass, summaries = simd.zeros(*lanes.shape), []
        for start, observed in enumerate(self._by_start(lanes, len(prepared.alpha), shard)):
            totals = np.zeros_like(observed.table)
            rules = self._rules(prepared.alpha[start], fitting=True)
            summaries.append(self._sweep(observed, rules, shard, totals))
            mass[:, start * self.segments :][:, : self.segments] = totals[:, : self.segments]
        return np.array(summaries), *tally(mass)

    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        slope = self.likelihood.improve(self._tastes(theta), statistics[1:], self.prior)
        alpha_move = self._alpha_move(theta[:, -self.segments :], statistics[0])
        objective = statistics[0][:, 0] + slope.log_prior.reshape(len(theta), -1).sum(axis=1)
        move = np.clip(slope.move.reshape(len(theta), -1), -1, 1)
        return Step(objective, np.hstack([move, alpha_move]))

    def _tastes(self, theta: Floats) -> Floats:
        return theta[:, : -self.segments].reshape(-1, self.likelihood.size)

    def _observe(self, prepared: _Tastes, shard: Shard) -> Iterator[Observed]:
        lanes, _ = self.likelihood.evaluate(prepared.table, shard, "observation")
        return self._by_start(lanes, len(prepared.alpha), shard)

    def _by_start(self, lanes: Floats, starts: int, shard: Shard) -> Iterator[Observed]:
        row = np.arange(len(lanes), dtype=np.uint32)
        cells = Cells(shard.observation_bounds, row, shard.times, shard.weight)
        for first in range(0, starts * self.segments, self.segments):
            logs = np.ascontiguousarray(lanes[:, first : first + self.segments].T)
            top = logs.max(axis=0)
            yield Observed(single(np.maximum(np.exp(logs - top), _LEAST).T), cells, top)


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

    purchases: float = 1.0  # how many the data holds, which gives a start's counts their scale
    learn_beta: bool = False

    def start(self, centre: Floats, rng: np.random.Generator) -> Floats:
        split = rng.standard_exponential((self.likelihood.size, self.segments), np.float32)
        split *= np.exp(centre.T) * self.purchases / split.sum(axis=1, keepdims=True)
        return self._joined(split, Parameters(np.ones(self.segments), centre), self.prior)

    def theta(self, parameters: Parameters) -> Floats:
        beta = self.prior
        if self.learn_beta and parameters.beta is not None:
            beta = parameters.beta[0]
        bought = np.maximum(parameters.shares, 1e-9) * self.purchases + beta * self.likelihood.size
        counts = np.exp(log_shares(parameters.coefficients)).T * bought - beta
        return self._joined(counts, parameters, beta)

    def parameters(self, theta: Floats) -> Parameters:
        counts, alpha, beta = self._parts(theta)
        counts = np.maximum(counts.T, 0, dtype=np.float64)
        bought = counts.sum(axis=1) + 1e-9
        return Parameters(
            bought / bought.sum(),
            log_shares(np.log(counts + beta)),
            alpha if self.dirichlet else None,
            beta=np.full(self.segments, beta) if self.learn_beta else None,
        )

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
            rules = self._rules(prepared.alpha[start], fitting=True)
            if self.dirichlet:
                own = single(prepared.own[start, None])
                rules = rules._replace(own=own, floor=own * np.float32(prepared.beta[start]))
            bought.append(simd.zeros(len(observed.table), observed.table.shape[1], np.float32))
            summaries.append(self._sweep(observed, rules, shard, bought[-1]))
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
        return math.log(dirichlet.beta_after(beta, some, totals, len(bought)) / beta)

    def _joined(self, counts: Floats, parameters: Parameters, beta: float) -> Floats:
        log_beta = np.log([max(beta, _LEAST)])
        parts = [counts.ravel(), self._log_alpha(parameters), log_beta]
        return np.concatenate(parts, dtype=np.float32)

    def _parts(self, theta: Floats) -> tuple[Floats, Floats, float]:
        priors = np.exp(theta[-self.segments - 1 :], dtype=np.float64)
        return theta[: -len(priors)].reshape(-1, self.segments), priors[:-1], priors[-1]

    def _observe(self, prepared: _Counts, shard: CountShard) -> Iterator[Observed]:
        cells = Cells(shard.observation_bounds, shard.item, shard.count, shard.weight)
        return (Observed(table, cells) for table in prepared.tables)


def _column_sums(table: Floats) -> Floats:
    """Summed in blocks, since one long sum in single precision drifts."""
    ones = np.ones(1024, np.float32)
    blocks = (table[first : first + len(ones)] for first in range(0, len(table), len(ones)))
    return np.sum([ones[: len(block)] @ block for block in blocks], axis=0, dtype=np.float64)
