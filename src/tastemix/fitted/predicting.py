"""What people will pick next, given their posteriors."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats, Ints, group_sums, owners, take_groups
from tastemix.data import Choices, Data, Labels, Purchases, Rankings
from tastemix.data.population import Population
from tastemix.errors import InputError, listed
from tastemix.estimation.executors import on_all_cores
from tastemix.fitted import ballots
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.posterior_draws import (
    TasteDraws,
    chances,
    lanes,
    population,
    posterior_draws,
    width,
)
from tastemix.fitted.runs import by_count, by_load
from tastemix.fitted.scoring import conform
from tastemix.likelihoods import pack
from tastemix.likelihoods.personal import log_likelihoods

_BLOCK = 2_000_000  # entries x segments held at once


def within_tasks(utility: Floats, bounds: Ints) -> Floats:
    """Equation 1: each entry's chance of being picked from its task, for each column."""
    task = owners(bounds)
    weight = np.exp(utility - np.maximum.reduceat(utility, bounds[:-1])[task])
    return weight / group_sums(bounds, weight)[task]


def offered(estimate: Estimate, tasks: Rankings | Choices) -> Rankings | Choices:
    """`conform`, for tasks whose every item needs a probability."""
    if not estimate.utility.by_item:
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
    ids = tasks.ids().with_columns(probability=first_picks(estimate, tasks, history))
    return ids.sort("person", "task", "item", maintain_order=True)


def first_picks(
    estimate: Estimate, tasks: Rankings | Choices, history: Data | None, onwards: bool = False
) -> Floats:
    """Each entry's chance of being picked first, given its person's conformed history, if any.

    With `onwards`, each task offers what is left of a ranking that the history began.
    """
    row = np.full(len(tasks.people), -1)
    if history is not None:
        row = history.people.find(tasks.people.values)
        if estimate.design.covariates is None:  # an empty history is as good as none
            entries = np.append(np.diff(history.person_bounds), 0)  # row -1 has none
            row[entries[row] == 0] = -1
    everybody = population(estimate)

    def predict(people: Ints) -> Floats:
        block = tasks.take(people)
        whose = owners(block.task_bounds)
        if history is not None and row[people[0]] >= 0:
            known, position = np.unique(row[people], return_inverse=True)
            about, whose = posterior_draws(estimate, history.take(known)), position[whose]
        elif estimate.design.covariates is not None:
            about = posterior_draws(estimate, _with_no_history(estimate, block))
        else:
            about, whose = everybody, np.zeros_like(whose)
        offer = estimate.utility.alternatives(block)
        return _chances(estimate, about, offer, block.entry_bounds, whose, onwards)

    runs: list[Ints] = []  # in each, either everybody has a history or nobody does
    for run in _runs(estimate, tasks):
        runs += filter(len, (run[row[run] >= 0], run[row[run] < 0]))
    probability = np.empty(len(tasks.item))
    for people, values in zip(runs, on_all_cores(predict, runs), strict=True):
        probability[take_groups(tasks.person_bounds, people)[1]] = values
    return probability


def _chances(
    estimate: Estimate, about: TasteDraws, offer: Any, bounds: Ints, whose: Ints, onwards: bool
) -> Floats:
    if estimate.model.stops:
        return ballots.chances(estimate.parameters, about.weights[whose], offer, bounds, onwards)
    return chances(about, offer, bounds, whose)


def _with_no_history(estimate: Estimate, tasks: Rankings | Choices) -> Data:
    """The same people and their covariates, as data of the model's kind that holds no answer."""
    nothing = tasks.keep(np.zeros(len(tasks.item), bool))
    if estimate.design.kind != Purchases.kind:
        return nothing
    shared = {field.name: getattr(nothing, field.name) for field in fields(Population)}
    return Purchases(**shared, line_bounds=nothing.person_bounds, count=np.zeros(0, np.float32))


def offer_probabilities(
    estimate: Estimate, offer: Ints | Floats | None = None, history: Data | None = None
) -> Floats:
    """(people, alternatives): each person's chance of picking each alternative of one offer.

    The offer is positions among the items, by default all of them, or with attributes a matrix
    (alternatives, terms). With no `history` (conformed) there is one row, for the population.
    """
    entries: NDArray[Any] = np.arange(len(estimate.items)) if offer is None else offer
    if entries.ndim == 1:
        entries = estimate.utility.of_items(entries)

    def predict(about: TasteDraws) -> Floats:
        people, size = np.arange(len(about.weights)), len(entries)
        again = entries[np.tile(np.arange(size), len(people))]
        bounds = np.arange(len(people) + 1) * size
        return _chances(estimate, about, again, bounds, people, False).reshape(-1, size)

    if history is None:
        return predict(population(estimate))
    runs = by_count(np.arange(len(history.people)), _BLOCK // (width(estimate) + entries.size))
    parts = on_all_cores(lambda run: predict(posterior_draws(estimate, history.take(run))), runs)
    return np.concatenate(list(parts))


def later_log_likelihood(estimate: Estimate, seen: Data, hidden: Data) -> tuple[Floats, Floats]:
    """Per person: the log probability of what is `hidden` given what was `seen`, and its picks.

    Both are conformed, and hold the same people. Each hidden observation is predicted alone.
    """

    def score(people: Ints) -> tuple[Floats, Floats]:
        block, about = hidden.take(people), posterior_draws(estimate, seen.take(people))
        if isinstance(block, Purchases):
            bounds, logs = block.line_bounds, estimate.log_weights.T[block.item]
            times: Floats = block.count.astype(np.float64)
            evidence = times
        else:
            bounds, times = block.task_bounds, np.ones(len(block.tasks))
            logs, evidence = _by_task(estimate, block, about)
        top = logs.max(axis=1, keepdims=True)
        mixed = (np.exp(logs - top) * about.weights[owners(bounds)]).sum(axis=1)
        scores = group_sums(bounds, times * (top[:, 0] + np.log(mixed + 1e-300)))
        return scores, group_sums(bounds, evidence)

    scores, picks = zip(*on_all_cores(score, _runs(estimate, hidden)), strict=True)
    return np.concatenate(scores), np.concatenate(picks)


def _by_task(
    estimate: Estimate, data: Rankings | Choices, about: TasteDraws
) -> tuple[Floats, Floats]:
    """Each task's log probability under each of its person's tastes, and its picks."""
    count = len(data.tasks)
    strangers = replace(
        data, people=Labels.numbered(count), weight=np.ones(count), task_bounds=np.arange(count + 1)
    )
    shards, rows = pack(strangers, estimate.utility)
    picks = np.concatenate([shard.evidence for shard in shards])[rows]
    if not estimate.model.personal:
        logs, given = estimate.model.by_segment(estimate.parameters, shards)
        if given is None:
            return logs[rows], picks
        joint = given[rows] + np.log(about.weights[owners(data.task_bounds)] + 1e-300)
        return logs[rows] - np.logaddexp.reduce(joint, axis=1, keepdims=True), picks
    logs, whose = np.empty((count, lanes(estimate))), owners(data.task_bounds)
    for shard in shards:
        here = (rows >= 0) & (rows < len(shard.weight))
        logs[here] = log_likelihoods(shard, rows[here], about.coefficients, whose[here])
        rows = rows - len(shard.weight)
    return logs, picks


def _runs(estimate: Estimate, data: Data) -> list[Ints]:
    """`blocks`, cut again so that the posterior draws of their people fit in memory too."""
    most = _BLOCK // width(estimate)
    return [run for block in blocks(data, lanes(estimate)) for run in by_count(block, most)]


def blocks(data: Data, width: int) -> list[Ints]:
    """Runs of people whose entries, each `width` numbers wide, fit comfortably in memory."""
    return by_load(data.person_bounds, _BLOCK // width)
