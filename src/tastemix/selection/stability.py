"""Whether each segment comes back when the model is fitted to other draws of the people."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.learning.problem import Problem, Solution
from tastemix.models.parameters import Parameters
from tastemix.selection import trust

STABLE, FAIR = 0.75, 0.6  # Hennig's (2007) bounds for the Jaccard overlap of a cluster
_DISSOLVED = 0.5  # and his overlap below which a refit has lost it
_CHEAP = 2_000_000  # the `work` up to which a refit races several starts
_WORK = 40_000_000  # resamples x `trust.work`, by default


def resamples_for(estimate: Estimate, problem: Problem) -> int:
    """Twenty, or as few as five where each refit is costly."""
    if estimate.model.personal and problem.options.named:
        return 5
    return min(max(_WORK // trust.work(problem, estimate.segments), 5), 20)


def latent_classes(problem: Problem) -> Problem:
    """The problem that defines a fit's segments: the plain mixture's, if it added a spread."""
    added = problem.model_class.personal and not problem.options.named
    return problem.under("mixture") if added else problem


def refit(problem: Problem, segments: int, given: Sequence[Parameters] = ()) -> Solution:
    """A fit's segments, found again: the best of the `given` starts and a few random ones."""
    problem = latent_classes(problem)
    if problem.model(segments).first_step():
        problem, given = problem.under("mixture"), [start.plain() for start in given]
    if problem.model_class.personal:
        return problem.solve(segments)
    return problem.solve(segments, given, 4 if trust.work(problem, segments) <= _CHEAP else 1)


def stability(estimate: Estimate, problem: Problem, resamples: int) -> pl.DataFrame:
    """segment, share, stability, verdict, came_back, share_low, share_high."""
    shares = estimate.parameters.shares
    overlaps, drawn = np.ones((2, resamples, len(shares)))
    if len(shares) > 1:
        rng = np.random.default_rng([problem.options.seed, resamples])
        weight = problem.data.weight
        own = leaning(posteriors(estimate, problem.data).membership, weight)
        for row in range(resamples):
            again = refit(_resampled(problem, rng), len(shares), [estimate.parameters])
            overlaps[row], match = overlap(own, leaning(again.membership, weight), weight)
            drawn[row] = again.parameters.shares[match]
    return summarised(shares, overlaps, drawn)


def summarised(shares: Floats, overlaps: Floats, drawn: Floats) -> pl.DataFrame:
    """The table, from each refit's overlaps and the shares of the segments that they are with."""
    mean, back = overlaps.mean(axis=0).round(2), overlaps >= _DISSOLVED
    # Where a segment dissolved, its closest match is other people, whose share says nothing of it.
    seen = np.vstack([np.where(back, drawn, np.nan), np.where(back.any(axis=0), shares, np.nan)])
    return pl.DataFrame(
        {
            "segment": np.arange(1, len(shares) + 1),
            "share": shares,
            "stability": mean,
            "verdict": np.select([mean >= STABLE, mean >= FAIR], ["stable", "fair"], "unstable"),
            "came_back": back.mean(axis=0),
            "share_low": np.fmin.reduce(seen),
            "share_high": np.fmax.reduce(seen),
        },
        nan_to_null=True,
    )


def leaning(membership: Floats, weight: Floats) -> Floats:
    """How far each person is above the average in each segment.

    Raw memberships would make identical segments look stable, as everybody is a bit of each.
    """
    return np.maximum(membership - np.average(membership, axis=0, weights=weight), 0)


def overlap(own: Floats, other: Floats, weight: Floats) -> tuple[Floats, Ints]:
    """Each own column's Jaccard overlap, sum(min) / sum(max), with the other most like it."""
    cosines = (own.T * weight) @ other / np.sqrt(weight @ other**2 + 1e-300)
    match = cosines.argmax(axis=1)
    both, either = (weight @ bound(own, other[:, match]) for bound in (np.minimum, np.maximum))
    return both / (either + 1e-9), match


def _resampled(problem: Problem, rng: np.random.Generator) -> Problem:
    data = problem.data
    weight = data.bootstrap_weight(problem.packed.by_answers(data.weight), rng)
    return problem.on(replace(data, weight=weight))
