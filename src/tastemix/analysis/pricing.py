"""How a product's share moves with its price, while its rivals hold theirs."""

import math
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tastemix.analysis.lineups import LineUp, note_beyond, shares
from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.inference.uncertainty import Uncertainty

MOST_PRICES = 200
_USUAL_PRICES = 11


def price_curve(
    estimate: Estimate,
    offer: LineUp,
    product: Any,
    prices: Iterable[float] | None,
    *,
    price: str,
    cost: float | None,
    data: Data | None,
    uncertainty: Uncertainty | None,
) -> pl.DataFrame:
    """segment, price, share, and with a cost the margin per person: share x (price - cost)."""
    coding = estimate.utility.with_attributes().coding
    if offer.terms is None:
        raise InputError("Give the line-up as a table of products with their attributes.")
    if cost is not None and not _is_number(cost):
        raise InputError(f"cost must be one number, not {cost!r}.")
    labels = offer.labels
    if labels.count(str(product)) != 1:
        raise InputError(f"Name one product to price, from {listed(labels, 12)}; got {product!r}.")
    row = labels.index(str(product))
    low, high = coding.ranges[price]
    tried = np.linspace(low, high, _USUAL_PRICES) if prices is None else _prices(prices)
    note_beyond(price, tried, low, high)
    terms, tables = offer.terms.copy(), []
    for value in tried.round(10).tolist():
        terms[row, coding.spans[price]] = value
        table = shares(estimate, offer._replace(terms=terms), data, uncertainty)[row :: len(terms)]
        tables.append(table.with_columns(item=value).rename({"item": "price"}))
    curve = pl.concat(tables).sort("segment", "price")
    if cost is None:
        return curve
    return curve.with_columns(margin=pl.col("share") * (pl.col("price") - float(cost)))


def _prices(given: Any) -> Floats:
    values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if odd := [value for value in values if not _is_number(value)]:
        raise InputError(f"Give prices as a list of numbers; got {listed(odd)}.")
    if not 0 < len(values) <= MOST_PRICES:
        raise InputError(f"Give from 1 to {MOST_PRICES} prices, not {len(values):,}.")
    return np.unique(np.array(values, float))


def _is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and math.isfinite(value)
