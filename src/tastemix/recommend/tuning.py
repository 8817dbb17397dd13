"""Learning the blend inside the user's own log: hide its end, and see what foretells it."""

from dataclasses import replace

import numpy as np

from tastemix.arrays import Ints, owners
from tastemix.data import Purchases
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.fitted.estimate import Estimate
from tastemix.learning.refits import problem_of
from tastemix.recommend.blend import Blend
from tastemix.recommend.habits import moments
from tastemix.recommend.market import learn_market
from tastemix.recommend.regression import weigh
from tastemix.recommend.signals import Signals
from tastemix.recommend.trials import trials_of

_MOST_LINES = 3_000_000
_MOST_WORK = 2e8  # lines x segments, for the refit
_MOST_JUDGES = 20_000
_FEWEST_JUDGES = 30
_HIDDEN = 0.15


def learn_blend(estimate: Estimate, data: Purchases) -> Blend | None:
    """None if the log is too small to tell, or nothing clearly beats the taste alone."""
    rng = np.random.default_rng([estimate.settings.get("seed", 0), 1])
    data = _sample(data, min(_MOST_LINES, _MOST_WORK / estimate.segments), rng)
    time = moments(data)
    start, cut, end = np.quantile(time, [0.001, 1 - _HIDDEN, 0.999]) if len(time) else [0] * 3
    cut = min(cut, time[time < end].max(initial=-np.inf))  # the last period may be a long one
    seen, hidden = data.keep(time <= cut), data.keep(time > cut)
    if len(_judges(seen, hidden)) < _FEWEST_JUDGES or len(hidden.item) > 1.5 * len(seen.item):
        data = replace(data, time=None)
        seen, hidden = data.thinned(_HIDDEN, rng)
    if len(judges := _judges(seen, hidden)) < _FEWEST_JUDGES or len(data.items) < 3:
        return None
    judges = np.sort(rng.permutation(judges)[:_MOST_JUDGES])
    span = float(end - start) or 1.0

    with Threads() as threads:
        # The model has seen the hidden lines, and would take the credit for knowing them.
        earlier = _refitted(estimate, seen, Driver(threads))
        logs = zip((seen, data), (earlier.usual, estimate.usual), rng.spawn(2), strict=True)
        past, present = threads.map(lambda log: learn_market(*log, span), logs)
        signals, later = Signals(earlier, past, span), hidden.take(judges)
        history = _some_cut_short(seen.take(judges), rng)
        views = [replace(history, time=None)]  # later histories may come with no times
        if data.time is not None:
            views.append(history)
        jobs = list(zip(views, rng.spawn(len(views)), strict=True))
        results = list(
            threads.map(lambda job: [*map(weigh, trials_of(signals, later, *job))], jobs)
        )
    if not any(better for view in results for _, better in view):
        return None
    weights = np.array([[row for row, _ in results[view]] for view in (0, -1)], np.float32)
    clock = np.array("" if data.time is None else data.time.dtype.kind, "U1")
    return Blend(weights, np.array(span), clock, present)


def _sample(data: Purchases, lines: float, rng: np.random.Generator) -> Purchases:
    """Random people with about this many lines. Nobody's history is a large part of them."""
    sizes = np.diff(data.person_bounds)
    people = rng.permutation(np.flatnonzero((sizes > 0) & (sizes < lines / 20) & (data.weight > 0)))
    return data.take(np.sort(people[np.cumsum(sizes[people]) <= lines]))


def _judges(seen: Purchases, hidden: Purchases) -> Ints:
    return np.flatnonzero((np.diff(seen.line_bounds) > 0) & (np.diff(hidden.line_bounds) > 0))


def _some_cut_short(data: Purchases, rng: np.random.Generator) -> Purchases:
    """Leave a few people only a few lines, as newcomers will have."""
    sizes = np.diff(data.line_bounds)
    left = np.where(rng.random(len(sizes)) < 0.1, 2 ** rng.uniform(1, 5, len(sizes)), np.inf)
    return data.keep(rng.random(len(data.item)) < (left / sizes)[owners(data.line_bounds)])


def _refitted(estimate: Estimate, data: Purchases, driver: Driver) -> Estimate:
    problem = problem_of(estimate, data, driver)
    return problem.estimate(problem.solve(estimate.segments, [estimate.parameters], 0).parameters)
