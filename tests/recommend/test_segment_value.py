from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from recommend.shops import gift_shop

import tastemix as tm

MODEL = tm.from_tastes(
    [{"a": 1, "b": 0}, {"a": 0, "b": 1}], [0.6, 0.4], kind="purchases", model="lda"
)
LOG = pl.DataFrame(
    [
        ("ann", 1, date(2026, 1, 5), "a", 10.0),
        ("ann", 1, date(2026, 1, 5), "a", 5.0),
        ("ann", 2, date(2026, 2, 1), "a", 15.0),
        ("bob", 3, date(2026, 1, 9), "a", 4.0),
        ("bob", 4, date(2026, 2, 9), "b", 2.0),
        ("bob", 5, date(2026, 2, 11), "b", 2.0),
        ("bob", 5, date(2026, 2, 11), "unknown", 1.0),
        ("cat", 6, date(2026, 1, 12), "b", 3.0),
        ("dan", 7, date(2026, 2, 3), "unknown", 8.0),
    ],
    ["person", "order", "time", "item", "amount"],
    orient="row",
)


def test_value_is_counted_as_by_hand():
    table = MODEL.segment_value(LOG)
    assert table["segment"].to_list() == [1, 2, None]
    assert table.row(1, named=True) == {
        "segment": 2,
        "customers": 2,
        "customer_share": 0.5,
        "purchases": 5,
        "purchase_share": 5 / 9,
        "orders": 4,
        "orders_per_customer": 2,
        "purchases_per_order": 1.25,
        "revenue": 12,
        "revenue_share": 0.24,
        "revenue_per_customer": 6,
        "revenue_per_order": 3,
        "recency": 15,
    }
    months = MODEL.segment_value(LOG, by="month").filter(segment=2)
    assert months.select("month", "customers", "revenue").rows() == [
        (date(2026, 1, 1), 2, 7),
        (date(2026, 2, 1), 1, 5),
    ]


def test_moves_are_counted_as_by_hand():
    february = date(2026, 2, 1)
    assert MODEL.segment_moves(LOG).rows() == [
        (february, 1, 1, 1, 0.5),
        (february, 1, 2, 1, 0.5),
        (february, 2, None, 1, 1),
    ]


def test_what_the_log_cannot_support_is_absent():
    bare = LOG.select("person", "item")
    assert len(MODEL.segment_value(bare).columns) == 5
    for call in (lambda: MODEL.segment_value(bare, by="month"), lambda: MODEL.segment_moves(bare)):
        with pytest.raises(tm.InputError, match="no dates"):
            call()


def test_rows_add_up_to_the_log_and_agree_with_assign_in_any_number_of_parts(monkeypatch):
    log = gift_shop()
    fit = tm.fit(tm.read_purchases(log), 3, model="lda", starts=1)
    table, moves = fit.segment_value(), fit.segment_moves()
    assert table["revenue"].sum() == pytest.approx(log["amount"].sum())
    assert table["orders"].sum() == log["order"].n_unique()
    counts = fit.assign(log)["segment"].value_counts().sort("segment")["count"]
    assert table["customers"].to_list() == counts.to_list()
    both = moves.drop_nulls()  # simulated tastes never change
    assert (
        both.filter(pl.col("source") != pl.col("target"))["customers"].sum()
        < 0.1 * both["customers"].sum()
    )
    monkeypatch.setattr("tastemix.recommend.segment_value._LINES", 3_000)
    assert_frame_equal(fit.segment_value(), table)
    assert_frame_equal(fit.segment_moves(), moves)
