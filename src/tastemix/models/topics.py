"""pLSA and LDA on purchases, where the expected counts behind the tastes are the parameters.

    taste(k, item) = (count(k, item) + beta) / (count(k) + beta x items)

A pass replaces the counts with the sums of the purchases' responsibilities.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import Any, NamedTuple, Self, cast

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.checks import check_rows
from tastemix._kernels.jit import kernel
from tastemix.arrays import Floats, Ints
from tastemix.lazy import lazy
from tastemix.likelihoods.base import Likelihood, Shard, Statistics
from tastemix.likelihoods.counts import CountShard
from tastemix.models import dirichlet
from tastemix.models.base import FitContext, Step
from tastemix.models.cells import Cells
from tastemix.models.membership import LEAST, Membership, Observed
from tastemix.models.parameters import Parameters
from tastemix.models.priors import SmoothedProfiles
from tastemix.models.quadrature import Grid, nodes_for

_SAMPLE = 30_000  # the counts that beta is learned from


class _Counts(NamedTuple):
    tables: list[Floats]
    alpha: Floats
    beta: Floats
    own: Floats
    grids: Sequence[Grid] = ()  # for quadrature


@dataclass(frozen=True, eq=False)
class PurchaseMembership(Membership):
    """Over purchases, where a taste's M-step is its counts plus `prior`, known as beta.

    A start holds the counts, log alpha and log beta, in single precision. The counts are laid out
    as the table is: (items, segments), with spare columns of zeros.
    """

    learn_beta: bool = False
    # Among Complete Journey's training households, this is half a pass ahead, and ends as well.
    search = Membership.search._replace(head_start=4)

    @classmethod
    def for_fit(cls, likelihood: Likelihood, segments: int, context: FitContext) -> Self:
        learn_beta = cls.dirichlet and context.learn_prior
        given = likelihood, segments, context.prior, context.alpha, context.picks, learn_beta
        model = cls(*given)
        # Quadrature leaves no pick out of its item's counts, so those must be large.
        small = model._saturation == 1 and nodes_for(segments, likelihood.size, 0)
        return cast(Self, SmallCatalogue(*given)) if small else model

    def start(self, centre: Floats, rng: np.random.Generator, shards: Sequence[Any] = ()) -> Floats:
        """Split each item's picks among tastes that are half the centre, and half one shopper's.

        On weeks 1-37 of Complete Journey, that is three passes ahead of a split by chance alone.
        The noise sets apart the items that none of those shoppers bought.
        """
        popularity = np.exp(centre[0])
        split = rng.random((self.likelihood.size, self.segments), np.float32)
        split += 0.15
        for segment, (item, count) in enumerate(_shoppers(shards, self.segments, rng)):
            split[item, segment] *= 1 + count / count.sum() / (popularity[item] + LEAST)
        sums = split @ np.ones(self.segments, np.float32)
        split *= (popularity * self.picks / sums).astype(np.float32)[:, None]
        plain = Parameters.latent_classes(np.ones(self.segments), centre)
        return self._joined(split, plain, self.prior)

    def theta(self, parameters: Parameters) -> Floats:
        beta = self.prior
        if self.learn_beta and isinstance(parameters.segment_prior, SmoothedProfiles):
            beta = parameters.segment_prior.beta[0]
        bought = np.maximum(parameters.shares, 1e-9) * self.picks + beta * self.likelihood.size
        logs = parameters.coefficients
        counts = np.subtract(logs, logs.max(axis=1, keepdims=True), order="C")
        np.exp(counts, out=counts)  # in place, as fresh memory costs more than the arithmetic
        counts *= (bought / counts.sum(axis=1))[:, None]
        counts -= beta
        return self._joined(counts.T, parameters, beta)

    def parameters(self, theta: Floats) -> Parameters:
        counts, alpha, beta = self._parts(theta)
        tastes = np.maximum(counts.T[: self.segments], 0, dtype=np.float64, order="C")
        bought = tastes.sum(axis=1)
        shares = (bought + 1e-9) / (bought + 1e-9).sum()
        prior = self._segment_prior(shares, alpha)
        if self.learn_beta:
            prior = SmoothedProfiles(shares, alpha, np.full(self.segments, beta))
        tastes += beta
        tastes *= 1 / (bought + beta * len(counts))[:, None]
        return Parameters(np.log(tastes, out=tastes), prior)

    def prepare(self, theta: Floats) -> _Counts:
        counts, alpha, beta = zip(*map(self._parts, theta), strict=True)
        tables = [simd.empty(self.likelihood.size, self._width, np.float32) for _ in theta]
        own = np.zeros((len(theta), self._width), np.float32)
        for start, table in enumerate(tables):
            own[start, : self.segments] = 1 / (self._sums(counts[start]) + beta[start] * len(table))
            _smooth(counts[start].ravel(), beta[start], own[start, self._columns], table.ravel())
        return _Counts(tables, np.array(alpha), np.array(beta), own)

    def expect(self, prepared: _Counts, shard: Any) -> Statistics:
        summaries, bought = [], []
        for start, observed in enumerate(self._observe(prepared, shard)):
            updates = self._updates(prepared.alpha[start], fitting=True)
            if self.dirichlet:
                own = prepared.own[start]
                updates = updates._replace(own=own, floor=own * np.float32(prepared.beta[start]))
            bought.append(simd.zeros(len(observed.table), observed.table.shape[1], np.float32))
            summaries.append(self._e_step(observed, updates, shard, bought[-1]))
        return np.array(summaries), *bought

    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        move = np.empty_like(theta)
        tail = slice(-self.segments - 1, -1)
        move[:, tail], move[:, -1] = self._alpha_move(theta[:, tail], statistics[0]), 0
        for start, bought in enumerate(statistics[1:]):
            counts, _, beta = self._parts(theta[start])
            np.subtract(bought.ravel(), counts.ravel(), out=move[start, : counts.size])
            if self.learn_beta:
                stride = max(len(bought) * self.segments // _SAMPLE, 1)
                some = np.array(bought.T[: self.segments, ::stride], np.float64, order="C")
                better = dirichlet.update_beta(beta, some, self._sums(bought), len(bought))
                move[start, -1] = math.log(max(self._shaded(better), 1e-3) / beta)
        return Step(statistics[0][:, 0], move)

    def _joined(self, counts: Floats, parameters: Parameters, beta: float) -> Floats:
        size = len(counts) * self._width
        theta = np.zeros(size + self.segments + 1, np.float32)
        theta[:size].reshape(-1, self._width)[:, : self.segments] = counts
        theta[size:] = *self._log_alpha(parameters), math.log(max(beta, LEAST))
        return theta

    def _parts(self, theta: Floats) -> tuple[Floats, Floats, float]:
        priors = np.exp(theta[-self.segments - 1 :], dtype=np.float64)
        return theta[: -len(priors)].reshape(-1, self._width), priors[:-1], priors[-1]

    def _sums(self, counts: Floats) -> Floats:
        """By segment."""
        sums = np.zeros(len(self._columns))
        _add_runs(counts.ravel(), sums)
        return sums.reshape(-1, self._width).sum(axis=0)[: self.segments]

    @lazy
    def _columns(self) -> Ints:
        """The column of each number in a run of whole rows, which is long enough for vectors."""
        return np.arange(simd.padded(256, self._width)) % self._width

    def _observe(self, prepared: _Counts, shard: CountShard) -> Iterator[Observed]:
        check_rows(prepared.tables[0], shard.table_rows)
        cells = Cells.of(shard, shard.item)
        starts = zip_longest(prepared.tables, prepared.grids)
        return (Observed(table, cells, grid=grid) for table, grid in starts)

    def _shaded(self, beta: float) -> float:
        """Expected counts are smoother than true ones, which makes beta look too large."""
        return min(0.8 * beta, 1)


@dataclass(frozen=True, eq=False)
class SmallCatalogue(PurchaseMembership):
    """LDA with few segments and many picks of each item, fitted by quadrature where that is fine.

    The tastes are integrated out as in variational Bayes, which reads a smoothed count x as
    exp(digamma(x)). Here that is x^2 / (x + 1/2), which has the same x - 1/2 for large x and does
    not shut out a count that has strayed near zero.
    """

    nodes: int = 0
    search = Membership.search._replace(tolerance=2e-6)  # the likelihood is flat along its ridge

    def for_shards(self, shards: Sequence[Shard]) -> Self:
        weight, picks = shards[0].weight, shards[0].evidence
        length = float(weight @ picks**2 / (weight @ picks + 1e-9))  # as an average pick sees it
        return replace(self, nodes=nodes_for(self.segments, self.likelihood.size, length))

    def prepare(self, theta: Floats) -> _Counts:
        prepared, grids = super().prepare(theta), []
        for start in range(len(theta) if self.nodes else 0):
            tastes = prepared.tables[start][:, : self.segments]
            tastes = tastes * (tastes / (tastes + prepared.own[start, : self.segments] / 2))
            tastes += LEAST
            grids.append(Grid.of(tastes, prepared.alpha[start], self.nodes))
        return prepared._replace(grids=grids)

    def _shaded(self, beta: float) -> float:
        """Flat tastes raise beta, which flattens them, until weak data ends as a plain mixture.

        On 25 simulated shops, this limit was closer to the truth than 0.45, 0.55, 0.7 or 1.
        """
        return min(beta, 0.35) if self.nodes else super()._shaded(beta)


class PurchasePLSA(PurchaseMembership):
    """With no prior on profiles."""

    dirichlet = False


def _shoppers(
    shards: Sequence[CountShard], count: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Floats]]:
    """The items and counts of people drawn from all over the shards, by weight x items bought."""
    places = (np.arange(count) + rng.random(count)) * (len(shards) / count)
    for number, within in groupby(places if shards else (), int):
        shard = shards[number]
        bounds = shard.observation_bounds
        mass = np.cumsum(shard.weight * np.diff(bounds))
        for person in mass.searchsorted(np.fromiter(within, float) % 1 * mass[-1]):
            cells = slice(*bounds[person : person + 2])
            yield shard.item[cells], shard.count[cells]


@kernel
def _add_runs(counts: Floats, sums: Floats) -> None:
    """Add up runs as long as `sums`. Momentum can take a count below zero, where it is none."""
    for first in range(0, len(counts), len(sums)):
        run = counts[first : first + len(sums)]
        for place in range(len(run)):
            sums[place] += max(run[place], np.float32(0))


@kernel
def _smooth(counts: Floats, beta: float, scale: Floats, table: Floats) -> None:
    """table = (counts + beta) x scale, which repeats."""
    for first in range(0, len(counts), len(scale)):
        run, out = counts[first : first + len(scale)], table[first : first + len(scale)]
        for place in range(len(run)):
            out[place] = (max(run[place], np.float32(0)) + np.float32(beta)) * scale[place]
