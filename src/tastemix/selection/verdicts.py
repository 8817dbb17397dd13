"""From trials to what a fit keeps of them: verdicts, flows between counts, and directions."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from tastemix.arrays import Floats
from tastemix.estimation.executors import on_all_cores
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.verdict import Directions, Finding, RunnersUp, Verdict, verdict_of
from tastemix.learning.problem import Problem
from tastemix.models.parameters import Parameters
from tastemix.selection import identifiability
from tastemix.selection.candidates import criterion_for, try_counts, wholes
from tastemix.selection.criteria import Criterion, Tried
from tastemix.selection.refinements import Refined
from tastemix.selection.reproducibility import FAIR, Reproducibility
from tastemix.selection.splits import Sample
from tastemix.selection.stability import leaning, overlap

_MOST_DIRECTIONS, _MOST_TERMS = 3, 200
_NO_SEGMENTS = "purchases", "shared"  # a model that can hold only one


def recorded(
    estimate: Estimate,
    problem: Problem,
    classes: Mapping[int, Parameters],
    refined: Refined,
    criterion: Criterion,
    tried: Tried,
) -> Estimate:
    """The estimate with its verdict and runners-up. `classes` are the fits before refinement."""
    sample, chosen = criterion.sample, estimate.segments
    searched = isinstance(criterion, Reproducibility) and not problem.options.segments
    placed = on_all_cores(partial(_membership, sample, problem), classes.values())
    memberships = dict(zip(classes, placed, strict=True))
    base = Verdict(criterion.name, suggested=chosen if searched else None)
    base = replace(base, refinement_gain=refined.gain)
    verdicts = {count: _judged(base, sample, tried, one) for count, one in memberships.items()}
    own = verdicts.pop(chosen)
    if own.finding == "alike" and estimate.model.personal and refined.gain is not None:
        own = replace(own, finding="gradual")
    verdicts = {
        count: replace(other, rule="given", refinement_gain=None)
        for count, other in verdicts.items()
    }
    if others := {count: refined.fits[count] for count in sorted(verdicts)}:
        estimate = estimate.with_part(RunnersUp(others, verdicts, _flows(sample, memberships)))
    if own.finding == "gradual" and not estimate.model.personal:
        best = max(tried.keys() - {1}, key=lambda k: getattr(tried[k].held_out, "mean", 0))
        estimate = estimate.with_part(_directions(problem, classes.get(best, tried[best].fits[0])))
    return _with_directions(estimate.with_part(own), refined)


def untested(estimate: Estimate, refined: Refined, rule: str) -> Estimate:
    """The estimate with the verdict that no counts were compared."""
    found = Verdict(rule, refinement_gain=refined.gain)
    return _with_directions(estimate.with_part(found), refined)


def _with_directions(estimate: Estimate, refined: Refined) -> Estimate:
    if not estimate.model.personal:
        return estimate
    return estimate.with_part(_directions(refined.problem, estimate.parameters))


def tested(estimate: Estimate, problem: Problem) -> Verdict:
    """The fit's own verdict, or where it did not compare halves, that of the problem's people.

    One segment is judged by searching for more. It stays "untested" where people are too few.
    """
    found, count = verdict_of(estimate), estimate.segments
    if found.finding != "untested":
        return found
    model = "lda" if (problem.data.kind, problem.options.model) == _NO_SEGMENTS else None
    asked = [count] if count > 1 else None
    options = replace(problem.options, criterion="reproducibility", segments=asked, starts=None)
    options = replace(options, model=model or options.model)
    problem = replace(problem, options=options).on(problem.data.normalised())
    limit = identifiability.limit(problem).segments
    criterion = criterion_for(problem, limit)
    if not isinstance(criterion, Reproducibility) or count == limit == 1:
        return found
    sample, tried = criterion.sample, try_counts(criterion, lambda _: None)
    if count == 1:
        found = replace(found, suggested=criterion.choose(tried, wholes(criterion, tried, tried)))
    membership = sample.infer(estimate.model, estimate.parameters).membership
    return _judged(found, sample, tried, membership)


def _membership(sample: Sample, problem: Problem, fit: Parameters) -> Floats:
    return sample.infer(problem.estimate(fit).model, fit).membership


def _judged(found: Verdict, sample: Sample, tried: Tried, membership: Floats) -> Verdict:
    """Fill in a verdict on the fit that gives the sample this membership."""
    count, weight = membership.shape[1], sample.weight
    scores = {k: one.held_out for k, one in tried.items() if one.held_out is not None}
    if len(scores) < 2:
        return found
    other = count if count > 1 else max(scores.keys() - {1}, key=lambda k: scores[k].mean)
    gain, trial = scores[other].over(scores[1]), tried[count]
    found = replace(found, gain=gain.mean, gain_error=gain.error, people=sample.people)
    if count == 1 and found.suggested:
        differ = gain.exceeds(2)
        finding: Finding = "unsplit" if found.suggested > 1 else "gradual" if differ else "alike"
        return replace(found, finding=finding)
    if trial.reproducibility is None:
        return found
    own = leaning(membership, weight)
    overlaps = [overlap(own, leaning(half, weight), weight)[0] for half in trial.memberships]
    back = count == found.suggested or (trial.reproducibility >= FAIR and gain.exceeds(2))
    return replace(
        found,
        finding="reproducible" if back else "unstable",
        reproducibility=trial.reproducibility,
        stability=tuple(np.mean(overlaps, axis=0).round(2).tolist()),
    )


def _flows(sample: Sample, by_count: Mapping[int, Floats]) -> dict[int, Floats]:
    """Cross-tabulate people's likeliest segments under each count and the next."""
    part, crossed = sample.weight / sample.weight.sum(), {}
    for fewer, more in pairwise(sorted(by_count)):
        cell = by_count[fewer].argmax(axis=1) * more + by_count[more].argmax(axis=1)
        crossed[fewer] = np.bincount(cell, part, fewer * more).astype(float).reshape(fewer, more)
    return crossed


def _directions(problem: Problem, parameters: Parameters) -> Directions:
    """The principal components of people's tastes, or with no spread, of the segments' tastes.

    An item counts by the root of its weight, so that rare ones do not lead, unless there is a
    spread, which is learned only among few items. A term counts by how much it varied in the tasks.
    """
    likelihood, shares = problem.likelihood, parameters.shares
    scale = np.ones(likelihood.terms)
    if problem.model_class.personal:
        offsets = problem.estimate(parameters).offsets.T
        tastes = parameters.spread.tastes(parameters.coefficients, offsets)
        tastes, shares = np.concatenate(tastes), np.repeat(shares / len(offsets), len(offsets))
    else:
        tastes = parameters.coefficients
        scale = np.sqrt(shares @ np.exp(tastes)) if likelihood.by_item else scale
    if likelihood.by_item:
        tastes = tastes - np.average(tastes, axis=1, weights=scale**2)[:, None]
    else:
        scale = np.linalg.norm(np.linalg.pinv(likelihood.basis), axis=0)
    deviations = np.sqrt(shares)[:, None] * (tastes - shares @ tastes) * scale
    _, sizes, axes = np.linalg.svd(deviations, full_matrices=False)
    variance = sizes**2 / max((sizes**2).sum(), 1e-300)
    axes = (axes * sizes[:, None])[variance > 0.01][:_MOST_DIRECTIONS]
    term = np.argsort(-abs(axes), axis=1, kind="stable")[:, :_MOST_TERMS]
    loading = np.take_along_axis(axes / scale, term, axis=1)
    return Directions(variance[: len(term)], term, loading * np.sign(loading[:, :1]))
