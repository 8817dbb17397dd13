"""The methods of `Fit` that simulate a market: who would pick what from a line-up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import polars as pl

from tastemix.analysis import ballots, lineups, pricing, simulator
from tastemix.analysis.breakdowns import Group
from tastemix.analysis.shown import shown_in
from tastemix.analysis.simulator import Market
from tastemix.api import inputs
from tastemix.api.breakdowns import By, tabulated
from tastemix.api.inputs import Readable
from tastemix.errors import InputError, notify
from tastemix.fitted.tables import with_everybody
from tastemix.inference.subgroups import is_small
from tastemix.messages import Notice

if TYPE_CHECKING:
    from tastemix.api.results import Fit

Offer: TypeAlias = Sequence[Any] | Readable  # items, dicts of attributes, or a table of products
Rule: TypeAlias = Literal["preference", "first-choice"]
Scale: TypeAlias = float | Literal["holdouts"]


def shares(
    fit: Fit,
    line_up: Offer | None = None,
    data: Readable | None = None,
    *,
    none: bool | None = None,
    rule: Rule = "preference",
    scale: Scale = 1.0,
    by: By = None,
    level: float | None = None,
    errors: str = "clustered",
) -> pl.DataFrame:
    """Who would pick what from a line-up.

    Ballots given as `data` are counted: `share` is of those that rank any of the line-up, with
    their `votes`, the part `exhausted`, and the `modelled` share, to which any interval belongs.
    Without them the ballot model gives its own `share` and `exhausted`.

    Args:
        line_up: A list of items, or products: a file, a frame or a list of dicts of attributes,
            named by a column "item", "product" or "name". By default every item.
        data: Simulate these people, each by their own answers, and not the model's population.
        none: Whether people may pick nothing. By default they may if the study let them.
        rule: "preference" shares each person's pick among the alternatives by the logit formula.
            "first-choice" gives all of it to their favourite.
        scale: A factor on utilities. Below 1 it evens shares out. "holdouts" takes the factor that
            best predicts the study's holdout tasks.
        by: Columns about people to split the table by. It then has intervals.
        level: Add intervals with this coverage, such as 0.95.
        errors: "clustered" by person, or "classical".

    Returns:
        segment, item, share; and std_error, lower, upper with intervals. Everybody's segment is
        null.

    Raises:
        InputError: An item or level is unknown, or a product lacks an attribute.

    Examples:
        >>> model = tm.from_tastes({"tea": 3, "milk": 1, "juice": 6})
        >>> model.shares(["tea", "milk"])["share"].round(2).to_list()[:2]
        [0.75, 0.25]
    """
    offer = lineups.line_up(fit.estimate, line_up, none)

    def tabulate(market: Market) -> pl.DataFrame:
        estimate, people = market.estimate, market.people
        unscaled = market.scale == 1 or rule == "first-choice"  # a ballot goes to its first choice
        if offer.item is not None and unscaled and ballots.is_election(estimate, people):
            return ballots.shares(estimate, offer.item, people, market.uncertainty)
        return with_everybody(offer.keys, market.shares([offer]))

    return _simulated(fit, tabulate, data, rule, scale, by, level, errors)


def price_curve(
    fit: Fit,
    line_up: Offer,
    product: Any,
    prices: Iterable[float] | None = None,
    *,
    cost: float | None = None,
    price: str | None = None,
    none: bool | None = None,
    rule: Rule = "preference",
    scale: Scale = 1.0,
    by: By = None,
    level: float | None = None,
    errors: str = "clustered",
    data: Readable | None = None,
) -> pl.DataFrame:
    """One product's share at each price, while its rivals keep theirs.

    Args:
        line_up: Products, as for `shares`.
        product: The name of the one to price.
        prices: Those to try. By default eleven, over the range that the study showed for such a
            product. Where the price is in levels, utility is interpolated between them.
        cost: What one costs to make. It adds `margin`, which is share x (price - cost).
        price: The attribute that is the price, if its name or unit does not say so.
        none, rule, scale, by, level, errors, data: As for `shares`.

    Returns:
        segment, price, share, and any interval and margin. Everybody's segment is null.

    Raises:
        InputError: The model has no numeric price, or the line-up has no such product.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/laptops.csv"), 2, model="mixture")
        >>> rival = dict(name="Rival", brand="A", memory_gb=8, battery_hours=8, price=700)
        >>> ours = rival | dict(name="Ours", memory_gb=32, price=900)
        >>> curve = fit.price_curve([ours, rival], "Ours", [800, 1000], cost=500)
        >>> curve["share"][0] > curve["share"][1]
        True
    """
    attribute = fit.estimate.utility.with_attributes().price(price)
    pricing.check_cost(cost)
    offer = lineups.line_up(fit.estimate, line_up, none)
    row = offer.row_of(product)
    tried = pricing.prices_to_try(fit.estimate, offer, row, attribute, prices)

    def tabulate(market: Market) -> pl.DataFrame:
        return pricing.price_curve(market, offer, row, attribute.name, tried, cost)

    return _simulated(fit, tabulate, data, rule, scale, by, level, errors)


def sensitivity(
    fit: Fit,
    line_up: Offer,
    product: Any,
    *,
    none: bool | None = None,
    rule: Rule = "preference",
    scale: Scale = 1.0,
    by: By = None,
    level: float | None = None,
    errors: str = "clustered",
    data: Readable | None = None,
) -> pl.DataFrame:
    """One product's share as each attribute in turn takes each level, while the rest stay put.

    Args:
        line_up: Products, as for `shares`.
        product: The name of the one to vary.
        none, rule, scale, by, level, errors, data: As for `shares`.

    Returns:
        segment, attribute, level, share, any interval, and the change from the product as given.
        A level that the study never showed with the product's others has no row.

    Raises:
        InputError: The model has no attributes, or the line-up has no such product.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/laptops.csv"), 2, model="mixture")
        >>> rival = dict(name="Rival", brand="A", memory_gb=8, battery_hours=8, price=700)
        >>> ours = rival | dict(name="Ours", memory_gb=32, price=900)
        >>> fit.sensitivity([ours, rival], "Ours")["level"].to_list()[:3]
        ['A', 'B', 'C']
    """
    data = None if data is None else inputs.read(fit, data)
    shown = shown_in(fit.estimate, fit.training if data is None else inputs.conformed(fit, data))
    offer = lineups.line_up(fit.estimate, line_up, none)
    row = offer.row_of(product)

    def tabulate(market: Market) -> pl.DataFrame:
        return pricing.sensitivity(market, shown, offer, row)

    return _simulated(fit, tabulate, data, rule, scale, by, level, errors)


def scale_of(fit: Fit, rule: str, scale: Scale, data: Readable | None) -> float:
    """The factor on utilities that these options come to."""
    if isinstance(scale, str) and (scale, rule) == ("holdouts", "preference"):
        scale = simulator.holdout_scale(fit.estimate, inputs.people(fit, data))
        notify(
            Notice("scale-tuned", f"A scale of {scale:g} fits the holdout tasks best.", scale=scale)
        )
    return simulator.checked_scale(rule, scale)


def market_of(fit: Fit, data: Readable | None, scale: float) -> Market:
    """The people of `data`, each by their own answers, or else the model's population."""
    people = None if data is None else inputs.conformed(fit, data)
    if people is not None and not people.weight.any():
        raise InputError(f"Nobody in {people.source.name} has a weight above 0.")
    return Market(fit.estimate, people, scale)


def _simulated(
    fit: Fit,
    tabulate: Callable[[Market], pl.DataFrame],
    data: Readable | None,
    rule: Rule,
    scale: Scale,
    by: By,
    level: float | None,
    errors: str,
) -> pl.DataFrame:
    data = None if data is None else inputs.read(fit, data)  # so that a file is read only once
    factor = scale_of(fit, rule, scale, data)
    if by is None and level is None:
        return tabulate(market_of(fit, data, factor))

    def of_group(group: Group) -> pl.DataFrame:
        people = None if data is None and by is None else group.data
        estimate = fit.estimate if people is not None and is_small(people) else group.estimate
        return tabulate(Market(estimate, people, factor, group.uncertainty))

    return tabulated(fit, of_group, data, by, level, errors)
