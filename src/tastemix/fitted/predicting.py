"""What people will pick next, given where they were placed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, group_sums, owners
from tastemix.data import Choices, Data, Labels, Purchases, Rankings, Tasks
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import conform, packed_for, place
from tastemix.likelihoods.coding import described

_BLOCK = 2_000_000  # entries x segments held at once


def terms_of(estimate: Estimate, data: Tasks) -> Floats:
    """The attributes of conformed tasks as (entries, terms)."""
    coding = estimate.design.coding
    assert coding is not None
    return coding.matrix(coding.numbers(described(data)))


def utilities(estimate: Estimate, data: Tasks) -> Floats:
    """The log weight of each entry of conformed tasks, as (entries, segments)."""
    if estimate.design.coding is None:
        return estimate.log_weights.T[data.item]
    return terms_of(estimate, data) @ estimate.parameters.coefficients.T


def within_tasks(utility: Floats, bounds: Ints) -> Floats:
    """Equation 1: each entry's chance of being picked from its task, for each column."""
    task = owners(bounds)
    weight = np.exp(utility - np.maximum.reduceat(utility, bounds[:-1])[task])
    return weight / group_sums(bounds, weight)[task]


def offered(estimate: Estimate, tasks: Rankings | Choices) -> Rankings | Choices:
    """`conform`, for tasks whose every item needs a probability."""
    if estimate.design.coding is not None:
        return conform(estimate, tasks)
    if (unknown := estimate.items.find(tasks.items.values) < 0).any():
        raise InputError(
            f"The model does not know {listed(tasks.items.values.filter(unknown))}, so it cannot "
            "predict tasks that offer them. Leave them out."
        )
    return tasks.over(estimate.items)[0]


def predictions(
    estimate: Estimate, tasks: Rankings | Choices, history: Data | None
) -> pl.DataFrame:
    """person, task, item, and the probability that the item is picked first."""
    tasks = offered(estimate, tasks)
    membership = np.tile(estimate.parameters.shares, (len(tasks.people), 1))
    if estimate.parameters.slopes is not None:
        membership = place(estimate, tasks.keep(np.zeros(len(tasks.item), bool))).membership
    if history is not None:
        row = history.people.find(tasks.people.values)
        membership[row >= 0] = place(estimate, history).membership[row[row >= 0]]
    probability = []
    for people in blocks(tasks, estimate.segments):
        block = tasks.take(people)
        chance = within_tasks(utilities(estimate, block), block.entry_bounds)
        probability.append((chance * membership[people][owners(block.person_bounds)]).sum(axis=1))
    ids = tasks.ids().with_columns(probability=np.concatenate(probability))
    return ids.sort("person", "task", "item", maintain_order=True)


def later_log_likelihood(estimate: Estimate, seen: Data, hidden: Data) -> tuple[Floats, Floats]:
    """Per person: the log probability of what is `hidden` given what was `seen`, and its picks.

    Both are conformed, and hold the same people. Each hidden observation is predicted alone.
    """
    membership = place(estimate, seen).membership
    scores, picks = [], []
    for people in blocks(hidden, estimate.segments):
        block = hidden.take(people)
        if isinstance(block, Purchases):
            bounds, logs = block.line_bounds, estimate.log_weights.T[block.item]
            times = evidence = block.count.astype(np.float64)
        else:
            bounds, times = block.task_bounds, np.ones(len(block.tasks))
            logs, evidence = _by_task(estimate, block)
        top = logs.max(axis=1, keepdims=True)
        mixed = (np.exp(logs - top) * membership[people][owners(bounds)]).sum(axis=1)
        scores.append(group_sums(bounds, times * (top[:, 0] + np.log(mixed + 1e-300))))
        picks.append(group_sums(bounds, evidence))
    return np.concatenate(scores), np.concatenate(picks)


def _by_task(estimate: Estimate, data: Rankings | Choices) -> tuple[Floats, Floats]:
    """Each task's log probability under each segment, and its picks."""
    count = len(data.tasks)
    strangers = replace(
        data, people=Labels.numbered(count), weight=np.ones(count), task_bounds=np.arange(count + 1)
    )
    plain = replace(estimate, design=replace(estimate.design, covariates=None))
    shards, rows = packed_for(plain, strangers)
    likelihood = estimate.recipe.likelihood
    table = likelihood.table(likelihood.tastes(estimate.parameters.coefficients))
    logs = np.concatenate([likelihood.evaluate(table, shard, "person")[0] for shard in shards])
    return logs[rows, : estimate.segments], np.concatenate([s.evidence for s in shards])[rows]


def blocks(data: Data, width: int) -> Iterator[Ints]:
    """Runs of people whose entries, each `width` numbers wide, fit comfortably in memory."""
    step = max(_BLOCK // width, 1)
    cuts = np.unique(np.searchsorted(data.person_bounds, np.arange(step, len(data.item), step)))
    return iter(np.split(np.arange(len(data.people)), cuts[cuts < len(data.people)]))
