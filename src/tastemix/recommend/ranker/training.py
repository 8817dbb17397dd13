"""Learning the ranker inside the user's own log: hide its end, and see what foretells it."""

import numpy as np

from tastemix.arrays import Floats, Ints, group_sums, owners
from tastemix.data import Purchases
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.fitted.estimate import Estimate
from tastemix.learning.refits import problem_of
from tastemix.recommend.cloglog import Cases, Prior, fit_cloglog
from tastemix.recommend.holdout import FEWEST_RETURNING, MOST_JUDGED, Holdout
from tastemix.recommend.ranker.features import (
    CONSTANT,
    ITEM,
    TASTE_ALONE,
    WITH_POPULARITY,
    Features,
)
from tastemix.recommend.ranker.sampling import sample_cases
from tastemix.recommend.ranker.weights import Ranker

# Towards the taste alone. All buyers of an item share its luck in the hidden period, so they tell
# less about its traits than their number suggests.
_RIDGE = np.full(len(TASTE_ALONE), 10.0)
_RIDGE[ITEM], _RIDGE[WITH_POPULARITY], _RIDGE[CONSTANT] = 100, 100, 0.1
_FEWEST_HITS = 30
_CASES, _NEWCOMERS_CASES = 300_000, 60_000  # twice as many scored no better
_JUDGED_CASES = 50_000  # that are tried first, to see whether the weights help
_FIRST_PURCHASES = 4  # by which a newcomer is judged: few, so that hardly any is a repeat


def learn_ranker(estimate: Estimate, holdout: Holdout) -> Ranker | None:
    """None if the log is too small to tell, or nothing clearly beats the taste alone."""
    rng, returning = np.random.default_rng([holdout.seed, 1]), holdout.returning
    if len(returning) < FEWEST_RETURNING or len(estimate.items) < 3:
        return None
    people = np.sort(rng.permutation(returning)[:MOST_JUDGED])
    history, later = holdout.seen.take(people), holdout.hidden.take(people)
    short, soon = _as_newcomers(history, later, rng)

    with Threads() as threads:
        # The model has seen the hidden lines, and would take the credit for knowing them.
        earlier = _refitted(estimate, holdout.seen, Driver(threads))
        past, present = holdout.item_features
        features = Features(earlier, past, holdout.clock.span)

        def weights(
            job: tuple[Purchases, Purchases, np.random.Generator],
        ) -> list[tuple[Floats, bool]]:
            established = sample_cases(features, later, job[0], _CASES, job[2])
            newcomers = sample_cases(features, soon, job[1], _NEWCOMERS_CASES, job[2])
            return [
                _validated(Cases.joined(both)) for both in zip(established, newcomers, strict=True)
            ]

        views = holdout.views(history)
        jobs = zip(views, holdout.views(short), rng.spawn(len(views)), strict=True)
        results = list(threads.map(weights, jobs))
    if not any(better for view in results for _, better in view):
        return None
    rows = np.array([[row for row, _ in results[view]] for view in (0, -1)], np.float32)
    return Ranker(rows, holdout.clock.span, holdout.clock.kind, present)


def _as_newcomers(
    history: Purchases, later: Purchases, rng: np.random.Generator
) -> tuple[Purchases, Purchases]:
    """The same people with from none to about 30 of their lines, and a few of their later ones."""
    sizes, left = np.diff(history.line_bounds), 2 ** rng.uniform(0, 5, len(history.people)) - 1
    short = history.keep(
        rng.random(len(history.item)) < (left / sizes)[owners(history.line_bounds)]
    )
    bought = group_sums(later.line_bounds, later.count)
    chance = np.minimum(_FIRST_PURCHASES / bought, 1)[owners(later.line_bounds)]
    soon = later.thinned(chance, rng)[1]
    some = np.flatnonzero(np.diff(soon.line_bounds))
    return short.take(some), soon.take(some)


def _validated(cases: Cases) -> tuple[Floats, bool]:
    """The weights, and whether they beat the taste alone. If not, they are the taste's."""
    terms = len(cases.features)
    prior = Prior(TASTE_ALONE[:terms], _RIDGE[:terms])
    if min(cases.bought.sum(), (~cases.bought).sum()) < _FEWEST_HITS:
        return TASTE_ALONE, False
    some = cases.thinned(_JUDGED_CASES)
    scaled = fit_cloglog(some, prior, prior.mean, [CONSTANT])
    weights = fit_cloglog(cases, prior, scaled)
    better = _beats(some, prior, weights, scaled)
    if not better and len(some.item) < len(cases.item):
        better = _beats(cases, prior, weights, scaled)
    return np.pad(weights if better else scaled, (0, len(TASTE_ALONE) - terms)), better


def _beats(cases: Cases, prior: Prior, weights: Floats, rival: Floats) -> bool:
    """By two standard errors, in two-fold cross-validation over items, so no lucky item wins."""
    by_hits = np.argsort(np.bincount(cases.item, cases.bought), kind="stable")
    odd = np.argsort(by_hits)[cases.item] % 2 == 1
    gains = np.empty(len(odd))
    for half in (odd, ~odd):
        held, fitted = cases.take(half), fit_cloglog(cases.take(~half), prior, weights)
        gains[half] = held.log_likelihoods(fitted) - held.log_likelihoods(rival)
    error = max(_clustered_error(group, gains) for group in (cases.person, cases.item))
    return bool(gains.sum() > 2 * error)


def _clustered_error(group: Ints, gains: Floats) -> float:
    parts = np.bincount(group, gains)
    return float(parts.std() * np.sqrt(len(parts)))


def _refitted(estimate: Estimate, data: Purchases, driver: Driver) -> Estimate:
    problem = problem_of(estimate, data, driver)
    return problem.estimate(problem.solve(estimate.segments, [estimate.parameters], 0).parameters)
