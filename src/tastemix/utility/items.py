"""Utility by item: each has a coefficient of its own, the log of its weight (Luce 1959)."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats, Ints
from tastemix.data import Data, Labels, Tasks
from tastemix.errors import InputError
from tastemix.utility.base import Alternatives, Utility


@dataclass(frozen=True, eq=False)
class ItemUtility(Utility):
    """u_i = log w_i. An alternative is an item's position."""

    items: int
    by_item = True

    @property
    def size(self) -> int:
        return self.items

    def term_names(self, items: Labels) -> pl.Series:
        return items.values

    def with_attributes(self) -> NoReturn:
        raise InputError("This model has items and no attributes. Ask for its scores instead.")

    def conform(self, data: Data, items: Labels) -> tuple[Data, int]:
        if isinstance(data, Tasks) and data.attributes is not None:
            data = replace(data, attributes=None)
        moved, unknown = data.over(items)
        if isinstance(moved, Tasks) and self.anchor is not None:
            moved = replace(moved, anchor=self.anchor)
        return moved, unknown

    def columns(self, data: Tasks) -> list[NDArray[Any]]:
        return [data.item]

    def from_columns(self, columns: list[NDArray[Any]]) -> Alternatives:
        return columns[0]

    def of_items(self, item: Ints) -> Alternatives:
        return item

    def values(self, tastes: Floats, alternatives: Alternatives) -> Floats:
        return tastes[:, alternatives]

    def paired_values(self, tastes: Floats, whose: Ints, alternatives: Alternatives) -> Floats:
        return tastes[whose, alternatives]

    def item_values(self, tastes: Floats) -> Floats:
        return tastes
