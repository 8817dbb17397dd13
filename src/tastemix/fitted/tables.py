"""The model itself, as tables."""

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, top
from tastemix.data import Purchases
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.non_products import find_non_products


def by_segment(keys: pl.DataFrame, columns: dict[str, Floats]) -> pl.DataFrame:
    """A row per segment and row of `keys`, from (segments, keys) arrays. NaN becomes null."""
    values = [pl.Series(name, np.ravel(array), nan_to_null=True) for name, array in columns.items()]
    segment, key = np.divmod(np.arange(len(values[0])), len(keys))
    return pl.DataFrame([pl.Series("segment", segment + 1), *keys[key], *values])


def with_everybody(keys: pl.DataFrame, columns: dict[str, Floats]) -> pl.DataFrame:
    """`by_segment`, for arrays that start with a row for everybody, whose segment is null."""
    return by_segment(keys, columns).with_columns((pl.col("segment") - 1).replace(0, None))


def by_item(estimate: Estimate, columns: dict[str, Floats], key: str = "item") -> pl.DataFrame:
    """`by_segment`, for (segments, items) arrays."""
    table = by_segment(estimate.items.values.to_frame(key), columns)
    item = np.tile(np.arange(len(estimate.items)), estimate.segments)
    return with_catalogue(estimate, table, item)


def item_keys(estimate: Estimate, item: Ints) -> pl.DataFrame:
    """The id, and any name and category, of the items at these positions."""
    return with_catalogue(estimate, estimate.items.take(item).to_frame("item"), item)


def with_catalogue(estimate: Estimate, table: pl.DataFrame, item: Ints) -> pl.DataFrame:
    """Add the name and category of each row's item, where an item table gave them."""
    return table if estimate.catalogue is None else table.hstack(estimate.catalogue[item])


def segments(estimate: Estimate) -> pl.DataFrame:
    """segment, share, the name if it was given one, and for LDA its alpha."""
    shares = estimate.parameters.shares
    table = pl.DataFrame({"segment": np.arange(1, len(shares) + 1), "share": shares})
    if estimate.names:
        table = table.with_columns(name=pl.Series(estimate.names))
    return table.with_columns(**estimate.parameters.segment_prior.columns())


def tastes(estimate: Estimate) -> pl.DataFrame:
    """segment, item, weight."""
    table = by_item(estimate, {"weight": estimate.weights})
    return table.filter(np.arange(len(table)) % len(estimate.items) != estimate.utility.anchor)


def lift(estimate: Estimate) -> Floats:
    """(segments, items): each weight over the population's."""
    return estimate.weights / estimate.usual


def favourites(estimate: Estimate, count: int) -> list[Ints]:
    """Each segment's heaviest items."""
    listed = _shown(estimate)
    return [listed[top(weights[listed], count)] for weights in estimate.weights]


def distinctive(estimate: Estimate, count: int) -> list[Ints]:
    """The items that add most to each segment's divergence from the population.

    Lift alone would name rarities, so it is weighed by the root of the item's weight.
    """
    lifts = lift(estimate)
    scores = np.sqrt(estimate.weights) * np.log(np.maximum(lifts, 1))
    listed = _shown(estimate)
    tops = [listed[top(score[listed], count)] for score in scores]
    return [some[ratio[some] > 1.1] for some, ratio in zip(tops, lifts, strict=True)]


def _shown(estimate: Estimate) -> Ints:
    """The items that may describe a segment. Postage says nothing of anybody's taste."""
    listed = estimate.utility.listed(len(estimate.items))
    if estimate.design.kind != Purchases.kind:
        return listed
    return listed[~find_non_products(estimate.items.values, estimate.catalogue)[listed]]
