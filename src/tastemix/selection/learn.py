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
from tastemix.selection import diagnostics, identifiability, neighbors, refinements, verdicts
from tastemix.selection.candidates import Announce, criterion_for, select, try_and_prepare
from tastemix.selection.stability import latent_classes
from tastemix.selection.table import only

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

    limit, criterion, tried = identifiability.limit(problem), None, None
    most = min(limit.segments, len(data.people))
    counts = options.segments or ([1] if most == 1 else [])
    if start is not None:
        announce(start.segments)
        problem = latent_classes(problem)
        selected = only(problem, warm_start.solve(problem, start))
    elif options.method == "common-neighbors":
        selected = neighbors.select(problem)
    elif len(counts) == 1:
        announce(counts[0])
        selected = only(problem, problem.solve(counts[0], neighbors.seeds(problem)(counts[0])))
    else:
        criterion = criterion_for(problem, most)
        tried = try_and_prepare(criterion, announce)
        selected = select(problem, criterion, tried, announce)
    notes += selected.notes
    notes += diagnostics.on_selection(problem, selected, limit)
    notes += diagnostics.on_solution(problem, selected.solution)

    parameters = selected.solution.parameters
    if not all(np.isfinite(array).all() for array in parameters.arrays().values()):
        raise InputError(
            f"No finite estimate fits {data.source.name}. Look for weights, attributes or "
            "covariates of extreme size, and keep the default prior."
        )
    classes = {len(parameters.shares): parameters, **selected.others}
    if start is None:
        refined = refinements.refine(problem, classes, criterion.sample if criterion else None)
    else:
        refined = refinements.as_before(problem, classes, start.model_name)
    estimate = replace(
        refined.problem.estimate(refined.fits[len(parameters.shares)]),
        catalogue=data.catalogue,
        names=start.names if start else None,
        source=data.source,
        described=data.describe(),
        settings=refined.problem.options.settings(),
        selection=selected.table(),
        criterion=selected.criterion,
    )
    if criterion and tried:
        estimate = verdicts.recorded(estimate, problem, classes, refined, criterion, tried)
    else:
        rule = "given" if options.segments else "design" if counts else options.method
        estimate = verdicts.untested(estimate, refined, rule)
    return replace(estimate, notes=(*notes, *diagnostics.on_verdict(estimate)))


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
