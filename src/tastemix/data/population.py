"""What every kind of data has: people, items, and a record of how it was read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from tastemix import display
from tastemix.arrays import Bools, Floats, Ints
from tastemix.data.labels import Labels
from tastemix.messages import Notice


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
class Population(ABC):
    """People and their entries. An entry is one item in a task, or one line of a purchase log."""

    kind: ClassVar[str]

    people: Labels
    items: Labels
    item: Ints  # (entries,) int32 positions in `items`
    weight: Floats  # (people,) how many people each stands for
    copies: bool = False  # whether weights count copies, as in a tally, or are only relative
    columns: pl.DataFrame | None = None  # a row per person: age, region...
    catalogue: pl.DataFrame | None = None  # a row per item: `name`, `category`, or both
    source: Source = field(default_factory=Source)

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

    @abstractmethod
    def take(self, people: Ints) -> Self:
        """The people at these ascending positions, over the same items."""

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
