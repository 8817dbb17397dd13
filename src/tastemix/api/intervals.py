"""The methods of `Fit` that give its own parameters, with standard errors and intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import polars as pl

from tastemix.analysis import coefficients as tables
from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.inference import uncertainty
from tastemix.inference.factors import CovarianceFactors
from tastemix.inference.uncertainty import Uncertainty

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def coefficients(
    fit: Fit,
    *,
    reference: Any = None,
    errors: str = "clustered",
    level: float = 0.95,
    data: Readable | None = None,
) -> pl.DataFrame:
    """segment, term, estimate, std_error, lower, upper.

    With no attributes the terms are items, and the estimates are log weights: against the
    `reference` item, or else against the segment's mean.

    Args:
        reference: The item whose log weight is 0.
        errors: "clustered" by person, or "classical".
        level: How often an interval should hold the truth.
        data: What the model was fitted to, for a model file too large to hold its errors.
    """
    return tables.coefficients(fit.estimate, uncertainty_of(fit, errors, level, data), reference)


def taste_intervals(
    fit: Fit, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
) -> pl.DataFrame:
    """segment, item, weight, std_error, lower, upper. The arguments are `coefficients`'s."""
    return tables.tastes(fit.estimate, uncertainty_of(fit, errors, level, data))


def segment_intervals(
    fit: Fit, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
) -> pl.DataFrame:
    """segment, share, std_error, lower, upper. The arguments are `coefficients`'s."""
    return tables.segments(fit.estimate, uncertainty_of(fit, errors, level, data))


def segment_odds(
    fit: Fit, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
) -> pl.DataFrame:
    """segment, term, estimate, std_error, lower, upper: log odds against segment 1.

    The intercept is for a person with average covariates. The other terms are their effects.
    """
    return tables.odds(fit.estimate, uncertainty_of(fit, errors, level, data))


def covariate_effects(
    fit: Fit, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
) -> pl.DataFrame:
    """How far each covariate moves a person's expected taste, in a hierarchical model.

    Args:
        errors: "clustered" by person, or "classical".
        level: How often an interval should hold the truth.
        data: What the model was fitted to, for a model file too large to hold its errors.

    Returns:
        covariate, term, estimate, std_error, lower, upper: the change in a coefficient for one more
        of a numeric covariate, or for a level in place of the first. It has no rows for a mixture,
        where covariates set the `segment_odds`.

    Examples:
        >>> study = tm.read_choices("examples/maxdiff.csv")
        >>> tm.fit(study, 1, model="mixture").covariate_effects().columns
        ['covariate', 'term', 'estimate', 'std_error', 'lower', 'upper']
    """
    return tables.covariate_effects(fit.estimate, uncertainty_of(fit, errors, level, data))


def uncertainty_of(fit: Fit, errors: str, level: float, data: Readable | None) -> Uncertainty:
    """The fit's sampling error. `data` serves only where a loaded model's file holds none."""
    given = None if data is None else inputs.conformed(fit, data)

    def find() -> CovarianceFactors:
        if given is None or fit.training is not None:
            return fit._factors
        return uncertainty.factors(fit.estimate, given)

    return uncertainty.uncertainty(fit.estimate, find, errors, level)
