"""The model's own numbers, with their errors and intervals."""

from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import by_segment, with_catalogue
from tastemix.likelihoods.base import log_shares
from tastemix.models.base import Parameters
from tastemix.studies.uncertainty import Uncertainty


def positions(estimate: Estimate, items: list[Any]) -> Ints:
    """Where each item is in the model, by id or else by name."""
    found = estimate.items.find(items)
    for lost in np.flatnonzero(found < 0):
        named = [at for at, name in enumerate(estimate.item_names) if name == str(items[lost])]
        if len(named) > 1:
            raise InputError(
                f"Several items are called {items[lost]!r}. Give one of their ids: "
                f"{listed(estimate.items.values[named], 12)}."
            )
        found[lost] = named[0] if named else -1
    if unknown := [item for item, place in zip(items, found, strict=True) if place < 0]:
        raise InputError(
            f"The model does not know {listed(unknown)}. "
            f"Its items are {listed(estimate.items.values, 12)}."
        )
    return found


def item_utilities(estimate: Estimate, coefficients: Floats) -> Floats:
    """(tastes, items). With attributes, an item stands at its mean attributes."""
    return coefficients if estimate.item_terms is None else coefficients @ estimate.item_terms.T


def note_means(estimate: Estimate) -> None:
    """Say so when a table of items rests on `item_terms`."""
    if estimate.item_terms is not None:
        notify("Each item is taken at the mean of the attributes that it had in the study.")


def coefficients(estimate: Estimate, spread: Uncertainty, reference: Any) -> pl.DataFrame:
    """segment, term, estimate, std_error, lower, upper."""
    coding = estimate.design.coding
    if coding is not None:
        if reference is not None:
            raise InputError("A model with attributes has no reference item. Leave it out.")
        columns = spread.around("estimate", lambda parameters: parameters.coefficients)
        return by_segment(estimate, pl.Series("term", coding.terms), **columns)
    base = slice(None) if reference is None else positions(estimate, [reference])

    def against(parameters: Parameters) -> Floats:
        zero: Floats = parameters.coefficients[:, base].mean(axis=1, keepdims=True)
        return parameters.coefficients - zero

    return _by_item(estimate, "term", spread.around("estimate", against))


def tastes(estimate: Estimate, spread: Uncertainty) -> pl.DataFrame:
    """segment, item, weight, std_error, lower, upper."""

    def weights(parameters: Parameters) -> Floats:
        return np.exp(log_shares(item_utilities(estimate, parameters.coefficients)))

    return _by_item(estimate, "item", spread.within("weight", weights))


def segments(estimate: Estimate, spread: Uncertainty) -> pl.DataFrame:
    """segment, share, std_error, lower, upper."""
    columns = spread.within("share", lambda parameters: parameters.shares)
    return pl.DataFrame({"segment": np.arange(estimate.segments) + 1, **columns}).fill_nan(None)


def odds(estimate: Estimate, spread: Uncertainty) -> pl.DataFrame:
    """segment, term, estimate, std_error, lower, upper: log odds against segment 1."""
    covariates = estimate.design.covariates
    terms = pl.Series("term", ["intercept", *(covariates.coding.terms if covariates else ())])

    def against_first(parameters: Parameters) -> Floats:
        slopes = parameters.slopes
        logits = np.log(parameters.shares + 1e-300)[:, None] if slopes is None else slopes
        return logits - logits[:1]

    table = by_segment(estimate, terms, **spread.around("estimate", against_first))
    return table.filter(pl.col("segment") > 1)


def _by_item(estimate: Estimate, name: str, columns: dict[str, Floats]) -> pl.DataFrame:
    table = by_segment(estimate, estimate.items.values.alias(name), **columns)
    return with_catalogue(estimate, table, np.arange(len(table)) % len(estimate.items))
