"""What a study showed: each attribute's settings, and the pairs of them that never met.

A design leaves out a combination that cannot exist, such as a fixed price under a time-of-day
tariff. The answers say nothing of it, so a search must not propose it.
"""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Bools, Ints, bounds_of
from tastemix.data import Data, Tasks
from tastemix.errors import InputError
from tastemix.fitted.estimate import Estimate, Part
from tastemix.utility import AttributeUtility
from tastemix.utility.entries import described
from tastemix.utility.grouping import Attribute

_MOST_PRODUCTS = 200_000  # that are looked at, evenly spread through the study
_MOST_VALUES = 12  # of a number, beyond which it was measured rather than set by a design
_QUANTILES = (0, 0.25, 0.5, 0.75, 1)  # that then stand for it
_BY_CHANCE = 3  # expected meetings, at which chance alone gives none 5% of the time


class Settings(NamedTuple):
    """The values that one attribute took."""

    name: str
    labels: list[str]
    cells: dict[str, list[Any]]  # what each of its columns holds at each setting
    amounts: list[float] | None  # where the settings are numbers

    def find(self, products: pl.DataFrame) -> Ints:
        """The setting of each product: for a number the nearest. It is -1 where none matches."""
        found = np.full(len(products), -1)
        if self.amounts is not None:
            given = _comparable(products[self.name], 0.0).to_numpy()
            order = np.argsort(self.amounts)
            ends = np.array(self.amounts)[order]
            found = np.where(
                np.isnan(given), -1, order[np.searchsorted(ends[1:] / 2 + ends[:-1] / 2, given)]
            )
        columns = {
            name: _comparable(products[name], cells[0]) for name, cells in self.cells.items()
        }
        for at in range(len(self.labels)):
            same = pl.select(pl.all_horizontal(columns[k] == v[at] for k, v in self.cells.items()))
            found[same.to_series().fill_null(False).to_numpy()] = at
        return found

    def row(self, at: int) -> dict[str, Any]:
        """The columns of a product at this setting."""
        return {name: cells[at] for name, cells in self.cells.items()}


@dataclass(frozen=True, eq=False)
class Shown(Part):
    """Settings are numbered through all the attributes, one attribute after another."""

    attributes: list[Settings]
    ruled_out: Bools  # (settings, settings)

    name = "shown"

    @classmethod
    def of(cls, estimate: Estimate, data: Data) -> Self | None:
        """From conformed data. None if the model has no attributes."""
        utility = estimate.utility
        if not (isinstance(utility, AttributeUtility) and isinstance(data, Tasks)):
            return None
        return data.excerpted(partial(cls._of, utility))

    @classmethod
    def _of(cls, utility: AttributeUtility, data: Tasks) -> Self:
        rows = np.flatnonzero(data.item != data.none)
        if len(rows) > _MOST_PRODUCTS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_PRODUCTS, replace=False))
        products = described(data, "item" in utility.product_columns)[rows]
        attributes = [_settings(utility, one, products) for one in utility.attributes]
        sizes = [len(one.labels) for one in attributes]
        found, starts = [one.find(products) for one in attributes], bounds_of(np.array(sizes))
        ruled_out = np.zeros((starts[-1], starts[-1]), bool)
        for a, b in zip(*np.triu_indices(len(found), 1), strict=True):
            both = (found[a] >= 0) & (found[b] >= 0)
            cell = found[a][both] * sizes[b] + found[b][both]
            met = np.bincount(cell, minlength=sizes[a] * sizes[b]).reshape(sizes[a], -1)
            expected = np.outer(met.sum(axis=1), met.sum(axis=0)) / max(met.sum(), 1)
            block = slice(starts[a], starts[a + 1]), slice(starts[b], starts[b + 1])
            ruled_out[block] = (met == 0) & (expected >= _BY_CHANCE)
        return cls(attributes, ruled_out | ruled_out.T)

    @classmethod
    def unrecorded(cls, utility: AttributeUtility) -> Self:
        """For a model that kept no record: each level, each number's ends, and no clashes."""
        ends = pl.DataFrame({one.name: one.span for one in utility.attributes if one.span})
        attributes = [_settings(utility, one, ends) for one in utility.attributes]
        return cls(attributes, np.zeros((sum(len(one.labels) for one in attributes),) * 2, bool))

    @property
    def starts(self) -> Ints:
        """The number of each attribute's first setting, then the number of settings."""
        return bounds_of(np.array([len(one.labels) for one in self.attributes]))

    def find(self, products: pl.DataFrame) -> Ints:
        """(products, attributes): each one's setting within its attribute, or -1."""
        return np.column_stack([one.find(products) for one in self.attributes])

    def clashes(self, found: Ints) -> Bools:
        """(products, attributes, attributes): which of their settings the study kept apart."""
        numbers, known = found + self.starts[:-1], found >= 0
        return (
            self.ruled_out[numbers[:, :, None], numbers[:, None]]
            & known[:, :, None]
            & known[:, None]
        )

    def allows(self, found: Ints) -> Bools:
        """Whether each product has no such clash."""
        return np.logical_not(self.clashes(found).any(axis=(1, 2)))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        text = np.frombuffer(json.dumps(self.attributes).encode(), np.uint8)
        return {"attributes": text, "ruled_out": self.ruled_out}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], version: int, estimate: Estimate) -> Self:
        attributes = [Settings(*one) for one in json.loads(arrays["attributes"].tobytes())]
        shown = cls(attributes, arrays["ruled_out"])
        if shown.ruled_out.shape != (shown.starts[-1],) * 2:
            raise ValueError("its record of the design does not fit the rest")
        return shown


def shown_in(estimate: Estimate, data: Data | None) -> Shown:
    """What the model recorded of its study, or else what conformed data shows."""
    estimate.utility.with_attributes()
    if shown := estimate.part(Shown) or (None if data is None else Shown.of(estimate, data)):
        return shown
    raise InputError(
        "This model file does not record which products the study showed. Give the study's "
        "answers as the data, or fit again."
    )


def _settings(utility: AttributeUtility, attribute: Attribute, products: pl.DataFrame) -> Settings:
    name, coding = attribute.name, utility.every_column
    if levels := coding.levels.get(name):
        return Settings(name, levels, {name: levels}, attribute.amounts)
    if attribute.levels is not None:  # 0/1 columns
        main = next(one for one in utility.main_attributes if one.name == name)
        return Settings(
            name,
            attribute.levels,
            dict(zip(main.columns, main.values.T.tolist(), strict=True)),
            None,
        )
    values = products[name].drop_nulls().to_numpy()
    if len(distinct := np.unique(values)) > _MOST_VALUES:
        distinct = np.unique(np.quantile(values, _QUANTILES, method="nearest"))
    amounts, unit = distinct.tolist(), utility.units.get(name, "{}")
    labels = [unit.replace("{}", f"{amount:,.10g}") for amount in amounts]
    return Settings(name, labels, {name: amounts}, amounts)


def _comparable(column: pl.Series, example: object) -> pl.Series:
    """As text or as numbers, whichever the example is."""
    if isinstance(column.dtype, pl.Enum | pl.Categorical):
        column = column.cast(pl.String)
    return column.cast(pl.String if isinstance(example, str) else pl.Float64, strict=False)
