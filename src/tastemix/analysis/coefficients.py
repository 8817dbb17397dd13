"""The model's own numbers, with their errors and intervals."""

from typing import Any

import numpy as np
import polars as pl

from tastemix.analysis.items import positions
from tastemix.analysis.worth import with_base
from tastemix.arrays import Floats
from tastemix.errors import InputError
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import by_item, by_segment
from tastemix.inference.uncertainty import Uncertainty
from tastemix.models.parameters import Parameters


def coefficients(estimate: Estimate, uncertainty: Uncertainty, reference: Any) -> pl.DataFrame:
    """segment, term, estimate, std_error, lower, upper."""
    if not estimate.utility.by_item:
        if reference is not None:
            raise InputError("A model with attributes has no reference item. Leave it out.")
        columns = uncertainty.around("estimate", lambda parameters: parameters.coefficients)
        for name in ("std_error", "lower", "upper"):
            columns[name][:, estimate.utility.unbounded_terms] = np.nan
        utility = estimate.utility.with_attributes()
        return with_base(utility, by_segment(pl.DataFrame({"term": utility.terms}), columns))
    anchor = estimate.utility.anchor
    usual = slice(None) if anchor is None else np.array([anchor])
    base = usual if reference is None else positions(estimate, [reference])

    def against(parameters: Parameters) -> Floats:
        zero: Floats = parameters.coefficients[:, base].mean(axis=1, keepdims=True)
        return parameters.coefficients - zero

    return _listed(estimate, by_item(estimate, uncertainty.around("estimate", against), key="term"))


def tastes(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """segment, item, weight, std_error, lower, upper."""

    def weights(parameters: Parameters) -> Floats:
        return np.exp(estimate.utility.log_weights(parameters.coefficients))

    return _listed(estimate, by_item(estimate, uncertainty.within("weight", weights)))


def _listed(estimate: Estimate, table: pl.DataFrame) -> pl.DataFrame:
    """Without the rows of an anchored MaxDiff's threshold."""
    return table.filter(np.arange(len(table)) % len(estimate.items) != estimate.utility.anchor)


def odds(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """segment, term, estimate, std_error, lower, upper: log odds against segment 1."""
    terms = ["intercept", *estimate.design.covariate_terms]
    terms = terms[: estimate.parameters.segment_prior.log_odds.shape[1]]

    def against_first(parameters: Parameters) -> Floats:
        logits = parameters.segment_prior.log_odds
        return logits - logits[:1]

    table = by_segment(pl.DataFrame({"term": terms}), uncertainty.around("estimate", against_first))
    return table.filter(pl.col("segment") > 1)


def covariate_effects(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """covariate, term, estimate, std_error, lower, upper: shifts in a person's expected taste."""
    columns = uncertainty.around("estimate", lambda parameters: parameters.effects().T)
    covariates = pl.Series("covariate", estimate.design.covariate_terms, pl.String)
    terms = estimate.utility.term_names(estimate.items).alias("term")
    keys = (
        covariates[: len(columns["estimate"])]
        .to_frame()
        .join(terms.to_frame(), how="cross", maintain_order="left_right")
    )
    return keys.with_columns(pl.Series(k, v.ravel(), nan_to_null=True) for k, v in columns.items())
