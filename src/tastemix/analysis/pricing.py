"""How a product's share moves with its price or any other attribute, while its rivals stay put."""

import math
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tastemix.analysis.lineups import LineUp, note_beyond
from tastemix.analysis.shown import Shown
from tastemix.analysis.simulator import Market
from tastemix.arrays import Bools, Floats
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import with_everybody
from tastemix.utility.grouping import Attribute

MOST_PRICES = 200
_USUAL_PRICES = 11


def prices_to_try(
    estimate: Estimate, offer: LineUp, row: int, price: Attribute, given: Iterable[float] | None
) -> list[float]:
    """Those given, or even steps over the prices that the study showed for such a product."""
    assert price.tested is not None
    if given is not None:
        note_beyond(price.name, tried := _prices(given), *price.tested)
        return tried.round(10).tolist()
    amounts = np.array(price.tested)
    if (shown := estimate.part(Shown)) is not None:
        at = [one.name for one in shown.attributes].index(price.name)
        if (possible := _possible(shown, offer, row, at)).any():
            amounts = np.array(shown.attributes[at].amounts)[possible]
    return np.unique(np.linspace(amounts.min(), amounts.max(), _USUAL_PRICES).round(10)).tolist()


def price_curve(
    market: Market, offer: LineUp, row: int, price: str, prices: list[float], cost: float | None
) -> pl.DataFrame:
    """segment, price, share, and with a cost the margin per person: share x (price - cost)."""
    utility = market.estimate.utility.with_attributes()
    columns = market.shares([offer.changed(utility, row, {price: value}) for value in prices])
    own = {name: values[..., row] for name, values in columns.items()}
    curve = with_everybody(pl.DataFrame({"price": prices}), own)
    if cost is None:
        return curve
    return curve.with_columns(margin=pl.col("share") * (pl.col("price") - float(cost)))


def sensitivity(market: Market, shown: Shown, offer: LineUp, row: int) -> pl.DataFrame:
    """segment, attribute, level, share, change: each attribute in turn, at each setting."""
    utility, keys, offers = market.estimate.utility.with_attributes(), [], [offer]
    for at, attribute in enumerate(shown.attributes):
        for setting in np.flatnonzero(_possible(shown, offer, row, at)).tolist():
            keys.append((attribute.name, attribute.labels[setting]))
            offers.append(offer.changed(utility, row, attribute.row(setting)))
    columns = {name: values[..., row] for name, values in market.shares(offers).items()}
    changed = {name: values[:, 1:] for name, values in columns.items()}
    changed["change"] = changed["share"] - columns["share"][:, :1]
    names = pl.DataFrame(keys, {"attribute": pl.String, "level": pl.String}, orient="row")
    return with_everybody(names, changed)


def check_cost(cost: object) -> None:
    """Refuse a cost that is given, and is not one finite number."""
    if cost is not None and not is_number(cost):
        raise InputError(f"cost must be one number, not {cost!r}.")


def is_number(value: object) -> bool:
    """Whether a value is one finite number."""
    return isinstance(value, Real | Decimal) and math.isfinite(value)


def _possible(shown: Shown, offer: LineUp, row: int, attribute: int) -> Bools:
    """Which settings of an attribute the study showed beside this product's other settings."""
    assert offer.products is not None
    count = len(shown.attributes[attribute].labels)
    variants = np.repeat(shown.find(offer.products[row]), count, axis=0)
    variants[:, attribute] = np.arange(count)
    return np.logical_not(shown.clashes(variants)[:, attribute].any(axis=1))


def _prices(given: Any) -> Floats:
    values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if odd := [value for value in values if not is_number(value)]:
        raise InputError(f"Give prices as a list of numbers; got {listed(odd)}.")
    if not 0 < len(values) <= MOST_PRICES:
        raise InputError(f"Give from 1 to {MOST_PRICES} prices, not {len(values):,}.")
    return np.unique(np.array(values, float))
