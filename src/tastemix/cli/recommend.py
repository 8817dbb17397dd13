"""tastemix recommend, and the questions of a shop: audiences, carts and segments' value."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import tastemix as tm
from tastemix.cli.models import read_for, side_files
from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags


def recommend(
    model: Path,
    file: Path,
    /,
    *,
    n: Annotated[int, Parameter(name=["-n", "--n"])] = 10,
    repeats: bool = False,
    only: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    exclude: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    by: Literal["score", "lift"] = "score",
    cluster: str | None = None,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """List what each person will like.

    For example:

      tastemix recommend ballots.tmx ballots.soi -n 3
      tastemix recommend shop.tmx orders.csv --repeats -o recommendations.csv
      tastemix recommend shop.tmx orders.csv --only in-stock.csv --exclude P101 P102 --by lift

    Args:
        model: A model saved by fit.
        file: People's answers or purchases. It is read as the model's own file was.
        n: The most items for each person.
        repeats: Also offer what they have already ranked or bought.
        only: The items to choose among: their ids, or a file that lists them.
        exclude: Items never to offer: their ids, or a file that lists them.
        by: Order by the chance of being picked next, or by its lift over the population.
        cluster: The address of a Dask scheduler, whose workers then read, list and write.
    """
    from tastemix.recommend.filters import as_ids
    from tastemix.workers import connected

    output.guard(model, file, *side_files(reading), *(only or ()), *(exclude or ()), parts=True)
    fit = tm.load(model)
    wanted, unwanted = (as_ids(fit._recommender.shelf, words) for words in (only, exclude))
    with connected(cluster) as client:
        data = read_for(fit, file, reading, client)
        output.emit(
            fit.recommend_parts(
                data, n, repeats, only=wanted, exclude=unwanted, by=by, client=client
            )
        )


def audience(
    model: Path,
    file: Path,
    /,
    *offered: Annotated[str, Parameter(name="ITEM")],
    n: Annotated[int, Parameter(name=["-n", "--n"])] = 200,
    repeats: bool = False,
    period: float | None = None,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """List the customers most likely to buy a product, or from a category.

    For example:

      tastemix audience shop.tmx orders.csv P101 P102 -n 500 -o offers.csv
      tastemix audience shop.tmx orders.csv Baking --repeats --period 4

    Args:
        model: A model saved by fit.
        file: The customers' purchases. It is read as the model's own file was.
        offered: Item ids, categories or item names, or a file that lists ids.
        n: The most customers for each item.
        repeats: Also list those who have bought it before.
        period: How far to look ahead: in weeks, or in the unit of numbered times.
    """
    from tastemix.recommend.filters import as_ids

    output.guard(model, file, *side_files(reading), *offered)
    fit = tm.load(model)
    items = as_ids(fit._recommender.shelf, list(offered))
    output.emit(fit.audience(items, read_for(fit, file, reading), n, repeats, period=period))


def also_bought(
    model: Path,
    /,
    *carts: Annotated[str, Parameter(name="CART")],
    n: Annotated[int, Parameter(name=["-n", "--n"])] = 10,
    only: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    exclude: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    by: Literal["score", "lift"] = "score",
    output: Output = PRINT,
) -> None:
    """List what goes with a cart, or with each product.

    For example:

      tastemix also-bought shop.tmx P101 P103 -n 3
      tastemix also-bought shop.tmx open-carts.csv --only in-stock.csv
      tastemix also-bought shop.tmx -o product-pages.csv

    Args:
        model: A model saved by fit.
        carts: One cart's item ids, or a file of order and item. By default, each product alone.
        n: The most items for each cart.
        only: The items to choose among: their ids, or a file that lists them.
        exclude: Items never to offer: their ids, or a file that lists them.
        by: Order by the chance of being added next, or by its lift over any cart.
    """
    from tastemix.recommend.filters import as_ids

    output.guard(model, *carts, *(only or ()), *(exclude or ()))
    fit = tm.load(model)
    wanted, unwanted = (as_ids(fit._recommender.shelf, words) for words in (only, exclude))
    cart = list(carts) if len(carts) > 1 else next(iter(carts), None)  # one word may be a file
    output.emit(fit.also_bought(cart, n, only=wanted, exclude=unwanted, by=by))


def pairs(
    model: Path, /, *items: Annotated[str, Parameter(name="ITEM")], output: Output = PRINT
) -> None:
    """List the products that are ordered together, with support, confidence and lift.

    For example:

      tastemix pairs shop.tmx -o pairs.csv
      tastemix pairs shop.tmx P101

    Args:
        model: A model saved by fit.
        items: Give only the pairs of these items: their ids, or a file that lists them.
    """
    from tastemix.recommend.filters import as_ids

    output.guard(model, *items)
    fit = tm.load(model)
    output.emit(fit.pairs(as_ids(fit._recommender.shelf, list(items) or None)))


def segment_value(
    model: Path,
    file: Path,
    /,
    *,
    by: Literal["week", "month", "quarter", "year"] | None = None,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Give each segment's customers, orders, revenue and recency.

    For example:

      tastemix segment-value shop.tmx orders.csv
      tastemix segment-value shop.tmx orders.csv --by month -o months.csv

    Args:
        model: A model saved by fit.
        file: The customers' purchases. It is read as the model's own file was.
        by: Give rows for each such period.
    """
    output.guard(model, file, *side_files(reading))
    fit = tm.load(model)
    output.emit(fit.segment_value(read_for(fit, file, reading), by=by))


def segment_moves(
    model: Path, file: Path, /, *, output: Output = PRINT, reading: AnyFlags | None = None
) -> None:
    """Count the customers who move between segments from month to month.

    For example:

      tastemix segment-moves shop.tmx orders.csv -o moves.csv

    Args:
        model: A model saved by fit.
        file: The customers' purchases, with dates. It is read as the model's own file was.
    """
    output.guard(model, file, *side_files(reading))
    fit = tm.load(model)
    output.emit(fit.segment_moves(read_for(fit, file, reading)))
