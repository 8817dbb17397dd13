import polars as pl
import pytest
from polars.testing import assert_frame_equal
from recommend.shops import gift_shop, gift_table

import tastemix as tm
from tastemix.fitted.non_products import find_non_products

CHARGES = [
    *("POSTAGE", "Dotcom postage", "Next Day Carriage", "AMAZON FEE", "Bank Charges", "Manual"),
    *(
        "Discount",
        "Adjust bad debt",
        "Shipping & Handling",
        "P&P",
        "Versandkosten",
        "Frais de port",
    ),
    *("Bottle deposit", "Delivery (1st class)", "Late payment fee", "Shipping protection", "VAT"),
]
PRODUCTS = [
    *("Baby carriage", "Fitbit Charge 5", "Postage stamps", "Toffee", "Coffee", "PG Tips", "Post"),
    *("Kiki's Delivery Service", "Heavy duty bag", "Owner's manual", "Carrier bag", "Port", "Card"),
    *("French carriage lantern", "Shipping box", "Bad Santa", "Call of Duty", "Tax guide 2026"),
]
LOG = gift_shop()


@pytest.fixture(scope="module")
def fit():
    return tm.fit(tm.read_purchases(LOG, items=gift_table()), 3, model="lda", starts=1)


def test_charges_are_told_from_products_with_like_names():
    names = pl.Series("name", [*CHARGES, *PRODUCTS, *(f"Mug {n}" for n in range(99))])
    found = find_non_products(pl.int_range(len(names), eager=True), names.to_frame())
    assert names.filter(found).to_list() == CHARGES


def test_a_till_s_own_codes_stand_out_among_numbers():
    odd = {"DOT": "Dotcom", "M": "Manual", "CRUK": "CRUK Commission", "PADS": "Pads for cushions"}
    ids = pl.Series([*odd, *(f"{n}A" for n in range(20_000, 20_400))])
    assert ids.filter(find_non_products(ids, None)).to_list() == ["DOT", "M"]
    names = ids.replace(odd).to_frame("name")
    assert ids.filter(find_non_products(ids, names)).to_list() == ["M", "CRUK"]
    assert not find_non_products(pl.Series(["S", "M", "L", "XL"]), None).any()


def test_postage_is_left_out_unless_asked_for(fit, caplog, tmp_path):
    fit.save(tmp_path / "shop.tmx")
    loaded = tm.load(tmp_path / "shop.tmx")
    table = loaded.recommend(LOG, 99, repeats=True)
    assert [r.msg.code for r in caplog.records if "Postage" in r.msg] == ["non-products"]
    assert loaded.non_products()["item"].to_list() == ["POST"]
    assert "POST" not in table["item"]
    assert "Postage" not in loaded.summary(top=99)
    assert "Shares are of purchases" in loaded.summary()
    assert not table["reason"].str.contains("Postage|segment").any()
    assert loaded.recommend(["G100"], only=["POST"])["item"].to_list() == ["POST"]


def test_an_unsold_product_is_offered_to_those_who_like_its_category(fit):
    cook, child = (
        fit.recommend([f"G{n}" for n in range(first, first + 12, 2)], 99) for first in (100, 140)
    )
    new, other = (table.filter(item="NEW1").row(0, named=True) for table in (cook, child))
    assert (new["reason"], new["name"]) == ("new in Kitchen", "Novelty")
    assert new["rank"] < 20 < other["rank"]
    assert new["lift"] > 1 > other["lift"]
    assert "ODD" not in cook["item"]
    assert fit.recommend([], only="NEW1")["item"].to_list() == ["NEW1"]
    assert "NEW1" not in fit.recommend([], 99, exclude="NEW1")["item"]


def test_unsold_products_change_no_other_score(fit):
    sold = tm.Fit(fit.estimate, tm.read_purchases(LOG))
    with_new, without = (m.recommend(LOG.head(99), 99).drop("rank") for m in (fit, sold))
    assert_frame_equal(with_new.filter(pl.col("item") != "NEW1"), without)
