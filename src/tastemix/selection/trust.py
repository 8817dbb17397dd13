"""Whether there are segments at all, judged on people whom a fit never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Data, Rankings
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import conform
from tastemix.learning.problem import Problem, Solution
from tastemix.likelihoods.base import cost_of
from tastemix.models.parameters import Parameters
from tastemix.selection import criteria
from tastemix.selection.holdout import Holdout

MOST_PEOPLE = 30_000
_MOST_PERSONAL = 3_000  # people, where each has a taste of their own to integrate over
_MOST_ENTRIES = 1_500_000
_MOST_WORK = 30_000_000  # entries x segments
_CHEAP = 2_000_000  # the `work` up to which a refit races several starts
_FEWEST_SAMPLED = 500
_FEWEST_PEOPLE = 10  # on whom a test can rest
_SURE = 2.5  # standard errors
_LEAST_LIFT = 0.002  # below this, a difference in smoothing could explain it
# pLSA overfits the people that it places, and personal tastes are slow to refit.
_STAND_INS = {"plsa": "lda", "hierarchical": "mixture"}


class Lift(NamedTuple):
    """How much likelier held-out picks are under `segments` than under one: a log ratio a pick."""

    segments: int
    mean: float
    error: float
    people: int

    @property
    def clear(self) -> bool:
        """Whether chance is ruled out."""
        return self.mean > max(_SURE * self.error, _LEAST_LIFT)


class Evidence(NamedTuple):
    """`segments` is a count that beats one taste: the fit's own, else 2. It is 1 if none does."""

    segments: int
    lift: Lift | None = None  # of the fit's own count, or of 2 where the fit has one segment
    gradual: bool = False  # tastes differ, but one spread around an average describes them as well


def sample(estimate: Estimate, data: Data) -> Data:
    """As many people as can be refitted quickly, conformed. A log on disk is read no further."""
    people = len(data.people)
    entries = min(_MOST_ENTRIES, _MOST_WORK // estimate.segments)
    most = _MOST_PERSONAL if estimate.model.personal else MOST_PEOPLE
    count = min(most, max(people * entries // max(len(data.item), 1), _FEWEST_SAMPLED))
    if count >= people:
        return conform(estimate, data)
    rng = np.random.default_rng(estimate.settings.get("seed", 0))
    chosen: Ints = rng.choice(people, count, replace=False)
    if isinstance(data, Rankings):
        data = conform(estimate, data)
        chosen = estimate.pack(data).by_answers(data.weight)[chosen]
    return conform(estimate, data.take(np.sort(chosen)))


def work(problem: Problem, segments: int) -> int:
    """Roughly what a pass costs: its entries, its tastes and, where they are blends, its people."""
    entries = cost_of(problem.packed.shards)
    people = len(problem.data.people) if problem.model_class.blends else 0
    return (entries + 30 * (problem.likelihood.size + people)) * segments


def refit(problem: Problem, segments: int, given: Sequence[Parameters] = ()) -> Solution:
    """The best of the `given` starts and a few random ones."""
    return problem.solve(segments, given, _starts(problem, segments))


def is_thin(estimate: Estimate, problem: Problem, everybody: Data) -> bool:
    """Whether a sample is too small to find again what all the people could show."""
    weights = problem.likelihood.size * estimate.segments
    part = problem.data
    return 3 * len(part.people) < len(everybody.people) and len(part.item) < 10 * weights


def thin_evidence(estimate: Estimate, problem: Problem) -> Evidence | None:
    """A thin sample can show that there are segments, but never that there are none."""
    count = max(estimate.segments, 2)
    lift = _lifts(_stand_in(problem))(count)
    return Evidence(count, lift) if lift and lift.clear else None


def evidence(estimate: Estimate, problem: Problem) -> Evidence:
    """Whether tastes differ, and in a hierarchical model whether they do so in groups."""
    if (scaled := problem.data.normalised()) is not problem.data:
        problem = problem.on(scaled)
    found = _against_one(estimate, _stand_in(problem))
    if not estimate.model.personal or found.segments == 1:
        return found
    grouped = estimate.segments > 1 and (
        recorded(estimate) is not None or _wins_by_bic(problem, problem.judge(estimate.parameters))
    )
    return found._replace(gradual=not grouped)


def recorded(estimate: Estimate) -> int | None:
    """The count that the fit chose, if it weighed several segments against one."""
    tried = estimate.criterion is not None and 1 in estimate.selection["segments"]
    return estimate.segments if tried else None


def _stand_in(problem: Problem) -> Problem:
    model = _STAND_INS.get(problem.options.model, problem.options.model)
    if (problem.data.kind, model) == ("purchases", "shared"):  # which can hold only one segment
        model = "lda"
    return replace(problem, options=replace(problem.options, model=model))


def _lifts(problem: Problem) -> Callable[[int], Lift | None]:
    """The lift of any count. Fits start at random, as the estimate has seen the held-out people."""
    holdout = Holdout.of(problem)
    if holdout is None or len(holdout.hidden.people) < _FEWEST_PEOPLE:
        return lambda _: None
    single = holdout.solve(1)[1]

    def lift(count: int) -> Lift:
        gain = np.sort(holdout.solve(count, starts=_starts(problem, count))[1] - single)
        error = float(gain.std(ddof=1) * np.sqrt(len(gain)))
        return Lift(count, float(gain.sum()), error, len(gain))

    return cache(lift)


def _against_one(estimate: Estimate, problem: Problem) -> Evidence:
    """Try the fit's count against one segment. Too many segments can lose to one, so try two next.

    A mixture may also win by BIC, which needs fewer people. LDA's BIC flatters it.
    """
    own, lifts, model = max(estimate.segments, 2), _lifts(problem), problem.options.model
    # A choice by held-out people adds nothing to this stricter test, unless it saw other people.
    repeated = estimate.criterion == "held_out" and problem.data.describe() == estimate.described
    chosen = None if repeated or problem.people < _FEWEST_PEOPLE else recorded(estimate)
    for count in dict.fromkeys((own, 2)):
        lift, same = lifts(count), (count, model) == (estimate.segments, estimate.model_name)
        given = [estimate.parameters] if same else []
        if (
            (lift and lift.clear)
            or count == chosen
            or (
                not problem.model_class.blends
                and _wins_by_bic(problem, refit(problem, count, given))
            )
        ):
            return Evidence(count, lifts(own))
    return Evidence(1, lifts(own))


def _wins_by_bic(problem: Problem, several: Solution) -> bool:
    """By its stricter form, CAIC, since BIC charges little for a parameter where people are few."""
    if problem.people < _FEWEST_PEOPLE:
        return False
    return criteria.row(problem, several)["caic"] < criteria.row(problem, refit(problem, 1))["caic"]


def _starts(problem: Problem, segments: int) -> int:
    return 4 if work(problem, segments) <= _CHEAP else 1
