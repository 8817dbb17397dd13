"""Utility is linear in the coefficients: u = x . b, and P(pick i) = exp(u_i) / sum_j exp(u_j).

A `Utility` says what x is. An *alternative* is x in compact form: an item's position, where x
only marks the item, or else the row x itself.
"""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Bools, Floats, Ints
from tastemix.data import Data, Labels, Tasks
from tastemix.utility.constraints import nearest_allowed

if TYPE_CHECKING:
    from tastemix.utility.attributes import AttributeUtility

Alternatives: TypeAlias = NDArray[Any]  # (n,) items' positions, or (n, terms)


@dataclass(frozen=True, eq=False, kw_only=True)
class Utility(ABC):
    """The terms of a model, and how any data's entries are expressed in them."""

    none: int | None = None  # the position among the items of the outside option, "none of these"
    anchor: int | None = None  # that of the threshold in an anchored MaxDiff

    # Whether each item has one coefficient, its log weight, so that only their differences count.
    by_item: ClassVar[bool]

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of coefficients in a taste."""

    @property
    def free(self) -> int:
        """How many of them the data can determine."""
        return self.size - self.by_item

    @property
    def unbounded_terms(self) -> Bools:
        """The coefficients that the data bounds on one side only, so that the prior sets them."""
        return np.zeros(self.size, bool)

    @property
    def gaps(self) -> Floats:
        """(gaps, terms): the constraints. Every taste b has gaps @ b >= 0."""
        return np.zeros((0, self.size))

    def allowed(self, coefficients: Floats) -> Floats:
        """The nearest tastes to these rows that meet the constraints."""
        return nearest_allowed(self.gaps, coefficients)

    def listed(self, items: int) -> Ints:
        """The positions of the items to show or to offer. The anchor is only a yardstick."""
        return np.flatnonzero(np.arange(items) != self.anchor)

    @abstractmethod
    def term_names(self, items: Labels) -> pl.Series:
        """What each coefficient is called in a table: an item's id, or a term such as "price"."""

    @abstractmethod
    def with_attributes(self) -> "AttributeUtility":
        """This utility, for an analysis that needs attributes. Raises `InputError` without them."""

    def among(self, data: Data) -> Self:
        """With any column about people that enters an interaction at these people's mean."""
        return self

    @abstractmethod
    def conform(self, data: Data, items: Labels) -> tuple[Data, int]:
        """The data in these terms, and how many entries were dropped as not among `items`."""

    @abstractmethod
    def columns(self, data: Tasks) -> list[NDArray[Any]]:
        """What sets the utility of each entry of conformed data, as compact columns."""

    @abstractmethod
    def from_columns(self, columns: list[NDArray[Any]]) -> Alternatives:
        """The alternatives that some rows of `columns` stand for."""

    def alternatives(self, data: Tasks) -> Alternatives:
        """Each entry of conformed data."""
        return self.from_columns(self.columns(data))

    @abstractmethod
    def of_items(self, item: Ints) -> Alternatives:
        """The items at these positions, as alternatives."""

    @abstractmethod
    def values(self, tastes: Floats, alternatives: Alternatives) -> Floats:
        """(tastes, alternatives): the utility of each alternative under each taste."""

    @abstractmethod
    def paired_values(self, tastes: Floats, whose: Ints, alternatives: Alternatives) -> Floats:
        """The utility of alternative i under `tastes[whose[i]]`."""

    @abstractmethod
    def item_values(self, tastes: Floats) -> Floats:
        """(tastes, items). With attributes, an item stands at its mean attributes."""

    def log_weights(self, tastes: Floats) -> Floats:
        """`item_values`, shifted so that the weights of the `listed` items sum to 1."""
        values = self.item_values(tastes)
        listed = values[:, self.listed(values.shape[1])]
        top = listed.max(axis=1, keepdims=True)
        shifted: Floats = values - top - np.log(np.exp(listed - top).sum(axis=1, keepdims=True))
        return shifted

    def to_stored(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """JSON values and arrays, for the model file."""
        fields = asdict(self)
        arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        return {name: value for name, value in fields.items() if name not in arrays}, arrays
