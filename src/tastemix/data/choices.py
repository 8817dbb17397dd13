"""Picks from offered sets: one of many, one of a pair, or the best and the worst."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, bounds_of, group_sums, owners, run_bounds, take_groups
from tastemix.data.picks import Picks
from tastemix.data.tasks import Tasks, levels_with
from tastemix.errors import counted

BEST, WORST, SECOND = 1, -1, 2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Choices(Tasks):
    """A task's entries are the alternatives on offer, sorted by item.

    A task has at most one best and one worst. With neither it carries no evidence: such tasks are
    for predicting, or are what is left after unknown items were dropped.

    In a dual response, "none" is on offer in every task. Where the person would not buy what they
    picked, "none" is the best and their pick comes second. In an anchored MaxDiff, each direct
    answer is a task of two: an item and the `anchor`.
    """

    kind = "choices"
    levels = levels_with("pick")

    pick: Ints  # (entries,) int8: BEST, WORST, SECOND or 0
    worst_from: Literal["rest", "all"] = "rest"
    holdout: "Choices | None" = None  # the same people's fixed tasks, which stay out of a fit

    def _take(self, people: Ints) -> Self:
        holdout = None if self.holdout is None else self.holdout.take(people)
        return replace(super()._take(people), holdout=holdout)

    def nested(self) -> dict[str, Any]:
        return {} if self.holdout is None else {"holdout": self.holdout}

    @property
    def best_worst(self) -> bool:
        """Whether people also picked a worst."""
        return bool(self._kinds_of_pick[0])

    @property
    def dual_response(self) -> bool:
        """Whether anybody picked a product and then said that they would not buy it."""
        return bool(self._kinds_of_pick[1])

    @property
    def _kinds_of_pick(self) -> Bools:
        return self.summed(_kinds_of_pick)

    @property
    def places(self) -> Ints:
        """Each entry's place in its task: 1 for the best, 2 for a second, 4 for the worst, or 3."""
        return np.select([self.pick > 0, self.pick == WORST], [self.pick, 4], 3)

    @property
    def answer(self) -> Ints:
        return self.pick

    def times_picked(self) -> Bools:
        return self.pick != 0

    def picks(self, tasks: Ints) -> Picks:
        """A draw for each task's best (and second), and one for its worst."""
        bounds, entries = take_groups(self.entry_bounds, tasks)
        pick, task = self.pick[entries], owners(bounds).astype(np.int64)
        for_best = group_sums(bounds, pick == BEST)[task] > 0
        for_worst = group_sums(bounds, pick == WORST)[task] > 0
        if self.worst_from == "rest":
            for_worst &= pick != BEST
        # Each draw has three keys, for its first pick, its second, and what was left.
        best_keys = 6 * task + 2 * (pick != BEST) - (pick == SECOND)
        keys = np.append(best_keys[for_best], (6 * task + 3 + 2 * (pick != WORST))[for_worst])
        order = np.argsort(keys, kind="stable")
        draw, place = np.divmod(keys[order], 3)
        draw_bounds = run_bounds(draw)
        return Picks(
            draw_bounds,
            group_sums(draw_bounds, place < 2),
            np.append(entries[for_best], entries[for_worst])[order],
            bounds_of(np.bincount(draw[draw_bounds[:-1]] // 2, minlength=len(tasks))),
            worst=draw % 2 == 1,
        )

    def describe(self) -> str:
        kind = "best-worst task" if self.best_worst else "choice task"
        direct = len(self.tasks) - self._offers[0]
        tasks = counted(len(self.tasks) - direct, kind)
        if direct:
            tasks += f" and {counted(direct, 'direct answer')}"
        about = counted(len(self.items) - (self.anchor is not None), "item")
        if self.attributes is not None and self.attributes.width:
            about = counted(self.attributes.width, "attribute")
        return f"{tasks} on {about} by {counted(len(self.people), 'person', 'people')}"

    def to_frame(self) -> pl.DataFrame:
        """A row per entry, but that a dual response is a column, as it was asked."""
        frame = super().to_frame()
        return frame.filter(self.item != self.none) if self.dual_response else frame

    def _answers(self) -> list[pl.Series]:
        if self.dual_response:
            task, none = owners(self.entry_bounds), self.item == self.none
            asked, declined = (
                group_sums(self.entry_bounds, marks)[task] > 0
                for marks in (none, none & (self.pick == BEST))
            )
            would_buy = pl.Series("would_buy", ~declined).set(pl.Series(~asked), None)
            return [pl.Series("chosen", self.pick > 0), would_buy]
        if self.best_worst:
            return [pl.Series("best", self.pick == BEST), pl.Series("worst", self.pick == WORST)]
        return [pl.Series("chosen", self.pick == BEST)]

    def _entries_at(self, entries: Ints) -> dict[str, Any]:
        return super()._entries_at(entries) | {"pick": self.pick[entries]}


def _kinds_of_pick(data: Choices) -> Bools:
    return np.array([(data.pick == WORST).any(), (data.pick == SECOND).any()])
