"""A typing questionnaire: the few tasks that best tell a new person's segment.

Tasks are added one at a time. Each is the candidate after which the posterior is expected to be
purest (the least Gini impurity), which unlike accuracy has no plateaus.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tastemix.analysis.distribution import TasteDistribution
from tastemix.arrays import Floats, Ints, take_groups, top
from tastemix.data import Choices, Data, Labels, Purchases
from tastemix.errors import InputError
from tastemix.fitted import sampling
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.predicting import within_tasks
from tastemix.fitted.scoring import posteriors
from tastemix.fitted.tables import with_catalogue
from tastemix.learning.options import whole

MOST_TASKS, MOST_OFFERED = 30, 10
_CANDIDATES = 1_000  # of the study's own tasks
_SHORTLIST = 60  # items
_STATES = 300  # histories of answers that stand for all of them
_DRAWS = 64  # tastes that stand for a segment whose members have their own
_SIMULATED = 10_000


def questionnaire(
    estimate: Estimate,
    pool: Data | None,
    count: int,
    offered: int | None,
    worst: bool | None,
    seed: int,
) -> pl.DataFrame:
    """task, item, any attributes, accuracy. With attributes, tasks come from `pool`."""
    _check(estimate)
    count = whole("tasks", count, 1, MOST_TASKS)
    rng = np.random.default_rng(whole("seed", seed, 0, 2**63))
    worst = estimate.design.best_worst if worst is None else worst
    estimate = replace(  # a new person's covariates are not known
        estimate,
        design=replace(estimate.design, covariates=None),
        parameters=estimate.parameters.marginal(),
    )
    tastes = TasteDistribution.of(estimate).tastes
    tastes = tastes.reshape(estimate.segments, -1, tastes.shape[1])[:, :_DRAWS]
    chooser = _Chooser(estimate.parameters.shares, worst, rng)
    if pool is None:
        form = _of_items(estimate, tastes, chooser, count, offered)
        table = with_catalogue(estimate, form.ids().drop("person"), form.item)
    elif offered is not None:
        raise InputError("With attributes the tasks come from the study, so leave offered out.")
    else:
        form = _of_pool(estimate, tastes, chooser, count, pool)
        table = form.to_frame().drop("person", "chosen", "weight")
        real = pl.Series(form.item != form.none)
        table = table.with_columns(pl.when(real).then(pl.exclude("task", "item")))
    accuracy = _accuracy(estimate, form, worst, rng)
    return table.with_columns(accuracy=np.repeat(accuracy, np.diff(form.entry_bounds)))


def _check(estimate: Estimate) -> None:
    if estimate.design.kind == Purchases.kind or estimate.model.unit != "person":
        raise InputError(
            "A questionnaire finds the one segment that a person is in, so it needs model "
            "'mixture' or 'hierarchical', fitted to rankings or choices."
        )
    if estimate.segments == 1:
        raise InputError("The model has one segment, so there is nobody to tell apart.")


class _Chooser:
    """`joint` (histories, segments) is the probability of the answers so far, and the segment."""

    def __init__(self, shares: Floats, worst: bool, rng: np.random.Generator) -> None:
        self.joint, self.worst, self.rng = shares[None], worst, rng

    def purity(self, utility: Floats) -> Floats:
        """The expected sum of squared posteriors, for tasks (tasks, offered, segments, draws)."""
        answers = self._answers(utility)
        each = answers.reshape(-1, answers.shape[2]).T
        purity: Floats = (self.joint**2 @ each**2 / (self.joint @ each + 1e-300)).sum(axis=0)
        return purity.reshape(len(utility), -1).sum(axis=1)

    def ask(self, utility: Floats) -> None:
        """Add one task (offered, segments, draws) to the histories, and thin them evenly."""
        joint = np.concatenate(self.joint[:, None] * self._answers(utility[None]))
        if len(joint) > _STATES:
            chance = joint.sum(axis=1)
            marks = (np.arange(_STATES) + self.rng.random()) / _STATES * chance.sum()
            kept = np.minimum(np.searchsorted(np.cumsum(chance), marks), len(joint) - 1)
            joint = joint[kept] / chance[kept, None] / _STATES
        self.joint = joint

    def _answers(self, utility: Floats) -> Floats:
        """(tasks, answers, segments). An answer is a best, or a best and a worst of the rest."""
        tasks, size = utility.shape[:2]
        entries, bounds = utility.reshape(tasks * size, -1), np.arange(tasks + 1) * size
        chance = within_tasks(entries, bounds).reshape(utility.shape)
        if self.worst and size > 2:
            last = within_tasks(-entries, bounds).reshape(utility.shape)
            best, worst = np.nonzero(1 - np.eye(size))
            chance = (chance / np.maximum(1 - last, 1e-12))[:, best] * last[:, worst]
        means: Floats = chance.mean(axis=3)
        return means


def _of_items(
    estimate: Estimate, tastes: Floats, chooser: _Chooser, count: int, offered: int | None
) -> Choices:
    """Each task is the best of some random ones, improved by swapping one item at a time."""
    listed, shares = estimate.utility.listed(len(estimate.items)), estimate.parameters.shares
    items = len(listed)
    usual = min(max(round(estimate.design.offered or 4), 2), 5, items)
    size = whole("offered", usual if offered is None else offered, 2, min(items, MOST_OFFERED))
    roots = np.sqrt(estimate.weights[:, listed])  # an item tells most if some like it, not all
    telling = listed[top(shares @ (roots - shares @ roots) ** 2, _SHORTLIST)]
    utility = tastes[:, :, telling].transpose(2, 0, 1)
    asked: list[frozenset[int]] = []

    def best_of(tasks: list[frozenset[int]]) -> tuple[float, frozenset[int]]:
        tasks = [task for task in tasks if task not in asked] or tasks
        purity = chooser.purity(utility[np.array([sorted(task) for task in tasks])])
        return float(purity.max()), tasks[purity.argmax()]

    for _ in range(count):
        draws = (chooser.rng.choice(len(telling), size, replace=False) for _ in range(100))
        purity, task = best_of([frozenset(draw.tolist()) for draw in draws])
        before = 0.0
        while purity > before + 1e-9:
            before = purity
            others = [new for new in range(len(telling)) if new not in task]
            swaps = [task - {old} | {new} for old in sorted(task) for new in others]
            purity, task = best_of([task, *swaps])
        asked.append(task)
        chooser.ask(utility[sorted(task)])
    item = np.sort(telling[np.array([sorted(task) for task in asked])]).ravel().astype(np.int32)
    return _form(np.arange(count + 1) * size, items=estimate.items, item=item)


def _of_pool(
    estimate: Estimate, tastes: Floats, chooser: _Chooser, count: int, pool: Any
) -> Choices:
    """Each task is the best of a sample of those that people were shown, of the usual size."""
    sizes = np.diff(pool.entry_bounds)
    size = whole("the alternatives in a task", int(np.bincount(sizes).argmax()), 2, 100)
    most = _CANDIDATES // max(size**2 // 25, 1)
    tasks = chooser.rng.permutation(np.flatnonzero(sizes == size))[:most]
    whole("tasks", count, 1, len(tasks))

    def form(tasks: Ints) -> Choices:
        bounds, entries = take_groups(pool.entry_bounds, tasks)
        entries = entries[np.lexsort((pool.item[entries], np.arange(len(entries)) // size))]
        shared = {name: getattr(pool, name) for name in ("items", "constants", "none")}
        return _form(bounds, item=pool.item[entries], attributes=pool.attributes[entries], **shared)

    utility = np.inner(estimate.utility.alternatives(form(tasks)), tastes)
    utility = utility.reshape(len(tasks), size, *tastes.shape[:2])
    asked: list[int] = []
    for _ in range(count):
        purity = chooser.purity(utility)
        for task in asked:  # people can share a version of the design
            purity[(utility[:, :, 0, 0] == utility[task, :, 0, 0]).all(axis=1)] = -1
        asked.append(int(purity.argmax()))
        chooser.ask(utility[asked[-1]])
    return form(tasks[asked])


def _form(bounds: Ints, **entries: Any) -> Choices:
    """One person's unanswered tasks, numbered from 1."""
    return Choices(
        people=Labels.numbered(1),
        weight=np.ones(1),
        task_bounds=np.array([0, len(bounds) - 1]),
        entry_bounds=bounds,
        tasks=pl.int_range(1, len(bounds), eager=True),
        pick=np.zeros(bounds[-1], np.int8),
        **entries,
    )


def _accuracy(estimate: Estimate, form: Choices, worst: bool, rng: np.random.Generator) -> Floats:
    """After each task, the part of simulated people whose likeliest segment is their own."""
    copies = form.take(np.zeros(_SIMULATED, np.int64))
    people = replace(copies, people=Labels.numbered(_SIMULATED))
    answered = sampling.answers(estimate, people, Choices.kind, worst, rng)
    assert answered.columns is not None
    truth = answered.columns["segment"].to_numpy() - 1
    entry = np.arange(len(people.item)) % len(form.item)
    so_far = (posteriors(estimate, answered.keep(entry < stop)) for stop in form.entry_bounds[1:])
    return np.array([np.mean(found.membership.argmax(axis=1) == truth) for found in so_far])
