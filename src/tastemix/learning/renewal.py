"""Starting a fit from an earlier one, over items or attributes that may have changed."""

from dataclasses import replace
from typing import Any

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data, Purchases
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.learning import hierarchy
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.learning.selection import Selected, only
from tastemix.likelihoods.base import log_shares
from tastemix.likelihoods.coding import Coding
from tastemix.models.base import Parameters


def options(earlier: Estimate, data: Data, given: dict[str, Any]) -> Options:
    """The earlier fit's model, count and priors, unless they are given."""
    kept = {name: earlier.settings.get(name) for name in ("prior", "alpha", "covariates")}
    fixed = {"model": earlier.model, "segments": [earlier.segments], "method": "em", "starts": None}
    if isinstance(data, Purchases) != (earlier.design.kind == Purchases.kind):
        raise InputError(f"A model of {earlier.design.kind} cannot start a fit to {data.kind}.")
    stated = {name: value for name, value in given.items() if value is not None}
    checked = Options.checked(data, **kept | fixed | stated)
    if clash := [name for name, value in fixed.items() if getattr(checked, name) != value]:
        raise InputError(f"The model to start from settles {listed(clash)}. Leave that out.")
    return checked


def select(problem: Problem, earlier: Estimate) -> Selected:
    """Climb from the earlier parameters alone, so that each segment stays who it was."""
    start = _carried_over(earlier, problem)
    if problem.recipe.personal:
        return only(problem, hierarchy.solve(problem, problem.packed.shards, start))
    return only(problem, problem.solve(earlier.segments, [start], starts=0))


def _carried_over(earlier: Estimate, problem: Problem) -> Parameters:
    """The earlier parameters in the new data's terms."""
    old, new = earlier.design, problem.design
    if old.coding is None and new.coding is None:
        coefficients, same = (
            _by_item(earlier, problem),
            earlier.items.values.equals(problem.data.items.values),
        )
    elif old.coding and new.coding and old.coding.levels.keys() & new.coding.levels.keys():
        coefficients = _by_term(earlier.parameters.coefficients, old.coding, new.coding)
        same = old.coding.terms == new.coding.terms
    else:
        raise InputError("The model to start from has none of this data's attributes. Fit afresh.")
    terms = [design.covariates and design.covariates.coding.terms for design in (old, new)]
    return replace(
        earlier.parameters,
        coefficients=coefficients,
        covariance=earlier.parameters.covariance if same else None,
        slopes=earlier.parameters.slopes if terms[0] == terms[1] else None,
    )


def _by_item(earlier: Estimate, problem: Problem) -> Floats:
    """New items start at their overall weight in every segment, and the known share the rest."""
    position = earlier.items.match(problem.data.items)
    known = position >= 0
    if not known.any():
        raise InputError("The model to start from knows none of this data's items. Fit afresh.")
    coefficients = np.repeat(problem.centre, earlier.segments, axis=0)
    rest = np.logaddexp.reduce(problem.centre[0, known])
    coefficients[:, known] = log_shares(earlier.log_weights[:, position[known]]) + rest
    return coefficients


def _by_term(coefficients: Floats, old: Coding, new: Coding) -> Floats:
    """New terms start at zero, and levels are measured from their column's new baseline."""
    worth = dict(zip(old.terms, coefficients.T, strict=True))
    zero = np.zeros(len(coefficients))
    carried = np.column_stack([worth.get(term, zero) for term in new.terms])
    for name, levels in new.levels.items():
        if levels:
            carried[:, new.spans[name]] -= worth.get(f"{name}={levels[0]}", zero)[:, None]
    return carried
