"""Drawing simulated people from a fit."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.arrays import Ints
from tastemix.data import Choices, Data, Labels, Purchases, Rankings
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

    The ballot model's rankings stop where real ones do. Other models' rank every item.

    Args:
        people: How many.
        length: The places in every top-l ranking, or each person's purchases (default 50).
        offered: The items in each random subset to be ranked, or chosen from (default 4).
        tasks: The rankings (default 1) or choice tasks (10) of each person.
        worst: Also pick the worst of each choice task.
        like: Data whose people's tasks are answered anew. Models with attributes need it. People
            are drawn from all of it, by weight, and their top-l rankings keep their lengths.
        seed: The same seed gives the same data.

    Returns:
        Rankings, choices or purchases, of people numbered from 1.

    Raises:
        InputError: An option does not apply to this kind of data, or is out of range.

    Examples:
        >>> model = tm.from_tastes([{"tea": 9, "milk": 3, "cola": 1}])
        >>> model.simulate(50, length=2).describe()
        '50 rankings of 3 items by 50 people; unranked items are worse'
    """
    estimate, items = fit.estimate, len(fit.estimate.utility.listed(len(fit.estimate.items)))
    people = whole("people", people, 1, MOST_ENTRIES)
    rng = np.random.default_rng(whole("seed", seed, 0, 2**63))
    if fit.kind == Purchases.kind:
        _unused("purchases", offered=offered, tasks=tasks, worst=worst or None, like=like)
        length = whole("length", 50 if length is None else length, 1, MOST_ENTRIES // people)
        return sampling.purchases(estimate, people, length, rng)
    if like is not None:
        _unused("tasks taken from other data", length=length, offered=offered, tasks=tasks)
        design = predicting.offered(estimate, _tasks(fit, like))
        design = design.take(_drawn(design, people, rng))
        design = replace(design, people=Labels.numbered(people, 1), weight=np.ones(people))
        if fit.kind == Rankings.kind and isinstance(design, Rankings) and design.is_open:
            lengths = np.maximum(design.lengths(), 1)
            return sampling.of_lengths(estimate, design.task_bounds, lengths, rng)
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
    if length is not None:
        return sampling.top_rankings(estimate, people, tasks, size, rng)
    if offered is None and estimate.model.stops:
        return sampling.ballots(estimate, np.arange(people + 1) * tasks, rng)
    design = sampling.random_tasks(estimate, people, tasks, size, rng)
    return sampling.answers(estimate, design, fit.kind, worst, rng)


def _tasks(fit: Fit, like: Readable) -> Rankings | Choices:
    """Top-l rankings and an anchor's questions are no table of offers, so are read with answers."""
    estimate = fit.estimate
    is_open = estimate.model.stops or estimate.design.unranked == "worse"
    if is_open or estimate.utility.anchor is not None:
        with suppress(InputError):  # then it may be a table of offered sets
            like = inputs.read(fit, like)
    return inputs.tasks(fit, like)


def _drawn(data: Data, people: int, rng: np.random.Generator) -> Ints:
    """A stratified sample of the people, by weight. A sample of them all has each once."""
    ends = np.cumsum(data.weight)
    if not ends.any():
        raise InputError(f"There is nobody in {data.source.name} whose tasks could be answered.")
    # A generator of its own, so that how people are drawn does not move their answers.
    points = (np.arange(people) + rng.spawn(1)[0].random(people)) * (ends[-1] / people)
    return np.minimum(ends.searchsorted(points, "right"), len(ends) - 1)


def _unused(context: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} does not apply to {context}. Leave it out.")
