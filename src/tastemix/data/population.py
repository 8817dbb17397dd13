"""What every kind of data has: people, items, and a record of how it was read."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import pairwise
from operator import add
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from tastemix import display
from tastemix.arrays import Bools, Floats, Ints
from tastemix.data.labels import Labels
from tastemix.messages import Notice
from tastemix.store import Addressed, Store, for_a_worker
from tastemix.workers import HERE, Workers

RUN = 4_000_000  # entries that are worked on at once, which take a few hundred MB
Result = TypeVar("Result")


class Level(NamedTuple):
    """The fields that have a row for each person, each task or each entry."""

    fields: tuple[str, ...]
    bounds: str | None = None  # the field that says which rows of the next level each one has


@dataclass(frozen=True)
class Source:
    """Where data came from.

    `options` are JSON values for the reader's keyword arguments, which read a later file of the
    same layout in the same way. `notes` count whatever was dropped or merged, and name no person.
    """

    name: str = "data"
    layout: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    notes: tuple[Notice, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)  # the layout and each column's role


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Population(Addressed, ABC):
    """People and their entries. An entry is one item in a task, or one line of a purchase log."""

    kind: ClassVar[str]
    levels: ClassVar[tuple[Level, ...]]

    people: Labels
    items: Labels
    item: Ints  # (entries,) int32 positions in `items`
    weight: Floats  # (people,) how many people each stands for
    copies: bool = False  # whether weights count copies, as in a tally, or are only relative
    columns: pl.DataFrame | None = None  # a row per person: age, region...
    catalogue: pl.DataFrame | None = None  # a row per item: `name`, `category`, or both
    source: Source = field(default_factory=Source)
    store: Store | None = None  # the folder that holds the long fields, if they are on disk
    workers: Workers = HERE  # who walks over them there

    @property
    @abstractmethod
    def person_bounds(self) -> Ints:
        """The bounds of each person's entries."""

    @property
    def is_open(self) -> bool:
        """Whether every item was on offer in every task, listed or not."""
        return False

    @abstractmethod
    def times_picked(self) -> Floats | Bools:
        """How often each entry was picked, as opposed to offered and left."""

    @abstractmethod
    def split(self, rng: np.random.Generator) -> tuple[Self, Self]:
        """Halve each person's tasks or purchases at random. An odd one goes to the second half."""

    @abstractmethod
    def keep(self, entries: Bools) -> Self:
        """The same people and items with only these entries. People may be left with none."""

    def take(self, people: Ints) -> Self:
        """The people at these ascending positions, over the same items, in memory."""
        if self.store is not None and self.workers.remote:
            return self.workers.call(self.take, people)
        return replace(self._take(people), store=None, workers=HERE)

    @abstractmethod
    def _take(self, people: Ints) -> Self: ...

    @abstractmethod
    def to_frame(self) -> pl.DataFrame:
        """A row per entry."""

    @abstractmethod
    def describe(self) -> str:
        """One line that counts what is here."""

    def over(self, items: Labels) -> tuple[Self, int]:
        """The data over another list of items, and how many entries fell outside that list."""
        if items is self.items:
            return self, 0
        position = items.match(self.items)
        item = position[self.item]
        moved = replace(self, items=items, item=item, catalogue=None, **self._moved(position))
        if unknown := int(np.count_nonzero(item < 0)):
            moved = moved.keep(item >= 0)
        in_order = (np.diff(position[position >= 0]) > 0).all()
        return (moved if in_order else moved._sorted()), unknown

    # Walking over data of any size.

    def nested(self) -> dict[str, Any]:
        """The fields that hold more data on the same people."""
        return {}

    def on(self, workers: Workers) -> Self:
        """The same data, which these workers walk over if it is on disk."""
        return self if self.store is None else replace(self, workers=workers)

    def runs(self, load: int | None = None, each: int = 0) -> list[range]:
        """Runs of people with about this load: their entries, and so much for `each` of them."""

        def before(person: int) -> int:
            row = person
            for level in self.levels[:-1]:
                row = int(getattr(self, str(level.bounds))[row])
            return row + each * person

        count, step = len(self.people), load or RUN
        marks = range(step, before(count), step)
        cuts = {bisect_left(range(count), mark, key=before) for mark in marks}
        return [range(*ends) for ends in pairwise([0, *sorted(cuts - {count}), count])]

    def run(self, people: range) -> Self:
        """`take`, for neighbours. Ids and attributes on disk are read only if they are used."""
        fields = {name: inner.run(people) for name, inner in self.nested().items()}
        start, stop = people.start, people.stop
        for names, bounds in self.levels:
            fields |= {name: _stretch(getattr(self, name), start, stop) for name in names}
            if bounds:
                ends = getattr(self, bounds)[start : stop + 1]
                fields[bounds], start, stop = ends - ends[0], int(ends[0]), int(ends[-1])
        return replace(self, store=None, workers=HERE, **fields)

    def map(
        self,
        function: Callable[[Self], Result],
        runs: list[range] | None = None,
        workers: Workers | None = None,
    ) -> Iterator[Result]:
        """A function's result for each run. Workers read their own runs of data on disk."""
        runs, workers = self.runs() if runs is None else runs, workers or self.workers
        if self.store is None:
            return workers.map(function, map(self.run, runs) if runs[1:] else [self])
        return workers.map(partial(_on_run, function, self), runs)

    def summed(self, function: Callable[[Self], Any]) -> Any:
        """The sum of a function over the runs, whose cuts depend on the data alone."""
        return reduce(add, self.map(function))

    def __getstate__(self) -> dict[str, Any]:
        """A copy that a user keeps holds the values, since it may outlive the store."""
        return super().__getstate__() if for_a_worker.get() else vars(self) | {"store": None}

    # What weights mean. In a tally a weight of 3 is three people. A survey weight only says how
    # much one person counts beside another, and adds no information by being large.

    @property
    def effective_size(self) -> float:
        """The people in a tally, or else Kish's (1965) effective sample, (sum w)^2 / sum w^2."""
        weight = np.sort(self.weight)  # so that the people's order changes no bit
        if self.copies or not weight.any():
            return float(weight.sum())
        weight /= weight[-1]
        return float(weight.sum() ** 2 / (weight**2).sum())

    @property
    def variance_weight(self) -> Floats:
        """How much each person adds to the variance of a weighted sum."""
        return self.weight if self.copies else self.weight**2

    @property
    def head_count(self) -> Ints:
        """How many people gave each person's answers."""
        whole = self.copies and (self.weight % 1 == 0).all() and self.weight.sum() < 2**53
        return self.weight.astype(np.int64) if whole else np.ones(len(self.weight), np.int64)

    def normalised(self) -> Self:
        """The same data with weights that sum to `effective_size`, as a likelihood needs."""
        if self.copies or (self.weight == 1).all() or not self.weight.any():
            return self
        relative = self.weight / self.weight.max()
        return replace(self, weight=relative * (self.effective_size / np.sort(relative).sum()))

    def bootstrap_weight(self, order: Ints, rng: np.random.Generator) -> Floats:
        """Rubin's (1981) bootstrap: each person draws from Exp(1), so w copies draw from Gamma(w).

        People draw in this `order`.
        """
        weight, given = np.empty(len(order)), self.weight[order]
        weight[order] = rng.gamma(given) if self.copies else rng.exponential(given)
        return weight

    def _moved(self, position: Ints) -> dict[str, Any]:
        """The other fields that change when each item moves to its new position."""
        return {}

    @abstractmethod
    def _sorted(self) -> Self:
        """The same data with its entries in the order that the class states."""

    def _people_at(self, people: Ints) -> dict[str, Any]:
        return {
            "people": Labels(self.people.take(people)),
            "weight": self.weight[people],
            "columns": None if self.columns is None else self.columns[people],
        }

    def __repr__(self) -> str:
        return "\n".join([f"{type(self).__name__}: {self.describe()}", *self.source.notes])

    def _repr_html_(self) -> str:
        return display.panel(f"{type(self).__name__}: {self.describe()}", self.source.notes)


def _stretch(values: Any, start: int, stop: int) -> Any:
    if isinstance(values, Labels):
        return Labels(values.values.slice(start, stop - start))
    if isinstance(values, np.ndarray):  # kernels are compiled for writable arrays
        return np.require(values[start:stop], requirements="W")
    if values is None or not getattr(values, "width", 1):
        return values
    return values.slice(start, stop - start)


def _on_run(function: Callable[[Any], Result], data: Population, people: range) -> Result:
    return function(data.run(people))
