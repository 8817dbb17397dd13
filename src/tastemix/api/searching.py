"""The methods of `Fit` that search for what to offer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from tastemix.analysis import lineups, product_search
from tastemix.analysis import turf as reach
from tastemix.analysis.breakdowns import Group
from tastemix.analysis.distribution import TasteDistribution
from tastemix.analysis.pricing import check_cost
from tastemix.analysis.product_search import MOST_PRODUCTS, OBJECTIVES, Earnings
from tastemix.analysis.product_space import ProductSpace, costs_of
from tastemix.analysis.shown import Shown, shown_in
from tastemix.api import inputs
from tastemix.api.breakdowns import By, tabulated
from tastemix.api.inputs import Readable
from tastemix.api.markets import Offer, Rule, Scale, market_of, scale_of
from tastemix.arrays import Floats
from tastemix.errors import InputError, listed
from tastemix.learning.options import whole
from tastemix.messages import Option
from tastemix.utility.grouping import Attribute

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def best_products(
    fit: Fit,
    rivals: Offer | None = None,
    size: int = 1,
    *,
    objective: Literal["share", "revenue", "margin"] = "share",
    fixed: Mapping[str, Any] | None = None,
    cost: float | None = None,
    costs: Mapping[str, Any] | Readable | None = None,
    price: str | None = None,
    none: bool | None = None,
    rule: Rule = "preference",
    scale: Scale = 1.0,
    data: Readable | None = None,
) -> pl.DataFrame:
    """The product, or line-up of products, that would do best against given rivals.

    It has only levels that the study showed, and never two that the study kept apart.

    Args:
        rivals: Products, as for `shares`. Without them, the only rival is buying nothing.
        size: How many products the line-up has, up to 20.
        objective: What to maximise, summed over the line-up: "share", "revenue" (share x price)
            or "margin" (share x (price - cost)).
        fixed: Attributes to hold to a level or to a list of levels, as in {"brand": "B"}.
        cost: What any product costs to make.
        costs: What attributes add to that, as in {"brand": {"A": 50}, "memory_gb": 4}, where a
            lone number is for each unit. Or a table of attribute, level and cost.
        price: The attribute that is the price, if its name or unit does not say so.
        none, rule, scale, data: As for `shares`.

    Returns:
        A row for each product: its name and attributes, as `shares` takes them; its share; its
        revenue and margin for each person in the market, where there is a price and a cost; and
        `exact`, which says whether every possibility was tried.

    Raises:
        InputError: The model has no attributes, there is nothing to compete with, or the objective
            lacks its price or cost.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/laptops.csv"), 2, model="mixture")
        >>> fit.best_products(fixed={"brand": "B"})["memory_gb", "price"].rows()
        [(32.0, 600.0)]
    """
    utility, size = fit.estimate.utility.with_attributes(), whole("size", size, 1, MOST_PRODUCTS)
    if objective not in OBJECTIVES:
        raise InputError(f"There is no objective {objective!r}. There are {listed(OBJECTIVES)}.")
    data = None if data is None else inputs.read(fit, data)  # so that a file is read only once
    market = market_of(fit, data, scale_of(fit, rule, scale, data))
    shown = shown_in(fit.estimate, fit.training or market.people)
    priced = objective != "share" or any(given is not None for given in (price, cost, costs))
    earnings = _earnings(
        shown, utility.price(price) if priced else utility.likely_price, cost, costs
    )
    if objective not in earnings:
        raise InputError("A margin needs ", Option("cost"), " or ", Option("costs"), ".")
    if rivals is not None:
        offer = lineups.line_up(fit.estimate, rivals, none)
        if offer.products is None:
            raise InputError("Give the rivals as a table of products with their attributes.")
    elif utility.none is None or none is False:
        raise InputError(
            "With no way to buy nothing, any product wins everybody. Give ", Option("rivals"), "."
        )
    else:
        offer = lineups.LineUp(pl.DataFrame({"item": ["none"]}), utility.of_none()[None], True)
    space = ProductSpace.of(shown, fixed)
    return product_search.best_products(market, space, offer, size, earnings, objective)


def _earnings(
    shown: Shown, price: Attribute | None, cost: float | None, costs: Any
) -> dict[str, Earnings]:
    """What a sale is worth under each objective that can be worked out."""
    nothing: list[Floats] = [np.zeros(len(one.labels)) for one in shown.attributes]
    earnings = {"share": Earnings(1, nothing)}
    if price is None:
        return earnings
    paid = costs_of(shown, {price.name: 1})
    earnings["revenue"] = Earnings(0, paid)
    check_cost(cost)
    if cost is not None or costs is not None:
        kept: list[Floats] = [
            gain - loss for gain, loss in zip(paid, costs_of(shown, costs), strict=True)
        ]
        earnings["margin"] = Earnings(-float(cost or 0), kept)
    return earnings


def turf(
    fit: Fit,
    size: int,
    among: Offer | None = None,
    data: Readable | None = None,
    *,
    top: int | None = None,
    include: Any = (),
    by: By = None,
    level: float | None = None,
    errors: str = "clustered",
) -> pl.DataFrame:
    """The line-up that reaches most people (total unduplicated reach and frequency).

    A person is reached with the chance that they pick one of its items over "none", or over a task
    of average items.

    Args:
        size: How many items.
        among: The candidates, as for `shares`. By default every item.
        data: Reach these people, each by their own answers, and not the model's population.
        top: Count a person as reached if the line-up has one of their `top` favourites.
        include: Items that the line-up must have.
        by: Columns about people. Each group gets its own line-up, with intervals.
        level: Add intervals for the reach of the chosen line-up, with this coverage.
        errors: "clustered" by person, or "classical".

    Returns:
        rank, item, reach (of the items so far), gain, and `exact`, which says whether every other
        line-up was ruled out.

    Raises:
        InputError: An item is unknown, or `size` is more than the candidates.

    Examples:
        >>> model = tm.from_tastes([{"tea": 9, "mate": 8, "milk": 1}, {"milk": 9, "tea": 1}])
        >>> sorted(model.turf(2, top=1)["item"])
        ['milk', 'tea']
    """
    offer = lineups.line_up(fit.estimate, among, None)
    wanted = list(map(str, inputs.several(include)))
    if by is None and level is None:
        people = TasteDistribution.of(fit.estimate, market_of(fit, data, 1).people)
        return reach.turf(fit.estimate, offer, people, size, top, wanted, None)

    def tabulate(group: Group) -> pl.DataFrame:
        people = TasteDistribution.of(group.estimate)
        return reach.turf(group.estimate, offer, people, size, top, wanted, group.uncertainty)

    return tabulated(fit, tabulate, data, by, level, errors)
