"""From carts to lists, and the table of association rules."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints, bounds_of, owners, top
from tastemix.data import Labels
from tastemix.errors import InputError
from tastemix.estimation.executors import on_all_cores
from tastemix.readers.columns.catalogue import item_column
from tastemix.readers.columns.ids import encode
from tastemix.readers.framework import Draft, Request
from tastemix.readers.purchases import USUAL
from tastemix.readers.tables.load import side_table
from tastemix.recommend.assortment import Shelf
from tastemix.recommend.carts.model import CartModel
from tastemix.recommend.filters import ListOptions, is_file, positions, say_unknown
from tastemix.recommend.keys import distinct, keys, unpacked
from tastemix.recommend.top_k import filled, top_k

_SCORES = 600_000  # carts x items held at once
# See `_drop_unrelated_best_sellers`. On weeks 38-45 of Complete Journey these took the commonest
# item from 96% of the 500 busiest pages to 33%, for 6% of NDCG@10. A lift of 1.5 gave 30% for 8%;
# with 30 orders in place of 100 the cost nearly doubled; 20 best sellers did as 10.
_BEST_SELLERS, _LEAST_LIFT, _ENOUGH_ORDERS = 10, 1.2, 100
_WIDE_CHOICE = 100  # items to choose among; with fewer, any list must repeat them


class Carts(NamedTuple):
    """Compressed rows of distinct places on the shelf."""

    orders: Labels
    bounds: Ints
    item: Ints

    @classmethod
    def read(cls, shelf: Shelf, source: Any) -> "Carts":
        """From ids, a list of lists, or a table. With None, each product alone is a cart."""
        if source is None:
            products = np.setdiff1d(np.arange(len(shelf)), shelf.non_products)
            return cls(Labels(shelf.labels.take(products)), np.arange(len(products) + 1), products)
        if isinstance(source, dict):
            raise InputError("Give carts as a list of item ids, or as a table of order and item.")
        a_file = isinstance(source, str) and shelf.labels.find([source])[0] < 0 and is_file(source)
        if a_file or isinstance(source, os.PathLike) or hasattr(source, "columns"):
            orders, cart, ids, code = _in_table(shelf, source)
        else:
            carts = list(source) if _is_list(source) else [source]
            carts = carts if carts and all(map(_is_list, carts)) else [carts]
            ids, orders = [item for cart in carts for item in cart], Labels.numbered(len(carts))
            cart, code = owners(bounds_of(np.array([*map(len, carts)]))), np.arange(len(ids))
        found = positions(shelf.labels, ids)
        say_unknown([ids[at] for at in np.flatnonzero(found < 0)], "in the carts")
        item = np.append(found, -1)[code]
        cart, item = unpacked(distinct(keys(cart, item)[(item >= 0) & (cart >= 0)]))
        return cls(orders, cart.searchsorted(np.arange(len(orders) + 1)), item)


def cart_lists(
    model: CartModel, shelf: Shelf, carts: Carts, options: ListOptions
) -> Iterator[pl.DataFrame]:
    """At least one frame. Each holds whole lists, and orders come sorted."""
    from scipy import sparse

    category = np.append(shelf.categories.of_item, shelf.unsold_category)
    shares = shelf.unsold_share[options.unsold - shelf.sold]

    def block(rows: slice) -> tuple[Any, ...]:
        bounds = carts.bounds[rows.start : rows.stop + 1]
        cart, item, count = owners(bounds), carts.item[bounds[0] : bounds[-1]], len(bounds) - 1
        sold = item < shelf.sold
        held = cart[sold], item[sold].astype(np.int32)
        table = sparse.csr_array((np.ones(len(held[0]), np.float32), held), (count, shelf.sold))
        scores = model.scores(table, model.kinds(cart, category[item], count))
        usual = model.usual(table)
        for chances in (scores, usual):
            chances[held] = 0
            chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1e-30)
        if len(options.unsold):
            unsold = shelf.unsold_scores(scores, options.unsold, held)
            own = np.isin(keys(np.arange(count)[:, None], options.unsold), keys(cart, item))
            scores = np.hstack([scores, np.minimum(unsold, 1) * ~own], dtype=np.float32)
            usual = np.hstack([usual, np.tile(shares, (count, 1))], dtype=np.float32)
        scores[:, options.barred] = 0
        if shelf.sold - len(options.barred) >= _WIDE_CHOICE:
            _drop_unrelated_best_sellers(scores, usual, table, model, options.barred)
        order = scores / np.maximum(usual, 1e-30) if options.by_lift else scores
        row, place, column = filled(top_k(order, options.n))
        score = scores[row, column].astype(np.float64)
        return row + rows.start, place, column, score, score / usual[row, column]

    def part(first: int) -> pl.DataFrame:
        starts = range(first, min(first + 16 * step, max(len(carts.orders), 1)), step)
        blocks = [block(slice(start, start + step)) for start in starts]
        cart, place, column, score, lift = map(np.concatenate, zip(*blocks, strict=True))
        item = shelf.items_of(column, options.unsold)
        ids = {"order": carts.orders.take(cart), "rank": place + 1, "item": shelf.labels.take(item)}
        figures = {"score": score, "lift": lift}
        return shelf.described(pl.DataFrame(ids | figures), item)

    step = max(_SCORES // (shelf.sold + len(options.unsold)), 1)
    return on_all_cores(part, range(0, max(len(carts.orders), 1), 16 * step))


def association_rules(model: CartModel, shelf: Shelf, wanted: Bools | None) -> pl.DataFrame:
    """Support, confidence and lift (Agrawal, Imielinski and Swami 1993; Brin et al. 1997)."""
    item, other, both = owners(model.pairs.bounds), model.pairs.partner, model.pairs.orders
    product = np.ones(len(shelf), bool)
    product[shelf.non_products] = False
    kept = np.flatnonzero((product if wanted is None else wanted)[item] & product[other])
    kept = kept[np.lexsort((other[kept], item[kept], -both[kept]))]
    item, other, both = item[kept], other[kept], both[kept].astype(np.float64)
    table = pl.DataFrame(
        {
            "item": shelf.labels.take(item),
            "other": shelf.labels.take(other),
            "orders": both.round().astype(np.int64),
            "support": both / model.total,
            "confidence": both / model.orders[item],
            "lift": both / model.orders[item] * model.total / model.orders[other],
        }
    )
    if shelf.catalogue is None or "name" not in shelf.catalogue:
        return table
    names = shelf.catalogue["name"]
    return table.with_columns(name=names.gather(item), other_name=names.gather(other))


def _drop_unrelated_best_sellers(
    scores: Floats, usual: Floats, carts: Any, model: CartModel, barred: Ints
) -> None:
    """On a product's page, zero the best sellers that are hardly likelier than on any other.

    They would fill every page. A product with few orders keeps them, as it has little else to show.
    """
    sales = model.orders.copy()
    sales[barred] = -1
    pages = (np.diff(carts.indptr) == 1) & (carts @ model.orders >= _ENOUGH_ORDERS)
    cells = np.ix_(pages, top(sales, _BEST_SELLERS))
    scores[cells] *= scores[cells] >= _LEAST_LIFT * usual[cells]


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def _in_table(shelf: Shelf, source: object) -> tuple[Labels, Ints, list[Any], Ints]:
    """The orders and each row's, then the distinct item ids and each row's."""
    table, remembered = side_table(source), shelf.estimate.source.options
    draft = Draft(table, Request("purchases", USUAL))
    heading = next(iter(table.matches("item")), None) or remembered.get("item")
    named = table.matches("order") or table.matches(remembered.get("order") or "order")
    order = next(iter(named), None) or draft.usual("order")
    item = item_column(table, heading if table.matches(heading) else draft.usual("item"))
    if order == item or (order is None and set(draft.others()) - {item, draft.usual("quantity")}):
        raise InputError(
            f"{table.name} needs columns called 'order' and 'item'. {table.contents()}"
        )
    ids, code = encode(table, table.cells(item))
    if order is None:
        return Labels.numbered(1), np.zeros(len(code), np.int32), ids.values.to_list(), code
    return *encode(table, table.cells(order)), ids.values.to_list(), code
