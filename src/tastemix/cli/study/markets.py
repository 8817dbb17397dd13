"""What people would pick from a line-up."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from tastemix.cli.output import PRINT, Output
from tastemix.cli.study.common import USUAL, Intervals, Several, emit
from tastemix.errors import InputError


@Parameter(name="*", group="Simulation")
@dataclass(frozen=True, kw_only=True)
class Simulation:
    """How people pick."""

    none: Annotated[bool | None, Parameter(negative="--no-none")] = None
    """Whether people may pick nothing. By default they may if the study let them."""
    rule: Literal["preference", "first-choice"] = "preference"
    """Share each person's pick by the logit formula, or give it all to their favourite."""
    scale: float | Literal["holdouts"] = 1.0
    """A factor on utilities, or holdouts to tune it on the holdout tasks in FILE."""

    def options(self) -> dict[str, Any]:
        """These flags, as keyword arguments."""
        return asdict(self)


LOGIT = Simulation()


def shares(
    model: Path,
    file: Path | None = None,
    /,
    *,
    items: Several = None,
    products: Path | None = None,
    simulation: Simulation = LOGIT,
    by: Several = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Simulate the share that each item or product of a line-up would win.

    For example:

      tastemix study shares hotel.tmx --items Gym Pool "Free parking"
      tastemix study shares laptops.tmx --products shelf.csv --level 0.95

    Args:
        model: A model saved by fit.
        file: Simulate these people, each by their own answers, and not the model's population.
        items: The items on offer. By default all.
        products: A table with a row per product: its name and its attributes.
        by: Columns about people to split the table by.
    """
    options = intervals.options(line_up=_line_up(items, products), by=by, **simulation.options())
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
    simulation: Simulation = LOGIT,
    by: Several = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Simulate one product's share and margin at each price.

    For example:

      tastemix study price-curve laptops.tmx --products shelf.csv --product Ours --cost 500

    Args:
        model: A model with attributes, saved by fit.
        file: Simulate these people, each by their own answers, and not the model's population.
        products: A table with a row per product: its name and its attributes.
        product: The name of the one to price. The others keep their prices.
        prices: Those to try. By default eleven, over the range that the study showed.
        cost: What one costs to make. It adds the margin: share x (price - cost).
        price: The attribute that is the price, if its name does not say so.
        by: Columns about people to split the table by.
    """
    options = intervals.options(product=product, prices=prices, cost=cost, price=price, by=by)
    emit(model, file, output, "price_curve", options | simulation.options() | {"line_up": products})


def sensitivity(
    model: Path,
    file: Path | None = None,
    /,
    *,
    products: Path,
    product: str,
    simulation: Simulation = LOGIT,
    by: Several = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Simulate one product's share at each level of each attribute.

    For example:

      tastemix study sensitivity laptops.tmx --products shelf.csv --product Ours

    Args:
        model: A model with attributes, saved by fit.
        file: Simulate these people, each by their own answers, and not the model's population.
        products: A table with a row per product: its name and its attributes.
        product: The name of the one to vary.
        by: Columns about people to split the table by.
    """
    options = intervals.options(line_up=products, product=product, by=by)
    emit(model, file, output, "sensitivity", options | simulation.options())


def best_products(
    model: Path,
    file: Path | None = None,
    /,
    *,
    rivals: Path | None = None,
    size: Annotated[int, Parameter(alias="-k")] = 1,
    objective: Literal["share", "revenue", "margin"] = "share",
    fixed: Several = None,
    cost: float | None = None,
    costs: Path | None = None,
    price: str | None = None,
    simulation: Simulation = LOGIT,
    output: Output = PRINT,
) -> None:
    """Find the product or line-up with the best share, revenue or margin.

    For example:

      tastemix study best-products laptops.tmx --rivals shelf.csv --fixed brand=B

    Args:
        model: A model with attributes, saved by fit.
        file: Simulate these people, each by their own answers, and not the model's population.
        rivals: A table with a row per rival product: its name and its attributes.
        size: How many products the line-up has.
        objective: What to maximise.
        fixed: Levels to hold to, as in brand=B. Name an attribute twice to allow two levels.
        cost: What any product costs to make.
        costs: A table of attribute, level and cost, with no level for a cost per unit.
        price: The attribute that is the price, if its name does not say so.
    """
    levels: dict[str, list[str]] = {}
    for pair in fixed or ():
        name, equals, level = pair.partition("=")
        if not equals:
            raise InputError(f"Cannot read --fixed {pair}. Write it as attribute=level.")
        levels.setdefault(name, []).append(level)
    options = {"rivals": rivals, "size": size, "objective": objective, "fixed": levels}
    money = {"cost": cost, "costs": costs, "price": price}
    emit(model, file, output, "best_products", options | money | simulation.options())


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
    by: Several = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Find the line-up that reaches most people.

    For example:

      tastemix study turf hotel.tmx --size 3 --include "Fast wifi"

    Args:
        model: A model saved by fit.
        file: Reach these people, each by their own answers, and not the model's population.
        size: How many items the line-up has.
        items: The candidates. By default all.
        products: A table with a row per candidate product: its name and its attributes.
        top: Count a person as reached if the line-up has one of this many favourites.
        include: Items that the line-up must have.
        by: Columns about people. Each group gets its own line-up.
    """
    options = intervals.options(size=size, among=_line_up(items, products), top=top, by=by)
    emit(model, file, output, "turf", options | {"include": include or ()})


def _line_up(items: list[str] | None, products: Path | None) -> list[str] | Path | None:
    if items and products:
        raise InputError("Give --items or --products, not both.")
    return items or products
