"""What people would pick from a line-up."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tastemix.cli.output import PRINT, Output
from tastemix.cli.study.common import USUAL, Intervals, Several, emit
from tastemix.errors import InputError


def shares(
    model: Path,
    file: Path | None = None,
    /,
    *,
    items: Several = None,
    products: Path | None = None,
    none: Annotated[bool | None, Parameter(negative="--no-none")] = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Simulate the share that each item or product of a line-up would win.

    For example:

      tastemix study shares hotel.tmx --items Gym Pool "Free parking"
      tastemix study shares laptops.tmx --products shelf.csv --level 0.95

    Args:
        model: A model saved by fit.
        file: Simulate these people, placed by their answers, and not the model's population.
        items: The items on offer. By default all.
        products: A table with a row per product: its name and its attributes.
        none: Whether people may pick nothing. By default they may if the study let them.
    """
    options = intervals.options(line_up=_line_up(items, products), none=none)
    emit(model, file, output, "shares", options)


def price_curve(
    model: Path,
    file: Path | None = None,
    /,
    *,
    products: Path,
    product: str,
    prices: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None,
    cost: float | None = None,
    price: str | None = None,
    none: Annotated[bool | None, Parameter(negative="--no-none")] = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Simulate one product's share and margin at each price.

    For example:

      tastemix study price-curve laptops.tmx --products shelf.csv --product Ours --cost 500

    Args:
        model: A model with attributes, saved by fit.
        file: Simulate these people, placed by their answers, and not the model's population.
        products: A table with a row per product: its name and its attributes.
        product: The name of the one to price. The others keep their prices.
        prices: Those to try. By default eleven, over the range that the study showed.
        cost: What one costs to make. It adds the margin: share x (price - cost).
        price: The attribute that is the price, if its name does not say so.
        none: Whether people may pick nothing. By default they may if the study let them.
    """
    options = intervals.options(product=product, prices=prices, cost=cost, price=price, none=none)
    emit(model, file, output, "price_curve", options | {"line_up": products})


def turf(
    model: Path,
    file: Path | None = None,
    /,
    *,
    size: Annotated[int, Parameter(alias="-k")],
    items: Several = None,
    products: Path | None = None,
    top: int | None = None,
    include: Several = None,
    output: Output = PRINT,
) -> None:
    """Find the line-up that reaches most people.

    For example:

      tastemix study turf hotel.tmx --size 3 --include "Fast wifi"

    Args:
        model: A model saved by fit.
        file: Reach these people, placed by their answers, and not the model's population.
        size: How many items the line-up has.
        items: The candidates. By default all.
        products: A table with a row per candidate product: its name and its attributes.
        top: Count a person as reached if the line-up has one of this many favourites.
        include: Items that the line-up must have.
    """
    options = {"size": size, "among": _line_up(items, products), "top": top}
    emit(model, file, output, "turf", options | {"include": include or ()})


def _line_up(items: list[str] | None, products: Path | None) -> list[str] | Path | None:
    if items and products:
        raise InputError("Give --items or --products, not both.")
    return items or products
