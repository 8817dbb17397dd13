"""The model's own numbers, with their errors and intervals."""

from typing import Any

import numpy as np
import polars as pl

from tastemix.analysis.items import positions
from tastemix.analysis.uncertainty import Uncertainty
from tastemix.arrays import Floats
from tastemix.errors import InputError
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import by_item, by_segment
from tastemix.likelihoods.base import log_shares
from tastemix.models.base import Parameters


def coefficients(estimate: Estimate, uncertainty: Uncertainty, reference: Any) -> pl.DataFrame:
    """segment, term, estimate, std_error, lower, upper."""
    coding = estimate.design.coding
    if coding is not None:
        if reference is not None:
            raise InputError("A model with attributes has no reference item. Leave it out.")
        columns = uncertainty.around("estimate", lambda parameters: parameters.coefficients)
        return by_segment(pl.DataFrame({"term": coding.terms}), columns)
    base = slice(None) if reference is None else positions(estimate, [reference])

    def against(parameters: Parameters) -> Floats:
        zero: Floats = parameters.coefficients[:, base].mean(axis=1, keepdims=True)
        return parameters.coefficients - zero

    return by_item(estimate, uncertainty.around("estimate", against), key="term")


def tastes(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """segment, item, weight, std_error, lower, upper."""

    def weights(parameters: Parameters) -> Floats:
        return np.exp(log_shares(estimate.item_utilities(parameters.coefficients)))

    return by_item(estimate, uncertainty.within("weight", weights))


def segments(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """segment, share, std_error, lower, upper."""
    columns = uncertainty.within("share", lambda parameters: parameters.shares)
    return pl.DataFrame({"segment": np.arange(estimate.segments) + 1, **columns}).fill_nan(None)


def odds(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """segment, term, estimate, std_error, lower, upper: log odds against segment 1."""
    covariates = estimate.design.covariates
    terms = ["intercept", *(covariates.coding.terms if covariates else ())]

    def against_first(parameters: Parameters) -> Floats:
        slopes = parameters.slopes
        logits = np.log(parameters.shares + 1e-300)[:, None] if slopes is None else slopes
        return logits - logits[:1]

    table = by_segment(pl.DataFrame({"term": terms}), uncertainty.around("estimate", against_first))
    return table.filter(pl.col("segment") > 1)
