from dataclasses import replace
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import tastemix as tm
from tastemix.analysis import product_search

EVERYBODY = pl.col("segment").is_null()
TASTES = tm.from_tastes([{"a": 6, "b": 3, "c": 1}, {"a": 1, "b": 2, "c": 2}], [0.7, 0.3])


def overall(table):
    return table.filter(EVERYBODY)["share"].to_numpy()


def every_laptop(fit):
    table = fit.training.attributes.drop_nulls()
    levels = [sorted(column.unique().to_list()) for column in table]
    return [dict(zip(table.columns, values, strict=True)) for values in product(*levels)]


@pytest.fixture(scope="module")
def tariffs():
    """Simulated choices in which a plan has a fixed price, or else a tariff and a price of 0."""
    rng = np.random.default_rng(0)
    person, task, item = np.indices((60, 8, 3)).reshape(3, -1)
    timed, local = rng.random((2, len(item))) < 0.4
    price = np.where(timed, 0, rng.choice([7, 9], len(item)))
    utility = (-0.6 * price - 6 * timed + local + rng.gumbel(size=len(item))).reshape(-1, 3)
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel()
    columns = {"person": person, "task": task, "item": item, "chosen": chosen}
    table = pl.DataFrame(columns | {"price": price, "timed": 1 * timed, "local": 1 * local})
    return tm.fit(
        tm.read_choices(table, attributes=["price", "timed", "local"]), 1, model="mixture"
    )


def test_first_choices_go_to_each_taste_s_favourite_and_ties_are_split():
    assert_allclose(overall(TASTES.shares(rule="first-choice")), [0.7, 0.15, 0.15])


def test_a_scale_raises_weights_to_a_power():
    expected = 0.7 * np.array([36, 9, 1]) / 46 + 0.3 * np.array([1, 4, 4]) / 9
    assert_allclose(overall(TASTES.shares(scale=2)), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "best"}, "no rule 'best'"),
        ({"scale": 0}, "above 0"),
        ({"scale": "2"}, "above 0"),
        ({"scale": 2, "rule": "first-choice"}, "do not depend on a scale"),
        ({"scale": "holdouts"}, "Give their answers"),
    ],
)
def test_bad_rules_and_scales(options, message):
    with pytest.raises(tm.InputError, match=message):
        TASTES.shares(**options)


def test_the_scale_is_tuned_to_holdouts_that_people_answered_more_noisily(caplog):
    weights = np.array([16, 8, 3, 1.0])
    data = tm.from_tastes(weights, kind="choices").simulate(10_000, tasks=3)
    noisy = tm.from_tastes(weights**0.5, kind="choices").simulate(10_000, tasks=1, seed=1)
    fit = tm.fit(replace(data, holdout=noisy), 1, model="mixture")
    assert_allclose(
        overall(fit.shares(scale="holdouts")), weights**0.5 / sum(weights**0.5), atol=0.02
    )
    assert caplog.records[-1].msg.counts["scale"] == pytest.approx(0.5, abs=0.05)
    with pytest.raises(tm.InputError, match="no answers to holdout tasks"):
        fit.shares(data=data, scale="holdouts")


def test_first_choices_have_intervals_around_their_own_figures(personal):
    plain = personal.shares(["Gym", "Pool"], personal.training, rule="first-choice")
    table = personal.shares(["Gym", "Pool"], personal.training, rule="first-choice", level=0.95)
    assert_allclose(table["share"], plain["share"])
    assert 0.01 < table["std_error"][0] < 0.06  # a poll of 300 would have up to 0.03


def test_groups_get_their_own_shares_and_line_ups(laptops, shelf):
    table = laptops.shares(shelf, by="use").filter(EVERYBODY, item="light")
    assert table["upper"].min() < table["lower"].max()
    assert np.average(table["share"], weights=table["people"]) == pytest.approx(
        overall(laptops.shares(shelf))[1], abs=0.02
    )
    assert laptops.price_curve(shelf, "light", [900], by="use").columns[:2] == ["use", "people"]
    reach = laptops.turf(1, shelf, by="use")
    assert len(reach) == len(table)
    assert reach.select(pl.col("reach").is_between("lower", "upper").all()).item()


def test_sensitivity_is_the_share_with_one_attribute_changed(laptops, shelf):
    table = laptops.sensitivity(shelf, "cheap").filter(EVERYBODY)
    assert set(table["attribute"]) == {"brand", "memory_gb", "battery_hours", "price"}
    assert table.filter(attribute="brand", level="A")["change"].item() == pytest.approx(0)
    expected = overall(laptops.shares([shelf[0] | {"memory_gb": 32}, shelf[1]]))[0]
    assert table.filter(attribute="memory_gb", level="32")["share"].item() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("rule", ["preference", "first-choice"])
def test_the_best_product_is_the_best_of_all(laptops, shelf, rule):
    fixed, costs = {"brand": ["b", "C"], "battery_hours": 12}, {"memory_gb": 9, "brand": {"C": 40}}
    allowed = [p for p in every_laptop(laptops) if p["brand"] != "A" and p["battery_hours"] == 12]

    def margin(new):
        share = overall(laptops.shares([new | {"product": "new"}, *shelf], rule=rule))[0]
        return share * (new["price"] - 400 - 9 * new["memory_gb"] - 40 * (new["brand"] == "C"))

    best = laptops.best_products(
        shelf, objective="margin", fixed=fixed, cost=400, costs=costs, rule=rule
    )
    assert best["margin"].item() == pytest.approx(max(map(margin, allowed)))
    assert best["margin"].item() == pytest.approx(margin(best.row(0, named=True)))
    assert best["exact"].item()


def test_the_best_pair_is_the_best_of_all_pairs(laptops, shelf):
    fixed = {"brand": "B", "battery_hours": 12, "memory_gb": [8, 32]}
    allowed = [
        p
        for p in every_laptop(laptops)
        if (p["brand"], p["battery_hours"]) == ("B", 12) and p["memory_gb"] != 16
    ]

    def revenue(pair):
        named = [new | {"product": str(at)} for at, new in enumerate(pair)]
        return overall(laptops.shares([*named, *shelf]))[:2] @ [new["price"] for new in pair]

    best = laptops.best_products(shelf, 2, objective="revenue", fixed=fixed)
    assert best["revenue"].sum() == pytest.approx(max(map(revenue, combinations(allowed, 2))))


def test_a_search_that_cannot_list_every_product_finds_the_same(laptops, shelf, monkeypatch):
    listed = laptops.best_products(shelf, objective="revenue")
    monkeypatch.setattr(product_search, "_WORK", 0)
    monkeypatch.setattr(product_search, "_SAMPLE", 3)
    searched = laptops.best_products(shelf, objective="revenue")
    assert_frame_equal(searched.drop("exact"), listed.drop("exact"))
    assert not searched["exact"].item()


def test_what_the_study_ruled_out_is_never_proposed(tariffs, tmp_path, caplog):
    tariffs.save(tmp_path / "model.tmx")
    fit, rival = (
        tm.load(tmp_path / "model.tmx"),
        {"name": "Old", "price": 9, "timed": 0, "local": 0},
    )
    assert fit.best_products([rival])["price", "timed", "local"].rows() == [(7, 0, 1)]
    assert set(fit.best_products([rival], 6)["price", "timed"].rows()) == {(7, 0), (9, 0), (0, 1)}
    assert fit.price_curve([rival], "Old")["price"].min() == 7
    assert fit.sensitivity([rival], "Old").filter(attribute="price", segment=1)[
        "level"
    ].to_list() == ["7", "9"]
    assert "never showed" not in caplog.text
    fit.shares([rival, rival | {"name": "Free", "price": 0}])
    assert "never showed price '0' with timed 'no'" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rivals": None}, "any product wins"),
        ({"objective": "margin"}, "needs cost="),
        ({"objective": "profit"}, "no objective"),
        ({"fixed": {"colour": "red"}}, "no attribute 'colour'"),
        ({"fixed": {"price": 8}}, "did not show price as 8"),
        ({"fixed": {"price": 0, "timed": "no"}}, "Only 0"),
        ({"costs": {"local": "x"}}, "must be a number"),
    ],
)
def test_bad_searches(tariffs, options, message):
    with pytest.raises(tm.InputError, match=message):
        tariffs.best_products(**{"rivals": [{"price": 9, "timed": 0, "local": 0}]} | options)


def test_the_commands_give_the_same_tables(laptops, shelf, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    laptops.save("m.tmx")
    pl.DataFrame(shelf).write_csv("shelf.csv")
    (tmp_path / "costs.csv").write_text("Attribute;Level;Cost\nmemory_gb;;9\nbrand;C;40\n")
    costs, fixed = {"memory_gb": 9, "brand": {"C": 40}}, {"brand": ["B", "C"]}
    for line, expected in {
        "best-products m.tmx --rivals shelf.csv --objective margin --costs costs.csv "
        "--fixed brand=B brand=C": laptops.best_products(
            shelf, objective="margin", costs=costs, fixed=fixed
        ),
        "sensitivity m.tmx --products shelf.csv --product cheap --scale 0.5": laptops.sensitivity(
            shelf, "cheap", scale=0.5
        ),
        "shares m.tmx --products shelf.csv --rule first-choice": laptops.shares(
            shelf, rule="first-choice"
        ),
    }.items():
        command(f"study {line} -o out.parquet")
        assert_frame_equal(pl.read_parquet("out.parquet"), expected)


def test_the_first_words_of_a_level_name_it(request):
    names = {"A": "Acme (new)", "B": "Best Buy", "C": "Best Price"}
    table = pl.read_csv(request.config.rootpath / "examples/laptops.csv")
    study = tm.read_choices(table.with_columns(pl.col("brand").replace(names)))
    fit, laptop = (
        tm.fit(study, 1, model="mixture"),
        {"memory_gb": 8, "battery_hours": 8, "price": 800},
    )

    def shares(*brands):
        return fit.shares([laptop | {"brand": brand} for brand in brands])

    assert_frame_equal(shares("acme", "BEST BUY"), shares("Acme (new)", "Best Buy"))
    assert fit.best_products(fixed={"brand": "Acme"})["brand"][0] == "Acme (new)"
    for unclear in ("Best", "Ac", "(", ""):
        with pytest.raises(tm.InputError, match="brand"):
            shares(unclear)
