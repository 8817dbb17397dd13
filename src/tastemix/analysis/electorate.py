"""What a model expects a count of ballots to show. Each method has its twin in `Recount`."""

from dataclasses import dataclass

import numpy as np

from tastemix.analysis.recounts import Recount
from tastemix.arrays import Bools, Floats, Ints
from tastemix.fitted.estimate import Estimate
from tastemix.likelihoods.ballots import BallotOdds
from tastemix.likelihoods.withdrawals import votes
from tastemix.models.ballots import lengths_of, odds_of
from tastemix.models.parameters import Parameters

_MOST_PAIRS = 200_000  # tastes x items x items, where people have tastes of their own


@dataclass(frozen=True, eq=False)
class Electorate:
    """Each figure is a part of all the ballots, and has a row for each segment."""

    odds: BallotOdds  # for each of some tastes
    possible_lengths: Ints
    mass: Floats  # (tastes, segments)

    @classmethod
    def of(
        cls, estimate: Estimate, recount: Recount | None, parameters: Parameters | None = None
    ) -> "Electorate":
        """For the voters of `recount`, or else the model's population.

        A model that does not say where rankings stop is lent the recount's lengths. `parameters`
        may be near the estimate's own, for the delta method.
        """
        parameters = parameters or estimate.parameters
        sizes, items = parameters.shares, len(estimate.items)
        if recount is not None:
            sizes = recount.sizes * (sizes + 1e-300) / (estimate.parameters.shares + 1e-300)
        sizes = sizes / sizes.sum() + 1e-300
        if estimate.model.stops:
            return cls(odds_of(parameters), lengths_of(parameters), np.diag(sizes))

        offsets = estimate.offsets.T[: max(_MOST_PAIRS // (len(sizes) * items**2), 16)]
        offsets = parameters.spread.restretched(offsets, estimate.parameters.spread, items - 1)
        tastes = parameters.spread.tastes(parameters.coefficients, offsets).reshape(-1, items)
        each = len(offsets)
        counts = np.eye(items)[-1] if recount is None else recount.lengths().sum(axis=0)
        lengths = np.flatnonzero(counts) + 1
        ended = counts[lengths - 1]
        stops = np.tile(np.log(ended[:-1] / np.cumsum(ended[:0:-1])[::-1]), (len(tastes), 1))
        odds = BallotOdds(tastes, tastes, np.zeros((items, items)), stops, np.zeros((items, 1)))
        return cls(odds, lengths, np.repeat(np.diag(sizes / each), each, axis=0))

    @property
    def sizes(self) -> Floats:
        """(segments,)"""
        return self.mass.sum(axis=0)

    def votes(self, standing: Bools) -> Floats:
        """(segments, items): the ballots on which each is the highest of those `standing`."""
        return self.mass.T @ votes(self.odds, self.possible_lengths, standing)

    def transfers(self) -> Floats:
        """(segments, source, target): second choices by first. The last target is "exhausted"."""
        ends = np.exp(self.odds.length) @ (self.possible_lengths == 1)[:, None]
        onward = (1 - ends) * np.exp(self.odds.second) * (1 - np.eye(ends.shape[1]))
        by_taste = np.exp(self.odds.first)[:, :, None] * np.concatenate([onward, ends], axis=2)
        return np.tensordot(self.mass.T, by_taste, 1)

    def lengths(self) -> Floats:
        """(segments, items): the ballots that fill one place, two places, and so on."""
        found = np.zeros((self.mass.shape[1], self.odds.first.shape[1]))
        by_taste = np.exp(self.odds.first[:, :, None] + self.odds.length).sum(axis=1)
        found[:, self.possible_lengths - 1] = self.mass.T @ by_taste
        return found
