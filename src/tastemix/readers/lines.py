"""From coded lines, in any order and with returns among them, to `Purchases`."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats, Ints, keep_elements, owners, run_bounds, take_groups
from tastemix.data import Labels
from tastemix.errors import counted
from tastemix.readers.sorting import sort_keys


class Coded(NamedTuple):
    """A value for each line, as positions among a few values, which may repeat."""

    values: NDArray[Any]
    codes: Ints

    def in_order(self, descending: bool = False) -> "Coded":
        """The same, with distinct values in order, so that the codes sort as the values do."""
        values, position = np.unique(self.values, return_inverse=True)
        if descending:
            values, position = values[::-1], len(values) - 1 - position
        return Coded(values, position.astype(np.int32).take(self.codes))


class Lines(NamedTuple):
    people: int  # how many there are
    person: Ints
    items: Labels
    item: Ints
    quantity: Coded | None = None  # negative for a return
    time: Coded | None = None

    def fields(self, units: bool, notes: list[str]) -> dict[str, Any]:
        """The items and the sorted lines of `Purchases`. Returns cancel earlier purchases."""
        time = self.time and self.time.in_order()
        quantity = self.quantity and self.quantity.in_order(descending=True)  # returns come last
        keys = [coded.codes for coded in (time, quantity) if coded]
        person, item, *keys = sort_keys(self.person, self.item, *keys)
        bounds = np.searchsorted(person, np.arange(self.people + 1, dtype=np.int32))
        times = time.values.take(keys[0]) if time else None
        items, count = self.items, np.ones(len(item), np.float32)
        if quantity and (units or (quantity.values <= 0).any()):
            left = _after_returns(quantity.values.take(keys[-1]), bounds, item, notes)
            count = left.astype(np.float32) if units else count
            if not (bought := (left > 0) & (count > 0)).all():
                bounds, item, count = keep_elements(bounds, bought), item[bought], count[bought]
                times = None if times is None else times[bought]
                sold, item = Labels.encode(pl.Series(item))
                items = Labels(items.values.gather(sold.values))
        return {"items": items, "item": item, "line_bounds": bounds, "count": count, "time": times}


def _after_returns(quantity: Floats, bounds: Ints, item: Ints, notes: list[str]) -> Floats:
    """What is left of each line when every return has taken back the latest units before it."""
    if zeros := int(np.count_nonzero(quantity == 0)):
        notes.append(f"Dropped {counted(zeros, 'line')} with a quantity of 0.")
    returns = np.flatnonzero(quantity < 0)
    if not len(returns):
        return quantity
    cells = run_bounds(owners(bounds), item)
    taken, lines = take_groups(cells, np.unique(np.searchsorted(cells, returns, "right") - 1))
    # Units stack up as they are bought. One stays if the stack never again falls below it.
    height, units = pl.col("height"), pl.col("units")
    below, lowest_later = height - units, height.cum_min(reverse=True).over("cell")
    stack = (
        pl.DataFrame({"cell": owners(taken), "units": quantity[lines]})
        .with_columns(height=units.cum_sum().over("cell"))
        .select(
            left=(lowest_later - below).round(9).clip(lower_bound=0),
            unmatched=(units < 0)
            & (
                below.round(9)
                <= height.cum_min().shift().over("cell").fill_null(0).clip(upper_bound=0).round(9)
            ),
        )
    )
    left, unmatched = stack["left"].to_numpy(), int(stack["unmatched"].sum())
    if matched := len(returns) - unmatched:
        gone = int(np.count_nonzero((quantity[lines] > 0) & (left == 0)))
        notes.append(
            f"Set {counted(matched, 'return')} against earlier purchases, "
            f"which cancelled {counted(gone, 'line')} in full."
        )
    if unmatched:
        notes.append(f"Dropped {counted(unmatched, 'return')} with no earlier purchase to cancel.")
    quantity[lines] = left
    return quantity
