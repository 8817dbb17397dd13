"""Lists for people and carts, audiences for products, and what each segment is worth."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.data import Purchases
from tastemix.errors import InputError, notify
from tastemix.estimation.cluster import Cluster
from tastemix.fitted.parts import TableParts
from tastemix.fitted.scoring import conform
from tastemix.messages import Notice, Option
from tastemix.recommend import clean_lines
from tastemix.recommend import segment_value as value
from tastemix.recommend.filters import ListOptions

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def recommend(
    fit: Fit,
    data: Readable,
    n: int = 10,
    repeats: bool = False,
    *,
    only: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    by: Literal["score", "lift"] = "score",
    client: Any = None,
) -> pl.DataFrame:
    """List what each person will like.

    A fit to purchases learns its recommender at the first call, or when it is saved.

    Args:
        data: People's histories, or one person's as a plain list such as ["milk", "tea"].
        n: The most items for each person. Lists are never padded.
        repeats: Also offer what they have already ranked, picked or bought.
        only: The items to choose among, such as those in stock.
        exclude: Items never to offer.
        by: "lift" puts first what the person likes most compared with the population.
        client: A `dask.distributed.Client`, whose workers then do the work.

    Returns:
        person, rank, item, score, lift, reason, and any name and category. The score is the chance
        of being the person's next pick.

    Raises:
        InputError: An option is out of range, or the data cannot be read as the model's was.

    Examples:
        >>> fit = tm.from_tastes({"milk": 5, "tea": 3, "jam": 2}, kind="purchases")
        >>> fit.recommend(["milk"], n=1).select("item", pl.col("score").round(2)).rows()
        [('tea', 0.3)]
    """
    return pl.concat(
        fit.recommend_parts(data, n, repeats, only=only, exclude=exclude, by=by, client=client)
    )


def recommend_parts(
    fit: Fit,
    data: Readable,
    n: int = 10,
    repeats: bool = False,
    *,
    only: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    by: Literal["score", "lift"] = "score",
    client: Any = None,
    store: str | os.PathLike[str] | None = None,
) -> TableParts:
    """The rows of `recommend` as frames of whole lists, for results too large to hold.

    Args:
        data: As for `recommend`, like the rest.
        n: The most items for each person.
        repeats: Also offer what they have already had.
        only: The items to choose among.
        exclude: Items never to offer.
        by: "score" or "lift".
        client: A `dask.distributed.Client`, whose workers then do the work.
        store: For a path, the folder in which to keep its data on disk, as the readers take it.

    Returns:
        Frames with the columns of `recommend`, in the order of people. Their `write(path)` saves
        them.

    Raises:
        InputError: An option is out of range, or the data cannot be read as the model's was.

    Examples:
        >>> fit = tm.from_tastes({"milk": 5, "tea": 3, "jam": 2}, kind="purchases")
        >>> [len(part) for part in fit.recommend_parts(["milk"])]
        [2]
    """
    options = ListOptions.checked(fit._recommender.shelf, n, repeats, only, exclude, by)
    data = clean_lines.from_frame(fit.estimate, data) or data
    people = inputs.read(fit, data, client=client, store=store)

    def if_empty() -> None:
        if not repeats and only is None and exclude is None:
            advice = "To include the rest, give ", Option("repeats", True), "."
            notify(Notice("nothing-new", "No new item is left to recommend.", advice))

    lists = fit._recommender.recommend(options)
    return TableParts(fit.estimate, people, lists, Cluster.of(client), options.n, if_empty)


def audience(
    fit: Fit,
    items: Any,
    data: Readable | None = None,
    n: int = 200,
    repeats: bool = False,
    *,
    period: float | None = None,
) -> pl.DataFrame:
    """Rank customers by their chance of buying a product, or from a category, in the coming period.

    The chance includes whether they will shop at all, so the sum of scores forecasts how many of
    those listed will buy.

    Args:
        items: One or more item ids, categories or item names, or a table or file of ids.
        data: The customers' histories. By default, the log that was fitted.
        n: The most customers for each item.
        repeats: Also list those who have bought it, or from the category, before.
        period: How far to look ahead: in weeks, or in the unit of numbered times. By default as
            long as the last 15% of the log took, which a notice states.

    Returns:
        item, rank, person, score, and any name and category. Items come in the order given.

    Raises:
        InputError: The model is not of purchases, or knows none of the items.

    Examples:
        >>> shop = tm.fit(tm.read_purchases("examples/orders.csv"), 1)
        >>> shop.audience("P101", n=50, period=4).select("item", "rank").row(-1)
        ('P101', 50)
    """
    log = conform(fit.estimate, _log(fit, data, "audiences"))
    return fit._recommender.audience(items, log, n, repeats, period)


def also_bought(
    fit: Fit,
    carts: Any = None,
    n: int = 10,
    *,
    only: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    by: Literal["score", "lift"] = "score",
) -> pl.DataFrame:
    """List what goes with a cart, as learned from the log's orders.

    Where the log names no orders, a customer's day is one. A busy product's page shows a best
    seller only if the two go together.

    Args:
        carts: One cart as a list of item ids, a list of such lists, or a table or file with the
            columns order and item. By default every product alone, for product pages.
        n: The most items for each cart.
        only: The items to choose among, such as those in stock.
        exclude: Items never to offer.
        by: "lift" puts first what the cart makes most likely compared with any other cart.

    Returns:
        order, rank, item, score, lift, and any name and category. The score is the chance of being
        the next item in the cart. Lists of ids are orders 0, 1 and so on, and a product page's
        order is its item.

    Raises:
        InputError: The model was not fitted to purchases, or the table lacks a column.

    Examples:
        >>> shop = tm.fit(tm.read_purchases("examples/orders.csv"), 1)
        >>> shop.also_bought(["P101", "P103"], n=1).select("order", "rank", "item").rows()
        [(0, 1, 'P102')]
    """
    _require_purchases(fit, "carts")
    options = ListOptions.checked(fit._recommender.shelf, n, False, only, exclude, by)
    return pl.concat(fit._recommender.also_bought(carts, options))


def pairs(fit: Fit, items: Any = None) -> pl.DataFrame:
    """The pairs of products that are ordered together, as association rules.

    Each item has up to 100 partners, and at least three customers must have ordered a pair.

    Args:
        items: Give only the rules from these items.

    Returns:
        item, other; the orders that hold both; support, which is their part of all orders;
        confidence, their part of the item's orders; and lift, the confidence over the other's part
        of all orders. The commonest pairs come first. With an item table, name and other_name.

    Raises:
        InputError: The model was not fitted to purchases.

    Examples:
        >>> shop = tm.fit(tm.read_purchases("examples/orders.csv"), 1)
        >>> shop.pairs("P101").select("item", "other").row(0)
        ('P101', 'P102')
    """
    _require_purchases(fit, "pairs")
    return fit._recommender.pairs(items)


def non_products(fit: Fit) -> pl.DataFrame:
    """The log's postage, fees and the like, which lists leave out. They are found by their names.

    Returns:
        item, and any name and category.

    Examples:
        >>> log = pl.DataFrame({"person": [1, 1, 2, 2], "item": ["Mug", "Postage", "Tea", "Mug"]})
        >>> tm.fit(tm.read_purchases(log), 1).non_products()["item"].to_list()
        ['Postage']
    """
    shelf = fit._recommender.shelf
    return shelf.described(
        shelf.labels.take(shelf.non_products).to_frame("item"), shelf.non_products
    )


def segment_value(
    fit: Fit,
    data: Readable | None = None,
    *,
    by: Literal["week", "month", "quarter", "year"] | None = None,
) -> pl.DataFrame:
    """What each segment's customers are worth, counted from their lines.

    A customer counts whole in their main segment, so the rows add up to the log. Those who bought
    nothing that the model knows have a null segment.

    Args:
        data: The customers' histories. By default, the log that was fitted.
        by: Give rows for each such period, of those who ordered in it. Its first day heads the row.

    Returns:
        segment, customers, customer_share, purchases, purchase_share. With orders or times: orders,
        orders_per_customer, purchases_per_order. With amounts: revenue, revenue_share,
        revenue_per_customer, revenue_per_order. With times and no `by`: recency, the mean days (or
        units of time) from a customer's last order to the end of the data.

    Raises:
        InputError: The model is not of purchases, or `by` is given and the data has no dates.

    Examples:
        >>> shop = tm.fit(tm.read_purchases("examples/orders.csv"), 2, starts=1)
        >>> shop.segment_value()["customers"].sum()
        400
    """
    return value.segment_value(fit.estimate, _log(fit, data, "segments' value"), by)


def segment_moves(fit: Fit, data: Readable | None = None) -> pl.DataFrame:
    """How customers move between segments from each month to the next.

    A customer's segment in a month rests on their purchases until then, with a month's weight
    halved for every three that have passed.

    Args:
        data: The customers' histories, with dates. By default, the log that was fitted.

    Returns:
        month; source and target, the segments in the month before and in this one, null for a
        month with no order; customers; and customer_share, their part of that month's source.

    Raises:
        InputError: The model is not of purchases, or the data has no dates.

    Examples:
        >>> shop = tm.fit(tm.read_purchases("examples/orders.csv"), 2, starts=1)
        >>> shop.segment_moves().row(0)[:3]
        (datetime.date(2026, 2, 1), 1, 1)
    """
    return value.segment_moves(fit.estimate, _log(fit, data, "moves between segments"))


def _require_purchases(fit: Fit, what: str) -> None:
    if fit.kind != Purchases.kind:
        raise InputError(f"This model was fitted to {fit.kind}, and only purchases give {what}.")


def _log(fit: Fit, data: Readable | None, what: str) -> Purchases:
    """Over its own items, so that no line is lost."""
    _require_purchases(fit, what)
    log = inputs.people(fit, None) if data is None else inputs.read(fit, data)
    if not isinstance(log, Purchases):
        raise InputError(f"This model was fitted to purchases, so it cannot score {log.kind}.")
    return log
