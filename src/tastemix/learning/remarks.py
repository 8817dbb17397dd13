"""What a user should know about a fit before trusting it."""

from collections.abc import Iterator

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Rankings
from tastemix.errors import counted, listed
from tastemix.fitted.summary import CRITERIA
from tastemix.learning.identifiability import Limit
from tastemix.learning.problem import Problem, Solution
from tastemix.learning.selection import Selected


def on_selection(problem: Problem, selected: Selected, limit: Limit) -> Iterator[str]:
    """Whether the count can be believed, and whether more might do better."""
    chosen, automatic = len(selected.solution.parameters.shares), problem.options.segments is None
    at_the_end = selected.criterion and chosen == max(row["segments"] for row in selected.rows)
    if (wanted := max(chosen, *problem.options.segments or [1])) > limit.segments:
        yield (
            f"This design may not identify {wanted} segments, so different tastes could fit it "
            f"equally well: {limit.reason}."
        )
    elif automatic and limit.segments == 1:
        yield f"Segments cannot be identified from this design, so one was fitted: {limit.reason}."
    if at_the_end and selected.criterion:
        criterion = CRITERIA[selected.criterion]
        note = f"{criterion[0].upper()}{criterion[1:]} was still improving at {chosen} segments"
        if automatic and chosen == limit.segments:
            yield f"{note}, where the search stopped: {limit.reason}."
        elif chosen < min(limit.segments, len(problem.data.people)):
            note += ", the most that were tried. Ask for more segments to look further."
            if chosen > 6 and problem.options.model == "mixture" and problem.data.kind == "choices":
                note += " Tastes may vary by degrees, which model 'hierarchical' allows for."
            yield note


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
    members = solution.census.members
    least = 0.5 * problem.data.weight.mean() if problem.options.model == "mixture" else 0.05
    if empty := (np.flatnonzero(members < least) + 1).tolist():
        yield f"Empty segments, with nobody in them: {listed(empty, 10)}. Ask for fewer segments."
    if twins := (_twins(problem, solution) + 1).tolist():
        yield (
            f"Duplicate segments, with the same taste as an earlier one: {listed(twins, 10)}. "
            "Ask for fewer segments."
        )


def _twins(problem: Problem, solution: Solution) -> Ints:
    """The segments whose taste is that of an earlier one."""
    coefficients = solution.parameters.coefficients
    if problem.design.coding is None:
        points = np.exp(coefficients / 2)  # so that distances are Hellinger's
    else:
        points = problem.likelihood.tastes(coefficients)
    products = points @ points.T
    alike = np.triu(products.diagonal()[:, None] + products.diagonal() - 2 * products < 0.02**2, 1)
    if alike.any() and isinstance(problem.data, Rankings) and problem.options.model == "mixture":
        # Steep tastes with one favourite are close in weight, though later places tell them apart.
        shared = solution.census.together
        alike &= shared**2 >= np.outer(shared.diagonal(), shared.diagonal()) / 2
    return np.flatnonzero(alike.any(axis=0))
