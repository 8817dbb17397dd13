"""How a product's share moves with its price, while its rivals hold theirs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Floats
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.studies.attributes import columns
from tastemix.studies.lineups import LineUp, note_beyond, shares
from tastemix.studies.uncertainty import Uncertainty
from tastemix.studies.worth import price_column

MOST_PRICES = 200
_USUAL_PRICES = 11


def price_curve(
    estimate: Estimate,
    offer: LineUp,
    product: Any,
    prices: Iterable[float] | None,
    *,
    price: str | None,
    cost: float | None,
    uncertainty: Uncertainty | None,
) -> pl.DataFrame:
    """segment, price, share, and with a cost the margin per person: share x (price - cost)."""
    coding, price = columns(estimate)[0], price_column(estimate, price)
    if offer.terms is None:
        raise InputError("Give the line-up as a table of products with their attributes.")
    labels = offer.labels
    if labels.count(str(product)) != 1:
        raise InputError(f"Name one product to price, from {listed(labels, 12)}; got {product!r}.")
    row = labels.index(str(product))
    low, high = coding.ranges[price]
    tried = np.linspace(low, high, _USUAL_PRICES) if prices is None else _numbers(prices, "prices")
    note_beyond(price, tried, low, high)
    terms, tables = offer.terms.copy(), []
    for value in tried.round(10).tolist():
        terms[row, coding.spans[price]] = value
        table = shares(estimate, offer._replace(terms=terms), None, uncertainty)[row :: len(terms)]
        tables.append(table.with_columns(item=value).rename({"item": "price"}))
    curve = pl.concat(tables).sort("segment", "price")
    if cost is None:
        return curve
    unit_cost = _numbers(cost, "cost")[0]
    return curve.with_columns(margin=pl.col("share") * (pl.col("price") - unit_cost))


def _numbers(given: Any, name: str) -> Floats:
    values = pl.Series(list(given) if isinstance(given, Iterable) else [given], strict=False)
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    if not (0 < len(numbers) <= MOST_PRICES and np.isfinite(numbers).all()):
        raise InputError(f"Give {name} in numbers, at most {MOST_PRICES}; got {listed(values)}.")
    return numbers
