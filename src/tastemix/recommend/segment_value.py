"""What each segment's customers are worth: recency, frequency and money, and how they move."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, bounds_of, owners, run_bounds
from tastemix.data import Labels, Purchases
from tastemix.errors import InputError
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.runs import by_load
from tastemix.fitted.scoring import conform, posteriors
from tastemix.messages import Option
from tastemix.recommend.orders import DAY, orders_of, times_of

PERIODS = {"week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_LINES = 2_000_000  # held at once
# One month's few purchases would move people about by chance, so earlier months count too.
_HALF_LIFE = 3  # months


def segment_value(estimate: Estimate, data: Purchases, by: str | None) -> pl.DataFrame:
    """Each customer counts whole, in the segment that `assign` gives them from all their lines."""
    if by is not None and by not in PERIODS:
        raise InputError(f"by must be week, month, quarter or year, not {by!r}.")
    if by is not None:
        _require_dates(data)
    groups = [by, "segment"] if by else ["segment"]
    people = pl.concat(_customers(estimate, part, by) for part in _parts(data))
    weight, last = pl.col("weight"), pl.col("last")
    end = last.max().over(by) if by else last.max()
    people = people.with_columns(idle=(end - last) / (DAY if _dated(data) else 1))
    sums = people.group_by(groups).agg(
        (pl.col("orders", "purchases", "revenue", "idle") * weight).sum(), customers=weight.sum()
    )

    def share(name: str) -> pl.Expr:
        return pl.col(name) / (pl.col(name).sum().over(by) if by else pl.col(name).sum())

    customers, orders, revenue = map(pl.col, ("customers", "orders", "revenue"))
    columns = {
        "customers": customers.round().cast(pl.Int64),
        "customer_share": share("customers"),
        "purchases": pl.col("purchases").round().cast(pl.Int64),
        "purchase_share": share("purchases"),
    }
    # A figure that the log cannot support is left out.
    has_orders = data.order is not None or data.time is not None
    if has_orders:
        columns["orders"] = orders.round().cast(pl.Int64)
        columns["orders_per_customer"] = orders / customers
        columns["purchases_per_order"] = pl.col("purchases") / orders
    if data.amount is not None:
        columns |= {"revenue": revenue, "revenue_share": share("revenue")}
        columns["revenue_per_customer"] = revenue / customers
        columns |= {"revenue_per_order": revenue / orders} if has_orders else {}
    if data.time is not None and by is None:
        columns["recency"] = pl.col("idle") / customers
    table = sums.filter(customers > 0).sort(groups, nulls_last=True).select(*groups, **columns)
    if estimate.names:
        names = pl.Series("name", estimate.names).gather(table["segment"] - 1)
        table = table.insert_column(len(groups), names)
    return table.fill_nan(None)


def segment_moves(estimate: Estimate, data: Purchases) -> pl.DataFrame:
    """A customer's segment in a month rests on their purchases until then, the latest most."""
    _require_dates(data)
    months = pl.concat(_months(estimate, part) for part in _parts(data))
    first, last = months["month"].min(), months["month"].max()
    before = months.select("person", pl.col("month") + 1, source="target", earlier="weight")
    moves = months.join(before, on=["person", "month"], how="full", coalesce=True)
    moves = moves.filter(pl.col("month").is_between(pl.lit(first), pl.lit(last), "right"))
    groups, customers = ["month", "source", "target"], pl.col("customers")
    table = moves.group_by(groups).agg(customers=pl.coalesce("weight", "earlier").sum())
    table = table.filter(customers > 0).sort(groups, nulls_last=True)
    return table.with_columns(
        customers.round().cast(pl.Int64),
        month=table["month"].to_numpy().astype("datetime64[M]").astype("datetime64[D]"),
        customer_share=customers / customers.sum().over("month", "source"),
    )


def _parts(data: Purchases) -> Iterator[Purchases]:
    if not len(data.item):
        raise InputError(f"{data.source.name} has no purchases.")
    return (data.take(people) for people in by_load(data.line_bounds, _LINES))


def _customers(estimate: Estimate, data: Purchases, by: str | None) -> pl.DataFrame:
    """A row for each customer, or with `by` for each period in which they ordered."""
    person, found = (
        owners(data.line_bounds),
        posteriors(estimate, conform(estimate, data, quiet=True)),
    )
    lines = pl.DataFrame(
        {
            "order": orders_of(data),
            "person": person,
            "purchases": data.count.astype(np.float64),
            "revenue": np.zeros(len(person)) if data.amount is None else np.nan_to_num(data.amount),
            "last": times_of(data),
        }
    )
    sums = pl.col("purchases", "revenue").sum(), pl.col("last").max()
    orders, groups = lines.group_by("order", "person", maintain_order=True).agg(sums), ["person"]
    if by is not None:
        start = pl.col("last").cast(pl.Int64).cast(pl.Datetime("us")).dt.truncate(PERIODS[by])
        orders, groups = orders.with_columns(start.dt.date().alias(by)), ["person", by]
    table = orders.group_by(groups, maintain_order=True).agg(*sums, orders=pl.len())
    row = table["person"].to_numpy()
    segment = _segments(found.membership * found.evidence[:, None]).gather(row)
    return table.with_columns(segment=segment, weight=data.weight[row])


def _months(estimate: Estimate, data: Purchases) -> pl.DataFrame:
    """A row for each month in which a customer ordered, with their segment then as `target`."""
    data = conform(estimate, replace(data, order=None, amount=None), quiet=True)
    assert data.time is not None
    person, month = owners(data.line_bounds), data.time.astype("datetime64[M]").view(np.int64)
    order = np.lexsort((month, person))
    bounds = run_bounds(person[order], month[order]) if len(order) else np.zeros(1, np.int64)
    person, month = person[order][bounds[:-1]], month[order][bounds[:-1]]
    visits = replace(
        data.take(np.zeros(0, np.int64)),
        people=Labels.numbered(len(person)),
        weight=np.ones(len(person)),
        columns=None if data.columns is None else data.columns[person],
        line_bounds=bounds,
        item=data.item[order],
        count=data.count[order],
        time=None,
    )
    found = posteriors(estimate, visits)
    standing = _smoothed(found.membership * found.evidence[:, None], person, month)
    columns = {"person": data.people.take(person), "month": month, "weight": data.weight[person]}
    return pl.DataFrame(columns | {"target": _segments(standing)})


def _smoothed(picks: Floats, person: Ints, month: Ints) -> Floats:
    """Exponential smoothing within each person's rows, which are sorted by month."""
    starts = bounds_of(np.bincount(person))
    place = np.arange(len(person)) - starts[person]
    by_place = np.argsort(place, kind="stable")
    for rows in np.split(by_place, np.cumsum(np.bincount(place))[:-1])[1:]:
        picks[rows] += (
            picks[rows - 1] * np.exp2((month[rows - 1] - month[rows]) / _HALF_LIFE)[:, None]
        )
    return picks


def _segments(picks: Floats) -> pl.Series:
    """The largest, from 1. Null for someone who bought nothing that the model knows."""
    return pl.Series(picks.argmax(axis=1) + 1).set(pl.Series(picks.sum(axis=1) == 0), None)


def _dated(data: Purchases) -> bool:
    return data.time is not None and data.time.dtype.kind == "M"


def _require_dates(data: Purchases) -> None:
    if not _dated(data):
        raise InputError(
            f"{data.source.name} has no dates to tell months by. Name their column with ",
            Option("time"),
            " when reading it.",
        )
