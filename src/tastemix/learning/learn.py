"""The steps of a fit, in order."""

from dataclasses import replace

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data, Purchases
from tastemix.estimation.driver import Driver
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.predicting import blocks, terms_of
from tastemix.learning import comparability, hierarchy, identifiability, neighbors, remarks, renewal
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.learning.selection import MOST_BY_BIC, MOST_BY_HOLDOUT, Announce, select
from tastemix.likelihoods.packing import of_draws

_SHARED_PURCHASES = (
    "When every purchase draws its type with the same odds for everybody, the types add up to a "
    "single multinomial and cannot be learned from purchases. One segment was fitted. "
    "Use model 'lda' or 'mixture' to find segments."
)


def learn(
    data: Data,
    options: Options,
    driver: Driver,
    announce: Announce = lambda _: None,
    start: Estimate | None = None,
) -> Estimate:
    """Fit, choosing the number of segments if need be. `announce` hears each count as it starts."""
    notes = []
    if isinstance(data, Purchases) and options.model == "shared":
        options = replace(options, segments=[1])
        notes.append(_SHARED_PURCHASES)
    problem = Problem.of(data, options, driver)
    if not isinstance(data, Purchases) and problem.design.coding is None:
        notes += comparability.check(of_draws(problem.packed.shards), data.items, problem.prior)

    if problem.design.coding is not None and not problem.prior:
        comparability.check_separation(problem.pooled.theta[:-1], problem.design.coding.terms)

    limit = identifiability.limit(problem)
    most = MOST_BY_HOLDOUT if problem.recipe.blends else MOST_BY_BIC
    most = min(most, limit.segments, len(data.people))
    if start is not None:
        announce(start.segments)
        selected = renewal.select(replace(problem, renumber=False), start)
    elif options.method == "common-neighbors":
        selected = neighbors.select(problem)
    elif problem.recipe.personal:
        selected = hierarchy.select(problem, most, announce)
    else:
        selected = select(problem, most, neighbors.seeds(problem), announce)
    notes += selected.notes
    notes += remarks.on_selection(problem, selected, limit)
    notes += remarks.on_solution(problem, selected.solution)

    estimate = problem.estimate(selected.solution.parameters)
    return replace(
        estimate,
        item_terms=_item_terms(estimate, data),
        catalogue=data.catalogue,
        names=start.names if start else None,
        source=data.source,
        described=data.describe(),
        settings=options.settings(),
        selection=selected.table(),
        criterion=selected.criterion,
        notes=tuple(notes),
    )


def on_the_scale_of_people(data: Data) -> tuple[Data, list[str]]:
    """Whole weights count people. Others that sum to 1, or to a nation, are only relative."""
    weight = data.weight[data.weight > 0]
    mean = float(np.sort(weight).mean()) if (weight % 1).any() else 1.0
    if 0.5 <= mean <= 2:
        return data, []
    note = (
        f"The weights average {mean:.3g}, so they were scaled to average 1. Their sum is the "
        "sample size, and only whole numbers are taken as counts of people."
    )
    return replace(data, weight=data.weight / mean), [note]


def _item_terms(estimate: Estimate, data: Data) -> Floats | None:
    """Each item's mean attributes."""
    if isinstance(data, Purchases) or estimate.design.coding is None:
        return None
    items, sums = len(data.items), []
    for people in blocks(data, len(estimate.design.coding.terms)):
        block = data.take(people)
        sums.append([np.bincount(block.item, term, items) for term in terms_of(estimate, block).T])
    means: Floats = np.sum(sums, axis=0) / np.maximum(np.bincount(data.item, minlength=items), 1)
    return means.T
