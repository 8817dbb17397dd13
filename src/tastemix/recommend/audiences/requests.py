"""From the products and categories that a user names to the table of their audiences."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints, take_groups
from tastemix.data import Labels, Purchases
from tastemix.errors import InputError, listed
from tastemix.recommend.assortment import Shelf
from tastemix.recommend.audiences.lists import Period, likeliest
from tastemix.recommend.audiences.model import ResponseModel
from tastemix.recommend.filters import ids_in, positions, say_unknown


class Offers(NamedTuple):
    """What was asked for, once each and in the order given."""

    item: Ints  # the place on the shelf, or -1 for a category
    category: Ints  # for a category or an unsold product, and otherwise -1

    @classmethod
    def named(cls, shelf: Shelf, items: Any) -> "Offers":
        """Each is an item's id, or else a category, or else the name of just one item."""
        ids = ids_in(shelf, items)
        item = positions(shelf.labels, ids)
        category = np.where(item < 0, positions(shelf.categories.names, ids), -1)
        lost = np.flatnonzero((item < 0) & (category < 0))
        if len(lost) and shelf.catalogue is not None and "name" in shelf.catalogue:
            names = shelf.catalogue["name"].cast(pl.String)
            single = np.flatnonzero(names.is_unique() & names.is_not_null())
            found = positions(Labels(names.gather(single)), [ids[at] for at in lost])
            item[lost] = np.append(single, -1)[found]
        known = (item >= 0) | (category >= 0)
        if not known.any():
            raise InputError(
                f"The model has no item or category {listed(ids)}. Its items are "
                f"{listed(shelf.labels.values, 3)}."
                if ids
                else "Name at least one item or category."
            )
        say_unknown([ids[at] for at in np.flatnonzero(~known)], "to find an audience for")
        unsold = item >= shelf.sold
        category[unsold] = shelf.unsold_category[item[unsold] - shelf.sold]
        return cls(*np.array(list(dict.fromkeys(zip(item[known], category[known], strict=True)))).T)


def audience_table(
    shelf: Shelf,
    model_for: Callable[[bool], ResponseModel],
    offers: Offers,
    data: Purchases,
    n: int,
    repeats: bool,
    length: float | None,
) -> tuple[pl.DataFrame, Period]:
    """`model_for(True)` is the categories' model. Only those that are needed are asked for."""
    unsold, whole = offers.item >= shelf.sold, offers.item < 0
    share = np.ones(len(unsold))
    if unsold.any():  # it takes a typical item's part of all that is bought in its category
        usual = np.bincount(shelf.categories.of_item + 1, shelf.estimate.usual)[1:]
        typical = shelf.typical[offers.item[unsold] - shelf.sold]
        share[unsold] = typical / (usual[offers.category[unsold]] + typical)
    by_category = shelf.categories.log(data) if (unsold | whole).any() else data
    parts, period = [], None
    for group, grouped, again in (
        (~unsold & ~whole, False, repeats),
        (whole, True, repeats),
        (unsold, True, True),
    ):
        if not len(offer := np.flatnonzero(group)):
            continue
        model = model_for(grouped)
        period = Period.of(model, length)
        columns, like = np.unique(
            (offers.category if grouped else offers.item)[offer], return_inverse=True
        )
        found = likeliest(model, by_category if grouped else data, columns, n, again)
        bounds, rows = take_groups(found.column.searchsorted(np.arange(len(columns) + 1)), like)
        offer = offer.repeat(np.diff(bounds))
        rate = found.rate[rows] * share[offer] * period.stretch
        parts.append((offer, found.place[rows], found.person[rows], -np.expm1(-rate)))
    offer, place, person, score = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(offer, kind="stable")
    table = _described(shelf, offers)[offer[order]]
    customers = {
        "rank": place[order] + 1,
        "person": data.people.take(person[order]),
        "score": score[order],
    }
    assert period is not None
    return table.select("item").hstack(pl.DataFrame(customers)).hstack(table.drop("item")), period


def _described(shelf: Shelf, offers: Offers) -> pl.DataFrame:
    """A row for each offer. With a category among them, every id becomes text."""
    item = np.maximum(offers.item, 0)
    table = shelf.described(shelf.labels.take(item).to_frame("item"), item)
    if (offers.item >= 0).all():
        return table
    name = shelf.categories.names.take(np.maximum(offers.category, 0))
    return table.select(
        pl.when(pl.Series(offers.item < 0)).then(name).otherwise(pl.col(c).cast(pl.String)).alias(c)
        for c in table.columns
    )
