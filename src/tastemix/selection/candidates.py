"""Choosing the number of segments: by BIC, or for pLSA and LDA by held-out people."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Floats
from tastemix.learning.problem import Problem, Solution
from tastemix.likelihoods.base import cost_of
from tastemix.messages import Notice
from tastemix.models.parameters import Parameters
from tastemix.selection import criteria
from tastemix.selection.holdout import Holdout

MOST_BY_BIC = 12
MOST_BY_HOLDOUT = 64
_PATIENCE = 2  # counts past the best before the search stops
_HOLDOUT_STARTS = 4
_LARGE = 300_000  # entries

Attempt = tuple[int, Sequence[Parameters]]  # a count of segments, and extra starts for it
Announce = Callable[[int], None]
Seeds = Callable[[int], Sequence[Parameters]]  # extra starts for a number of segments


class Selected(NamedTuple):
    """The chosen solution, and a row for each count tried."""

    solution: Solution
    rows: list[dict[str, Any]]
    criterion: str | None = None  # None where there was no choice to make
    notes: tuple[Notice, ...] = ()

    def table(self) -> pl.DataFrame:
        chosen = len(self.solution.parameters.shares)
        floats = dict.fromkeys(("entropy", "held_out"), pl.Float64)
        table = pl.DataFrame(self.rows, schema_overrides=floats).sort("segments")
        return table.with_columns(chosen=pl.col("segments") == chosen)


def only(problem: Problem, solution: Solution) -> Selected:
    """A selection of one."""
    return Selected(solution, [criteria.row(problem, solution)])


def select(problem: Problem, most: int, seeds: Seeds, announce: Announce) -> Selected:
    """Try the counts asked for, or search up to `most`."""
    counts = problem.options.segments or ([1] if most == 1 else None)
    if counts and len(counts) == 1:
        announce(counts[0])
        return only(problem, problem.solve(counts[0], seeds(counts[0])))
    costly = problem.model_class.personal
    holdout = None if costly else Holdout.of(problem)
    if holdout and problem.model_class.blends:
        return _by_holdout(problem, holdout, counts, min(most, MOST_BY_HOLDOUT), announce)
    criterion = "sparse_bic" if criteria.is_sparse(problem) else "bic"
    # On large data, the last digits of a count with segments to spare cost more than all the rest.
    trials = problem.coarse() if cost_of(problem.packed.shards) > _LARGE else problem
    holdout = holdout and replace(holdout, training=holdout.training.coarse())
    attempts = ((count, seeds(count)) for count in counts or range(1, most + 1))
    rows: list[dict[str, Any]] = []
    for solution, row in _spread(trials, holdout, attempts, announce):
        rows.append(row)
        best_row = min(rows, key=itemgetter(criterion))
        if row is best_row:
            best = solution
        if not counts and row["segments"] - best_row["segments"] >= (1 if costly else _PATIENCE):
            break
    if trials is not problem:
        best = _finish(problem, best.parameters, best_row)
    return Selected(best, rows, criterion)


def _finish(problem: Problem, chosen: Parameters, row: dict[str, Any]) -> Solution:
    """Take the chosen trial to the top, on everybody, and bring its row up to date."""
    solution = problem.solve(len(chosen.shares), [chosen], starts=0)
    kept = {name: row[name] for name in ("held_out", "starts", "finished", "agreed")}
    row |= criteria.row(problem, solution) | kept
    return solution


def _spread(
    problem: Problem, holdout: Holdout | None, attempts: Iterable[Attempt], announce: Announce
) -> Iterator[tuple[Solution, dict[str, Any]]]:
    """Each attempt's outcome in turn. On small data a cluster's workers each take a whole one."""
    driver = problem.driver

    def announced() -> Iterator[Attempt]:
        for attempt in attempts:
            announce(attempt[0])
            yield attempt

    if driver.checkpoint or not driver.executor.takes_whole(problem.packed.shards, 1):
        return map(partial(_attempt, problem, holdout), announced())
    holdout = holdout and replace(holdout, training=holdout.training.alone())
    return driver.executor.map(partial(_attempt, problem.alone(), holdout), announced())


def _attempt(
    problem: Problem, holdout: Holdout | None, attempt: Attempt
) -> tuple[Solution, dict[str, Any]]:
    solution = problem.solve(*attempt)
    row = criteria.row(problem, solution)
    if holdout:
        scores = holdout.solve(attempt[0], starts=_HOLDOUT_STARTS)[1]
        row["held_out"] = float(np.sort(scores).sum())  # so that people's order changes no bit
    return solution, row


def _by_holdout(
    problem: Problem, holdout: Holdout, counts: list[int] | None, most: int, announce: Announce
) -> Selected:
    """Double the count while that helps, then look between the chosen one and its neighbours."""
    scores: dict[int, Floats] = {}
    trained: dict[int, Parameters] = {}
    rows: dict[int, dict[str, Any]] = {}
    queue = list(counts or sorted({1, min(2, most), min(4, most)}))
    while queue:
        announce(count := queue.pop(0))
        solution, scores[count] = holdout.solve(count)
        trained[count] = solution.parameters
        everybody = problem.judge(solution.parameters)._replace(found=solution.found)
        rows[count] = criteria.row(problem, everybody) | {"held_out": float(scores[count].sum())}
        if not queue and not counts:
            queue = _next_counts(sorted(scores), _fewest_as_good(scores), most)
    announce(chosen := _fewest_as_good(scores))
    solution = _finish(problem, trained[chosen], rows[chosen])
    return Selected(solution, list(rows.values()), "held_out")


def _fewest_as_good(scores: dict[int, Floats]) -> int:
    """The fewest segments that the best count does not beat by two standard errors."""
    best = max(scores.values(), key=lambda score: float(score.sum()))
    gaps = {count: best - score for count, score in scores.items()}
    return min(
        k for k, gap in gaps.items() if gap.sum() <= 2 * gap.std() * np.sqrt(len(gap)) + 1e-9
    )


def _next_counts(tried: list[int], chosen: int, most: int) -> list[int]:
    if chosen == tried[-1]:
        return [min(2 * chosen, most)] if chosen < most else []
    place = tried.index(chosen)
    gaps = [tried[first : first + 2] for first in (place - 1, place) if first >= 0]
    return [(low + high) // 2 for low, high in gaps if high - low > max(low // 4, 1)]
