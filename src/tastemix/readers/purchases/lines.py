"""From coded lines, in any order and with returns among them, to `Purchases`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats, Ints, owners, run_bounds, take_groups
from tastemix.data import Labels
from tastemix.data.labels import factorize, in_blocks, occurring, recode, spread
from tastemix.messages import Notice
from tastemix.readers.columns.sorting import order_by, sort_keys
from tastemix.readers.tables.notices import counting

MOST_UNITS = 1e15  # on one line; sums of such counts stay far inside float32

_Key = tuple[Ints, Callable[[Ints], NDArray[Any]]]


class Coded(NamedTuple):
    """A value for each line, as positions among values that may repeat."""

    values: NDArray[Any]
    codes: Ints

    def each(self) -> NDArray[Any]:
        """The value of each line."""
        return self.values[self.codes]

    def as_key(self) -> _Key:
        """Small whole numbers that sort as the values do, and the way back from them."""
        if self.values.dtype.kind == "M" and len(self.values) > 100_000:  # too many to sort twice
            return self._as_ticks()
        values, position = np.unique(self.values, return_inverse=True)
        small = position.astype(np.int16 if len(values) < 2**15 else np.int32)
        return spread(small, self.codes), lambda key: spread(values, key)

    def _as_ticks(self) -> _Key:
        """Times as seconds since the first, or as microseconds if that would lose anything."""
        micro, fractions = self.values.view(np.int64), set()
        in_blocks(len(micro), lambda p: fractions.add((micro[p] // 10**6 * 10**6 < micro[p]).any()))
        first, step = micro.min(), 1 if any(fractions) else 10**6
        wide = (micro.max() - first) // step >= 2**31
        ticks: Ints = np.empty(len(self.codes), np.int64 if wide else np.int32)
        in_blocks(len(ticks), lambda p: np.copyto(ticks[p], (micro[self.codes[p]] - first) // step))

        def times(key: Ints) -> NDArray[Any]:
            moments = np.empty(len(key), np.int64)
            in_blocks(len(key), lambda p: np.add(key[p] * np.int64(step), first, out=moments[p]))
            return moments.view("M8[us]")

        return ticks, times


class Lines(NamedTuple):
    people: int  # how many there are
    person: Ints
    items: Labels
    item: Ints
    quantity: Coded | None = None  # negative for a return
    time: Coded | None = None
    order: Ints | None = None
    amount: Floats | None = None

    def fields(self, units: bool, notes: list[Notice]) -> dict[str, Any]:
        """The items and the sorted lines of `Purchases`. Returns cancel earlier purchases."""
        person, quantity, amount = self.person, self.quantity, self.amount
        keys = {"time": self.time.as_key()} if self.time else {}
        if quantity and (quantity.values <= 0).any():
            lines, left = self._settled(quantity, keys["time"][0] if keys else None, notes)
            person = person.copy()
            person[lines[left <= 1e-30]] = self.people  # nobody, who sorts last
            if amount is not None:  # what came back brought no money in
                amount, bought = amount.copy(), quantity.values[quantity.codes[lines]]
                amount[lines] *= left / np.where(bought > 0, bought, 1)
            if units:
                codes: Ints = quantity.codes.astype(np.int64)
                codes[lines] = np.arange(len(lines)) + len(quantity.values)
                quantity = Coded(np.append(quantity.values, left), codes)
        if self.order is not None:
            keys["order"] = self.order, lambda key: key.astype(np.int32, copy=False)
        if quantity and units:
            keys["count"] = Coded(quantity.values.astype(np.float32), quantity.codes).as_key()
        if amount is not None:
            sums, codes = factorize(pl.Series(amount + 0.0))
            keys["amount"] = Coded(sums.to_numpy(), codes).as_key()
        small = (key for key, _ in keys.values())
        bounds, item, *ordered = sort_keys(person, self.item, *small, groups=self.people)
        item = item[: bounds[-1]].astype(np.int32, copy=False)
        columns = {n: keys[n][1](key[: len(item)]) for n, key in zip(keys, ordered, strict=True)}
        sold = occurring(item, len(self.items))
        return {
            "items": self.items if sold.all() else Labels(self.items.values.filter(sold)),
            "item": recode(item, np.cumsum(sold, dtype=np.int32) - 1),
            "line_bounds": bounds,
            "count": columns["count"] if "count" in columns else np.ones(len(item), np.float32),
            **{name: columns.get(name) for name in ("time", "order", "amount")},
        }

    def _settled(
        self, quantity: Coded, time: Ints | None, notes: list[Notice]
    ) -> tuple[Ints, Floats]:
        """The lines that a return or a zero may touch, and the units that are left of each."""

        def cell(lines: Ints | slice) -> Ints:
            return self.person[lines] * np.int64(len(self.items)) + self.item[lines]

        def slot(lines: Ints | slice) -> Ints:
            return (cell(lines) * 0x1E3779B97F4A7C15 >> 40) & len(marked) - 1

        # A hash of person and item finds those lines, and a few more, with no sort of the rest.
        marked, touched = np.zeros(2**21, bool), spread(quantity.values <= 0, quantity.codes)
        marked[slot(np.flatnonzero(touched))] = True
        in_blocks(len(touched), lambda part: np.copyto(touched[part], marked[slot(part)]))
        lines = np.flatnonzero(touched)
        units = quantity.values[quantity.codes[lines]].astype(np.float64)
        # Negated, so that returns sort after the purchases of the same moment.
        minus = np.unique(-units, return_inverse=True)[1]
        order = order_by(cell(lines), *([] if time is None else [time[lines]]), minus)
        return lines[order], _after_returns(units[order], cell(lines[order]), notes)


def _after_returns(quantity: Floats, cell: Ints, notes: list[Notice]) -> Floats:
    """What is left of each line when every return has taken back the latest units before it."""
    void = np.flatnonzero(quantity <= 0)
    returns = void[quantity[void] < 0]
    if zeros := len(void) - len(returns):
        notes.append(counting("no-units", "Dropped {lines} with a quantity of 0.", lines=zeros))
    if not len(returns):
        return quantity
    cells = cell[returns][run_bounds(cell[returns])[:-1]]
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
        fact = "Set {returns} against earlier purchases, which cancelled {lines} in full."
        notes.append(counting("returns", fact, returns=matched, lines=gone))
    if lone := len(returns) - matched:
        fact = "Dropped {returns} with no earlier purchase to cancel."
        notes.append(counting("lone-returns", fact, returns=lone))
    quantity[lines] = left
    return quantity
