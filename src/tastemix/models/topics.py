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
from tastemix._kernels.simd import COLUMNS
from tastemix.arrays import Floats, Ints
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

    A start holds the counts (items, segments), log alpha and log beta, in single precision.
    """

    learn_beta: bool = False

    @classmethod
    def for_fit(cls, likelihood: Likelihood, segments: int, context: FitContext) -> Self:
        model = super().for_fit(likelihood, segments, context)
        # Quadrature leaves no pick out of its item's counts, so those must be large.
        small = model._saturation == 1 and nodes_for(segments, likelihood.size, 0)
        model = cast(Self, SmallCatalogue(**vars(model))) if small else model
        return replace(model, learn_beta=cls.dirichlet and context.learn_prior)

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
        tastes = np.maximum(counts.T, 0, dtype=np.float64, order="C")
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
        width = simd.padded(self.segments, COLUMNS)
        tables = [simd.empty(self.likelihood.size, width, np.float32) for _ in theta]
        own = np.zeros((len(theta), width), np.float32)
        for start, table in enumerate(tables):
            single = counts[start].astype(np.float32, copy=False)
            _smooth(single, beta[start], np.zeros(self.segments), own[start], table)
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
            out = move[start, : counts.size].reshape(counts.shape)
            totals, stride = np.zeros(self.segments), max(counts.size // _SAMPLE, 1)
            some = np.empty((-(-len(counts) // stride), self.segments))
            _compare(bought, counts, stride, out, totals, some)
            if self.learn_beta:
                better = self._shading * dirichlet.update_beta(beta, some, totals, len(counts))
                move[start, -1] = math.log(min(max(better, 1e-3), 1) / beta)
        return Step(statistics[0][:, 0], move)

    def _joined(self, counts: Floats, parameters: Parameters, beta: float) -> Floats:
        theta = np.empty(counts.size + self.segments + 1, np.float32)
        theta[: counts.size].reshape(counts.shape)[:] = counts
        theta[counts.size :] = *self._log_alpha(parameters), math.log(max(beta, LEAST))
        return theta

    def _parts(self, theta: Floats) -> tuple[Floats, Floats, float]:
        priors = np.exp(theta[-self.segments - 1 :], dtype=np.float64)
        return theta[: -len(priors)].reshape(-1, self.segments), priors[:-1], priors[-1]

    def _observe(self, prepared: _Counts, shard: CountShard) -> Iterator[Observed]:
        check_rows(prepared.tables[0], shard.table_rows)
        cells = Cells.of(shard, shard.item)
        starts = zip_longest(prepared.tables, prepared.grids)
        return (Observed(table, cells, grid=grid) for table, grid in starts)

    @property
    def _shading(self) -> float:
        """Of beta, since expected counts are smoother than true ones."""
        return 0.8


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
            grids.append(Grid.of(tastes, prepared.alpha[start], self.nodes))
        return prepared._replace(grids=grids)

    @property
    def _shading(self) -> float:
        return 1.0 if self.nodes else super()._shading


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
def _smooth(counts: Floats, beta: float, totals: Floats, own: Floats, table: Floats) -> None:
    """Write the tastes to `table`, and what one purchase adds to a taste to `own`.

    Momentum can take a count below zero, where it counts as none.
    """
    items, segments = counts.shape
    for item in range(items):
        for k in range(segments):
            totals[k] += max(counts[item, k], np.float32(0))
    for k in range(segments):
        own[k] = 1 / (totals[k] + beta * items)
    for item in range(items):
        for k in range(table.shape[1] - COLUMNS, table.shape[1]):
            table[item, np.uint64(k)] = 0
        for k in range(segments):
            table[item, k] = (max(counts[item, k], np.float32(0)) + np.float32(beta)) * own[k]


@kernel
def _compare(
    bought: Floats, counts: Floats, stride: int, move: Floats, totals: Floats, some: Floats
) -> None:
    """Write bought - counts to `move`, sum bought by segment, and copy each `stride`th item."""
    for item in range(len(counts)):
        for k in range(counts.shape[1]):
            move[item, k] = bought[item, k] - counts[item, k]
            totals[k] += bought[item, k]
    for row in range(len(some)):
        for k in range(counts.shape[1]):
            some[row, k] = bought[row * stride, k]
