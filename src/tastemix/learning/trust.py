"""Whether there are segments at all, judged on people whom a fit never saw."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Data
from tastemix.errors import InputError
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import packed_for
from tastemix.inference.driver import Driver
from tastemix.learning import criteria
from tastemix.learning.holdout import Holdout
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.base import Packed

MOST_PEOPLE = 30_000
_MOST_ENTRIES = 1_500_000
_MOST_WORK = 30_000_000  # entries x segments
_CHEAP = 2_000_000  # entries x segments up to which a refit races several starts
_FEWEST_SAMPLED = 500
_FEWEST_HELD = 10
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


def sample(estimate: Estimate, data: Data) -> Data:
    """Conformed data, cut to as many people as can be refitted quickly."""
    people = len(data.people)
    entries = min(_MOST_ENTRIES, _MOST_WORK // estimate.segments)
    count = min(MOST_PEOPLE, max(people * entries // max(len(data.item), 1), _FEWEST_SAMPLED))
    if count >= people:
        return data
    rng = np.random.default_rng(estimate.settings.get("seed", 0))
    order = by_answers(data, packed_for(estimate, data))
    return data.take(np.sort(rng.choice(order, count, replace=False)))


def by_answers(data: Data, packed: Packed) -> Ints:
    """The people in an order that the rows of a file without ids cannot change."""
    return np.lexsort((data.weight, packed.rows))


def problem_of(estimate: Estimate, data: Data, driver: Driver) -> Problem:
    """The estimate's own model and coding, ready to be fitted afresh to conformed data."""
    options = Options(**{"model": estimate.model} | estimate.settings)
    # A part of the people may have no finite optimum, and alphas per segment suit one count only.
    alpha = options.alpha if options.alpha and len(options.alpha) == 1 else None
    options = replace(options, prior=options.prior or None, alpha=alpha)
    packed, likelihood = packed_for(estimate, data), estimate.recipe.likelihood
    if not any(shard.evidence.any() for shard in packed.shards):
        raise InputError(f"Nobody in {data.source.name} picked any of the model's items.")
    if (coding := estimate.design.coding) is not None:
        likelihood = AttributeLikelihood.whitened(packed.shards, coding.terms)  # type: ignore[arg-type]
    return Problem(data, options, driver, estimate.design, likelihood, packed)


def starts_for(problem: Problem, segments: int) -> int:
    """The random starts that a refit can afford."""
    if problem.options.model == "hierarchical":
        return 0
    return 4 if len(problem.data.item) * segments <= _CHEAP else 1


def evidence(estimate: Estimate, problem: Problem) -> Evidence:
    """Try the fit's count against one segment. Too many segments can lose to one, so try two next.

    Held-out fits start at random, since the estimate has seen the held-out people. A mixture may
    also win by BIC, which needs fewer people; the BIC of pLSA and LDA flatters them.
    """
    model = _STAND_INS.get(estimate.model, estimate.model)
    problem = replace(problem, options=replace(problem.options, model=model))
    own, holdout = max(estimate.segments, 2), Holdout.of(problem)
    if holdout and len(holdout.hidden.people) < _FEWEST_HELD:
        holdout = None
    single = holdout.solve(1)[1] if holdout else None
    lifts: dict[int, Lift] = {}
    for count in dict.fromkeys((own, 2)):
        if holdout and single is not None:
            gain = np.sort(holdout.solve(count, starts=starts_for(problem, count))[1] - single)
            error = float(gain.std(ddof=1) * np.sqrt(len(gain)))
            lifts[count] = Lift(count, float(gain.sum()), error, len(gain))
        clear = count in lifts and lifts[count].clear
        if clear or count == recorded(estimate) or _wins_by_bic(estimate, problem, count):
            return Evidence(count, lifts.get(own))
    return Evidence(1, lifts.get(own))


def recorded(estimate: Estimate) -> int | None:
    """The count that the fit chose, if it weighed several segments against one."""
    tried = estimate.criterion is not None and 1 in estimate.selection["segments"]
    return estimate.segments if tried else None


def _wins_by_bic(estimate: Estimate, problem: Problem, count: int) -> bool:
    if problem.options.model == "lda":
        return False
    same = count == estimate.segments and problem.options.model == estimate.model
    given = [estimate.parameters] if same else []
    several = problem.solve(count, given, 0 if given else starts_for(problem, count))
    return bool(
        criteria.row(problem, several)["bic"] < criteria.row(problem, problem.solve(1))["bic"]
    )
