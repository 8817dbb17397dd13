"""Utility by attributes, as in the conditional logit (McFadden 1974)."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Bools, Floats, Ints
from tastemix.data import Data, Labels, Tasks
from tastemix.utility.base import Alternatives, Utility
from tastemix.utility.coding import Coding
from tastemix.utility.grouping import Attribute, ProductColumns


@dataclass(frozen=True, eq=False, kw_only=True)
class AttributeUtility(Utility):
    """u = x . b, where x codes an alternative's attributes, its item, and being "none"."""

    coding: Coding
    item_terms: Floats  # (items, terms): the mean x of each item in the study
    groups: list[int]  # for each of `product_columns`, the position of its attribute's first
    constants: bool = False  # whether each item has a term of its own beside the attributes
    units: dict[str, str] = field(default_factory=dict)  # how a number is shown: "${} a day"
    amounts: dict[str, list[float]] = field(default_factory=dict)  # of levels that are numbers
    unbounded: list[str] = field(default_factory=list)  # terms, such as a level that nobody chose

    by_item = False

    @classmethod
    def of(cls, data: Tasks, *, none_term: bool = True) -> Self:
        """Without a `none_term`, the attributes alone set "none" apart."""
        frame = described(data) if none_term else described(data).drop("none")
        coding = Coding.of(frame, data.base)
        declared = cls(
            coding=coding,
            item_terms=_item_means(coding, coding.numbers(frame), data),
            groups=[],
            constants=data.constants,
            none=data.none,
            anchor=data.anchor,
            units=data.units,
            amounts={
                name: _of_levels(amounts, frame[name], coding.levels[name] or [])
                for name, amounts in data.amounts.items()
            },
        )
        products = frame.filter(data.item != data.none)
        return replace(declared, groups=declared._product_columns.groups(products))

    @classmethod
    def from_stored(cls, values: dict[str, Any], arrays: dict[str, Floats]) -> Self:
        """The inverse of `to_stored`."""
        values = values | {"coding": Coding(**values["coding"]), "item_terms": arrays["item_terms"]}
        utility = cls(**values)
        if len(utility.groups) != len(utility.product_columns):
            raise ValueError("its attributes do not fit its terms")
        return utility

    @cached_property
    def terms(self) -> list[str]:
        """The name of each coefficient, such as "price" or "brand=Sony"."""
        return self.coding.terms

    @property
    def size(self) -> int:
        return len(self.terms)

    @property
    def unbounded_terms(self) -> Bools:
        return np.isin(self.terms, self.unbounded)

    @property
    def product_columns(self) -> list[str]:
        """The columns that describe a product, as "none" does not."""
        return [name for name in self.coding.levels if self.none is None or name != "none"]

    @cached_property
    def attributes(self) -> list[Attribute]:
        """The attributes, in the order of their first columns. One may have several 0/1 columns."""
        implied_none = self.none is not None and "none" not in self.terms
        return self._product_columns.attributes(self.groups, implied_none)

    def term_names(self, items: Labels) -> pl.Series:
        return pl.Series(self.terms)

    def with_attributes(self) -> Self:
        return self

    def conform(self, data: Data, items: Labels) -> tuple[Data, int]:
        """Products need not be the model's items, so none is dropped."""
        assert isinstance(data, Tasks)
        none = None if self.none is None else int(data.items.find([items.values[self.none]])[0])
        attributes = pl.DataFrame() if data.attributes is None else data.attributes
        return replace(data, attributes=attributes, constants=self.constants, none=none), 0

    def columns(self, data: Tasks) -> list[NDArray[Any]]:
        return self.coding.numbers(described(data))

    def from_columns(self, columns: list[NDArray[Any]]) -> Alternatives:
        return self.coding.matrix(columns)

    def of_items(self, item: Ints) -> Alternatives:
        return self.item_terms[item]

    def values(self, tastes: Floats, alternatives: Alternatives) -> Floats:
        return tastes @ alternatives.T

    def paired_values(self, tastes: Floats, whose: Ints, alternatives: Alternatives) -> Floats:
        return np.einsum("et,et->e", alternatives, tastes[whose])

    def item_values(self, tastes: Floats) -> Floats:
        return tastes @ self.item_terms.T

    @property
    def _product_columns(self) -> ProductColumns:
        real = np.arange(len(self.item_terms)) != self.none
        return ProductColumns(self.coding, self.product_columns, self.item_terms[real])


def described(data: Tasks) -> pl.DataFrame:
    """What sets each entry's utility: its attributes, its item's constant, or being "none"."""
    assert data.attributes is not None
    frame = data.attributes
    if data.constants:
        frame = frame.with_columns(data.items.take(data.item).cast(pl.String).alias("item"))
    if data.none is not None:
        real = pl.Series(data.item != data.none)
        frame = frame.select(pl.when(real).then(pl.all()), none=(~real).cast(pl.Float64))
    return frame


def _item_means(coding: Coding, columns: list[NDArray[Any]], data: Tasks) -> Floats:
    """(items, terms), a column at a time, so that the whole matrix of terms is never held."""
    items, sums = len(data.items), list[NDArray[Any]]()
    for column, (name, levels) in zip(columns, coding.levels.items(), strict=True):
        if levels is None:
            sums.append(np.bincount(data.item, column, items)[:, None])
        else:
            cell = data.item.astype(np.int64) * len(levels) + column
            shown = np.bincount(cell, minlength=items * len(levels)).reshape(items, -1)
            sums.append(shown @ coding.contrasts(name))
    return np.hstack(sums) / np.maximum(np.bincount(data.item, minlength=items), 1)[:, None]


def _of_levels(amounts: list[float], column: pl.Series, levels: list[str]) -> list[float]:
    """The amounts of those of an Enum's levels that occur."""
    assert isinstance(column.dtype, pl.Enum)
    return [dict(zip(column.dtype.categories, amounts, strict=True))[level] for level in levels]
