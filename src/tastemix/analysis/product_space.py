"""The products that a search may propose, and what each would earn.

A product here is a row of settings, one for each attribute of `Shown`.
"""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import polars as pl

from tastemix.analysis.lineups import label_in_full
from tastemix.analysis.pricing import is_number
from tastemix.analysis.shown import Settings, Shown
from tastemix.arrays import Floats, Ints
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.values import numbers


@dataclass(frozen=True, eq=False)
class ProductSpace:
    """Every combination of the open settings that the study did not rule out."""

    shown: Shown
    open: list[Ints]  # the settings that each attribute may take

    @classmethod
    def of(cls, shown: Shown, fixed: Mapping[str, Any] | None) -> "ProductSpace":
        """`fixed` holds some attributes to one setting, or to a list of them."""
        open: list[Ints] = [np.arange(len(one.labels)) for one in shown.attributes]
        for name, values in (fixed or {}).items():
            at = _attribute(shown, name)
            several = (
                values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
            )
            open[at] = np.unique(
                [_setting(shown.attributes[at], value) for value in several]
            ).astype(int)
        return cls(shown, open)

    @property
    def combinations(self) -> int:
        """How many there are, with those that are ruled out."""
        return math.prod(map(len, self.open))

    def every(self) -> Ints:
        """All the products."""
        grid = np.meshgrid(*self.open, indexing="ij")
        return self._allowed(np.column_stack([axis.ravel() for axis in grid]))

    def random(self, count: int, rng: np.random.Generator) -> Ints:
        """Up to `count` products, each built one attribute at a time from what it still allows."""
        products, starts = np.full((count, len(self.open)), -1), self.shown.starts
        barred = np.zeros((count, starts[-1]), bool)
        for at, settings in enumerate(self.open):
            luck = rng.random((count, len(settings))) - barred[:, starts[at] + settings]
            products[:, at] = settings[luck.argmax(axis=1)]
            barred |= self.shown.ruled_out[starts[at] + products[:, at]]
        return self._allowed(np.unique(products, axis=0))

    def near(self, centre: Ints) -> Ints:
        """The products that differ in one attribute, or in two that the study tied together."""
        starts, changes = self.shown.starts, list[dict[int, int]]()
        for at, settings in enumerate(self.open):
            changes += [{at: setting} for setting in settings]
        for a, b in combinations(range(len(self.open)), 2):
            if self.shown.ruled_out[starts[a] : starts[a + 1], starts[b] : starts[b + 1]].any():
                changes += [{a: x, b: y} for x, y in product(self.open[a], self.open[b])]
        products = np.tile(centre, (len(changes), 1))
        for row, change in zip(products, changes, strict=True):
            row[list(change)] = list(change.values())
        return self._allowed(products)

    def frame(self, products: Ints) -> pl.DataFrame:
        """The products' columns, as in a line-up."""
        return pl.DataFrame(
            [
                pl.Series(name, cells).gather(settings)
                for attribute, settings in zip(self.shown.attributes, products.T, strict=True)
                for name, cells in attribute.cells.items()
            ]
        )

    def _allowed(self, products: Ints) -> Ints:
        return products[self.shown.allows(products)]


def costs_of(shown: Shown, costs: Any) -> list[Floats]:
    """What each setting of each attribute adds to a product's cost.

    `costs` maps an attribute to a cost for each unit of a number, or to a mapping from level to
    cost. It may also be a table of attribute, level and cost, with no level for a cost per unit.
    """
    added: list[Floats] = [np.zeros(len(one.labels)) for one in shown.attributes]
    for name, level, cost in _cost_rows(costs):
        attribute = shown.attributes[at := _attribute(shown, name)]
        if not is_number(cost):
            raise InputError(f"The cost of {name!r} must be a number, not {cost!r}.")
        if level is not None:
            added[at][_setting(attribute, level)] += float(cost)
        elif attribute.amounts is not None:
            added[at] += float(cost) * np.array(attribute.amounts)
        elif attribute.labels == ["no", "yes"]:
            added[at][1] += float(cost)
        else:
            raise InputError(f"Give a cost for each level of {name!r}: {listed(attribute.labels)}.")
    return added


def _cost_rows(costs: Any) -> list[tuple[Any, Any, Any]]:
    if isinstance(costs, str | os.PathLike) or hasattr(costs, "columns"):
        table = side_table(costs)
        heading = {name.casefold(): name for name in table.frame.columns}
        if not {"attribute", "level", "cost"} <= heading.keys():
            raise InputError(f"{table.name} needs the columns attribute, level and cost.")
        names, levels = table.frame[heading["attribute"]], table.frame[heading["level"]]
        return list(zip(names, levels, numbers(table, heading["cost"]).tolist(), strict=True))
    if not isinstance(costs, Mapping | None):
        raise InputError(Option("costs"), " takes a mapping from attribute to cost, or a table.")
    return [
        (name, level, cost)
        for name, given in (costs or {}).items()
        for level, cost in (given.items() if isinstance(given, Mapping) else [(None, given)])
    ]


def _attribute(shown: Shown, name: Any) -> int:
    names = [one.name for one in shown.attributes]
    for spelt in (names, [known.casefold() for known in names]):
        if (wanted := name if spelt is names else str(name).casefold()) in spelt:
            return spelt.index(wanted)
    raise InputError(f"There is no attribute {name!r}. There are {listed(names, 20)}.")


def _setting(attribute: Settings, value: Any) -> int:
    """By its label or the first words of that, or by its number."""
    amounts = attribute.amounts or ([0.0, 1.0] if attribute.labels == ["no", "yes"] else [])
    number = pl.Series([value], strict=False).cast(pl.Float64, strict=False)[0]
    if number in amounts:
        return amounts.index(number)
    if (label := label_in_full(str(value), attribute.labels)) in attribute.labels:
        return attribute.labels.index(label)
    raise InputError(
        f"The study did not show {attribute.name} as {value!r}. Choose among "
        f"{listed(attribute.labels, 12)}."
    )
