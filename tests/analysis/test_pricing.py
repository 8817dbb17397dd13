from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tastemix as tm


def test_the_curve_is_the_products_share_at_each_price(laptops, shelf):
    curve = laptops.price_curve(shelf, "light", range(800, 1300, 200), cost=500, level=0.9)
    columns = ["share", "lower", "upper"]
    for price in (800, 1000, 1200):
        shares = laptops.shares([shelf[0], shelf[1] | {"price": price}], level=0.9)
        rows = curve.filter(price=price)
        assert_allclose(rows[columns], shares.filter(item="light")[columns])
        assert_allclose(rows["margin"], rows["share"] * (price - 500))


def test_prices_span_those_of_the_study_by_default(laptops, shelf, caplog):
    prices = laptops.price_curve(shelf, "cheap").filter(segment=1)["price"]
    assert prices.to_list() == list(range(600, 1301, 70))
    assert "a guess" not in caplog.text
    laptops.price_curve(shelf, "cheap", [5000])
    assert "a guess" in caplog.text


def test_prices_are_tried_once_each_in_order(laptops, shelf):
    curve = laptops.price_curve(shelf, "cheap", [900, Decimal(700), 900.0], cost=Decimal(500))
    assert curve.filter(segment=1)["price"].to_list() == [700, 900]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"product": "none"}, "'cheap' and 'light'"),
        ({"prices": []}, "1 to 200 prices, not 0"),
        ({"prices": range(201)}, "1 to 200 prices, not 201"),
        ({"prices": [900, "x"]}, "numbers; got 'x'"),
        ({"prices": "950"}, "numbers; got '950'"),
        ({"prices": [[800, 900]]}, "numbers"),
        ({"price": 950}, "950 is not the name of a numeric attribute"),
        ({"cost": "500"}, "one number"),
        ({"cost": [400, 500]}, "one number"),
        ({"cost": float("nan")}, "one number"),
    ],
)
def test_bad_requests(laptops, shelf, options, message):
    with pytest.raises(tm.InputError, match=message):
        laptops.price_curve(shelf, **{"product": "cheap"} | options)


def test_the_curve_simulates_given_people_as_shares_does(laptops, shelf):
    some = laptops.training.take(np.arange(20))
    curve = laptops.price_curve(shelf, "cheap", [700], data=some)
    assert_allclose(curve["share"], laptops.shares(shelf, some).filter(item="cheap")["share"])
    own = laptops.price_curve(shelf, "cheap", [700], data=some, level=0.9)
    assert own["std_error"][0] > 2 * laptops.shares(shelf, level=0.9)["std_error"][0]


def test_a_model_without_attributes_is_refused_before_anything_else(drinks, shelf, caplog):
    with pytest.raises(tm.InputError, match="no attributes"):
        drinks.price_curve(shelf, "cheap")
    with pytest.raises(tm.InputError, match="no attributes"):
        tm.from_tastes([{"a": 1, "b": 2}]).importance()
    assert not caplog.text


def test_an_only_segment_and_everybody_would_pay_the_same(laptops):
    table = tm.fit(laptops.training, 1).willingness_to_pay()
    everybody, segment = table.drop("term", "base").partition_by("segment", include_key=False)
    assert_allclose(everybody, segment)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [pl.DataFrame.to_dicts, pl.DataFrame.lazy])
def test_case_does_not_count_in_a_line_ups_headings(laptops, shelf, form):
    typed = form(pl.DataFrame(shelf).rename(str.title))
    assert laptops.price_curve(typed, "cheap").equals(laptops.price_curve(shelf, "cheap"))
