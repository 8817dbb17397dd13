"""The market simulator: the share that each alternative of a line-up would win.

Under the rule "preference", a taste picks i with probability exp(s u_i) / sum_j exp(s u_j), where
s is the scale (Sawtooth's exponent). Under "first-choice" it picks its favourite, which is the
limit as s grows. A share is the mean of that over the population's tastes, or over the posterior
tastes of given people.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np
import polars as pl

from tastemix.analysis.distribution import averaged
from tastemix.analysis.holdouts import answered
from tastemix.analysis.lineups import LineUp
from tastemix.arrays import Floats, Ints, group_sums, owners
from tastemix.data import Choices, Data
from tastemix.data.choices import BEST
from tastemix.errors import InputError
from tastemix.estimation.executors import on_all_cores
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.posterior_draws import (
    TasteDraws,
    chances,
    lanes,
    population,
    posterior_draws,
    width,
)
from tastemix.fitted.runs import by_count
from tastemix.inference.uncertainty import Uncertainty
from tastemix.messages import Option
from tastemix.utility import AttributeUtility, Utility

RULES = ("preference", "first-choice")
_CERTAIN = 1e9  # a scale at which the favourite always wins, and only exact ties are split
_SMOOTH = 10.0  # the steepest scale to differentiate at, as first choices jump with the parameters
_BLOCK = 2_000_000  # numbers held at once for a run of people
_SCALES = np.geomspace(0.2, 5, 51)  # that are tried on holdout tasks, 7% apart


def checked_scale(rule: str, scale: object) -> float:
    """The factor on utilities that a rule and a given scale come to."""
    if rule not in RULES:
        raise InputError(f"There is no rule {rule!r}. There are 'preference' and 'first-choice'.")
    if rule == "first-choice" and scale != 1:
        raise InputError("First choices do not depend on a scale. Leave out ", Option("scale"), ".")
    if isinstance(scale, bool) or not isinstance(scale, Real) or not 0 < float(scale) < math.inf:
        raise InputError(f"scale must be a number above 0, or 'holdouts', not {scale!r}.")
    return _CERTAIN if rule == "first-choice" else min(float(scale), _CERTAIN)


@dataclass(frozen=True, eq=False)
class Market:
    """Whose picks are simulated, and by what rule."""

    estimate: Estimate
    people: Data | None = None  # conformed; without them, the model's population
    scale: float = 1.0
    uncertainty: Uncertainty | None = None

    @cached_property
    def utility(self) -> Utility:
        """The model's, in which the mean person is that of these people."""
        utility = self.estimate.utility
        return utility if self.people is None else utility.among(self.people)

    def shares(self, offers: Sequence[LineUp]) -> dict[str, Floats]:
        """The column "share", and with `uncertainty` those of its interval.

        Each is (1 + segments, offers, alternatives), with everybody first. All the offers are of
        one size.
        """
        offers = [offer.at_means(self.utility) for offer in offers]
        sums = sum(
            on_all_cores(lambda run: self._sums(run, offers), self._runs(offers[0])), np.zeros(())
        )
        sums = np.concatenate([sums.sum(axis=0, keepdims=True), sums])
        share = sums / sums.sum(axis=2, keepdims=True)
        if self.uncertainty is None:
            return {"share": share}
        smooth = replace(self, scale=min(self.scale, _SMOOTH))

        def of_tastes(tastes: Floats) -> Floats:
            return np.hstack(
                [smooth.picks(offer.utilities(self.estimate, tastes)) for offer in offers]
            )

        return self.uncertainty.recentred("share", share, averaged(self.estimate, of_tastes))

    def picks(self, utility: Floats) -> Floats:
        """The chance of each alternative, along axis 1."""
        weight = np.exp(self.scale * (utility - utility.max(axis=1, keepdims=True)))
        return weight / weight.sum(axis=1, keepdims=True)

    def sample(self, count: int) -> tuple[Floats, Floats]:
        """At most about `count` tastes (tastes, terms) that stand for everybody, and their mass."""
        weights, tastes = [], []
        total = 1.0 if self.people is None else float(self.people.weight.sum())
        rng = np.random.default_rng(0)
        for drawn in map(self._draws, self._runs()):
            if not self.estimate.model.personal:
                weights.append(drawn.weights.sum(axis=0))
                tastes.append(drawn.coefficients[0].T)
                continue
            # Systematic resampling (Kitagawa 1996): draws at even steps through the summed weights.
            ends = np.cumsum(drawn.weights) * (count / total)
            person, lane = np.divmod(
                ends.searchsorted(np.arange(rng.random(), ends[-1])), drawn.weights.shape[1]
            )
            weights.append(np.ones(len(person)))
            tastes.append(drawn.coefficients[person, :, lane])
        mass = np.concatenate(weights)
        return np.vstack(tastes), mass / mass.sum()

    def _runs(self, offer: LineUp | None = None) -> list[Ints]:
        if self.people is None:
            return [np.arange(1)]
        size = width(self.estimate)
        if offer is not None:  # each alternative's terms, and its utility under each taste
            size += len(offer.keys) * (self.estimate.utility.size + lanes(self.estimate))
        return by_count(np.arange(len(self.people.people)), _BLOCK // size)

    def _draws(self, run: Ints) -> TasteDraws:
        """With each person's weight in their draws' weights."""
        if self.people is None:
            return population(self.estimate)
        drawn = posterior_draws(self.estimate, self.people.take(run))
        return drawn._replace(weights=drawn.weights * self.people.weight[run, None])

    def _sums(self, run: Ints, offers: Sequence[LineUp]) -> Floats:
        """(segments, offers, alternatives): the weight of these people's picks."""
        weights, tastes = self._draws(run)
        weights, sums = weights + 1e-300, []  # so that an empty segment keeps its own shares
        for utility in self._utilities(run, offers, tastes):
            mass = weights if len(utility) > 1 else weights.sum(axis=0, keepdims=True)
            by_lane = np.einsum("pal,pl->al", self.picks(utility), mass)
            sums.append(by_lane.reshape(len(by_lane), self.estimate.segments, -1).sum(axis=2).T)
        return np.stack(sums, axis=1)

    def _utilities(self, run: Ints, offers: Sequence[LineUp], tastes: Floats) -> Iterator[Floats]:
        """(people or 1, alternatives, lanes) for each offer. `tastes` are as in `TasteDraws`."""
        utility, held = self.estimate.utility, None if self.people is None else self.people.columns
        for offer in offers:
            if not isinstance(utility, AttributeUtility):
                yield tastes[:, offer.alternatives]
            elif held is not None and (known := set(offer.open_columns(utility)) & {*held.columns}):
                yield offer.for_people(utility, held.select(known)[run]) @ tastes
            else:
                yield offer.alternatives @ tastes


def holdout_scale(estimate: Estimate, data: Data) -> float:
    """The scale whose shares on the holdout tasks have the least squared error.

    People's tastes come from their other tasks alone. A share is among those who saw the same task.
    """
    held = answered(estimate, data)
    cell = _cells(estimate, held)
    weight = held.weight[owners(held.person_bounds)]

    def predicted(run: Ints) -> Floats:
        drawn, tasks = posterior_draws(estimate, data.take(run)), held.take(run)
        offer, whose = estimate.utility.alternatives(tasks), owners(tasks.task_bounds)
        scaled = (drawn._replace(coefficients=scale * drawn.coefficients) for scale in _SCALES)
        return np.array([chances(one, offer, tasks.entry_bounds, whose) for one in scaled])

    runs = by_count(np.arange(len(data.people)), _BLOCK // width(estimate))
    misses = (np.hstack(list(on_all_cores(predicted, runs))) - (held.pick == BEST)) * weight
    errors = np.array([np.bincount(cell, miss) for miss in misses])
    return float(f"{_SCALES[(errors**2).sum(axis=1).argmin()]:.2g}")


def _cells(estimate: Estimate, tasks: Choices) -> Ints:
    """A number for each entry, which is equal for one alternative among the same rivals."""
    own = pl.DataFrame(estimate.utility.columns(tasks), orient="col").hash_rows().to_numpy()
    task = group_sums(tasks.entry_bounds, own)[owners(tasks.entry_bounds)]
    return np.unique(np.column_stack([task, own]), axis=0, return_inverse=True)[1]
