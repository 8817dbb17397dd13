"""What every kind of data has: people, items, and a record of how it was read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from tastemix import display
from tastemix.arrays import Bools, Floats, Ints
from tastemix.data.labels import Labels


@dataclass(frozen=True)
class Source:
    """Where data came from.

    `options` are JSON values for the reader's keyword arguments, which read a later file of the
    same layout in the same way. `notes` count whatever was dropped or merged, and name no person.
    """

    name: str = "data"
    layout: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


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
