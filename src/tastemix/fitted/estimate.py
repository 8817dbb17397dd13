"""Everything that a fit keeps. It holds no person's id."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats
from tastemix.data import Labels, Source
from tastemix.likelihoods import likelihood_of
from tastemix.likelihoods.base import log_shares
from tastemix.likelihoods.coding import Coding
from tastemix.likelihoods.covariates import Covariates
from tastemix.models import MODELS
from tastemix.models.base import Model, Parameters
from tastemix.models.covariates import CovariateMixture


@dataclass(frozen=True)
class Design:
    """What the data was like, in the ways that later data must match."""

    kind: str
    unranked: Literal["worse", "unseen"] | None = None
    constants: bool = False
    none: int | None = None  # the position in the items of "none of these"
    offered: float | None = None  # the mean number of items in a task
    best_worst: bool = False
    coding: Coding | None = None
    covariates: Covariates | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """Segments are in their final order, largest first."""

    model: str
    design: Design
    items: Labels
    parameters: Parameters
    item_terms: Floats | None = None  # with attributes: each item's mean (items, terms)
    catalogue: pl.DataFrame | None = None
    names: tuple[str, ...] | None = None  # of the segments, where the user gave them
    source: Source = field(default_factory=Source)
    described: str = "known shares and tastes"  # the data, in a line
    settings: dict[str, Any] = field(default_factory=dict)  # the options that shaped the result
    selection: pl.DataFrame = field(default_factory=pl.DataFrame)
    criterion: str | None = None  # the column of `selection` that chose, if there was a choice
    notes: tuple[str, ...] = ()
    extras: dict[str, NDArray[Any]] = field(default_factory=dict)  # by topic, as "topic.name"

    @property
    def segments(self) -> int:
        return len(self.parameters.shares)

    def item_utilities(self, tastes: Floats) -> Floats:
        """(tastes, items), from coefficients. With attributes, an item stands at their means."""
        return tastes if self.item_terms is None else tastes @ self.item_terms.T

    @cached_property
    def log_weights(self) -> Floats:
        """(segments, items)."""
        utilities = self.item_utilities(self.parameters.coefficients)
        return utilities if self.item_terms is None else log_shares(utilities)

    @cached_property
    def weights(self) -> Floats:
        """(segments, items), summing to 1 in each segment."""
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
    def recipe(self) -> Model:
        """The model, with no prior and its numbers in the user's own units."""
        design, slopes = self.design, self.parameters.slopes
        likelihood = likelihood_of(design.kind, len(self.items), design.coding)
        if slopes is not None:
            return CovariateMixture(likelihood, self.segments, basis=np.eye(slopes.shape[1]))
        return MODELS[design.kind][self.model](likelihood, self.segments)

    @cached_property
    def prepared(self) -> Any:
        """What `recipe.infer` reads."""
        return self.recipe.prepare(self.recipe.theta(self.parameters)[None])
