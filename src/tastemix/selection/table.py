"""The selection table, with a row for each number of segments tried."""

import math
from collections.abc import Mapping
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Floats, owners
from tastemix.data import Data
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import by_run, posteriors
from tastemix.learning.problem import Problem, Solution
from tastemix.learning.totals import PosteriorTotals
from tastemix.messages import Notice
from tastemix.models.mixture import Mixture
from tastemix.models.parameters import Parameters


class Selected(NamedTuple):
    """The chosen solution, a row for each count tried, and the runners-up by their counts."""

    solution: Solution
    rows: list[dict[str, Any]]
    criterion: str | None = None  # None where there was no choice to make
    notes: tuple[Notice, ...] = ()
    others: Mapping[int, Parameters] = {}

    def table(self) -> pl.DataFrame:
        chosen = len(self.solution.parameters.shares)
        floats = dict.fromkeys(("entropy", "held_out", "reproducibility"), pl.Float64)
        table = pl.DataFrame(self.rows, schema_overrides=floats).sort("segments")
        return table.with_columns(chosen=pl.col("segments") == chosen)


def only(problem: Problem, solution: Solution) -> Selected:
    """A selection of one."""
    return Selected(solution, [row(problem, solution)])


def row(problem: Problem, solution: Solution, *, sparse: bool = False) -> dict[str, Any]:
    """What one solution scores. BIC's sample size is people. Its `sparse` form takes a pass."""
    shares, found = solution.parameters.shares, solution.found
    deviance = -2 * solution.log_likelihood
    count = solution.parameters.count(problem.design.utility.free, problem.people)
    log_people = math.log(max(problem.people, 1))
    criteria = {"bic": deviance + count * log_people}
    if sparse:
        criteria["sparse_bic"] = deviance + _sparse_penalty(problem, solution, log_people)
    return {
        "segments": len(shares),
        "log_likelihood": solution.log_likelihood,
        "parameters": count,
        **criteria,
        "aic": deviance + 2 * count,
        "caic": deviance + count * (log_people + 1),
        "entropy": _separation(solution.totals),
        "smallest_share": float(shares.min()),
        "held_out": None,
        "reproducibility": None,
        "model": problem.options.model,
        "converged": found is None or found.converged,
        "starts": found.starts if found else 1,
        "finished": found.finished if found else 1,
        "agreed": int(found.agreed) if found else 1,
    }


def is_sparse(problem: Problem) -> bool:
    """Whether a mixture's people each pick under a quarter of a catalogue of 40 items or more."""
    items = len(problem.data.items)
    by_item = problem.design.utility.by_item and issubclass(problem.model_class, Mixture)
    return by_item and items >= 40 and problem.picks < problem.people * items / 4


def _sparse_penalty(problem: Problem, solution: Solution, log_people: float) -> float:
    """Charge each segment only for the items that it picks, and for naming them.

    A weight that rests on c picks costs 2 + log c, and never more than BIC's log(people). Naming m
    of n items costs 2 log C(n, m), as in the extended BIC of Chen and Chen (2008). Each
    further segment costs 3 log(people) more, so that one odd person never pays for their own.
    """
    items = len(problem.data.items)
    penalty = 3 * log_people * (len(solution.parameters.shares) - 1)
    for picks in _picks_by_segment(problem, solution):
        some = np.minimum(picks, 1)  # an item that is half in a segment is half charged
        penalty += some @ np.minimum(2 + np.log(np.maximum(picks, 1)), log_people)
        m = float(some.sum())
        penalty += 2 * (math.lgamma(items + 1) - math.lgamma(m + 1) - math.lgamma(items - m + 1))
    return round(float(penalty), 5)  # the last bits follow the order of the people


def _picks_by_segment(problem: Problem, solution: Solution) -> Floats:
    """(segments, items)."""
    estimate = problem.estimate(solution.parameters)
    by_part = by_run(estimate, problem.data, problem.data.workers, partial(_picks_in, estimate))
    return reduce(np.add, by_part)


def _picks_in(estimate: Estimate, data: Data) -> Floats:
    memberships, person = posteriors(estimate, data).membership.T, owners(data.person_bounds)
    picked, items = data.weight[person] * data.times_picked(), len(estimate.items)
    return np.array([np.bincount(data.item, picked * m[person], items) for m in memberships], float)


def _separation(totals: PosteriorTotals) -> float | None:
    """Relative entropy: 1 when everybody's segment is certain, 0 when nobody can be assigned."""
    members = totals.members
    if len(members) == 1:
        return None
    return float(1 - totals.entropy / members.sum() / np.log(len(members)))
