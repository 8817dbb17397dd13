"""One shopper's lines, where the reader would find nothing in them to clean, count or ask about.

The reader takes some 4 ms however short its table, which is most of a request to a service. So
clean lines become data directly. At the first doubt these functions give None, and leave it to it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.data import Labels, Purchases
from tastemix.data.labels import fold
from tastemix.fitted.estimate import Estimate
from tastemix.readers.tables.times import plain_times

_MOST_LINES = 20_000  # past which the reader is as quick
_NUMBERS = ("quantity", "order", "amount", "price", "discount", "unused")  # a minus may be a return
_SOMEBODY = re.compile(r"[\w.+-]*[\d@][\w.@+-]*")  # unlike "guest" or "NA"


def from_fields(estimate: Estimate, fields: Mapping[str, Sequence[Any]]) -> Purchases | None:
    """From a list for each field of a history. The person is number 0."""
    if fields.keys() - {"item", "time", "quantity"}:
        return None
    time = quantity = None
    if "time" in fields and (time := plain_times(fields["time"])) is None:
        return None
    if "quantity" in fields:
        if not all(type(units) in (int, float) and 0 < units < 1e9 for units in fields["quantity"]):
            return None
        quantity = np.array(fields["quantity"])
    return _purchases(estimate, Labels.numbered(1), fields["item"], time, quantity)


def from_frame(estimate: Estimate, frame: object) -> Purchases | None:
    """From a frame with the model's own columns. It keeps only what a list depends on."""
    reading = estimate.source.reading
    if not (isinstance(frame, pl.DataFrame) and 0 < len(frame) <= _MOST_LINES):
        return None
    if reading.get("layout") != "log" or estimate.design.covariates is not None:
        return None
    roles = [reading["roles"].get(name) for name in frame.columns]
    if not all(map(_is_clean, frame.get_columns(), roles)):
        return None
    cells = dict(zip(roles, frame.get_columns(), strict=True))
    if not {"person", "item"} <= cells.keys():
        return None
    time, quantity = None, _floats(cells["quantity"]) if "quantity" in cells else None
    if "time" in cells and cells["time"].dtype in (pl.Date, pl.Datetime):
        time = cells["time"].to_numpy().astype("M8[us]")
    elif "time" in cells and (time := plain_times(cells["time"].to_list())) is None:
        return None
    return _purchases(
        estimate, Labels(cells["person"][:1]), cells["item"].to_list(), time, quantity
    )


def _is_clean(column: pl.Series, role: str | None) -> bool:
    if role in ("name", "category"):
        return True
    if column.has_nulls():
        return False
    if role == "person":
        an_id = column.dtype.is_integer() or column.dtype == pl.String
        return an_id and bool(_SOMEBODY.fullmatch(str(column[0]))) and (column == column[0]).all()
    if role == "order" and column.dtype == pl.String:
        return not column.str.contains(r"^\s*CN?-?\d").any()  # a credit note
    if role in _NUMBERS and column.dtype.is_numeric():
        values = _floats(column)
        return bool(((values > 0) & (values < 1e9) if role == "quantity" else values >= 0).all())
    return role in ("item", "time")


def _floats(column: pl.Series) -> NDArray[Any]:
    """NumPy has no match for some of Polars's numbers."""
    return column.cast(pl.Float64).to_numpy()


def _purchases(
    estimate: Estimate,
    person: Labels,
    ids: Sequence[Any],
    time: NDArray[Any] | None,
    quantity: NDArray[Any] | None,
) -> Purchases | None:
    count = estimate.source.options.get("count")
    if quantity is not None and count is None:
        return None
    items, item = estimate.items, estimate.items.find(ids)
    if item.min() < 0:  # over their own items, so that the unknown ones are matched or counted
        if not {*map(type, ids)} <= {str, int}:
            return None
        items, item = Labels.encode(pl.Series(list(map(str, ids))))
        if any(not name or name != name.strip() for name in items.values.to_list()):
            return None
        if fold(items.values).n_unique() < len(items):
            return None
    units = np.ones(len(item)) if quantity is None or count != "units" else quantity
    order = np.lexsort((units, item) if time is None else (units, time, item))
    return Purchases(
        people=person,
        weight=np.ones(1),
        items=items,
        item=item[order],
        line_bounds=np.array([0, len(item)]),
        count=units[order].astype(np.float32),
        time=None if time is None else time[order],
    )
