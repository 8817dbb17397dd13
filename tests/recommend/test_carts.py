from collections import Counter
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from polars.testing import assert_frame_equal
from recommend.shops import gift_shop, gift_table

import tastemix as tm
from tastemix.recommend.carts.model import CartModel
from tastemix.service import create_app

LOG = gift_shop()


@pytest.fixture(scope="module")
def fit():
    return tm.fit(tm.read_purchases(LOG, items=gift_table()), 1)


def test_a_product_page_leads_with_the_product_s_mate(fit):
    pages = fit.also_bought(n=3).filter(pl.col("order").str.starts_with("G"))
    assert pages.columns == ["order", "rank", "item", "score", "lift", "name", "category"]
    page, item = (pages.filter(rank=1)[c].str.slice(1).cast(int) for c in ("order", "item"))
    assert ((page ^ 1) == item).mean() > 0.95
    assert pages["item"].value_counts()["count"].max() < 0.4 * len(page)
    assert "POST" not in pages["item"]


def test_a_best_seller_is_only_on_the_busy_pages_that_it_goes_with():
    rng, busy, rare, bananas = np.random.default_rng(0), set(range(20)), set(range(20, 220)), 999
    chances = np.repeat([0.06, 0.005], [len(busy), len(rare)])
    held = rng.random((8_000, len(chances))) < chances
    with_bananas = np.flatnonzero(rng.random(len(held)) < np.where(held[:, 0], 0.9, 0.3))
    order, item = np.hstack([held.nonzero(), [with_bananas, [bananas] * len(with_bananas)]])
    log = pl.DataFrame({"person": order % 300, "order": order, "item": item})
    fit = tm.fit(tm.read_purchases(log), 1)
    pages = fit.also_bought()
    shown = set(pages.filter(item=bananas)["order"])
    assert shown & busy == {0}
    assert shown >= rare
    assert set(pages["order"].value_counts()["count"]) == {10}
    assert fit.also_bought([1], only=[bananas])["item"].to_list() == [bananas]
    assert bananas in fit.also_bought([1, 2])["item"]


def test_a_cart_brings_the_mates_of_all_its_items(fit):
    table = fit.also_bought(["G100", "G123", "G140", "G100"], 1_000)
    assert set(table["item"][:3]) == {"G101", "G122", "G141"}
    assert not {"G100", "G123", "G140"} & set(table["item"])
    assert table["score"].is_sorted(descending=True)
    assert 0.8 < table.filter(pl.col("item") != "NEW1")["score"].sum() <= 1  # the rest is postage


def test_every_form_of_cart_gives_the_same_list(fit, tmp_path):
    table = pl.DataFrame({"order": ["007", "b", "007"], "item": ["G100", "G120", "G141"]})
    table.rename({"order": "Invoice", "item": "SKU"}).write_csv(tmp_path / "carts.csv")
    expected = fit.also_bought(table)
    assert expected["order"].unique(maintain_order=True).to_list() == ["007", "b"]
    assert_frame_equal(fit.also_bought(str(tmp_path / "carts.csv")), expected)
    assert_frame_equal(fit.also_bought([["G100", "G141"], ["G120"]])[:, 1:], expected[:, 1:])
    for one in ("G120", ["g120"], {"G120"}, pl.Series(["G120"]), table[1, ["item"]]):
        assert_frame_equal(fit.also_bought(one)[:, 1:], expected[10:, 1:], check_exact=True)
    with pytest.raises(tm.InputError, match="'order' and 'item'"):
        fit.also_bought(LOG.drop("order"))


def test_options_and_unknown_items(fit, caplog):
    table = fit.also_bought(["G100"], only=["G101", "G150", "G151"], exclude=["G151"])
    assert table["item"].to_list() == ["G101", "G150"]
    assert fit.also_bought(["G100"], by="lift")["lift"].is_sorted(descending=True)
    assert_frame_equal(fit.also_bought(["unheard of"]), fit.also_bought([]))
    assert "'unheard of'" in caplog.text


def test_an_unsold_product_goes_with_its_category(fit):
    assert set(fit.also_bought("NEW1", 3)["category"]) == {"Kitchen"}
    kitchen, toy = (fit.also_bought(item, only="NEW1")["score"][0] for item in ("G100", "G140"))
    assert kitchen > 1.5 * toy


def test_pairs_match_plain_counts(fit):
    orders = LOG.group_by("order").agg("item")["item"].to_list()
    both = Counter(pair for order in orders for pair in permutations(order, 2))
    alone, table = Counter(LOG["item"]), fit.pairs()
    assert set(table.select("item", "other").rows()) >= {
        pair for pair, count in both.items() if count > 9 and "POST" not in pair
    }
    for item, other, count, *figures in table[:, :6].rows():
        confidence = both[item, other] / alone[item]
        expected = count / len(orders), confidence, confidence / alone[other] * len(orders)
        assert count == both[item, other]
        assert np.allclose(figures, expected)
    assert_frame_equal(fit.pairs("G100"), table.filter(item="G100"))


def test_without_orders_a_customer_s_day_is_one(fit):
    spread = LOG.drop("order").with_columns(
        pl.col("time") + pl.duration(minutes=pl.row_index() % 60)
    )
    by_day = LOG.with_columns(order=pl.struct("person", "time").rank("dense"))
    found, expected = (tm.fit(tm.read_purchases(log), 1).pairs() for log in (spread, by_day))
    assert_frame_equal(found, expected)


def test_a_pair_that_rests_on_two_customers_is_not_kept():
    def pairs(people):
        rows = [(p, 10 * p + o, item) for p in range(people) for o in range(9) for item in "ab"]
        log = pl.DataFrame([*rows, (7, 99, "c")], ["person", "order", "item"], orient="row")
        return len(tm.fit(tm.read_purchases(log), 1).pairs())

    assert (pairs(2), pairs(3)) == (0, 2)


def test_a_model_file_answers_alike_and_is_served(fit, tmp_path):
    fit.save(tmp_path / "shop.tmx")
    loaded = tm.load(tmp_path / "shop.tmx")
    assert_frame_equal(loaded.also_bought(), fit.also_bought(), check_exact=True)
    client = TestClient(create_app(loaded))
    answer = client.post("/also-bought", json={"cart": ["G100", "what"], "n": 2}).json()
    assert answer["items"] == fit.also_bought("G100", 2).drop("order").to_dicts()
    assert len(answer["notes"]) == 1
    assert client.post("/also-bought", json={"cart": "G100"}).status_code == 422


@pytest.mark.parametrize("name", ["pair_partner", "pair_bounds"])
def test_damaged_pairs_are_refused(fit, name):
    arrays = fit._recommender.carts.to_arrays()
    with pytest.raises(ValueError, match="does not fit"):
        CartModel.from_arrays(arrays | {name: arrays[name] + 999}, 1, fit.estimate)


def test_models_without_orders_say_so():
    with pytest.raises(tm.InputError, match="no orders"):
        tm.from_tastes([[1, 2]], kind="purchases").also_bought([1])
    with pytest.raises(tm.InputError, match="only purchases"):
        tm.from_tastes([[1, 2]]).pairs()


def test_rules_and_lists_do_not_depend_on_which_is_asked_for_first(examples):
    log = tm.read_purchases(examples / "orders.csv")
    first, second = (tm.fit(log, 1, model="mixture") for _ in range(2))
    rules, lists = first.pairs(), first.also_bought()
    assert lists.equals(second.also_bought())
    assert rules.equals(second.pairs())
