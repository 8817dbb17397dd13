"""Warm starts: fitting from an earlier fit, over items or attributes that may have changed."""

from dataclasses import replace
from typing import Any

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data, Purchases
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem, Solution
from tastemix.likelihoods.base import log_shares
from tastemix.models.parameters import Parameters
from tastemix.models.spreads import NoSpread
from tastemix.utility import AttributeUtility


def options(earlier: Estimate, data: Data, given: dict[str, Any]) -> Options:
    """The earlier fit's model, count and priors, unless they are given."""
    lasting = ("prior", "alpha", "covariates", "constraints")
    kept = {name: earlier.settings.get(name) for name in lasting}
    fixed = {
        "model": earlier.model_name,
        "segments": [earlier.segments],
        "method": "em",
        "starts": None,
    }
    if isinstance(data, Purchases) != (earlier.design.kind == Purchases.kind):
        raise InputError(f"A model of {earlier.design.kind} cannot start a fit to {data.kind}.")
    stated = {name: value for name, value in given.items() if value is not None}
    checked = Options.checked(data, **kept | fixed | stated)
    if clash := [name for name, value in fixed.items() if getattr(checked, name) != value]:
        raise InputError(f"The model to start from settles {listed(clash)}. Leave that out.")
    return replace(checked, named="model" in stated or earlier.settings.get("named", True))


def solve(problem: Problem, earlier: Estimate) -> Solution:
    """Optimise from the earlier parameters alone, so that each segment stays who it was."""
    kept = replace(problem, renumber=False)
    return kept.solve(earlier.segments, [_carried_over(earlier, problem)], starts=0)


def _carried_over(earlier: Estimate, problem: Problem) -> Parameters:
    """The earlier parameters in the new data's terms. What no longer fits them starts afresh."""
    earlier = replace(earlier, parameters=earlier.parameters.plain())
    old, new, parameters = earlier.utility, problem.design.utility, earlier.parameters
    if old.by_item and new.by_item:
        coefficients = _by_item(earlier, problem)
        same = earlier.items.values.equals(problem.data.items.values)
    elif (
        isinstance(old, AttributeUtility)
        and isinstance(new, AttributeUtility)
        and old.coding.levels.keys() & new.coding.levels.keys()
    ):
        coefficients, same = _by_term(parameters.coefficients, old, new), old.terms == new.terms
    else:
        raise InputError("The model to start from has none of this data's attributes. Fit afresh.")
    if earlier.design.covariate_terms != problem.design.covariate_terms:
        return Parameters.latent_classes(parameters.shares, coefficients)
    return Parameters(
        coefficients, parameters.segment_prior, parameters.spread if same else NoSpread()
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


def _by_term(coefficients: Floats, old: AttributeUtility, new: AttributeUtility) -> Floats:
    """New terms start at zero, and levels are measured from their column's new baseline."""
    worth = dict(zip(old.terms, coefficients.T, strict=True))
    zero = np.zeros(len(coefficients))
    carried = np.column_stack([worth.get(term, zero) for term in new.terms])
    for name, levels in new.coding.levels.items():
        if levels:
            base = f"{name}={levels[new.coding.base_of(name)]}"
            carried[:, new.coding.spans[name]] -= worth.get(base, zero)[:, None]
    return carried
