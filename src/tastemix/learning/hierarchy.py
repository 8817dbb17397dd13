"""Starting a hierarchical model, and choosing its number of segments."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tastemix.errors import InputError
from tastemix.inference.search import Found, Search
from tastemix.learning import criteria
from tastemix.learning.problem import Problem, Solution
from tastemix.learning.selection import Announce, Selected
from tastemix.likelihoods.base import Shard
from tastemix.models.base import Parameters
from tastemix.models.hierarchical import MOST_TERMS, Hierarchical
from tastemix.models.mixture import Mixture

_DRAWS = 64  # while fitting, where the errors of many people average out
_MOST_PASSES = 400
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
    rows, solutions = [], []
    for count in asked or range(1, most + 1):
        announce(count)
        solutions.append(_solve(problem, count))
        rows.append(criteria.row(problem, solutions[-1]))
        best = int(np.argmin([row["bic"] for row in rows]))
        if not asked and best < len(rows) - 1:
            break
    return Selected(solutions[best], rows, "bic" if len(rows) > 1 else None)


def _solve(problem: Problem, segments: int) -> Solution:
    model = Hierarchical(problem.likelihood, segments, problem.prior, _DRAWS)
    shards = problem.packed.shards
    start, starts = _latent_classes(problem, segments, shards)
    theta = model.theta(start)[None]
    top = problem.driver.climb(model, shards, theta, _MOST_PASSES, model.pace.tolerance)
    found = Found(top.theta[0], bool(top.converged[0]), int(top.passes[0]), starts, 1, 1)
    return problem.judge(model.parameters(found.theta))._replace(found=found)


def _latent_classes(
    problem: Problem, segments: int, shards: Sequence[Shard]
) -> tuple[Parameters, int]:
    """The plain mixture, which is this model with no spread, and the starts that it took."""
    model, found = Mixture(problem.likelihood, segments, problem.prior), problem.pooled
    if segments > 1:
        centre = problem.likelihood.coefficients(found.theta[None, :-1])
        rng = np.random.default_rng([problem.options.seed, segments])
        search = Search(problem.driver, model, shards, centre, rng)
        found = search.run(problem.options.starts or _STARTS)
    return model.parameters(found.theta), found.starts
