"""The methods of `Fit` that give its own parameters, with standard errors and intervals.

These describe the model, not some people, so `data` only serves a file that holds no errors.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import polars as pl

from tastemix.analysis import coefficients as tables
from tastemix.analysis import segment_shares
from tastemix.analysis.segment_shares import ShareRefits
from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.errors import notify
from tastemix.fitted.estimate import Estimate
from tastemix.inference import uncertainty
from tastemix.inference.factors import CovarianceFactors, NoErrors
from tastemix.inference.subgroups import is_fitted_to
from tastemix.inference.uncertainty import Uncertainty
from tastemix.messages import Notice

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
    """Each segment's coefficients, with intervals.

    With no attributes the terms are items, and the estimates are log weights: against the
    `reference` item, or else against an anchored MaxDiff's threshold or the segment's mean.

    Args:
        reference: The item whose log weight is 0.
        errors: "clustered" by person (the sandwich), or "classical".
        level: How often an interval should hold the truth.
        data: What the model was fitted to, for a model file too large to hold its errors.

    Returns:
        segment, term, estimate, std_error, lower, upper; and with attributes base, the level that
        a level is measured from. Errors that would mean nothing are null, and a notice says why.

    Raises:
        InputError: The reference is no item of the model, or an option is out of range.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/laptops.csv"), 1, model="mixture")
        >>> fit.coefficients().select("term", "base").rows()[:3]
        [('brand=B', 'A'), ('brand=C', 'A'), ('memory_gb', None)]
    """
    return tables.coefficients(fit.estimate, uncertainty_of(fit, errors, level, data), reference)


def taste_intervals(
    fit: Fit, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
) -> pl.DataFrame:
    """The weights of `tastes`, with intervals that are even in log odds.

    Args:
        errors, level, data: As for `coefficients`.

    Returns:
        segment, item, weight, std_error, lower, upper.

    Raises:
        InputError: An option is out of range.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/maxdiff.csv"), 1, model="mixture")
        >>> table = fit.taste_intervals(level=0.9)
        >>> (table["lower"] < table["weight"]).all()
        True
    """
    return tables.tastes(fit.estimate, uncertainty_of(fit, errors, level, data))


def segment_intervals(
    fit: Fit, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
) -> pl.DataFrame:
    """Each segment's share, with an interval that allows for another sample drawing it anew.

    It is the wider of the delta method's and that of 20 refits to resamples of the people.

    Args:
        errors: "clustered", or "classical" for the delta method alone.
        level, data: As for `coefficients`.

    Returns:
        segment, share, std_error, lower, upper.

    Raises:
        InputError: An option is out of range.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/maxdiff.csv"), 3, model="mixture")
        >>> row = fit.segment_intervals().row(0, named=True)
        >>> 0.3 < row["lower"] < row["share"] < row["upper"] < 0.5
        True
    """
    spread, estimate, refits = uncertainty_of(fit, errors, level, data), fit.estimate, None
    if spread.clustered and spread.factor is not None and estimate.segments > 1:
        refits = fit._refits
        if refits is None and data is not None:
            given = inputs.conformed(fit, data)
            refits = (
                segment_shares.refits(estimate, given) if is_fitted_to(estimate, given) else None
            )
        if refits is None:
            fact = "These intervals may be too narrow, as the model file holds no refits."
            notify(Notice("no-refits", fact, "Give the data that the model was fitted to."))
    return segment_shares.intervals(estimate, spread, refits)


def segment_odds(
    fit: Fit, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
) -> pl.DataFrame:
    """The log odds of each segment against the first, and how covariates move them.

    Args:
        errors, level, data: As for `coefficients`.

    Returns:
        segment, term, estimate, std_error, lower, upper. The intercept is for a person with
        average covariates, and the other terms are their effects.

    Raises:
        InputError: An option is out of range.

    Examples:
        >>> study = tm.read_choices("examples/maxdiff.csv")
        >>> tm.fit(study, 2, model="mixture", covariates="trip").segment_odds()["term"].to_list()
        ['intercept', 'trip=family', 'trip=solo']
    """
    return tables.odds(fit.estimate, uncertainty_of(fit, errors, level, data))


def covariate_effects(
    fit: Fit, *, errors: str = "clustered", level: float = 0.95, data: Readable | None = None
) -> pl.DataFrame:
    """How far each covariate moves a person's expected taste, in a hierarchical model.

    Args:
        errors, level, data: As for `coefficients`.

    Returns:
        covariate, term, estimate, std_error, lower, upper: the change in a coefficient for one more
        of a numeric covariate, or for a level in place of the first. It has no rows for a mixture,
        where covariates set the `segment_odds`.

    Raises:
        InputError: An option is out of range.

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


def refits_of(fit: Fit) -> ShareRefits | None:
    """What the model file holds, or else made from the fit's own people."""
    if fit.training is None:
        return fit.estimate.part(ShareRefits)
    return segment_shares.refits(fit.estimate, fit.training)


def with_errors(fit: Fit) -> Estimate:
    """The estimate for a model file, which holds its errors where they are small and quick."""
    estimate, data = fit.estimate, fit.training
    if data is not None and uncertainty.is_quick(estimate, data):
        estimate = estimate.with_part(fit._baseline)
        with suppress(NoErrors):
            estimate = estimate.with_part(fit._factors)
            if estimate.segments > 1 and segment_shares.is_quick(estimate, data):
                estimate = estimate.with_part(fit._refits)
    return estimate
