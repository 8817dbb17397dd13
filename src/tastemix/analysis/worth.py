"""What attributes are worth: their importance, and what people would pay for them."""

import re

import numpy as np
import polars as pl

from tastemix.analysis.distribution import averaged
from tastemix.arrays import Bools, Floats, Ints
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import with_everybody
from tastemix.inference.uncertainty import Uncertainty
from tastemix.messages import Option
from tastemix.models.parameters import Parameters

# As a word, so that "coffee" and "welfare" are not prices.
_PRICE = re.compile(r"((?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(price|cost|fare|fee)s?)(?![a-z])")


def importance(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """segment, attribute, importance: an attribute's range of utility, as a percentage of all."""
    every = estimate.utility.with_attributes().attributes

    def parts(tastes: Floats) -> Floats:
        ranges = np.column_stack([np.ptp(one.utilities(tastes), axis=1) for one in every]) + 1e-300
        percent: Floats = 100 * ranges / ranges.sum(axis=1, keepdims=True)
        return percent

    names = pl.DataFrame({"attribute": [one.name for one in every]})
    table = with_everybody(names, uncertainty.around("importance", averaged(estimate, parts)))
    return table.with_columns(pl.col("lower", "upper").clip(0, 100))


def willingness_to_pay(
    estimate: Estimate, uncertainty: Uncertainty, price: str | None
) -> pl.DataFrame:
    """segment, term, willingness_to_pay: -coefficient / the price's. Everybody's is the mean."""
    utility = estimate.utility.with_attributes()
    coding, names = utility.coding, utility.product_columns
    price = price_column(estimate, price)
    cost, every = coding.spans[price].start, range(len(coding.terms))
    others = [coding.spans[name] for name in names if name != price]
    terms = np.array([term for span in others for term in every[span]])
    if not len(terms):
        raise InputError(f"The model has no attribute besides {price!r} to pay for.")
    deterred = estimate.parameters.coefficients[:, cost] < 0

    def ratios(parameters: Parameters) -> Floats:
        tastes = parameters.coefficients
        ratio = -tastes[:, terms] / np.where(deterred, tastes[:, cost], np.nan)[:, None]
        return np.vstack([parameters.shares @ ratio, ratio])

    values = uncertainty.around("willingness_to_pay", ratios)
    if not deterred.all():
        notify(
            f"A higher {price} does not put off segment {_numbers(~deterred)}, so there is no "
            "willingness to pay for it, or for everybody."
        )
    if uncertainty.factor is not None:
        lower, upper = _bounds(estimate, uncertainty.factor, uncertainty.z, terms, cost)
        for name, bound in (("lower", lower), ("upper", upper)):
            values[name][1:] = bound
            values[name][0, np.isnan(bound).any(axis=0)] = np.nan
            if len(bound) == 1:  # the only segment is everybody
                values[name][0] = bound[0]
        if (unclear := np.isnan(lower[:, 0]) & deterred).any():
            notify(
                f"The effect of {price} on segment {_numbers(unclear)} may be zero, so its "
                "willingness to pay has no bounds, and nor has everybody's."
            )
    unbounded = utility.unbounded_terms
    for column in values.values():
        column[:, unbounded[terms] | unbounded[cost]] = np.nan
    return with_everybody(pl.DataFrame({"term": np.array(coding.terms)[terms]}), values)


def _bounds(
    estimate: Estimate, factor: Floats, z: float, terms: Ints, cost: int
) -> tuple[Floats, Floats]:
    """The ratios r for which top - r bottom is within z errors of zero (Fieller 1954)."""
    tastes = estimate.parameters.coefficients
    factor = factor[:, : tastes.size].reshape(-1, *tastes.shape)
    top, top_factor = tastes[:, terms], factor[..., terms]
    bottom, bottom_factor = -tastes[:, [cost]], -factor[..., [cost]]
    # They lie between the solutions of a r^2 - 2 b r + c = 0.
    a = bottom**2 - z**2 * (bottom_factor**2).sum(axis=0)
    b = top * bottom - z**2 * (top_factor * bottom_factor).sum(axis=0)
    c = top**2 - z**2 * (top_factor**2).sum(axis=0)
    a = np.where((a > 0) & (bottom > 0), a, np.nan)
    half = np.sqrt(np.maximum(b**2 - a * c, 0))
    return (b - half) / a, (b + half) / a


def price_column(estimate: Estimate, price: str | None) -> str:
    """The one that was named, or the one whose name says so."""
    utility = estimate.utility.with_attributes()
    coding, names = utility.coding, utility.product_columns
    numeric = [name for name in names if coding.levels[name] is None]
    likely = [name for name in numeric if _PRICE.search(name)]
    if price is None and len(likely) == 1:
        return likely[0]
    if price not in numeric:
        wrong = "" if price is None else f"{price!r} is not the name of a numeric attribute. "
        raise InputError(
            f"{wrong}Name the attribute that is the price with ",
            Option("price"),
            ". It must be numeric, and the model's numeric attributes are: "
            f"{listed(numeric, 12) or 'none'}.",
        )
    return price


def _numbers(segments: Bools) -> str:
    return listed((np.flatnonzero(segments) + 1).tolist())
