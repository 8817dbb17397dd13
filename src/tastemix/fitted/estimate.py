"""Everything that a fit keeps. It holds no person's id."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats
from tastemix.data import Data, Labels, Source
from tastemix.estimation.executors import on_all_cores
from tastemix.likelihoods import likelihood_of, pack
from tastemix.likelihoods.base import Packed
from tastemix.messages import Notice
from tastemix.models import model_class
from tastemix.models.base import Model
from tastemix.models.parameters import Parameters
from tastemix.utility import Utility
from tastemix.utility.covariates import Covariates


@dataclass(frozen=True)
class Design:
    """What the data was like, in the ways that later data must match."""

    kind: str
    utility: Utility
    unranked: Literal["worse", "unseen"] | None = None
    offered: float | None = None  # the mean number of items in a task
    best_worst: bool = False
    covariates: Covariates | None = None
    dual_response: bool = False  # whether a pick of "none" is followed by the best product

    @property
    def covariate_terms(self) -> list[str]:
        """The name of each covariate's column of numbers."""
        return [] if self.covariates is None else self.covariates.coding.terms

    def model_class(self, name: str) -> type[Model]:
        """The class of the model with this name."""
        return model_class(self.kind, name, self.covariates is not None)

    def pack(self, data: Data, model_name: str) -> Packed:
        """Conformed data as shards for that model."""
        covariates = None if self.covariates is None else self.covariates.matrix(data)
        grain = self.model_class(model_name).search.grain
        return pack(data, self.utility, covariates, on_all_cores, grain)


class Part(ABC):
    """Something that a model file keeps beside the parameters, such as their standard errors.

    A part turns itself into arrays and back. Raise its `version` when their meaning changes, and
    convert the earlier versions in `from_arrays`.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1

    @abstractmethod
    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Arrays of numbers or text, by name. They hold no person's id."""

    @classmethod
    @abstractmethod
    def from_arrays(
        cls, arrays: dict[str, NDArray[Any]], version: int, estimate: "Estimate"
    ) -> Self:
        """The inverse of `to_arrays`. Raises ValueError where they do not fit the estimate."""


SomePart = TypeVar("SomePart", bound=Part)


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """Segments are in their final order, largest first."""

    model_name: str
    design: Design
    items: Labels
    parameters: Parameters
    catalogue: pl.DataFrame | None = None
    names: tuple[str, ...] | None = None  # of the segments, where the user gave them
    source: Source = field(default_factory=Source)
    described: str = "known shares and tastes"  # the data, in a line
    settings: dict[str, Any] = field(default_factory=dict)  # the options that shaped the result
    selection: pl.DataFrame = field(default_factory=pl.DataFrame)
    criterion: str | None = None  # the column of `selection` that chose, if there was a choice
    notes: tuple[Notice, ...] = ()
    parts: tuple[Part, ...] = ()

    @property
    def segments(self) -> int:
        return len(self.parameters.shares)

    @property
    def utility(self) -> Utility:
        return self.design.utility

    def part(self, kind: type[SomePart]) -> SomePart | None:
        """The part of this kind, if the estimate has one."""
        return next((part for part in self.parts if isinstance(part, kind)), None)

    def with_part(self, new: Part | None) -> Self:
        """The estimate with this part in place of any other of its kind."""
        if new is None:
            return self
        return replace(self, parts=(*(part for part in self.parts if part.name != new.name), new))

    @cached_property
    def log_weights(self) -> Floats:
        """(segments, items). With attributes, an item stands at its mean attributes."""
        if self.utility.by_item and self.utility.anchor is None:
            return self.parameters.coefficients
        return self.utility.log_weights(self.parameters.coefficients)

    @cached_property
    def weights(self) -> Floats:
        """(segments, items), summing to 1 in each segment over the items that are listed."""
        return np.exp(self.log_weights)

    @cached_property
    def usual(self) -> Floats:
        """(items,): the whole population's weights, none of them quite zero."""
        return np.maximum(self.parameters.shares @ self.weights, 1e-300)

    @cached_property
    def item_names(self) -> list[str]:
        """Each item as a reader would want to see it."""
        ids = self.items.values.cast(pl.String)
        if self.catalogue is None or "name" not in self.catalogue:
            return ids.to_list()
        return self.catalogue["name"].cast(pl.String).fill_null(ids).to_list()

    @cached_property
    def item_labels(self) -> list[str]:
        """Each item's name, with its id where another item has the same name."""
        uses = Counter(self.item_names)
        return [
            name if uses[name] == 1 else f"{name} ({item})"
            for name, item in zip(self.item_names, self.items.values.to_list(), strict=True)
        ]

    @cached_property
    def model(self) -> Model:
        """The model, with no prior and its numbers in the user's own units."""
        likelihood = likelihood_of(self.design.kind, self.utility)
        return self.design.model_class(self.model_name).for_scoring(likelihood, self.parameters)

    @cached_property
    def prepared(self) -> Any:
        """What `model.infer` reads."""
        return self.model.prepare(self.model.theta(self.parameters)[None])

    @cached_property
    def offsets(self) -> Floats:
        """(terms, draws): how tastes differ from their segment's. One draw of 0 with no spread."""
        return self.model.offsets(self.parameters)

    def pack(self, data: Data) -> Packed:
        """Conformed data as shards."""
        return self.design.pack(data, self.model_name)
