"""What a user should know about a fit before trusting it."""

from collections.abc import Iterator

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Rankings
from tastemix.errors import counted, listed
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.summary import CRITERIA, FINDINGS
from tastemix.fitted.verdict import verdict_of
from tastemix.learning.problem import Problem, Solution
from tastemix.messages import Notice, Option
from tastemix.selection.identifiability import Limit
from tastemix.selection.table import Selected

# The notices that no longer hold when another count is taken.
ABOUT_ONE_SOLUTION = {
    *("at-ceiling", "not-identified", "gradual", "unstable", "rough"),
    *("not-converged", "empty-segments", "duplicate-segments"),
}


def on_selection(problem: Problem, selected: Selected, limit: Limit) -> Iterator[Notice]:
    """Whether the count can be believed, and whether more might do better."""
    chosen, automatic = len(selected.solution.parameters.shares), problem.options.segments is None
    at_the_end = selected.criterion and chosen == max(row["segments"] for row in selected.rows)
    came_back = automatic and selected.criterion == "reproducibility"
    wanted = max(chosen, *problem.options.segments or [1])
    if wanted > limit.segments and not came_back:
        fact = (
            f"This design may not identify {wanted} segments, so different tastes could fit it "
            f"equally well: {limit.reason}."
        )
        yield Notice("not-identified", fact, segments=wanted, most=limit.segments)
    elif automatic and limit.segments == 1:
        fact = f"Segments cannot be identified from this design, so one was fitted: {limit.reason}."
        yield Notice("not-identified", fact, segments=1, most=1)
    if at_the_end and selected.criterion:
        criterion = CRITERIA[selected.criterion]
        fact = f"{criterion[0].upper()}{criterion[1:]} was still improving at {chosen} segments"
        if automatic and chosen == limit.segments and not came_back:
            fact += f", where the search stopped: {limit.reason}."
            yield Notice("at-ceiling", fact, segments=chosen)
        elif chosen < min(limit.segments, len(problem.data.people)):
            advice = "Ask for more with ", Option("segments"), " to look further."
            fact += ", the most that were tried."
            yield Notice("at-ceiling", fact, advice, segments=chosen)


def on_verdict(estimate: Estimate) -> Iterator[Notice]:
    """That no segments come back, or that those asked for do not."""
    finding = verdict_of(estimate).finding
    if finding == "gradual":
        advice = "To cut people into groups all the same, give ", Option("segments"), "."
        yield Notice("gradual", FINDINGS[finding], advice)
    elif finding == "unstable":
        yield Notice("unstable", FINDINGS[finding], "Take another number of segments.")


def on_solution(problem: Problem, solution: Solution) -> Iterator[Notice]:
    """Convergence, and segments that are empty or the same."""
    parameters, found = solution.parameters, solution.found
    if found and not found.converged:
        fact = f"The fit had not converged after {counted(found.passes, 'pass', 'passes')}."
        advice = "Fewer segments or a stronger prior may settle it."
        yield Notice("not-converged", fact, advice, passes=found.passes)
    if len(parameters.shares) == 1:
        return
    members, advice = solution.totals.members, "Ask for fewer segments."
    least = 0.5 * problem.data.weight.mean() if problem.options.model == "mixture" else 0.05
    if empty := (np.flatnonzero(members < least) + 1).tolist():
        fact = f"Empty segments, with nobody in them: {listed(empty, 10)}."
        yield Notice("empty-segments", fact, advice, segments=len(empty))
    if twins := (_twins(problem, solution) + 1).tolist():
        fact = f"Duplicate segments, with the same taste as an earlier one: {listed(twins, 10)}."
        yield Notice("duplicate-segments", fact, advice, segments=len(twins))


def _twins(problem: Problem, solution: Solution) -> Ints:
    """The segments whose taste is that of an earlier one."""
    coefficients = solution.parameters.coefficients
    if problem.design.utility.by_item:
        points = np.exp(coefficients / 2)  # so that distances are Hellinger's
    else:
        points = problem.likelihood.tastes(coefficients)
    products = points @ points.T
    alike = np.triu(products.diagonal()[:, None] + products.diagonal() - 2 * products < 0.02**2, 1)
    if alike.any() and isinstance(problem.data, Rankings) and problem.options.model == "mixture":
        # Steep tastes with one favourite are close in weight, though later places tell them apart.
        shared = solution.totals.together
        alike &= shared**2 >= np.outer(shared.diagonal(), shared.diagonal()) / 2
    return np.flatnonzero(alike.any(axis=0))
