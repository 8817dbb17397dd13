"""What every model promises, on every kind of data."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import naive
import tastemix as tm
from tastemix.models import MODELS, WITH_COVARIATES

DESIGNS = {
    "rankings": {"offered": 4, "tasks": 3},
    "choices": {"tasks": 5, "worst": True},
    "purchases": {"length": 6},
}
CELLS = [
    (kind, model, *covariates)
    for kind, models in MODELS.items()
    for model in models
    for covariates in ([(), ("age",)] if model in WITH_COVARIATES else [()])
]


BALLOTS = {"length": 4, "tasks": 2}  # the ballot model takes no rankings of subsets


def read(kind, table, model):
    options = {"unranked": "worse" if model == "ballot" else "unseen"} if kind == "rankings" else {}
    return getattr(tm, f"read_{kind}")(table, **options)


@pytest.fixture(scope="module", params=CELLS, ids="-".join)
def case(request):
    kind, model, *covariates = request.param
    design = BALLOTS if model == "ballot" else DESIGNS[kind]
    table = tm.uniform_geometric(9, 2, 2, kind=kind).simulate(150, **design).to_frame()
    if model == "ballot":
        table = table.filter(pl.col("rank") <= 1 + (pl.col("person") + pl.col("task")) % 4)
    table = table.with_columns(age=20 + pl.col("person") % 37)
    table = table.with_columns(pl.format("p{}", "person").alias("person"), pl.col("item") * 11)
    return tm.fit(read(kind, table, model), 2, model=model, covariates=covariates), table


def test_tables(case):
    fit, _ = case
    shares = fit.segments()["share"]
    assert fit.segments()["segment"].to_list() == list(range(1, len(shares) + 1))
    assert shares.is_sorted(descending=True)
    assert shares.sum() == pytest.approx(1)
    assert fit.tastes().columns[:3] == ["segment", "item", "weight"]
    assert set(fit.tastes()["item"]) == set(range(11, 100, 11))
    np.testing.assert_allclose(naive.weights_of(fit).sum(axis=1), 1)


def test_the_selection_table_has_the_fit_s_log_likelihood(case):
    fit, table = case
    assert fit.selection()["log_likelihood"].item() == pytest.approx(
        fit.log_likelihood(table), rel=1e-6
    )


def test_a_person_is_placed_the_same_alone_or_in_a_batch(case):
    fit, table = case
    everybody = fit.assign(table)
    np.testing.assert_allclose(naive.memberships(fit, table).sum(axis=1), 1, rtol=1e-6)
    assert fit.assign(table.filter(person="p77")).equals(everybody.filter(person="p77"))


def test_recommendations_are_new_and_in_order(case):
    fit, table = case
    lists = fit.recommend(table, n=2)
    picked = table.filter(pl.col("best") | pl.col("worst")) if fit.kind == "choices" else table
    assert lists.columns[:4] == ["person", "rank", "item", "score"]
    assert len(lists) > 50
    assert lists.join(picked, on=["person", "item"]).is_empty()
    assert lists.select((pl.col("score").diff().over("person") <= 0).all()).item()
    assert len(fit.recommend(table, n=20, repeats=True)) == 150 * 9


def test_predictions_sum_to_one_in_each_task(case):
    fit, table = case
    tasks = pl.DataFrame(
        {"person": ["p1"] * 3 + ["new"] * 2, "task": 1, "item": [11, 22, 33, 11, 99]}
    )
    sums = fit.predict(tasks, history=table).group_by("person").agg(pl.sum("probability"))
    assert sums["probability"].to_list() == pytest.approx([1, 1])


def test_a_loaded_model_is_the_saved_one(case, tmp_path):
    fit, table = case
    fit.save(tmp_path / "model.tmx")
    loaded = tm.load(tmp_path / "model.tmx")
    assert b"p77" not in (tmp_path / "model.tmx").read_bytes()
    assert (loaded.summary(), loaded.notes) == (fit.summary(), fit.notes)
    for method in ("segments", "tastes", "selection", "coefficients", "covariate_effects"):
        assert_frame_equal(getattr(loaded, method)(), getattr(fit, method)())
    for method in ("assign", "recommend"):
        assert getattr(loaded, method)(table).equals(getattr(fit, method)(table))


def test_threads_and_row_order_change_no_bit(case):
    fit, table = case
    shuffled = read(fit.kind, table.sample(fraction=1, shuffle=True, seed=0), fit.model)
    covariates = fit.estimate.settings["covariates"]
    again = tm.fit(shuffled, 2, model=fit.model, covariates=covariates, threads=3)
    assert again.tastes().equals(fit.tastes())
    assert again.selection().equals(fit.selection())


def test_a_fit_simulates_its_own_kind(case):
    fit, _ = case
    assert len(fit.assign(fit.simulate(20, **DESIGNS[fit.kind]))) == 20


def test_every_analysis_and_the_report_take_every_model(case, tmp_path):
    fit, table = case
    for made in (fit.scores(level=0.9), fit.shares([11, 22], table), fit.people(), fit.turf(2)):
        assert len(made) > 1
    assert fit.segment_odds().columns[:2] == ["segment", "term"]
    fit.report(tmp_path / "report.xlsx", resamples=0)


def test_a_file_that_has_lost_any_array_is_refused(case, tmp_path):
    case[0].save(tmp_path / "model.tmx")
    for damaged in naive.without_each_array(tmp_path / "model.tmx", tmp_path / "damaged.tmx"):
        with pytest.raises(tm.InputError, match="damaged"):
            tm.load(damaged)


def test_many_shards_of_people_without_ids_give_the_same_bits_in_any_order():
    lists = tm.uniform_geometric(40, 3, 1.1).simulate(70_000, length=5).item.reshape(-1, 5).tolist()
    one = tm.fit(tm.read_rankings(lists, unranked="worse"), [2, 3], threads=1)
    other = tm.fit(tm.read_rankings(lists[::-1], unranked="worse"), [2, 3], threads=4)
    assert one.tastes().equals(other.tastes())
    assert one.selection().equals(other.selection())


def test_a_model_refuses_another_kind_of_data():
    with pytest.raises(tm.InputError, match="purchases"):
        tm.from_tastes([1, 2]).assign(tm.from_tastes([1, 2], kind="purchases").simulate(3))
