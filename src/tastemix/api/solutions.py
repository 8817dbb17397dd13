"""The number of segments: the verdict on it, the runners-up, and how tastes vary without any."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tastemix.analysis.segment_shares import ShareRefits
from tastemix.api import inputs
from tastemix.errors import InputError, counted, listed, notify
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.verdict import Directions, RunnersUp, Verdict, verdict_of
from tastemix.inference.factors import CovarianceFactors
from tastemix.inference.subgroups import Baseline
from tastemix.learning.options import MOST_SEGMENTS, whole
from tastemix.learning.refits import problem_of
from tastemix.messages import Notice, Option
from tastemix.selection import diagnostics, trust, verdicts

if TYPE_CHECKING:
    from tastemix.api.inputs import Readable
    from tastemix.api.results import Fit

_OF_THESE_SEGMENTS = Baseline, CovarianceFactors, ShareRefits


def verdict(fit: Fit, data: Readable | None = None) -> Verdict:
    """Whether the segments can be believed.

    A fit that chose its count by reproducibility knows already. Any other is tested now, on halves
    of the people, if it has them.

    Args:
        data: The answers, for a model that was loaded from a file.

    Returns:
        What chose the count (`rule`), what halves of the people show (`finding`), each segment's
        `stability`, and the figures behind them.

    Examples:
        >>> found = tm.fit(tm.uniform_geometric(8, 2, 2).simulate(300), model="mixture").verdict()
        >>> found.rule, found.finding, len(found.stability)
        ('reproducibility', 'reproducible', 2)
    """
    estimate, people = fit.estimate, fit.training if data is None else inputs.read(fit, data)
    if people is None or verdict_of(estimate).finding != "untested":
        return verdict_of(estimate)
    with Threads() as threads:
        problem = problem_of(estimate, trust.sample(estimate, people), Driver(threads))
        return verdicts.tested(estimate, problem)


def solutions(fit: Fit) -> pl.DataFrame:
    """The segments of this solution and of each runner-up, to compare.

    Returns:
        segments (the solution's count), segment, name, share, stability (the Jaccard overlap with
        what halves of the people give), finding (that of the solution's `verdict`), and chosen.

    Examples:
        >>> fit = tm.fit(tm.uniform_geometric(8, 2, 2).simulate(300), model="mixture")
        >>> fit.solutions().filter("chosen")["segment"].to_list()
        [1, 2]
    """
    frames = []
    for count in _counts(fit.estimate):
        one = type(fit)(_switched(fit.estimate, count))
        found = verdict_of(one.estimate)
        columns = {
            "segments": count,
            "segment": np.arange(1, count + 1),
            "name": one.segment_names(),
            "share": one.estimate.parameters.shares,
            "stability": pl.Series(found.stability or [None] * count, dtype=pl.Float64),
            "finding": found.finding,
            "chosen": count == fit.estimate.segments,
        }
        frames.append(pl.DataFrame(columns).cast({"segments": pl.Int64}))
    return pl.concat(frames)


def flows(fit: Fit) -> pl.DataFrame:
    """Where each segment's people go in the solution with the next number of segments.

    Returns:
        segments, segment, next_segments, next_segment, share (of everybody, by their likeliest
        latent class in each) and part (of the segment that they leave).

    Raises:
        InputError: The fit compared no counts.

    Examples:
        >>> fit = tm.fit(tm.uniform_geometric(8, 2, 2).simulate(300), model="mixture")
        >>> fit.flows().filter(segments=1).select("next_segments", "next_segment").rows()
        [(2, 1), (2, 2)]
    """
    if (kept := fit.estimate.part(RunnersUp)) is None:
        raise InputError(
            "This fit has no runners-up. Leave out ", Option("segments"), ", or give it a range."
        )
    rows = [
        (count, source + 1, flow.shape[1], target + 1, share, share / flow[source].sum())
        for count, flow in sorted(kept.flows.items())
        for (source, target), share in np.ndenumerate(flow)
        if share
    ]
    names = "segments", "segment", "next_segments", "next_segment", "share", "part"
    return pl.DataFrame(rows, names, orient="row")


def with_segments(fit: Fit, segments: int) -> Fit:
    """The runner-up with this many segments, without refitting.

    Args:
        segments: One of the counts in `solutions`.

    Returns:
        A new fit, of which this one is now a runner-up. Names and standard errors are not carried
        over, as they belong to other segments.

    Raises:
        InputError: No such solution was kept.

    Examples:
        >>> fit = tm.fit(tm.uniform_geometric(8, 2, 2).simulate(300), model="mixture")
        >>> len(fit.with_segments(3).segments())
        3
    """
    count, kept = whole("segments", segments, 1, MOST_SEGMENTS), _counts(fit.estimate)
    if count not in kept:
        raise InputError(
            f"This fit kept no solution with {counted(count, 'segment')}, only {listed(kept, 12)}. "
            "Fit again with ",
            Option("segments", count),
            ".",
        )
    estimate = _switched(fit.estimate, count)
    for note in estimate.notes:
        if note not in fit.notes:
            notify(note)
    return type(fit)(estimate, fit.training)


def directions(fit: Fit) -> pl.DataFrame:
    """The main directions in which people's tastes vary: their principal components.

    Returns:
        direction, variance (its part of all the variation), item or term, and loading: how far the
        utility moves for a person one standard deviation along it. The most moved come first.

    Raises:
        InputError: The fit has no spread of tastes, and did not find that they vary by degrees.

    Examples:
        >>> fit = tm.fit(tm.uniform_geometric(4, 2, 3).simulate(60), 1, model="hierarchical")
        >>> fit.directions().columns
        ['direction', 'variance', 'item', 'loading']
    """
    estimate = fit.estimate
    if (found := estimate.part(Directions)) is None:
        raise InputError(
            "This fit holds no directions, as its people do not vary around their segments. Fit ",
            "with ",
            Option("model", "hierarchical"),
            ", or compare the segments' tastes.",
        )
    direction = np.repeat(np.arange(len(found.term)), found.term.shape[1])
    names = estimate.utility.term_names(estimate.items).gather(found.term.ravel())
    return pl.DataFrame(
        {
            "direction": direction + 1,
            "variance": found.variance[direction],
            "item" if estimate.utility.by_item else "term": names,
            "loading": found.loading.ravel(),
        }
    )


def _counts(estimate: Estimate) -> list[int]:
    kept = estimate.part(RunnersUp)
    return sorted([estimate.segments, *(kept.parameters if kept else ())])


def _switched(estimate: Estimate, count: int) -> Estimate:
    if count == estimate.segments or (kept := estimate.part(RunnersUp)) is None:
        return estimate
    parameters = kept.parameters | {estimate.segments: estimate.parameters}
    found = kept.verdicts | {estimate.segments: verdict_of(estimate)}
    own, table = found.pop(count), estimate.selection
    other = replace(
        estimate,
        parameters=parameters.pop(count),
        names=None,
        selection=table.with_columns(chosen=pl.col("segments") == count),
        criterion=None if own.rule == "given" else own.rule,
        parts=tuple(part for part in estimate.parts if not isinstance(part, _OF_THESE_SEGMENTS)),
    )
    other = other.with_part(own).with_part(RunnersUp(parameters, found, kept.flows))
    notes = [note for note in estimate.notes if note.code not in diagnostics.ABOUT_ONE_SOLUTION]
    if not table.filter(segments=count)["converged"].all():
        fact = "This runner-up was fitted only roughly, to a sample of the people."
        notes.append(Notice("rough", fact, ["To finish it, give it as ", Option("start"), "."]))
    return replace(other, notes=(*notes, *diagnostics.on_verdict(other)))
