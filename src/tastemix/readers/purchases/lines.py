"""From coded lines, in any order and with returns among them, to `Purchases`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats, Ints, owners, take_groups
from tastemix.data import Labels
from tastemix.data.labels import occurring, recode, spread
from tastemix.errors import counted
from tastemix.readers.columns.sorting import sort_keys


class Coded(NamedTuple):
    """A value for each line, as positions among values that may repeat."""

    values: NDArray[Any]
    codes: Ints

    def as_key(self) -> tuple[Ints, Callable[[Ints], NDArray[Any]]]:
        """Small whole numbers that sort as the values do, and the way back from them."""
        values = self.values
        if values.dtype.kind == "M" and len(values) > 100_000:  # too many times to sort twice
            first = values.min()
            ticks = (values - first).view(np.int64)
            step = 1 if (ticks % 1_000_000).any() else 1_000_000
            return spread(
                ticks // step, self.codes
            ), lambda key: first + (key * step).view("m8[us]")
        values, position = np.unique(values, return_inverse=True)
        small = position.astype(np.uint8 if len(values) < 256 else np.int32)
        return spread(small, self.codes), lambda key: spread(values, key)


class Lines(NamedTuple):
    people: int  # how many there are
    person: Ints
    items: Labels
    item: Ints
    quantity: Coded | None = None  # negative for a return
    time: Coded | None = None

    def fields(self, units: bool, notes: list[str]) -> dict[str, Any]:
        """The items and the sorted lines of `Purchases`. Returns cancel earlier purchases."""
        width = len(self.items).bit_length()
        cell: Ints = self.person.astype(np.int64)
        cell <<= width
        cell |= self.item
        coded = {"time": self.time}
        if self.quantity and (units or (self.quantity.values <= 0).any()):
            # Negated, so that returns sort after the purchases of the same moment.
            values = -self.quantity.values
            exact = (values.astype(np.float32) == values).all()
            coded["minus"] = Coded(
                values.astype(np.float32) if exact else values, self.quantity.codes
            )
        keys = {name: column.as_key() for name, column in coded.items() if column}
        cell, *ordered = sort_keys(cell, *(key for key, _ in keys.values()))
        columns = dict(zip(keys, ordered, strict=True))
        count = None
        if "minus" in keys:
            quantity = keys["minus"][1](columns.pop("minus"))
            left = _after_returns(np.negative(quantity, out=quantity), cell, notes)
            bought = left > 1e-30
            count = left[bought].astype(np.float32) if units else None
            if not bought.all():
                cell, columns = cell[bought], {name: key[bought] for name, key in columns.items()}
        item = cell.astype(np.int32)
        item &= (1 << width) - 1
        sold = occurring(item, len(self.items))
        return {
            "items": Labels(self.items.values.filter(sold)),
            "item": recode(item, np.cumsum(sold, dtype=np.int32) - 1),
            "line_bounds": cell.searchsorted(np.arange(self.people + 1) << width),
            "count": np.ones(len(item), np.float32) if count is None else count,
            "time": keys["time"][1](columns["time"]) if self.time else None,
        }


def _after_returns(quantity: Floats, cell: Ints, notes: list[str]) -> Floats:
    """What is left of each line when every return has taken back the latest units before it."""
    void = np.flatnonzero(quantity <= 0)
    returns = void[quantity[void] < 0]
    if zeros := len(void) - len(returns):
        notes.append(f"Dropped {counted(zeros, 'line')} with a quantity of 0.")
    if not len(returns):
        return quantity
    cells = np.unique(cell[returns])
    edges = cell.searchsorted(np.stack([cells, cells + 1], axis=1).ravel())
    taken, lines = take_groups(edges, np.arange(0, len(edges), 2))
    # Units stack up as they are bought. One stays if the stack never again falls below it.
    units, height = pl.col("units"), pl.col("height")
    below, floor = height - units, height.cum_min().shift(fill_value=0).clip(upper_bound=0)
    left, unmatched = (
        pl.DataFrame({"cell": owners(taken), "units": quantity[lines].astype(np.float64)})
        .with_columns(height=units.cum_sum().over("cell"))
        .select(
            left=(height.cum_min(reverse=True).over("cell") - below).round(9).clip(lower_bound=0),
            unmatched=(units < 0) & (below < floor.over("cell") + 1e-9),
        )
    )
    if matched := len(returns) - int(unmatched.sum()):
        gone = int(np.count_nonzero((quantity[lines] > 0) & (left.to_numpy() == 0)))
        cancelled = f", which cancelled {counted(gone, 'line')} in full" if gone else ""
        notes.append(f"Set {counted(matched, 'return')} against earlier purchases{cancelled}.")
    if lone := len(returns) - matched:
        notes.append(f"Dropped {counted(lone, 'return')} with no earlier purchase to cancel.")
    quantity[lines] = left
    return quantity
