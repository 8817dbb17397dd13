"""The methods of `Fit` that simulate a market: who would pick what from a line-up."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import polars as pl

from tastemix.analysis import ballots, lineups, pricing, worth
from tastemix.analysis import turf as reach
from tastemix.analysis.distribution import TasteDistribution
from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.api.intervals import uncertainty_of
from tastemix.data import Data
from tastemix.errors import notify
from tastemix.inference.uncertainty import Uncertainty

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def shares(
    fit: Fit,
    line_up: Any = None,
    data: Readable | None = None,
    *,
    none: bool | None = None,
    level: float | None = None,
    errors: str = "clustered",
) -> pl.DataFrame:
    """segment, item, share: who would pick what from a line-up. Everybody's segment is null.

    Ballots given as `data` are counted: `share` is of those that rank any of the line-up, with
    their `votes`, the part `exhausted`, and the `modelled` share, to which any interval belongs.
    Without them the ballot model gives its own `share` and `exhausted`.

    Args:
        line_up: A list of items, or products: a file, a frame or a list of dicts of attributes,
            named by a column "item", "product" or "name". By default every item.
        data: Simulate these people, placed by their answers, and not the model's population.
        none: Whether people may pick nothing. By default they may if the study let them.
        level: Add intervals with this coverage, such as 0.95, for the model's population.
        errors: "clustered" by person, or "classical".
    """
    offer = lineups.line_up(fit.estimate, line_up, none)
    people = None if data is None else inputs.conformed(fit, data)
    if offer.item is not None and ballots.is_election(fit.estimate, people):
        spread = None if level is None else uncertainty_of(fit, errors, level, people)
        return ballots.shares(fit.estimate, offer.item, people, spread)
    return lineups.shares(fit.estimate, offer, *_market(fit, people, level, errors))


def price_curve(
    fit: Fit,
    line_up: Any,
    product: Any,
    prices: Iterable[float] | None = None,
    *,
    cost: float | None = None,
    price: str | None = None,
    none: bool | None = None,
    level: float | None = None,
    errors: str = "clustered",
    data: Readable | None = None,
) -> pl.DataFrame:
    """segment, price, share: one product's `shares` at each price. Everybody's segment is null.

    Args:
        line_up: Products, as for `shares`, which also explains `none`, `level` and `errors`.
        product: The name of the one to price. The others keep their prices.
        prices: Those to try. By default eleven, over the range that the study showed.
        cost: What one costs to make. It adds `margin`, which is share x (price - cost).
        price: The attribute that is the price, if its name does not say so.
        data: Simulate these people, placed by their answers, and not the model's population.
    """
    price = worth.price_column(fit.estimate, price)
    offer = lineups.line_up(fit.estimate, line_up, none)
    people, spread = _market(fit, data, level, errors)
    return pricing.price_curve(
        fit.estimate,
        offer,
        product,
        prices,
        price=price,
        cost=cost,
        data=people,
        uncertainty=spread,
    )


def turf(
    fit: Fit,
    size: int,
    among: Any = None,
    data: Readable | None = None,
    *,
    top: int | None = None,
    include: Any = (),
) -> pl.DataFrame:
    """rank, item, reach, gain, exact: the line-up of `size` that reaches most people.

    `reach` is that of the items so far: the chance that a person picks one of them over "none",
    or over a task of average items. `exact` says whether every other line-up was ruled out.

    Args:
        size: How many items.
        among: The candidates, as for `shares`. By default every item.
        data: Reach these people, placed by their answers, and not the model's population.
        top: Count a person as reached if the line-up has one of their `top` favourites.
        include: Items that the line-up must have.
    """
    offer = lineups.line_up(fit.estimate, among, None)
    crowd = TasteDistribution.of(
        fit.estimate, None if data is None else inputs.conformed(fit, data)
    )
    return reach.turf(
        fit.estimate, offer, crowd, size, top, list(map(str, inputs.several(include)))
    )


def _market(
    fit: Fit, data: Readable | None, level: float | None, errors: str
) -> tuple[Data | None, Uncertainty | None]:
    """Whom to simulate, and what gives their shares intervals."""
    people = None if data is None else inputs.conformed(fit, data)
    if level is None:
        return people, None
    if people is not None:
        notify("With intervals, shares are for the model's population, not for these people.")
    return None, uncertainty_of(fit, errors, level, people)
