from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from recommend.shops import habitual, recall

import tastemix as tm
from tastemix.recommend.ranker.features import Features
from tastemix.recommend.ranker.sampling import sample_cases
from tastemix.recommend.ranker.weights import Ranker

LOG = habitual()
PAST, LATER = LOG.filter(pl.col("week") < 20), LOG.filter(pl.col("week") >= 20)


@pytest.fixture(scope="module")
def fit():
    return tm.fit(tm.read_purchases(PAST), 3)


def same(left, right):
    assert_frame_equal(left.drop("person"), right.drop("person"), check_exact=True)


def test_habits_and_times_each_add_to_the_taste(fit):
    untimed = tm.fit(tm.read_purchases(PAST.drop("week")), 3)
    plain, counted, timed = (
        recall(model.recommend(PAST, 3, repeats=True), LATER)
        for model in (tm.Fit(fit.estimate), untimed, fit)
    )
    assert timed > 1.2 * counted
    assert counted > 1.3 * plain
    assert recall(fit.recommend(PAST.drop("week"), 3, repeats=True), LATER) > 1.3 * plain


def test_scores_are_probabilities_and_new_items_are_new(fit):
    table = fit.recommend(PAST, 1_000, repeats=True)
    sums = table.group_by("person").agg(pl.col("score").sum())["score"]
    np.testing.assert_allclose(sums, 1, rtol=1e-5)
    assert recall(fit.recommend(PAST), PAST) == 0
    assert fit.recommend([])["reason"].is_in(["popular overall", "selling more lately"]).all()


def test_a_newcomer_has_a_lift_of_one_and_the_chances_that_newcomers_have():
    rng = np.random.default_rng(0)
    usual = 1 / np.arange(3, 303)
    appetite = rng.gamma(0.4, size=(500, 300)) * usual  # so that those who skip a hit keep skipping
    counts = rng.poisson(appetite * 300 / usual.sum())
    person, item = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), 300)
    log = pl.DataFrame({"person": person, "item": item, "week": rng.integers(30, size=len(item))})
    table = tm.fit(tm.read_purchases(log), 1).recommend([], 300)
    np.testing.assert_allclose(table["lift"], 1, rtol=0.01)
    best_sellers = table.filter(pl.col("item") < 10)["score"].sum()
    expected = np.mean(counts[:, :10].sum(axis=1) / counts.sum(axis=1))
    assert best_sellers == pytest.approx(expected, rel=0.12)


def test_a_loaded_model_recommends_the_same_to_new_people(fit, tmp_path):
    fit.save(tmp_path / "shop.tmx")
    loaded, strangers = tm.load(tmp_path / "shop.tmx"), habitual(30, seed=1)
    same(loaded.recommend(strangers, repeats=True), fit.recommend(strangers, repeats=True))
    for part in loaded.estimate.parts:
        assert all(400 not in array.shape for array in part.to_arrays().values())
    loaded.save(tmp_path / "again.tmx")
    assert (tmp_path / "again.tmx").read_bytes() == (tmp_path / "shop.tmx").read_bytes()


def test_lists_use_the_features_that_were_weighed(fit):
    estimate, data, ranker = fit.estimate, fit.training, fit._recommender.ranker
    features = Features(estimate, ranker.features, ranker.span)
    weights = np.random.default_rng(0).normal(0, 0.2, ranker.weights.shape).astype(np.float32)
    model = tm.Fit(estimate.with_part(replace(ranker, weights=weights)))
    table = model.recommend(data, 1_000, repeats=True).sort("person", "item")
    logs = np.log(table["score"].to_numpy().reshape(len(data.people), -1))
    gaps = np.full(logs.shape, np.nan)
    for row, cases in zip(
        weights[1],
        sample_cases(features, data, data, 600_000, np.random.default_rng(0)),
        strict=True,
    ):
        at = cases.person, cases.item
        gaps[at] = logs[at] - row[: len(cases.features)] @ cases.features
    assert np.isfinite(gaps).mean() > 0.8
    assert (np.nanmax(gaps, axis=1) - np.nanmin(gaps, axis=1)).max() < 1e-4


def test_a_best_seller_brings_its_partner():
    rng = np.random.default_rng(0)
    person, pair = np.nonzero(rng.random((1_500, 30)) < 0.2)
    lines = pl.DataFrame({"person": person.repeat(2), "item": (2 * pair[:, None] + [0, 1]).ravel()})
    fit = tm.fit(tm.read_purchases(lines.sample(fraction=0.7, seed=0)), 1)
    table = fit.recommend([4, 11, 20], 3).sort("item")
    assert table["item"].to_list() == [5, 10, 21]
    assert table["reason"].to_list() == ["goes with 4", "goes with 11", "goes with 20"]


def test_evaluation_gets_the_lists_that_users_get(fit):
    for repeats, items in enumerate(fit._recommender.lists.both_lists(fit.training, 110)):
        expected = fit.recommend(PAST, 110, bool(repeats))["item"].to_list()
        assert fit.estimate.items.take(items[items >= 0]).to_list() == expected


def test_people_with_equal_histories_get_the_lists_that_they_would_alone(fit, monkeypatch):
    rng = np.random.default_rng(0)
    person, item, week = rng.integers(0, [[1_500], [4], [3]], (3, 2_500))
    lines = pl.DataFrame({"person": person, "item": np.where(item, item, -1), "week": week * 8})
    shared = fit.recommend(lines, 3, repeats=True)
    assert 20 < shared["score"].n_unique() < 1_500
    monkeypatch.setattr("tastemix.recommend.lists._SHORT", 0)
    assert_frame_equal(shared, fit.recommend(lines, 3, repeats=True), check_exact=True)


@pytest.mark.parametrize("name", ["links", "partners"])
def test_damaged_links_are_refused(fit, name):
    arrays = fit._recommender.ranker.to_arrays()
    with pytest.raises(ValueError, match="does not fit"):
        Ranker.from_arrays(arrays | {name: arrays[name] + 999}, Ranker.version, fit.estimate)


def test_a_person_gets_the_same_list_by_every_route(fit):
    lines = PAST.filter(person=7)
    expected = fit.recommend(PAST, repeats=True).filter(person=7)
    rows = lines.select("item", time="week").to_dicts()
    texts = [{name: str(value) for name, value in row.items()} for row in rows]
    for history in (lines, tm.read_purchases(lines), rows, texts, [*rows, rows[0] | {"item": -1}]):
        same(fit.recommend(history, repeats=True), expected)
    assert fit.recommend(lines)["person"].unique().to_list() == [7]


def test_dates_work_as_week_numbers_do(fit):
    dated = PAST.select("person", "item", date=datetime(2024, 1, 1) + pl.duration(weeks="week"))
    by_date = tm.fit(tm.read_purchases(dated), 3)
    days = [(datetime(2024, 1, 1) + timedelta(weeks=week)).isoformat() for week in (0, 1, 18, 19)]
    rows = [{"item": item, "time": day} for item, day in zip([5, 5, 9, 9], days, strict=True)]
    assert by_date.recommend(rows, 2, repeats=True)["item"][0] == 9
    lists = [model.recommend(log, 3, True) for model, log in ((by_date, dated), (fit, PAST))]
    assert recall(*lists) > 0.97


def test_a_return_in_a_history_cancels_its_purchase(fit):
    rows = [{"item": 3, "quantity": 1}, {"item": 4, "quantity": 1}, {"item": 4, "quantity": -1}]
    same(fit.recommend(rows), fit.recommend([3]))


@pytest.mark.parametrize("history", [[{"sku": 1}], [None], [1, [2]], [{"item": 1, "time": "soon"}]])
def test_bad_histories_are_refused(fit, history):
    with pytest.raises(tm.InputError):
        fit.recommend(history)


@pytest.mark.parametrize(("model", "length"), [("lda", 30), ("mixture", 30), ("plsa", 4)])
def test_where_the_model_is_true_the_ranker_does_no_harm(model, length):
    truth = tm.uniform_geometric(150, 3, 1.04, kind="purchases", model=model)
    lines = truth.simulate(600, length=2 * length).to_frame()
    lines = lines[np.repeat(np.arange(len(lines)), lines["count"].cast(int))].drop("count")
    early = np.random.default_rng(0).random(len(lines)) < 0.5
    past, later = lines.filter(early), lines.filter(~early)
    fit = tm.fit(tm.read_purchases(past), 3, model=model)
    for repeats in (False, True):
        ranker, plain = (m.recommend(past, 10, repeats) for m in (fit, tm.Fit(fit.estimate)))
        assert recall(ranker, later) > 0.97 * recall(plain, later)


ODD = {
    "tiny": PAST.filter(pl.col("person") < 3),
    "one moment": PAST.with_columns(week=1),
    "two periods": PAST.with_columns(pl.col("week") // 10),
    "one visit each": PAST.with_columns(week="person"),
    "no repeats": PAST.unique(["person", "item"], maintain_order=True),
    "two items": PAST.with_columns(pl.col("item") % 2),
    "four items": PAST.with_columns(pl.col("item") % 4),
    "one line each": PAST.with_columns(person=pl.int_range(pl.len())).head(2_000),
    "vast counts": PAST.with_columns(count=10.0 ** (pl.col("item") % 13)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD)
def test_odd_logs_give_whole_lists(name, tmp_path):
    data = tm.read_purchases(ODD[name], items=pl.DataFrame({"item": [0, 1, 999], "category": "A"}))
    tm.fit(data, 2, starts=1).save(tmp_path / "odd.tmx")
    fit = tm.load(tmp_path / "odd.tmx")
    for table in (fit.audience([1, "A", 999], data, 2, repeats=True), fit.also_bought(n=1)):
        assert table["score"].is_between(0, 1).all()
        assert len(table) >= 2
    table = fit.recommend(data, 2, repeats=True)
    assert len(table) == 2 * len(data.people)
    assert table["score"].is_between(0, 1).all()


def test_a_long_log_is_sampled(fit, monkeypatch):
    monkeypatch.setattr("tastemix.recommend.recommender._MOST_LINES", 8_000)
    sampled = tm.Fit(fit.estimate, fit.training)
    assert sampled._recommender.ranker.features.buyers.sum() <= 8_000
    full, part = (recall(m.recommend(PAST, 3, True), LATER) for m in (fit, sampled))
    assert part > 0.95 * full
