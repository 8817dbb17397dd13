"""What a user should know about a fit before trusting it."""

from collections.abc import Iterator

import numpy as np

from tastemix.errors import counted, listed
from tastemix.fitted.summary import CRITERIA
from tastemix.learning.identifiability import Limit
from tastemix.learning.problem import Problem, Solution
from tastemix.learning.selection import Selected


def on_selection(problem: Problem, selected: Selected, limit: Limit) -> Iterator[str]:
    """Whether the count can be believed, and whether more might do better."""
    chosen, automatic = len(selected.solution.parameters.shares), problem.options.segments is None
    at_the_end = selected.criterion and chosen == max(row["segments"] for row in selected.rows)
    if chosen > limit.segments:
        yield (
            f"This design may not identify {chosen} segments, so different tastes could fit it "
            f"equally well: {limit.reason}."
        )
    elif automatic and limit.segments == 1:
        yield f"Segments cannot be identified from this design, so one was fitted: {limit.reason}."
    if at_the_end and selected.criterion:
        criterion = CRITERIA[selected.criterion]
        note = f"{criterion[0].upper()}{criterion[1:]} was still improving at {chosen} segments"
        if automatic and chosen == limit.segments:
            yield f"{note}, where the search stopped: {limit.reason}."
        else:
            yield f"{note}, the most that were tried. Ask for more segments to look further."


def on_solution(problem: Problem, solution: Solution) -> Iterator[str]:
    """Convergence, and segments that are empty or the same."""
    parameters, found = solution.parameters, solution.found
    if found and not found.converged:
        yield (
            f"The fit had not converged after {counted(found.passes, 'pass', 'passes')}. "
            "Fewer segments or a stronger prior may settle it."
        )
    if len(parameters.shares) == 1:
        return
    members = problem.data.weight @ solution.membership
    least = 0.5 * problem.data.weight.mean() if problem.options.model == "mixture" else 0.05
    if empty := (np.flatnonzero(members < least) + 1).tolist():
        yield f"Empty segments, with nobody in them: {listed(empty, 10)}. Ask for fewer segments."
    if problem.design.coding is None:
        points = np.exp(parameters.coefficients / 2)  # so that distances are Hellinger's
    else:
        points = problem.likelihood.tastes(parameters.coefficients)
    products = points @ points.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    if twins := (np.flatnonzero(np.triu(squares < 0.02**2, 1).any(axis=0)) + 1).tolist():
        yield (
            f"Duplicate segments, with the same taste as an earlier one: {listed(twins, 10)}. "
            "Ask for fewer segments."
        )
