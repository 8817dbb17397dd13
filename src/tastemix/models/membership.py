"""Mixed membership: every observation draws a segment, by odds that belong to the person.

    P(observation | person) = sum over segments k of profile(person, k) x P(observation | taste k)

In pLSA (Hofmann 1999) profiles are free parameters. In latent Dirichlet allocation (Blei, Ng and
Jordan 2003) they are drawn from Dirichlet(alpha).
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.simd import COLUMNS, single
from tastemix.arrays import Floats, group_sums
from tastemix.lazy import lazy
from tastemix.likelihoods.base import Likelihood, Shard, Statistics
from tastemix.models import dirichlet
from tastemix.models.base import FitContext, Model, Posterior, SearchSettings, Step
from tastemix.models.cells import Cells
from tastemix.models.parameters import Parameters
from tastemix.models.priors import DirichletProfiles, FreeProfiles, SegmentPrior
from tastemix.models.profiles import Updates, profiles
from tastemix.models.quadrature import Grid

_FLAT = 1e-3  # pLSA's stand-in for no prior, which keeps a profile off exact zeros
LEAST = 1e-20  # the smallest probability in a table, well inside single precision
_SATURATION = 10, 35  # picks per number in the tastes, over which `_saturation` rises from 0 to 1


class Observed(NamedTuple):
    """A shard under one start: cell c has probability table[cells.row[c]] x a factor of its own."""

    table: Floats
    cells: Cells
    offset: Floats | float = 0.0  # each person's sum of the logs of those factors
    grid: Grid | None = None  # for fitting by quadrature


@dataclass(frozen=True, eq=False)
class Membership(Model):
    """A start holds the tastes, then log alpha. Without `dirichlet` this is pLSA."""

    alpha: Floats | None = None  # given, not learned
    picks: float = 1.0  # how many the data holds
    story = "Each person is a blend of the segments."
    unit = "observation"
    blends = True
    dirichlet = True
    search = SearchSettings(
        lap=20,
        rough=2e-5,
        tolerance=2e-5,
        budget=2e7,
        eagerness=1,
        upkeep=10,
        narrowest=16,
        grain=12_000,
    )

    @classmethod
    def for_fit(cls, likelihood: Likelihood, segments: int, context: FitContext) -> Self:
        return cls(likelihood, segments, context.prior, context.alpha, context.picks)

    def infer(self, prepared: Any, shard: Shard) -> Posterior:
        observed, alpha = next(self._observe(prepared, shard)), prepared.alpha[0]
        found = profiles(*observed[:2], self._updates(alpha, fitting=False), fitting=False)
        odds = found.odds.astype(np.float64)
        whole = odds.sum(axis=1)
        scale = observed.cells.blocks.picks * np.log(whole)
        return Posterior(odds / whole[:, None], found.log_score - scale + observed.offset)

    def causes(self, prepared: Any, shard: Shard) -> Floats:
        """For each observation, the probability that each segment was behind it."""
        observed, alpha = next(self._observe(prepared, shard)), prepared.alpha[0]
        table = observed.table[observed.cells.row]  # so that each cell has totals of its own
        row = np.arange(len(table), dtype=np.uint32)
        cells = observed.cells._replace(row=row, weight=np.ones(len(shard.weight)))
        totals = np.zeros_like(table)
        profiles(table, cells, self._updates(alpha, fitting=False), totals, fitting=False)
        return totals[:, : self.segments] / cells.times[:, None]

    @abstractmethod
    def _observe(self, prepared: Any, shard: Any) -> Iterator[Observed]:
        """The shard under each start."""

    def _updates(self, alpha: Floats, *, fitting: bool) -> Updates:
        padded, nothing = np.zeros((2, self._width), np.float32)
        padded[: self.segments] = alpha
        always = self.segments, padded, nothing, nothing, np.float32(self.dirichlet)
        if not fitting:
            return Updates(*always)
        rough_rounds, rounds = 3 if self.dirichlet else 8, 1 + round(3 * self._saturation)
        return Updates(*always, np.float32(self._saturation), rough_rounds, rounds)

    @lazy
    def _width(self) -> int:
        """Of a table."""
        return simd.padded(self.segments, COLUMNS)

    @lazy
    def _saturation(self) -> float:
        """From 0 to 1, how far the data pins the tastes down, so that their bias is what matters.

        Collapsed updates make tastes too sharp. With few picks that offsets the prior's smoothing,
        and with many it is an error that a larger alpha compounds.
        """
        each = self.picks / self.likelihood.size / self.segments
        return float(np.interp(each, _SATURATION, (0, self.dirichlet and self.segments > 1)))

    def _log_alpha(self, parameters: Parameters) -> Floats:
        learned = parameters.segment_prior.columns().get("alpha")
        known = learned if self.alpha is None else self.alpha
        alpha = (
            (min(0.3, 3 / self.segments) if known is None else known) if self.dirichlet else _FLAT
        )
        return np.log(np.broadcast_to(alpha, self.segments))

    def _segment_prior(self, shares: Floats, alpha: Floats) -> SegmentPrior:
        return DirichletProfiles(shares, alpha) if self.dirichlet else FreeProfiles(shares)

    def _e_step(self, observed: Observed, updates: Updates, shard: Shard, totals: Floats) -> Floats:
        """Add the picks to `totals`. Returns the objective, then what alpha is learned from."""
        cells = observed.cells
        if observed.grid is None:
            found = profiles(observed.table, cells, updates, totals, fitting=True)
            picks, total, slope = cells.blocks.picks, found.total, None
            whole = np.maximum(picks - updates.leave, 0) + updates.alpha.sum()
            scale = picks * np.log(whole, dtype=np.float64)
            objective = shard.weight @ (found.log_score + observed.offset - scale)
        else:
            objective, slope, total = observed.grid.expect(cells, totals)
        if not self._learns_alpha:
            return np.array([objective])
        pairs, count = shard.pairs
        score, information = dirichlet.pairwise_score(
            observed.table, cells.row, pairs, updates.alpha
        )
        slope = count * score if slope is None else slope
        return np.concatenate([[objective, slope, count * information], total])

    @property
    def _learns_alpha(self) -> bool:
        return self.dirichlet and self.alpha is None and self.segments > 1

    def _alpha_move(self, log_alpha: Floats, summary: Floats) -> Floats:
        move = np.zeros(log_alpha.shape)
        shrinkage = 0.85 + 0.15 * self._saturation  # sharp tastes make alpha look too large
        for start in range(len(move) if self._learns_alpha else 0):
            now = log_alpha[start].astype(np.float64)
            dirichlet.update_alpha(now, summary[start, 1:], shrinkage, move[start])
        return move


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
        return Parameters(coefficients, self._segment_prior(alpha / alpha.sum(), alpha))

    def prepare(self, theta: Floats) -> _Tastes:
        return _Tastes(
            self.likelihood.table(self._tastes(theta)), np.exp(theta[:, -self.segments :])
        )

    def expect(self, prepared: _Tastes, shard: Shard) -> Statistics:
        lanes, tally = self.likelihood.evaluate(prepared.table, shard, "observation")
        mass, summaries = simd.zeros(*lanes.shape), []
        for start, observed in enumerate(self._by_start(lanes, len(prepared.alpha), shard)):
            totals = np.zeros_like(observed.table)
            updates = self._updates(prepared.alpha[start], fitting=True)
            summaries.append(self._e_step(observed, updates, shard, totals))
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
        cells = Cells.of(shard, np.arange(len(lanes), dtype=np.uint32))
        for first in range(0, starts * self.segments, self.segments):
            logs = np.ascontiguousarray(lanes[:, first : first + self.segments].T)
            top = logs.max(axis=0)
            table = single(np.maximum(np.exp(logs - top), LEAST).T, COLUMNS)
            yield Observed(table, cells, group_sums(cells.bounds, top * cells.times))


class TaskPLSA(TaskMembership):
    """With no prior on profiles."""

    dirichlet = False
