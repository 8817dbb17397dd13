"""People who answered tasks: what rankings and choices have in common."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

import tastemix.data.population as population
from tastemix.arrays import Bools, Ints, group_sums, keep_elements, owners, take_groups
from tastemix.data.picks import Picks
from tastemix.data.population import Level, Population, Result

_EXCERPT = 4  # times fewer entries than a run has: a million, whose means are good to 0.1%


def levels_with(answer: str) -> tuple[Level, ...]:
    """The levels of tasks whose entries have their answers in this field."""
    people = Level(("people", "weight", "columns"), "task_bounds")
    return people, Level(("tasks",), "entry_bounds"), Level(("item", answer, "attributes"))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tasks(Population):
    """Each person has tasks, sorted by id, and each task has at least one entry."""

    task_bounds: Ints  # (people + 1,) int64, into the tasks
    entry_bounds: Ints  # (tasks + 1,) int64, into the entries
    tasks: pl.Series  # (tasks,) ids, distinct within a person
    # A row per entry: Float64 for a slope; for levels an Enum in their natural order, or String.
    attributes: pl.DataFrame | None = None
    units: dict[str, str] = field(default_factory=dict)  # how a number is shown, as in "${} a day"
    amounts: dict[str, list[float]] = field(default_factory=dict)  # of an Enum's levels, in order
    base: dict[str, str] = field(default_factory=dict)  # the level to measure from, by attribute
    interactions: tuple[tuple[str, str], ...] = ()  # of attributes, people's columns and "item"
    constants: bool = False  # whether each item has a term of its own beside the attributes
    none: int | None = None  # the position in `items` of "none of these"
    anchor: int | None = None  # that of the threshold in an anchored MaxDiff

    @property
    def person_bounds(self) -> Ints:
        return self.entry_bounds[self.task_bounds]

    @property
    def direct(self) -> Bools:
        """Which tasks are an anchored MaxDiff's direct answers, and no picks among items."""
        if self.anchor is None:
            return np.zeros(len(self.tasks), bool)
        return group_sums(self.entry_bounds, self.item == self.anchor) > 0

    @property
    def offered(self) -> float:
        """The mean number of alternatives in a task, without the direct answers."""
        tasks, entries = self._offers
        return entries / max(tasks, 1)

    @property
    def _offers(self) -> list[int]:
        """How many tasks there are without the direct answers, and their entries."""
        if self.anchor is None:
            return [len(self.tasks), len(self.item)]
        return self.summed(_offers).tolist()

    @property
    def interacting(self) -> list[pl.Series]:
        """The columns about people that take part in `interactions`."""
        named = {name for pair in self.interactions for name in pair} - {"item"}
        named -= set(() if self.attributes is None else self.attributes.columns)
        return [] if self.columns is None else [c for c in self.columns if c.name in named]

    def excerpted(self, function: Callable[[Self], Result]) -> Result:
        """A function of the data or, if that is longer than a run, of an excerpt.

        The excerpt has people evenly spread, and others who between them show every item, every
        level, and the least and the greatest of every number.
        """
        if len(self.item) <= population.RUN:
            return next(self.map(function, [range(len(self.people))]))
        runs, shown = self.runs(), list[pl.DataFrame]()
        for run, first in zip(runs, self.map(_first_showings, runs), strict=True):
            shown.append(first.with_columns(pl.col("person") + run.start))
            shown = [pl.concat(shown).unique(["column", "value"], keep="first")]
        spread = np.arange(0, len(self.people), -(-_EXCERPT * len(self.item) // population.RUN))
        people = np.union1d(spread, shown[0]["person"].to_numpy())
        return self.workers.call(partial(_on_people, function, self), people)

    def keep(self, entries: Bools) -> Self:
        entry_bounds = keep_elements(self.entry_bounds, entries)
        filled = np.diff(entry_bounds) > 0
        return replace(
            self,
            task_bounds=keep_elements(self.task_bounds, filled),
            entry_bounds=entry_bounds[np.append(True, filled)],
            tasks=self.tasks.filter(filled),
            **self._entries_at(np.flatnonzero(entries)),
        )

    def _take(self, people: Ints) -> Self:
        task_bounds, tasks = take_groups(self.task_bounds, people)
        entry_bounds, entries = take_groups(self.entry_bounds, tasks)
        return replace(
            self,
            task_bounds=task_bounds,
            entry_bounds=entry_bounds,
            tasks=self.tasks.gather(tasks),
            **self._people_at(people),
            **self._entries_at(entries),
        )

    @property
    @abstractmethod
    def answer(self) -> Ints:
        """What was said of each entry: its rank, or whether it was picked."""

    @abstractmethod
    def picks(self, tasks: Ints) -> Picks:
        """The answers to these tasks, as picks from sets."""

    def split(self, rng: np.random.Generator) -> tuple[Self, Self]:
        person = owners(self.task_bounds)
        place = np.empty(len(person), np.int64)
        place[np.lexsort((rng.random(len(person)), person))] = np.arange(len(person))
        early = place - self.task_bounds[person] < np.diff(self.task_bounds)[person] // 2
        entries = early[owners(self.entry_bounds)]
        return self.keep(entries), self.keep(~entries)

    def ids(self) -> pl.DataFrame:
        """The person, task and item of each entry."""
        return pl.DataFrame(
            {
                "person": self.people.take(owners(self.person_bounds)),
                "task": self.tasks.gather(owners(self.entry_bounds)),
                "item": self.items.take(self.item),
            }
        )

    def to_frame(self) -> pl.DataFrame:
        person = owners(self.person_bounds)
        weight = pl.Series("weight", self.weight[person])
        frame = self.ids().with_columns(*self._answers(), weight)
        attributes = [] if self.attributes is None else self.attributes.get_columns()
        return frame.with_columns(
            column.alias(f"{column.name}_attribute") if column.name in frame else column
            for column in [*attributes, *(about.gather(person) for about in self.interacting)]
        )

    @abstractmethod
    def _answers(self) -> list[pl.Series]:
        """The columns of `to_frame` that hold what people answered."""

    def _moved(self, position: Ints) -> dict[str, Any]:
        return {
            name: int(position[item]) if item is not None and position[item] >= 0 else None
            for name, item in (("none", self.none), ("anchor", self.anchor))
        }

    def _sorted(self) -> Self:
        order = np.lexsort((*self._sort_keys(), owners(self.entry_bounds)))
        return replace(self, **self._entries_at(order))

    def _sort_keys(self) -> list[Ints]:
        """What orders the entries of a task, the least important first."""
        return [self.item]

    def _entries_at(self, entries: Ints) -> dict[str, Any]:
        attributes = self.attributes
        if attributes is not None and attributes.width:
            attributes = attributes[entries]
        return {"item": self.item[entries], "attributes": attributes, "store": None}


def _offers(data: Tasks) -> Ints:
    sizes = np.diff(data.entry_bounds)[~data.direct]
    return np.array([len(sizes), sizes.sum()])


def _first_showings(data: Tasks) -> pl.DataFrame:
    """The first `person` to show each `value` of each `column`. Of numbers, only the two ends."""
    person, found = pl.Series("person", owners(data.person_bounds), pl.Int64), []
    attributes = [] if data.attributes is None else data.attributes.get_columns()
    columns = [pl.Series(data.item), *attributes, *(c.gather(person) for c in data.interacting)]
    value = pl.col("value")
    for number, column in enumerate(columns):
        rows = pl.DataFrame({"value": column, "person": person})
        rows = rows.filter(data.item != data.none) if number else rows
        if number and column.dtype.is_numeric():
            rows = rows.filter((value == value.min()) | (value == value.max()))
        first = rows.group_by("value").min()
        found.append(first.with_columns(value.cast(pl.String), column=number))
    return pl.concat(found)


def _on_people(function: Callable[[Any], Result], data: Tasks, people: Ints) -> Result:
    return function(data.take(people))
