"""Picks from offered sets: one of many, one of a pair, or the best and the worst."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import polars as pl

from tastemix.arrays import Ints
from tastemix.data.tasks import Tasks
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

    pick: Ints  # (entries,) int8: BEST, WORST, SECOND or 0
    worst_from: Literal["rest", "all"] = "rest"
    holdout: "Choices | None" = None  # the same people's fixed tasks, which stay out of a fit

    def take(self, people: Ints) -> Self:
        holdout = None if self.holdout is None else self.holdout.take(people)
        return replace(super().take(people), holdout=holdout)

    @property
    def best_worst(self) -> bool:
        """Whether people also picked a worst."""
        return bool((self.pick == WORST).any())

    def describe(self) -> str:
        tasks = counted(len(self.tasks), "best-worst task" if self.best_worst else "choice task")
        about = counted(len(self.items), "item")
        if self.attributes is not None:
            about = counted(self.attributes.width, "attribute")
        return f"{tasks} on {about} by {counted(len(self.people), 'person', 'people')}"

    def _answers(self) -> list[pl.Series]:
        if self.best_worst:
            return [pl.Series("best", self.pick == BEST), pl.Series("worst", self.pick == WORST)]
        return [pl.Series("chosen", self.pick == BEST)]

    def _entries_at(self, entries: Ints) -> dict[str, Any]:
        return super()._entries_at(entries) | {"pick": self.pick[entries]}
