from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.stats import chi2_contingency

import tastemix as tm

EVERYBODY = pl.col("segment").is_null()


def test_scores_follow_the_maxdiff_formula(hotel):
    utility = hotel.coefficients()["estimate"].to_numpy().reshape(3, -1)
    chance = np.exp(utility) / (np.exp(utility) + 3)
    expected = 100 * chance / chance.sum(axis=1, keepdims=True)
    found = hotel.scores().sort("segment", "item")["score"].to_numpy().reshape(4, -1)
    assert_allclose(found, [hotel.segments()["share"].to_numpy() @ expected, *expected])


def test_counts_are_weighted_and_add_up_over_segments(hotel):
    data = replace(hotel.training, weight=np.arange(300) % 3 + 0.5)
    weighed = [(pl.col(mark) * pl.col("weight")).sum() for mark in ("best", "worst")]
    expected = data.to_frame().group_by("item").agg(*weighed, shown=pl.sum("weight")).sort("item")
    table = hotel.scores(data)
    for rows in (EVERYBODY, ~EVERYBODY):
        found = table.filter(rows).group_by("item").agg(pl.sum("best", "worst", "shown"))
        assert_frame_equal(found.sort("item"), expected)


def test_counts_of_top_rankings(drinks):
    table = drinks.scores().filter(EVERYBODY)
    assert (table["best"].sum(), table["worst"].sum(), *set(table["shown"])) == (600, 0, 600)


def test_importance_is_the_part_of_the_utility_range(laptops):
    b, c, memory, battery, price, _ = laptops.coefficients().filter(segment=3)["estimate"]
    ranges = np.abs([np.ptp([0, b, c]), memory * 24, battery * 10, price * 700])
    table = laptops.importance().filter(segment=3)
    assert table["attribute"].to_list() == ["brand", "memory_gb", "battery_hours", "price"]
    assert_allclose(table["importance"], 100 * ranges / ranges.sum())


def test_paying_the_willingness_to_pay_leaves_a_segment_indifferent(laptops, shelf):
    worth = laptops.willingness_to_pay().filter(segment=2, term="memory_gb")["willingness_to_pay"][
        0
    ]
    better = shelf[0] | {"product": "better", "memory_gb": 9, "price": 700 + worth}
    assert_allclose(laptops.shares([shelf[0], better], none=False).filter(segment=2)["share"], 0.5)


def test_conjoint_intervals_cover_the_truth(laptops, shelf):
    shares = np.array([0.55, 0.3, 0.15])
    parameters = laptops.estimate.parameters.with_shares(shares)
    truth = tm.Fit(replace(laptops.estimate, parameters=parameters))
    tables = {
        "importance": lambda fit: fit.importance(),
        "willingness_to_pay": lambda fit: fit.willingness_to_pay(),
        "share": lambda fit: fit.shares(shelf, level=0.95),
    }
    samples = (truth.simulate(600, like=laptops.training, seed=seed) for seed in range(15))
    fits = [tm.fit(sample, 3, starts=2, threads=1) for sample in samples]
    for name, table in tables.items():
        value = table(truth)[name]
        hits = [table(fit).select(pl.lit(value).is_between("lower", "upper")) for fit in fits]
        assert 0.9 <= pl.concat(hits).to_series().mean() <= 0.99, name


@pytest.mark.parametrize("name", ["Price (EUR)", "monthly_fee", "unitCost"])
def test_the_price_is_found_by_a_whole_word(laptops, name):
    data = laptops.training
    names = {"price": name, "memory_gb": "coffee_strength", "battery_hours": "welfare"}
    fit = tm.fit(replace(data, attributes=data.attributes.rename(names)), 1)
    terms = set(fit.willingness_to_pay()["term"])
    assert {"coffee_strength", "welfare"} <= terms
    assert name not in terms


def test_a_price_that_deters_nobody_has_no_willingness_to_pay(laptops, caplog):
    assert laptops.willingness_to_pay("memory_gb")["willingness_to_pay"].is_null().all()
    assert "does not put off" in caplog.text


def test_an_unclear_price_effect_leaves_the_interval_open(laptops, caplog):
    table = laptops.willingness_to_pay(level=1 - 1e-12)
    assert table.filter(segment=3)["upper"].is_null().all()
    assert table.filter(EVERYBODY | (pl.col("segment") == 1))["upper"].is_not_null().all()
    assert "may be zero" in caplog.text


@pytest.mark.parametrize("name", ["hotel", "personal"])
def test_people_who_guess_are_flagged(name, request):
    fit = request.getfixturevalue(name)
    items = fit.estimate.items.values.to_list()
    guessers = tm.from_tastes([np.ones(10)], items=items, kind="choices")
    table = fit.people(guessers.simulate(200, tasks=8, worst=True))
    assert table["random"].mean() == pytest.approx(table["caught"][0], abs=0.1)
    assert table["caught"][0] > 0.6
    assert fit.people()["random"].mean() <= 0.05
    assert_allclose(table["chance"], (1 / 12) ** 0.5)
    assert_allclose(table.select(pl.col("^score_.*$")).sum_horizontal(), 100)
    assigned = fit.assign(fit.training)
    assert_frame_equal(fit.people().select(assigned.columns), assigned)


def test_a_person_with_no_picks_is_not_judged(hotel):
    silent = hotel.training.keep(np.arange(len(hotel.training.item)) >= 32)
    assert hotel.people(silent).select("evidence", "fit", "random").row(0) == (0, None, None)


def test_profiles_of_certain_segments_are_a_crosstab():
    truth = tm.from_tastes([[50, 1, 1], [1, 50, 1], [1, 1, 50]], [0.5, 0.3, 0.2], kind="purchases")
    data, rng = truth.simulate(200, length=40), np.random.default_rng(0)
    region, age = rng.choice(["N", "S", "W"], 200), 30 + 5 * pl.col("segment")
    people = data.columns.with_columns(
        region=region, age=pl.when(pl.Series(region != "W")).then(age)
    )
    table = truth.profiles(replace(data, columns=people), ["region", "age"])
    counts = people.pivot("region", index="segment", values="region", aggregate_function="len")
    counts = counts.sort("segment").select("N", "S", "W").to_numpy()
    regions = table.filter(~EVERYBODY, column="region")
    assert_allclose(regions["value"], (100 * counts / counts.sum(axis=1, keepdims=True)).ravel())
    assert_allclose(regions["p_value"], chi2_contingency(counts).pvalue)
    ages = table.filter(~EVERYBODY, column="age")
    assert_allclose(ages["value"], [35, 40, 45])
    assert ages["p_value"][0] < 1e-20


def test_codes_can_be_profiled_as_categories(laptops):
    table = laptops.profiles(columns="age", categorical="age").filter(segment=1)
    assert len(table) > 20
    assert table["value"].sum() == pytest.approx(100)


@pytest.mark.parametrize("name", ["hotel", "personal"])
def test_shares_agree_with_predictions(name, request):
    fit, items = request.getfixturevalue(name), ["Desk", "Gym", "Pool"]
    overall = fit.shares(items).filter(EVERYBODY)["share"]
    assert_allclose(overall, fit.choice_probabilities(items)["probability"])
    data = replace(fit.training, weight=np.arange(300) % 3 + 1.0)
    tasks = data.people.values.to_frame("person").join(pl.DataFrame({"item": items}), how="cross")
    each = fit.predict(tasks.with_columns(task=1), data)["probability"].to_numpy().reshape(-1, 3)
    found = fit.shares(items, data).filter(EVERYBODY)["share"]
    assert_allclose(found, np.average(each, 0, data.weight))


def test_products_come_as_dicts_frames_or_files(laptops, shelf, tmp_path):
    table, frame = laptops.shares(shelf), pl.DataFrame(shelf)
    assert table["item"].to_list() == ["cheap", "light", "none"] * 4
    task = frame.drop("product").with_columns(alt=pl.Series(["1", "2"]))
    task = pl.concat([task, pl.DataFrame({"alt": ["none"]})], how="diagonal")
    assert_allclose(table.filter(EVERYBODY)["share"], laptops.predict(task)["probability"])
    frame = pl.concat([frame, pl.DataFrame({"product": ["none"]})], how="diagonal")
    frame.write_csv(tmp_path / "shelf.csv")
    for other in (frame, tmp_path / "shelf.csv"):
        assert_frame_equal(laptops.shares(other), table)


def test_a_price_outside_the_study_is_remarked_on(laptops, shelf, caplog):
    laptops.shares([shelf[0] | {"price": 5000}])
    assert "from 600 to 1300" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"brand": "Z"}, "knows only the levels"),
        ({"price": None}, "Product 2 has no 'price'"),
        ({"price": float("nan")}, "Product 2 has no 'price'"),
        ({"price": float("inf")}, "finite"),
        ({"price": "dear"}, "knows only numbers"),
        ({"product": "cheap"}, "more than once"),
    ],
)
def test_bad_products(laptops, shelf, change, message):
    with pytest.raises(tm.InputError, match=message):
        laptops.shares([shelf[0], shelf[1] | change])


def test_requests_that_a_model_cannot_meet(hotel, laptops):
    requests = {
        "no attributes": hotel.importance,
        "does not know 'Spa'": lambda: hotel.shares(["Gym", "Spa"]),
        "none of these": lambda: hotel.shares(["Gym"], none=True),
        "is empty": lambda: hotel.shares([]),
        "table of products": laptops.shares,
        "Name the attribute": lambda: laptops.willingness_to_pay("brand"),
        "No column 'income'": lambda: laptops.profiles(columns="income"),
        "holds no people": tm.Fit(hotel.estimate).people,
    }
    for message, request in requests.items():
        with pytest.raises(tm.InputError, match=message):
            request()
