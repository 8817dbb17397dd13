"""What to offer each segment."""

import numpy as np
import polars as pl

from tastemix.analysis.worth import mean_importances
from tastemix.arrays import Floats, owners, top
from tastemix.data import Data, Purchases
from tastemix.fitted.estimate import Estimate
from tastemix.utility.grouping import Attribute

_OFFERS = 5
_CANDIDATES = 100  # a segment's favourites, among which to look for what its people lack


def offers(estimate: Estimate, data: Data | None, membership: Floats | None) -> pl.DataFrame:
    """segment, rank, item, weight, and for purchases `new_to`: the part who have yet to buy it.

    An offer is worth its weight times that part. With attributes, it is each one at its best.
    """
    if not estimate.utility.by_item:
        return _best_products(estimate)
    labels, rows = estimate.item_labels, []
    liked = [top(weight, _CANDIDATES) for weight in estimate.weights]
    new_to = None
    if isinstance(data, Purchases) and membership is not None:
        new_to = _new_to(data, membership)
    for k, items in enumerate(liked):
        weight = estimate.weights[k, items]
        lacking = np.ones(len(items)) if new_to is None else new_to[k][items]
        for rank, at in enumerate(top(weight * lacking, _OFFERS), 1):
            rows.append((k + 1, rank, labels[items[at]], float(weight[at]), float(lacking[at])))
    table = pl.DataFrame(rows, ["segment", "rank", "item", "weight", "new_to"], orient="row")
    return table.drop("new_to") if new_to is None else table


def _new_to(data: Purchases, membership: Floats) -> list[Floats]:
    bounds, item, _ = data.cells()
    person, members = owners(bounds), membership.T * data.weight
    return [
        np.maximum(1 - np.bincount(item, mass[person], len(data.items)) / (mass.sum() + 1e-300), 0)
        for mass in members
    ]


def best_value(attribute: Attribute, taste: Floats) -> str | float:
    """The level or the number that a taste likes most, among those tested."""
    best = int(attribute.utilities(taste).argmax())
    if attribute.levels:
        return attribute.levels[best]
    assert attribute.tested is not None
    return attribute.tested[best]


def _best_products(estimate: Estimate) -> pl.DataFrame:
    """Attributes come in order of their importance to the segment, after any that are decisive."""
    every, rows = estimate.utility.with_attributes().attributes, []
    orders = np.argsort(-np.nan_to_num(mean_importances(estimate), nan=np.inf), kind="stable")
    for k, taste in enumerate(estimate.parameters.coefficients, 1):
        for rank, one in enumerate((every[at] for at in orders[k]), 1):
            value = best_value(one, taste)
            text = value if isinstance(value, str) else f"{value:g}"
            rows.append((k, rank, f"{one.name}: {text}" if one.named else text))
    return pl.DataFrame(rows, ["segment", "rank", "item"], orient="row")
