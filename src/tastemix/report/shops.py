"""The exhibits of a shop: what is bought together, and what each segment is worth."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tastemix.data import Purchases
from tastemix.errors import InputError
from tastemix.recommend.segment_value import segment_moves, segment_value
from tastemix.report import numbers
from tastemix.report.exhibits import MOST_DETAILED, Exhibit, named
from tastemix.report.findings import Findings
from tastemix.report.groups import FEWEST_PEOPLE

_LIFT = 2  # times as often as by chance, below which a pair is only two best sellers
_MOST_PAIRS = 200
_VALUES = {
    "customer_share": ("Share of customers", numbers.percent),
    "revenue_share": ("Share of revenue", numbers.percent),
    "purchase_share": ("Share of purchases", numbers.percent),
    "customers": ("Customers", numbers.whole),
    "revenue_per_customer": ("Revenue per customer", numbers.figure),
    "revenue_per_order": ("Revenue per order", "{:,.2f}".format),
    "orders_per_customer": ("Orders per customer", numbers.score),
    "purchases_per_order": ("Products per order", numbers.score),
    "recency": ("Days since last order", numbers.whole),
}


def pairs(findings: Findings) -> Iterator[Exhibit]:
    """The commonest pairs that are no accident, each from its rarer product's side."""
    if findings.is_subgroup or findings.recommender.cart_counts is None:
        return
    estimate, rules = findings.estimate, findings.recommender.pairs(None)
    rules = rules.filter(pl.col("lift") >= _LIFT, pl.col("orders") >= FEWEST_PEOPLE)
    ids, a, b = estimate.items.values, pl.col("a"), pl.col("b")
    item, other = (
        rules[side].cast(ids.dtype).replace_strict(ids, np.arange(len(ids)))
        for side in ("item", "other")
    )
    rules = (
        rules.with_columns(a=item, b=other)
        .sort("orders", "confidence", descending=True, maintain_order=True)
        .filter((pl.min_horizontal(a, b) * len(ids) + pl.max_horizontal(a, b)).is_first_distinct())
        .filter(b.is_first_distinct())  # or one best seller would be every partner
        .head(_MOST_PAIRS)
    )
    labels = pl.Series(estimate.item_labels)
    table = pl.DataFrame(
        {
            "orders with": labels.gather(rules["a"]),
            "Also hold": labels.gather(rules["b"]),
            "This often": rules["confidence"],
            "Times the usual": rules["lift"],
            "Orders": rules["orders"],
        }
    )
    caption = "Of the orders that hold the first product, how many also hold the second."
    formats = {"Times the usual": numbers.times, "Orders": numbers.whole}
    yield Exhibit(
        "Pairs",
        "Bought together",
        caption,
        table,
        formats=formats,
        bar="This often",
        corner="Orders with",
        most_rows=10,
    )


def worth(findings: Findings) -> Iterator[Exhibit]:
    """Of the segments that are large enough to hide any one customer's spending."""
    if not isinstance(log := findings.data, Purchases):
        return
    table = segment_value(findings.estimate, log, None).drop_nulls("segment")
    table = table.filter(pl.col("customers") >= FEWEST_PEOPLE)
    moves = _moves(findings, table["segment"])
    dated = log.time is not None and log.time.dtype.kind == "M"
    kept = {k: v for k, v in _VALUES.items() if k in table and (dated or k != "recency")}
    table = table.select("segment", *(pl.col(k).alias(heading) for k, (heading, _) in kept.items()))
    yield Exhibit(
        "Value",
        "What each segment is worth" if findings.estimate.segments > 1 else "What customers spend",
        "Counted from the orders, with each customer wholly in the segment that suits them best."
        + " So the shares differ a little from those above." * (findings.estimate.segments > 1),
        named(table, findings.summaries.names),
        formats=dict(kept.values()),
        shaded=[heading for heading, write in kept.values() if write is numbers.percent],
        most_rows=MOST_DETAILED,
    )
    if moves is not None:
        caption = (
            "Of a segment's customers in one month, the part who are in each segment the next "
            "month, or place no order then. All the months are pooled."
        )
        title, shaded = "How customers move", ["No order"]
        yield Exhibit("Moves", title, caption, moves, shaded=shaded, most_rows=MOST_DETAILED)


def _moves(findings: Findings, segments: pl.Series) -> pl.DataFrame | None:
    if findings.estimate.segments == 1 or not isinstance(findings.sample, Purchases):
        return None
    try:
        moves = segment_moves(findings.estimate, findings.sample)
    except InputError:  # the log has no dates
        return None
    customers, target = pl.col("customers"), pl.col("target").fill_null(0)
    columns = [*enumerate(findings.summaries.headings, 1), (0, "No order")]
    table = (
        moves.filter(pl.col("source").is_in(segments.to_list()))
        .group_by(segment="source")
        .agg((customers.filter(target == k).sum() / customers.sum()).alias(x) for k, x in columns)
    )
    return named(table.sort("segment"), findings.summaries.names)
