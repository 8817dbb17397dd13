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


@pytest.mark.parametrize(
    ("product", "prices", "message"),
    [("none", None, "'cheap' and 'light'"), ("cheap", [], "numbers"), ("cheap", ["x"], "numbers")],
)
def test_bad_requests(laptops, shelf, product, prices, message):
    with pytest.raises(tm.InputError, match=message):
        laptops.price_curve(shelf, product, prices)
