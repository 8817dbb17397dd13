"""Starting a hierarchical model, and choosing its number of segments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tastemix.errors import InputError
from tastemix.estimation.search import Found
from tastemix.learning import criteria
from tastemix.learning.problem import Problem, Solution
from tastemix.learning.selection import Announce, Selected
from tastemix.likelihoods.base import Shard
from tastemix.models.base import Parameters
from tastemix.models.hierarchical import MOST_TERMS, Hierarchical

_ENOUGH = 3_000  # people, on whom counts of segments are compared
_DRAWS_A_PASS = 70_000  # many people need few draws each, since their errors average out
_LAPS, _LAP = 12, 40  # passes
_STARTS = 8  # of the plain mixture, from which the one hierarchical start is made


def select(problem: Problem, most: int, announce: Announce) -> Selected:
    """Try the counts asked for, or add segments for as long as BIC improves."""
    coding, asked = problem.design.coding, problem.options.segments
    terms = len(problem.data.items if coding is None else coding.terms)
    if terms > MOST_TERMS:
        raise InputError(
            f"Model 'hierarchical' learns how every two {'items' if coding is None else 'terms'} "
            f"go together, so it takes up to {MOST_TERMS}, and here are {terms:,}. Use model "
            "'mixture'."
        )
    sample = _sample(problem)
    rows: dict[int, dict[str, Any]] = {}
    best, best_score = None, np.inf
    for count in asked or range(1, most + 1):
        announce(count)
        solution = solve(problem, sample.packed.shards, _latent_classes(sample, count))
        rows[count] = criteria.row(problem, solution)
        if rows[count]["bic"] < best_score:
            best, best_score = solution, rows[count]["bic"]
        elif not asked:
            break
    assert best is not None
    if sample is not problem:
        announce(count := len(best.parameters.shares))
        best = solve(problem, problem.packed.shards, best.parameters)
        rows[count] = criteria.row(problem, best)
    return Selected(best, list(rows.values()), "bic" if len(rows) > 1 else None)


def _sample(problem: Problem) -> Problem:
    """People taken at even steps through the summed weights, or everybody if they are few."""
    packed, weight = problem.packed, problem.packed.column("weight")
    if len(weight) < 1.5 * _ENOUGH:
        return problem
    step = weight.sum() / _ENOUGH
    times = np.diff(np.floor(np.cumsum(weight) / step + 0.5), prepend=0)
    people = np.sort(packed.examples()[times > 0])
    return problem.on(replace(problem.data.take(people), weight=step * times[packed.rows[people]]))


def solve(problem: Problem, shards: Sequence[Shard], start: Parameters) -> Solution:
    """Climb on these shards, and place everybody."""
    draws = int(np.clip(_DRAWS_A_PASS // sum(len(shard.weight) for shard in shards), 64, 512))
    model = Hierarchical(problem.likelihood, len(start.shares), problem.prior, draws)
    theta, objective, passes = model.theta(start)[None], -np.inf, 0
    for _ in range(_LAPS):
        top = problem.driver.climb(model, shards, theta, _LAP, model.pace.tolerance)
        # Once sampling error steers the steps, the objective stops rising before they stop.
        gain, objective, passes = (
            top.objective[0] - objective,
            top.objective[0],
            passes + top.passes[0],
        )
        theta = top.theta if gain > 0 else theta
        if settled := bool(top.converged[0] or gain < _LAP * model.pace.tolerance * abs(objective)):
            break
    found = Found(theta[0], settled, int(passes), 1, 1, 1)
    return problem.judge(model.parameters(found.theta))._replace(found=found)


def _latent_classes(problem: Problem, segments: int) -> Parameters:
    """The plain mixture, which is this model with no spread, and far quicker to search."""
    plain = replace(problem, options=replace(problem.options, model="mixture"))
    return plain.solve(segments, starts=problem.options.starts or _STARTS).parameters
