"""What to offer each segment."""

import numpy as np
import polars as pl

from tastemix.arrays import Floats, owners
from tastemix.data import Data, Purchases
from tastemix.fitted.estimate import Estimate
from tastemix.report.portraits import features, item_labels, top
from tastemix.studies.worth import exclusive

_OFFERS = 5
_CANDIDATES = 100  # a segment's favourites, among which to look for what its people lack


def offers(estimate: Estimate, data: Data | None, membership: Floats | None) -> pl.DataFrame:
    """segment, rank, item, weight, and for purchases `new_to`: the part who have yet to buy it.

    An offer is worth its weight times that part. With attributes, it is each one at its best.
    """
    if estimate.design.coding is not None:
        return _best_products(estimate)
    labels, rows = item_labels(estimate), []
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


def best_product(estimate: Estimate, coefficients: Floats) -> dict[str, str | float]:
    """The value of each attribute that a taste likes most, among those tested."""
    coding, product = estimate.design.coding, dict[str, str | float]()
    assert coding is not None
    for name, span in features(estimate).items():
        if (levels := coding.levels[name]) is not None:
            product[name] = levels[int(np.append(0, coefficients[span]).argmax())]
        else:
            product[name] = coding.ranges[name][int(coefficients[span][0] > 0)]
    if choices := exclusive(estimate):
        best = max(choices, key=lambda name: coefficients[coding.spans[name].start])
        product |= {name: float(name == best) for name in choices}
    return product


def _best_products(estimate: Estimate) -> pl.DataFrame:
    """Attributes come in order of how much each matters to the segment."""
    coding, rows = estimate.design.coding, []
    assert coding is not None
    for k, coefficients in enumerate(estimate.parameters.coefficients):
        product = best_product(estimate, coefficients)
        sway = {
            name: np.ptp(np.append(0, coefficients[coding.spans[name]]))
            * np.ptp(coding.ranges.get(name, [0, 1]))
            for name in product
        }
        if choices := exclusive(estimate):
            spread = np.ptp([coefficients[coding.spans[name].start] for name in choices])
            sway = {n: spread if n in choices else s for n, s in sway.items()}
            product = {n: value for n, value in product.items() if n not in choices or value}
        for rank, name in enumerate(sorted(product, key=lambda name: -sway[name]), 1):
            value = product[name]
            rows.append(
                (k + 1, rank, f"{name}: {value if isinstance(value, str) else f'{value:g}'}")
            )
    return pl.DataFrame(rows, ["segment", "rank", "item"], orient="row")
