"""The model itself, as tables."""

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, top
from tastemix.fitted.estimate import Estimate


def by_segment(estimate: Estimate, key: pl.Series, /, **values: Floats) -> pl.DataFrame:
    """A row per segment and value of `key`, from (segments, len(key)) arrays."""
    segment, position = np.divmod(np.arange(estimate.segments * len(key)), len(key))
    columns = {name: np.ravel(array) for name, array in values.items()}
    return pl.DataFrame(
        {"segment": segment + 1, key.name: key.gather(position), **columns}, nan_to_null=True
    )


def with_catalogue(estimate: Estimate, table: pl.DataFrame, item: Ints) -> pl.DataFrame:
    """Add the name and category of each row's item, where an item table gave them."""
    return table if estimate.catalogue is None else table.hstack(estimate.catalogue[item])


def segments(estimate: Estimate) -> pl.DataFrame:
    """segment, share, the name if it was given one, and for LDA its alpha."""
    shares, alpha = estimate.parameters.shares, estimate.parameters.alpha
    table = pl.DataFrame({"segment": np.arange(1, len(shares) + 1), "share": shares})
    if estimate.names:
        table = table.with_columns(name=pl.Series(estimate.names))
    return table if alpha is None else table.with_columns(alpha=alpha)


def tastes(estimate: Estimate) -> pl.DataFrame:
    """segment, item, weight."""
    table = by_segment(estimate, estimate.items.values.alias("item"), weight=estimate.weights)
    return with_catalogue(
        estimate, table, np.tile(np.arange(len(estimate.items)), estimate.segments)
    )


def lift(estimate: Estimate) -> Floats:
    """(segments, items): each weight over the population's."""
    return estimate.weights / estimate.usual


def favourites(estimate: Estimate, count: int) -> list[Ints]:
    """Each segment's heaviest items."""
    return [top(weights, count) for weights in estimate.weights]


def distinctive(estimate: Estimate, count: int) -> list[Ints]:
    """The items that add most to each segment's divergence from the population.

    Lift alone would name rarities, so it is weighed by the root of the item's weight.
    """
    lifts = lift(estimate)
    scores = np.sqrt(estimate.weights) * np.log(np.maximum(lifts, 1))
    tops = [top(score, count) for score in scores]
    return [some[ratio[some] > 1.1] for some, ratio in zip(tops, lifts, strict=True)]
