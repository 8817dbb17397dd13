"""What a shop offers, as opposed to what its log lists: no postage, and products yet to sell."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, owners
from tastemix.data import Labels, Purchases
from tastemix.fitted.estimate import Estimate, Part
from tastemix.fitted.non_products import find_non_products
from tastemix.recommend import stored
from tastemix.recommend.keys import keys


class Categories(NamedTuple):
    """The categories of the item table."""

    names: Labels
    of_item: Ints  # -1 where an item has none

    def log(self, data: Purchases) -> Purchases:
        """Conformed data with each item replaced by its category."""
        category = self.of_item[data.item]
        lean = replace(
            data, items=self.names, item=category, catalogue=None, order=None, amount=None
        )
        lean = lean.keep(category >= 0)
        order = np.argsort(keys(owners(lean.line_bounds), lean.item), kind="stable")
        time = None if lean.time is None else lean.time[order]
        return replace(lean, item=lean.item[order], count=lean.count[order], time=time)

    def medians(self, values: Floats) -> Floats:
        """The median of the items' values in each category."""
        table = pl.DataFrame({"category": self.of_item, "value": values}).filter(self.of_item >= 0)
        return table.group_by("category").median().sort("category")["value"].to_numpy()


def categories_of(estimate: Estimate) -> Categories:
    """None at all, if the model has no item table or that has no categories."""
    of_item, catalogue = np.full(len(estimate.items), -1, np.int32), estimate.catalogue
    if catalogue is None or "category" not in catalogue or not catalogue["category"].count():
        return Categories(Labels(pl.Series(dtype=pl.String)), of_item)
    column = catalogue["category"].cast(pl.String)
    names, of_item[column.is_not_null().to_numpy()] = Labels.encode(column.drop_nulls())
    return Categories(names, of_item)


@dataclass(frozen=True, eq=False)
class Assortment(Part):
    """The log's items that are not products, and the item table's products that have no sales.

    An unsold product is taken to sell like the median item of its category, to those who like the
    category. One whose category has no sales either cannot be placed, and is not kept.
    """

    non_products: Ints
    unsold: pl.DataFrame  # item, name and category, as text, sorted by item

    name = "assortment"

    @classmethod
    def of(cls, estimate: Estimate, data: Purchases | None) -> Self:
        """Without the fitted log, everything is a product and nothing is unsold."""
        table = pl.DataFrame(schema=dict.fromkeys(("item", "name", "category"), pl.String))
        if data is None:
            return cls(np.zeros(0, np.int32), table)
        if data.unsold is not None:
            table = pl.concat([table, data.unsold.sort("item").cast(pl.String)], how="diagonal")
            table = table.filter(
                pl.col("category").is_in(categories_of(estimate).names.values.implode())
            )
            table = table.with_columns(pl.col("name").fill_null(pl.col("item")))
            table = table.filter(~find_non_products(table["item"], table))
        found = find_non_products(estimate.items.values, estimate.catalogue)
        return cls(np.flatnonzero(found).astype(np.int32), table)

    def to_arrays(self) -> stored.Arrays:
        texts = {name: np.array(self.unsold[name].to_list(), str) for name in self.unsold.columns}
        return {"non_products": self.non_products} | texts

    @classmethod
    def from_arrays(cls, arrays: stored.Arrays, version: int, estimate: Estimate) -> Self:
        columns, found = ("item", "name", "category"), arrays["non_products"]
        stored.check(arrays, dict.fromkeys(columns, ("U", (len(arrays["item"]),))))
        stored.check(arrays, {"non_products": ("i4", (None,))})
        stored.require(((found >= 0) & (found < len(estimate.items))).all())
        unsold = pl.DataFrame([pl.Series(c, arrays[c].tolist(), pl.String) for c in columns])
        stored.require((categories_of(estimate).names.find(unsold["category"]) >= 0).all())
        return cls(found, unsold)


class Shelf:
    """All that can be listed: the model's items, and after them the unsold products."""

    def __init__(self, estimate: Estimate, assortment: Assortment) -> None:
        self.estimate, self.sold = estimate, len(estimate.items)
        self.non_products, unsold = assortment.non_products, assortment.unsold
        self.categories = categories_of(estimate)
        self.unsold_category = self.categories.names.find(unsold["category"])
        self.labels, self.catalogue = estimate.items, estimate.catalogue
        # Each unsold product's share of sales if it were on offer, and the part of it that lists
        # give it. Most of a long table's unsold rows are discontinued, so a category's split
        # one share, which is the smaller the more of the table is unsold.
        self.typical = self.categories.medians(estimate.usual)[self.unsold_category]
        self.unsold_share = self.typical / np.bincount(self.unsold_category)[self.unsold_category]
        self.unsold_share *= self.sold / (self.sold + len(unsold))
        if len(unsold) and self.catalogue is not None:
            ids = estimate.items.values
            more = unsold["item"].cast(ids.dtype, strict=False)
            if not more.cast(pl.String).equals(unsold["item"]):
                ids, more = ids.cast(pl.String), unsold["item"]
            self.labels = Labels(pl.concat([ids, more]))
            about = unsold.select(self.catalogue.columns)
            self.catalogue = pl.concat([self.catalogue, about], how="vertical_relaxed")

    def __len__(self) -> int:
        return len(self.labels)

    def unsold_scores(self, scores: Floats, unsold: Ints, had: tuple[Ints, Ints]) -> Floats:
        """(rows, unsold): each product's share of sales, times the row's lift for its category.

        The lift is the category's scores over its shares, among the items that are not `had`, or
        among all if none is left.
        """
        from scipy import sparse

        kinds, kind = np.unique(self.unsold_category[unsold - self.sold], return_inverse=True)
        items = np.flatnonzero(np.isin(self.categories.of_item, kinds))
        cells = np.arange(len(items)), kinds.searchsorted(self.categories.of_item[items])
        members = sparse.csr_array((np.ones(len(items)), cells))
        free = np.ones(scores.shape, bool)
        free[had] = False
        free, some, usual = free[:, items], scores[:, items], self.estimate.usual[items]
        left = (free * usual) @ members
        lifts = np.divide(
            (free * some) @ members, left, out=some @ members / (usual @ members), where=left > 0
        )
        shares: Floats = lifts[:, kind] * self.unsold_share[unsold - self.sold]
        return shares

    def items_of(self, column: Ints, unsold: Ints) -> Ints:
        """Places on the shelf, for columns of scores to which these unsold products were added."""
        return np.where(
            column < self.sold, column, np.append(0, unsold)[np.maximum(column - self.sold + 1, 0)]
        )

    def described(self, table: pl.DataFrame, item: Ints) -> pl.DataFrame:
        """The table with each item's name and category, if the item table gave them."""
        return table if self.catalogue is None else table.hstack(self.catalogue[item])
