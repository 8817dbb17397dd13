"""A model of ballots and other top-l rankings, in which places differ and rankings stop.

Each segment has one set of weights for the first place and another for the rest, since people take
more care over the first (Benter 1994; Gormley and Murphy 2008). The second choice also depends on
the first, and so does the length, which is a discrete hazard. `BallotPlaces` has the formulas.

It is fitted in two steps. The plain mixture finds the segments and everybody's posterior. With
those held, the rest is a weighted logit, which has one maximum. Every count that scholars check has
a parameter of its own, so the first choices, transfers and lengths come out as counted. A joint fit
would do that too, but by leaving only the later places to tell segments apart: on Dublin West it
moves half of the voters to other blocs.

The likelihood that it reports is that of each order given its length, which is all that the plain
mixture describes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from tastemix._kernels import simd
from tastemix.arrays import Floats, Ints
from tastemix.data import Data, Rankings
from tastemix.likelihoods.ballots import BallotLikelihood, BallotOdds, BallotTable, leader_columns
from tastemix.likelihoods.base import Likelihood, Shard, Statistics, log_shares
from tastemix.likelihoods.packing import DrawShard, of_draws
from tastemix.models.base import FitContext, Model, Posterior, Step
from tastemix.models.covariates import CovariateMixture
from tastemix.models.mixture import Mixture
from tastemix.models.parameters import Parameters
from tastemix.models.places import BallotPlaces

MOST_ITEMS = 200  # there is a parameter for each pair

# The precisions of normal priors. A count is missed by about precision x parameter, in ballots.
# On simulated wards of 500 ballots, stronger ones predict a little better where places do not
# differ, and these are the strongest tried that keep every transfer within a point of its count.
_BY_SEGMENT = 4.0  # on how one segment differs from the others
_BY_LEADER = 2.0  # on how one first choice does
_COMMON = 0.02  # on what all the segments have in common


def suits(data: Data) -> bool:
    """Whether these are rankings of a whole, short list of items, from the top down."""
    return (
        isinstance(data, Rankings)
        and data.attributes is None
        and 2 <= len(data.items) <= MOST_ITEMS
        and (data.is_open or bool((np.diff(data.entry_bounds) == len(data.items)).all()))
    )


class Blocks(NamedTuple):
    """Something for each of the second step's numbers, in the order of a start."""

    first: Floats
    later: Floats
    affinities: Floats
    stops: Floats
    leader_stops: Floats

    def flat(self) -> Floats:
        """(starts, numbers)"""
        return np.hstack([block.reshape(len(block), -1) for block in self])


class Prepared(NamedTuple):
    """What a pass reads."""

    own: Floats  # the mixture's part of each start
    odds: BallotOdds
    table: BallotTable


@dataclass(frozen=True, eq=False, kw_only=True)
class Ballot(Model):
    """A start holds that of `mixture`, which no step moves, and then `Blocks`."""

    mixture: Mixture
    ballots: BallotLikelihood
    profiled: bool = True  # see `_least_shifted`; without it the maximum is unique

    mixture_class: ClassVar[type[Mixture]] = Mixture
    stops = True
    # This tolerance leaves each count within a ballot or so.
    search = Mixture.search._replace(tolerance=1e-8)
    story = (
        "Each person belongs to one segment, which has its own first choices, later choices and "
        "lengths of ranking."
    )

    @classmethod
    def for_fit(cls, likelihood: Likelihood, segments: int, context: FitContext) -> Self:
        mixture = cls.mixture_class.for_fit(likelihood, segments, context)
        ballots = BallotLikelihood(likelihood.terms, context.lengths() or (likelihood.terms,))
        return cls(likelihood, segments, context.prior, mixture=mixture, ballots=ballots)

    @classmethod
    def for_scoring(cls, likelihood: Likelihood, parameters: Parameters) -> Self:
        mixture = cls.mixture_class.for_scoring(likelihood, parameters)
        ballots = BallotLikelihood(likelihood.terms, tuple(lengths_of(parameters).tolist()))
        return cls(likelihood, mixture.segments, mixture=mixture, ballots=ballots)

    def first_step(self) -> Mixture:
        return self.mixture

    def theta(self, parameters: Parameters) -> Floats:
        plain, places, lengths = parameters.plain(), parameters.places, self.ballots.lengths
        blocks = Blocks(plain.coefficients, plain.coefficients, *map(np.zeros, self._shapes[2:]))
        blocks.stops[:] = -np.log(np.arange(len(lengths) - 1, 0, -1))  # all lengths are as likely
        if isinstance(places, BallotPlaces) and tuple(places.lengths) == lengths:
            first, later = (
                weights
                - (weights - places.overall).mean(axis=1, keepdims=True)  # as the prior has it
                for weights in (parameters.coefficients, places.later)
            )
            blocks = Blocks(first, later, places.affinities, places.stops, places.leader_stops)
        return np.concatenate([self.mixture.theta(plain), *(block.ravel() for block in blocks)])

    def parameters(self, theta: Floats) -> Parameters:
        own, blocks = self.split(theta[None])
        blocks = _least_shifted(blocks) if self.profiled else blocks
        plain, one = self.mixture.parameters(own[0]), Blocks(*(block[0] for block in blocks))
        places = BallotPlaces(
            plain.coefficients,
            log_shares(one.later),
            one.affinities,
            one.stops,
            one.leader_stops,
            np.array(self.ballots.lengths),
        )
        return replace(plain, coefficients=log_shares(one.first), places=places)

    def split(self, theta: Floats) -> tuple[Floats, Blocks]:
        """The mixture's part of each start, and the rest."""
        sizes = [rows * columns for rows, columns in self._shapes]
        own, *flat = np.split(theta, theta.shape[1] - np.cumsum(sizes[::-1])[::-1], axis=1)
        shaped = zip(flat, self._shapes, strict=True)
        return own, Blocks(*(block.reshape(len(theta), *shape) for block, shape in shaped))

    def prepare(self, theta: Floats) -> Prepared:
        own, blocks = self.split(theta)
        odds = BallotOdds(*blocks)
        return Prepared(own, odds, odds.table())

    def expect(self, prepared: Prepared, shard: Shard) -> Statistics:
        """The expected log-likelihood of order and length, each segment's mass, and the tallies."""
        logs, tally = self.ballots.evaluate(prepared.table, of_draws([shard])[0], "person")
        mass, by_segment = self._mass(prepared, of_draws([shard])[0])
        by_lane = np.einsum("ul,ul->l", mass, logs)[: by_segment.size]
        return by_lane.reshape(by_segment.shape).sum(axis=1), by_segment.copy(), *tally(mass)

    def _mass(self, prepared: Prepared, shard: DrawShard) -> tuple[Floats, Floats]:
        """Weight x posterior (people, lanes), and its sums. No step changes them, so they stay."""
        key, starts = (Ballot, self.segments), len(prepared.own)
        kept = shard.derived.get(key)
        if kept is None or kept[0] is not shard.weight or not np.array_equal(kept[1], prepared.own):
            same = (prepared.own == prepared.own[0]).all()
            posteriors = [
                self.mixture.infer(self.mixture.prepare(start[None]), shard).membership
                for start in (prepared.own[:1] if same else prepared.own)
            ]
            weighted = np.tile(np.hstack(posteriors) * shard.weight[:, None], starts if same else 1)
            sums = weighted.sum(axis=0).reshape(starts, -1)
            kept = shard.weight, prepared.own.copy(), simd.in_lanes(weighted.T), sums
            shard.derived[key] = kept
        return kept[2], kept[3]

    def maximise(self, theta: Floats, statistics: Statistics) -> Step:
        """A diagonal Newton step. The prior is on each place's gap from the mixture's taste."""
        own, blocks = self.split(theta)
        observed, expected = _counts(BallotOdds(*blocks), *statistics[2:])
        overall = self.likelihood.coefficients(self.mixture.split(own)[0]).reshape(
            blocks.first.shape
        )
        gaps = blocks._replace(first=blocks.first - overall, later=blocks.later - overall)
        gaps = _least_shifted(gaps) if self.profiled else gaps
        pull = Blocks(
            _pull_together(gaps.first),
            _pull_together(gaps.later),
            _BY_LEADER * gaps.affinities,
            _pull_together(gaps.stops),
            _BY_LEADER * gaps.leader_stops,
        ).flat()
        scale = 1 / ((observed + expected) / 2 + max(_BY_SEGMENT, _BY_LEADER))
        return Step(
            statistics[0] - (pull * gaps.flat()).sum(axis=1) / 2,
            np.hstack([np.zeros_like(own), scale * (observed - expected - pull)]),
            np.hstack([np.ones_like(own), scale]),
        )

    def infer(self, prepared: Prepared, shard: Shard) -> Posterior:
        """The mixture's posterior, with this model's likelihood."""
        lengths = self.joint(prepared._replace(table=prepared.odds.length_table), shard)
        membership = self.mixture.infer(self.mixture.prepare(prepared.own), shard).membership
        return Posterior(membership, self.joint(prepared, shard) - lengths)

    def joint(self, prepared: Prepared, shard: Shard) -> Floats:
        """Each person's log-likelihood of orders and lengths together, under a single start."""
        mixed = replace(self.mixture, likelihood=self.ballots)
        log_odds = self.mixture.prepare(prepared.own)[1]
        return mixed.infer((prepared.table, log_odds), shard).log_likelihood

    def by_segment(
        self, parameters: Parameters, shards: Sequence[Shard]
    ) -> tuple[Floats, Floats | None]:
        odds = odds_of(parameters)
        joint, lengths = (
            np.vstack([self.ballots.evaluate(table, one, "person")[0] for one in of_draws(shards)])
            for table in (odds.table(), odds.length_table)
        )
        return joint[:, : self.segments], lengths[:, : self.segments]

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        """Of `Blocks`: the first place's weights are shaped as the overall ones are."""
        shapes = BallotPlaces.shapes(self.segments, self.ballots.items, len(self.ballots.lengths))
        return [shapes[name] for name in BallotPlaces.estimated]


class CovariateBallot(Ballot):
    """The same, where a person's covariates set their odds of each segment."""

    mixture_class = CovariateMixture


def odds_of(parameters: Parameters) -> BallotOdds:
    """The probabilities that a ballot model's parameters stand for."""
    places = parameters.places
    assert isinstance(places, BallotPlaces)
    return BallotOdds(
        parameters.coefficients, places.later, places.affinities, places.stops, places.leader_stops
    )


def lengths_of(parameters: Parameters) -> Ints:
    """The lengths at which a ballot model's rankings may stop, in rising order."""
    assert isinstance(parameters.places, BallotPlaces)
    return parameters.places.lengths


def _least_shifted(blocks: Blocks) -> Blocks:
    """Of all the numbers that give the same probabilities, those that the prior likes best.

    A constant added to a row of log weights changes nothing, and nor does one that passes from the
    stops to the leaders' stops. Only the weak prior settles these, and a search would crawl along
    them, so they are profiled out.
    """
    first, later, affinities, stops, leader_stops = blocks
    items, others = first.shape[2], 1 - np.eye(first.shape[2])
    columns = leader_columns(stops, leader_stops)
    pull = _BY_LEADER * leader_stops.sum(axis=1) - _COMMON * stops.sum(axis=1) @ columns
    passed = (pull / (_BY_LEADER * items + _COMMON * first.shape[1] * columns.sum(axis=0)))[:, None]
    return Blocks(
        first - first.sum(axis=2, keepdims=True) / items,
        later - later.sum(axis=2, keepdims=True) / items,
        (affinities - (affinities * others).sum(axis=2, keepdims=True) / (items - 1)) * others,
        stops + passed @ columns.T,
        leader_stops - passed,
    )


def _pull_together(values: Floats) -> Floats:
    """Minus the gradient of the log prior, for (starts, segments, numbers)."""
    return _BY_SEGMENT * (values - values.mean(axis=1, keepdims=True)) + _COMMON * values


def _counts(
    odds: BallotOdds, wins: Floats, exposure: Floats, cells: Floats
) -> tuple[Floats, Floats]:
    """Observed and expected counts, laid out as `Blocks`, whose difference is the gradient.

    `wins` and `exposure` are those of the later weights, as if they had filled every place.
    """
    starts, segments, items = odds.first.shape
    wins, exposure, cells = (
        tally.T[: starts * segments].reshape(starts, segments, -1)
        for tally in (wins, exposure, cells)
    )
    pairs = cells[..., : items**2].reshape(odds.second.shape)
    ended = cells[..., items**2 :].reshape(odds.length.shape)
    firsts, others = pairs.sum(axis=-1), 1 - np.eye(items)
    pairs = pairs * others
    voters, going_on = firsts.sum(axis=-1, keepdims=True), pairs.sum(-1, keepdims=True) * others
    seconds = going_on * np.exp(odds.second)
    exposure = exposure - voters * np.exp(odds.later)
    exposure += (seconds - going_on * np.exp(odds.plain_second)).sum(axis=2)
    reached = np.cumsum(ended[..., ::-1], axis=-1)[..., :0:-1]

    def flat(first: Floats, later: Floats, second: Floats, stops: Floats) -> Floats:
        by_leader = stops.sum(axis=1) @ leader_columns(odds.stops, odds.leader_stops)
        return Blocks(first, later, second.sum(axis=1), stops.sum(axis=2), by_leader).flat()

    return (
        flat(firsts, wins - firsts, pairs, ended[..., :-1]),
        flat(voters * np.exp(odds.first), exposure, seconds, reached * np.exp(odds.stop)),
    )
