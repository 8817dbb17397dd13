"""People's posteriors under a fitted model, whether or not it was fitted to them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar, cast

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, owners, run_bounds
from tastemix.data import Data, Purchases, Rankings
from tastemix.errors import AmbiguousError, InputError, counted, listed, notify
from tastemix.estimation.executors import on_all_cores
from tastemix.fitted.estimate import Estimate
from tastemix.likelihoods.counts import CountShard
from tastemix.messages import Notice, Option
from tastemix.models.membership import Membership
from tastemix.workers import HERE, Workers

_PART = 4_000_000  # entries and memberships
Some = TypeVar("Some", bound=Data)
Result = TypeVar("Result")


class Posteriors(NamedTuple):
    """A row per person."""

    membership: Floats
    log_likelihood: Floats  # for purchases, without the multinomial coefficient
    evidence: Floats  # their picks among the model's items
    coefficients: Floats | None = None  # where people have tastes of their own

    def table(self, people: pl.Series) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "person": people,
                "segment": self.membership.argmax(axis=1) + 1,
                **{f"p{k}": column for k, column in enumerate(self.membership.T, 1)},
                "evidence": self.evidence.round().astype(np.int64),
            }
        )


def conform(estimate: Estimate, data: Some, *, quiet: bool = False) -> Some:
    """The data in the model's terms. Entries of items that it does not know are dropped."""
    design = estimate.design
    if isinstance(data, Purchases) != (design.kind == Purchases.kind):
        raise InputError(f"This model was fitted to {design.kind}, so it cannot score {data.kind}.")
    moved, unknown = design.utility.conform(data, estimate.items)
    if unknown and not quiet:
        _say_unknown(estimate, data)
    if isinstance(moved, Rankings) and moved.attributes is None:
        moved = _with_reading(moved, design.unranked)
    return cast(Some, moved)


def conformed_parts(estimate: Estimate, data: Data) -> Iterator[Data]:
    """`conform`, for runs of people whose entries and memberships fit easily in memory."""
    return by_run(estimate, data, HERE, lambda part: part)


def by_run(
    estimate: Estimate,
    data: Data,
    workers: Workers,
    function: Callable[[Data], Result],
    each: int = 0,
) -> Iterator[Result]:
    """A function of each of `conformed_parts`, where a person also needs `each` more rows."""
    runs = data.runs(_PART, estimate.segments + each)
    yield from data.map(partial(_conformed, estimate, function, len(runs) > 1), runs, workers)
    if len(runs) > 1 and estimate.utility.by_item:
        _say_unknown(estimate, data)


def _conformed(
    estimate: Estimate, function: Callable[[Data], Result], quiet: bool, data: Data
) -> Result:
    return function(conform(estimate, data, quiet=quiet))


def _lost(unknown: Bools, data: Data) -> float:
    gone = unknown[data.item]
    return float((data.count[gone] if isinstance(data, Purchases) else gone).sum(dtype=float))


def _say_unknown(estimate: Estimate, data: Data) -> None:
    unknown = estimate.items.match(data.items) < 0
    if lost := unknown.any() and data.summed(partial(_lost, unknown)):
        strangers = data.items.values.filter(unknown)
        fact = (
            f"Left out {counted(lost, 'entry', 'entries')} for "
            f"{counted(len(strangers), 'item')} that the model does not know: {listed(strangers)}."
        )
        notify(Notice("unknown-items", fact, entries=lost, items=len(strangers)))


def _with_reading(data: Rankings, remembered: Literal["worse", "unseen"] | None) -> Rankings:
    """Rankings that were complete over their own items may be short over the model's."""
    if data.unranked or (np.diff(data.entry_bounds) == len(data.items)).all():
        return data
    if remembered is None:
        raise AmbiguousError(
            "These rankings leave out some of the model's items. Read them with ",
            Option("unranked", "worse"),
            " if those come last, or 'unseen' if they were not on offer.",
            option="unranked",
            answers=("worse", "unseen"),
        )
    return replace(data, unranked=remembered)


def posteriors(estimate: Estimate, data: Data) -> Posteriors:
    """Of each person of conformed data."""
    packed = estimate.pack(data)
    shards, rows = packed
    posteriors = list(on_all_cores(partial(estimate.model.infer, estimate.prepared), shards))
    membership, log_likelihood, coefficients = (
        None if parts[0] is None else np.concatenate(parts)[rows]
        for parts in zip(*posteriors, strict=True)
    )
    assert membership is not None and log_likelihood is not None  # noqa: PT018
    evidence = packed.column("evidence")[rows]
    if estimate.design.covariates is None:
        membership[evidence == 0] = estimate.parameters.shares
    return Posteriors(membership, log_likelihood, evidence, coefficients)


def assignments(estimate: Estimate, data: Data) -> pl.DataFrame:
    """person, segment, p1 ... pK, evidence."""
    return posteriors(estimate, data).table(data.people.values)


def log_likelihood(estimate: Estimate, data: Data) -> float:
    """Of conformed data, weighted, with no prior term."""
    by_person = posteriors(estimate, data).log_likelihood
    if isinstance(data, Purchases):
        by_person += CountShard.of(data).log_orders()
    return float(data.weight @ by_person)


def causes(estimate: Estimate, data: Purchases) -> pl.DataFrame:
    """Each line, with the segment most likely to be behind it and that segment's probability."""
    model, shards = estimate.model, estimate.pack(data).shards
    if isinstance(model, Membership):
        by_cell = (model.causes(estimate.prepared, shard) for shard in shards)
        tops = [(odds.argmax(axis=1), odds.max(axis=1)) for odds in by_cell]
        segment, probability = map(np.concatenate, zip(*tops, strict=True))
        source = owners(run_bounds(owners(data.line_bounds), data.item))
    else:
        membership = posteriors(estimate, data).membership
        segment, probability = membership.argmax(axis=1), membership.max(axis=1)
        source = owners(data.line_bounds)
    return data.to_frame().with_columns(
        segment=segment[source] + 1, probability=np.minimum(probability[source], 1, dtype=float)
    )
