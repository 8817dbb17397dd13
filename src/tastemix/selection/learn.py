"""The steps of a fit, in order."""

from dataclasses import replace

import numpy as np

from tastemix.data import Data, Purchases
from tastemix.errors import InputError
from tastemix.estimation.driver import Driver
from tastemix.fitted.estimate import Estimate
from tastemix.learning import comparability, constraining, separation, warm_start
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.likelihoods.packing import of_draws
from tastemix.messages import Notice
from tastemix.selection import diagnostics, identifiability, neighbors
from tastemix.selection.candidates import MOST_BY_BIC, MOST_BY_HOLDOUT, Announce, only, select

_SHARED_PURCHASES = Notice(
    "shared-collapses",
    "When every purchase draws its type with the same odds for everybody, the types add up to a "
    "single multinomial and cannot be learned from purchases. One segment was fitted.",
    "Use model 'lda' or 'mixture' to find segments.",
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
    if not problem.design.utility.by_item:
        problem, found = separation.checked(problem)
        problem, assumed = constraining.constrained(problem)
        notes += found + assumed
    elif not isinstance(data, Purchases):
        notes += comparability.check(of_draws(problem.packed.shards), data.items, problem.prior)

    limit = identifiability.limit(problem)
    most = MOST_BY_HOLDOUT if problem.model_class.blends else MOST_BY_BIC
    most = min(most, limit.segments, len(data.people))
    if start is not None:
        announce(start.segments)
        selected = only(problem, warm_start.solve(problem, start))
    elif options.method == "common-neighbors":
        selected = neighbors.select(problem)
    else:
        selected = select(problem, most, neighbors.seeds(problem), announce)
    notes += selected.notes
    notes += diagnostics.on_selection(problem, selected, limit)
    notes += diagnostics.on_solution(problem, selected.solution)

    parameters = selected.solution.parameters
    if not all(np.isfinite(array).all() for array in parameters.arrays().values()):
        raise InputError(
            f"No finite estimate fits {data.source.name}. Look for weights, attributes or "
            "covariates of extreme size, and keep the default prior."
        )
    return replace(
        problem.estimate(parameters),
        catalogue=data.catalogue,
        names=start.names if start else None,
        source=data.source,
        described=data.describe(),
        settings=options.settings(),
        selection=selected.table(),
        criterion=selected.criterion,
        notes=tuple(notes),
    )


def on_the_scale_of_people(data: Data) -> tuple[Data, list[Notice]]:
    """Survey weights, scaled to sum to their effective sample size. A tally's counts stay."""
    scaled, people, size = (
        data.normalised(),
        int(np.count_nonzero(data.weight)),
        data.effective_size,
    )
    if data.copies or round(size) == people:
        return scaled, []
    fact = (
        f"Weights count only beside each other, so these {people:,} people are worth a sample of "
        f"{size:,.0f} (Kish's effective size)."
    )
    return scaled, [Notice("weights-relative", fact, people=people, effective_size=size)]
