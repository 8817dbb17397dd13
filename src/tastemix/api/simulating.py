"""Drawing simulated people from a fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.data import Data, Labels, Purchases, Rankings
from tastemix.errors import InputError
from tastemix.fitted import predicting, sampling
from tastemix.learning.options import whole

if TYPE_CHECKING:
    from tastemix.api.results import Fit

MOST_ENTRIES = 500_000_000


def simulate(
    fit: Fit,
    people: int = 1_000,
    *,
    length: int | None = None,
    offered: int | None = None,
    tasks: int | None = None,
    worst: bool = False,
    like: Readable | None = None,
    seed: int = 0,
) -> Data:
    """Simulated data of the fit's own kind. Its `columns` hold each person's true segment.

    Args:
        people: How many.
        length: The places in a top-l ranking (default all), or each person's purchases (50).
        offered: The items in each random subset to be ranked, or chosen from (default 4).
        tasks: The rankings (default 1) or choice tasks (10) of each person.
        worst: Also pick the worst of each choice task.
        like: Data whose people's tasks are answered anew. Models with attributes need it.
        seed: The same seed gives the same data.
    """
    estimate, items = fit.estimate, len(fit.estimate.items)
    people = whole("people", people, 1, MOST_ENTRIES)
    rng = np.random.default_rng(whole("seed", seed, 0, 2**63))
    if fit.kind == Purchases.kind:
        _unused("purchases", offered=offered, tasks=tasks, worst=worst or None, like=like)
        length = whole("length", 50 if length is None else length, 1, MOST_ENTRIES // people)
        return sampling.purchases(estimate, people, length, rng)
    if like is not None:
        _unused("tasks taken from other data", length=length, offered=offered, tasks=tasks)
        design = predicting.offered(estimate, inputs.tasks(fit, like))
        design = design.take(np.arange(people) % len(design.people))
        design = replace(design, people=Labels.numbered(people, 1), weight=np.ones(people))
        return sampling.answers(estimate, design, fit.kind, worst, rng)
    if not estimate.utility.by_item:
        raise InputError("A model with attributes needs tasks to answer. Pass them as like=.")

    ranked = fit.kind == Rankings.kind
    if ranked:
        _unused("rankings", worst=worst or None)
    if offered is not None or not ranked:
        _unused("offered subsets", length=length)
    default = items if ranked else min(items, 4)
    size = next(value for value in (length, offered, default) if value is not None)
    size = whole("length" if length is not None else "offered", size, 1, items)
    default = 1 if ranked else 10
    tasks = whole("tasks", default if tasks is None else tasks, 1, MOST_ENTRIES)
    whole("people x tasks x items in a task", people * tasks * size, 1, MOST_ENTRIES)
    if length is not None and not estimate.model.personal:
        return sampling.top_rankings(estimate, people, tasks, size, rng)
    design = sampling.random_tasks(estimate, people, tasks, items if length else size, rng)
    data = sampling.answers(estimate, design, fit.kind, worst, rng)
    if isinstance(data, Rankings) and length is not None and length < items:
        return replace(data.keep(data.rank <= length), unranked="worse")
    return data


def _unused(context: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} does not apply to {context}. Leave it out.")
