"""Hit rate and log loss of the first pick in each task that was held out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints, bounds_of, group_sums, owners
from tastemix.data import Choices, Rankings
from tastemix.data.choices import BEST
from tastemix.errors import counted, notify
from tastemix.estimation.executors import on_all_cores
from tastemix.evaluation.counting import Counts
from tastemix.evaluation.intervals import METHODS, MODEL, OWN, POPULAR, Scores
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.predicting import blocks, first_picks
from tastemix.fitted.scoring import conform
from tastemix.messages import Notice
from tastemix.utility.entries import described


def score_picks(
    estimates: Mapping[str, Estimate],
    training: Rankings | Choices,
    held: Rankings | Choices,
    places: bool,
) -> list[Scores]:
    """With `places`, each held ranking goes on from the one in `training`."""
    held = _known(estimates[MODEL], held)
    held = held.take(np.flatnonzero(np.diff(held.task_bounds)))
    counts = Counts.of(training)

    def score(people: Ints) -> tuple[Floats, Ints]:
        block = held.take(people)
        row = training.people.find(block.people.values)
        history = training.take(row[row >= 0]) if (row >= 0).any() else None
        tasks, picked = _offers(block, history if places else None)
        sums = np.zeros((2, len(METHODS), len(people)))
        if picked.any():
            chances = {
                name: first_picks(fit, tasks, history, places) for name, fit in estimates.items()
            }
            chances[POPULAR], chances[OWN] = counts.chances(tasks, history)
            for position, method in enumerate(METHODS):
                by_task = _judged(chances[method], picked, tasks.entry_bounds)
                sums[:, position] = group_sums(tasks.task_bounds, by_task).T
        return sums, np.diff(tasks.task_bounds)

    runs = blocks(held, 2 * len(held.items) if held.is_open else 2)
    by_run = zip(*on_all_cores(score, runs), strict=True)
    sums, count = (np.concatenate(parts, axis=-1) for parts in by_run)
    target = "next place" if places else "first pick"
    return [
        Scores(target, metric, dict(zip(METHODS, values, strict=True)), count, held.weight)
        for metric, values in zip(("hit_rate", "log_loss"), sums, strict=True)
    ]


def _known(estimate: Estimate, held: Rankings | Choices) -> Rankings | Choices:
    """Conformed, without the alternatives whose item or level the training part lacks."""
    if estimate.utility.by_item:
        return conform(estimate, held)
    frame, known = described(held), np.ones(len(held.item), bool)
    for name, levels in estimate.utility.with_attributes().coding.levels.items():
        if levels is not None:
            known &= frame[name].cast(pl.String).is_in(levels).fill_null(True).to_numpy()
    if not known.all():
        strangers = counted(int((~known).sum()), "held-out alternative")
        fact = f"Left out {strangers} with levels that the training part lacks."
        notify(Notice("unknown-levels", fact, entries=int((~known).sum())))
    return conform(estimate, held.keep(known))


def _offers(
    held: Rankings | Choices, begun: Rankings | Choices | None
) -> tuple[Rankings | Choices, Bools]:
    """The tasks that had a pick, with all that was on offer, and which entries came first."""
    if isinstance(held, Rankings) and held.is_open:
        items, task = len(held.items), owners(held.entry_bounds)
        rank = np.full((len(held.tasks), items), items + 1, np.int32)
        rank[task, held.item] = held.rank
        if begun is not None:
            taken = begun.ids().join(
                held.ids().select("person", "task", row=task).unique(), on=["person", "task"]
            )
            rank[taken["row"], held.items.find(taken["item"])] = 0
        offer = rank > 0
        bounds, item = bounds_of(offer.sum(axis=1)), np.nonzero(offer)[1].astype(np.int32)
        held = replace(held, entry_bounds=bounds, item=item, rank=rank[offer])
    picked = held.rank == 1 if isinstance(held, Rankings) else held.pick == BEST
    firsts, task = group_sums(held.entry_bounds, picked), owners(held.entry_bounds)
    telling = ((firsts > 0) & (firsts < np.diff(held.entry_bounds)))[task]
    return held.keep(telling), picked[telling]


def _judged(chance: Floats, picked: Bools, bounds: Ints) -> Floats:
    """(tasks, 2): the hit, shared out where the likeliest are level, and the log loss."""
    highest = np.maximum.reduceat(chance, bounds[:-1]) * (1 - 1e-12)
    tops = np.flatnonzero(chance >= np.repeat(highest, np.diff(bounds)))
    picks = np.flatnonzero(picked)
    among_tops, among_picks = tops.searchsorted(bounds), picks.searchsorted(bounds)
    hit = group_sums(among_tops, picked[tops]) / np.diff(among_tops)
    loss = -np.log(np.maximum(group_sums(among_picks, chance[picks]), 1e-300))
    return np.column_stack([hit, loss])
