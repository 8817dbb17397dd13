"""The short way to one shopper's data must give what the reader gives, or stand aside."""

from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tastemix as tm
from tastemix.api import inputs
from tastemix.recommend import clean_lines

TIMES = [
    ["2024-03-01", "2023-12-31"],
    ["2024-03-01T10:00:00.25", "2024-03-01 09:30", "2024-03-01 09:30:01.000000000", "2024-02-29"],
    ["2024-03-01T23:00:00Z", "2024-03-01T23:30:00+01:00", "2024-03-01T10:00:00-05:30"],
    [date(2024, 3, 1), date(2020, 1, 1)],
    [datetime(2024, 3, 1, 5, tzinfo=UTC), datetime(2024, 3, 2, 5, 0, 0, 17, tzinfo=UTC)],
    [3, 52, -1],
    [20240301, 20240302],
    ["2024-03-01", "2024-02-30", "1 March 2024", None],
]
ITEMS = [["tea", "jam", "milk"], ["tea", "new", "Jam"], ["tea", "TEA", " jam", ""]]


@pytest.fixture(scope="module", params=["lines", "units"])
def shop(request):
    lines = {"person": [1, 1, 2], "item": ITEMS[0], "time": [1, 2, 3], "quantity": [1, 2, 1]}
    more = {"order": ["1", "2", "3"], "price": [1.5, 2, 3]}
    data = tm.read_purchases(pl.DataFrame(lines | more, strict=False), count=request.param)
    return tm.fit(data, 1, model="mixture")


def outcome(shop, source):
    try:
        return (
            inputs.conformed(shop, source).to_frame().drop("order", "amount", strict=False).rows()
        )
    except tm.InputError as error:
        return str(error)


@st.composite
def histories(draw):
    pools = {"item": ITEMS, "time": TIMES, "quantity": [[1, 2, 3], [0.5, 2.0], [2, 0, -1]]}
    fields = {name: st.sampled_from(draw(st.sampled_from(pool))) for name, pool in pools.items()}
    for name in draw(st.sets(st.sampled_from(["time", "quantity"]), max_size=1)):
        del fields[name]
    return draw(st.lists(st.fixed_dictionaries(fields), min_size=1, max_size=6))


@settings(max_examples=60)
@given(histories(), st.sampled_from([7, "A7", "NA"]), st.sampled_from(["5", "C5"]))
def test_the_short_way_agrees_with_the_reader(shop, history, person, order):
    short = outcome(shop, history)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clean_lines, "from_fields", lambda *_: None)
        assert short == outcome(shop, history)
    frame = pl.DataFrame(history).with_columns(
        person=pl.lit(person), order=pl.Series([order] + ["6"] * (len(history) - 1))
    )
    if (clean := clean_lines.from_frame(shop.estimate, frame)) is not None:
        assert outcome(shop, clean) == outcome(shop, frame)


def test_only_clean_lines_of_one_person_take_it(shop):
    frame = pl.DataFrame({"person": 7, "item": ["tea", "new"], "time": TIMES[0], "price": 2.0})
    assert clean_lines.from_frame(shop.estimate, frame) is not None
    assert clean_lines.from_fields(shop.estimate, {"item": ITEMS[0], "time": TIMES[2]}) is not None
    for column in ({"person": pl.Series([7, 8])}, {"price": -2.0}, {"status": pl.lit("cancelled")}):
        assert clean_lines.from_frame(shop.estimate, frame.with_columns(**column)) is None


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt8, pl.Float32, pl.Decimal(9, 2)])
def test_numbers_of_any_type_are_read_alike(shop, dtype):
    frame = pl.DataFrame({"person": 7, "item": ["tea", "jam"], "quantity": [1, 3], "price": 2})
    frame = frame.with_columns(pl.col("quantity", "price").cast(dtype))
    assert outcome(shop, clean_lines.from_frame(shop.estimate, frame)) == outcome(shop, frame)
