"""Dual responses, anchors and holdout tasks, from the answers to the tables."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.data.choices import BEST, SECOND, WORST
from tastemix.evaluation.splits import split

WORTH = {"a": 1.5, "b": 0.7, "c": 0.0, "d": -0.4, "e": -1.0, "f": -1.6}


def covered(table, truth):
    rows = table.select("term", "lower", "upper").rows()
    return len(rows) == len(truth) and all(low < truth[term] < high for term, low, high in rows)


@pytest.fixture(scope="module")
def dual():
    """Simulated picks among three by price, each bought only if it beats a "none" of -1."""
    rng = np.random.default_rng(0)
    price = rng.uniform(0, 3, (1_200, 3))
    value = rng.gumbel(size=price.shape) - price
    buys = value.max(axis=1) > rng.gumbel(size=len(price)) - 1
    task, item = np.indices(price.shape).reshape(2, -1)
    chosen = value.argmax(axis=1)[task] == item
    columns = {"person": task // 6, "task": task % 6, "item": item, "price": price.ravel()}
    return tm.read_choices(pl.DataFrame(columns | {"chosen": chosen, "would_buy": buys[task]}))


@pytest.fixture(scope="module")
def anchored():
    """Simulated best-worst tasks of three, and whether each item beats a threshold of 0."""
    rng, model = np.random.default_rng(1), {item: np.exp(u) for item, u in WORTH.items()}
    picks = tm.from_tastes(model, kind="choices").simulate(300, offered=3, tasks=4, worst=True)
    above = {
        f"anchor_{item}": (u + rng.logistic(size=300) > 0).repeat(12) for item, u in WORTH.items()
    }
    return tm.fit(tm.read_choices(picks.to_frame().with_columns(**above)), 1, model="mixture")


def test_chocolate_has_the_right_estimates(public):
    answers, design = (public / f"choices/chocolate-{part}.csv" for part in ("answers", "design"))
    data = tm.read_choices(answers, design=design)
    fit = tm.fit(data, 1, model="mixture", prior=0)
    assert (len(data.tasks), (data.pick == SECOND).sum()) == (2_418, 404)
    assert fit.log_likelihood(data) == pytest.approx(-4328.6251, abs=1e-4)
    found = dict(fit.coefficients().select("term", "estimate").iter_rows())
    right = {"Price": -0.2389, "Brand=Hershey": 0.1750, "none": -0.4919}
    assert {term: found[term] for term in right} == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize("model", ["mixture", "hierarchical"])
def test_a_dual_response_is_recovered(dual, model):
    table = tm.fit(dual, 1, model=model).coefficients(level=0.99)
    assert covered(table, {"price": -1, "none": -1})


def test_a_simulated_dual_response_is_written_as_it_was_asked(dual, tmp_path):
    tm.fit(dual, 1, model="mixture").save(tmp_path / "model.tmx")
    again = tm.load(tmp_path / "model.tmx").simulate(200, like=dual)
    declined = again.pick[again.item == again.none] == BEST
    assert declined.sum() == (again.pick == SECOND).sum()
    assert declined.sum() == pytest.approx((dual.pick == SECOND).sum(), rel=0.2)
    assert np.array_equal(tm.read_choices(again.to_frame()).places, again.places)


def test_an_anchored_maxdiff_is_recovered_against_its_threshold(anchored):
    assert covered(anchored.coefficients(level=0.99), WORTH)
    assert anchored.estimate.design.offered == 3
    assert anchored.training.describe() == (
        "1,200 best-worst tasks and 1,800 direct answers on 6 items by 300 people"
    )


def test_the_anchor_is_never_an_item(anchored):
    nobody = anchored.training.keep(np.zeros(len(anchored.training.item), bool))
    tables = [anchored.tastes(), anchored.scores(), anchored.shares(None), anchored.turf(size=6)]
    for table in [*tables, anchored.recommend(nobody, n=7)]:
        assert set(table["item"]) == set(WORTH)
    assert anchored.tastes()["weight"].sum() == pytest.approx(1)
    assert "anchor" not in str(anchored)


def test_an_anchored_model_simulates_direct_answers_with_no_worst(anchored):
    again = tm.read_choices(anchored.simulate(300, offered=3, tasks=4, worst=True).to_frame())
    assert again.describe() == anchored.training.describe()
    assert (again.pick == WORST).sum() == 1_200
    truth = dict(anchored.coefficients().select("term", "estimate").iter_rows())
    assert covered(tm.fit(again, 1, model="mixture").coefficients(level=0.999), truth)


def test_evaluation_holds_out_best_worst_tasks_and_no_direct_answer(anchored):
    parts = split(anchored.training, 1, 0)
    assert (len(parts.held.tasks), parts.held.direct.sum()) == (300, 0)


def test_holdouts_stay_out_of_the_fit_and_are_predicted_from_the_rest(examples):
    data = tm.read_choices(examples / "laptops.csv", holdout=[1, 2])
    data = data.take(np.arange(100))
    fit = tm.fit(data, 2, model="mixture")
    blind = tm.fit(replace(data, holdout=None), 2, model="mixture")
    assert fit.coefficients().equals(blind.coefficients())
    entries = fit.predict(data.holdout, data).join(
        data.holdout.to_frame(), ["person", "task", "item"]
    )
    hit = pl.col("chosen") & (
        pl.col("probability") == pl.col("probability").max().over("person", "task")
    )
    entries = entries.with_columns(hit=hit).with_columns(pl.col("hit").sum().over("task") / 100)
    right = entries.group_by("task", "item").agg(pl.mean("chosen", "probability", "hit"))
    found = fit.holdouts().select("observed", "predicted", "hit_rate")
    assert found.to_numpy() == pytest.approx(right.sort("task", "item")[:, 2:].to_numpy())
    with pytest.raises(tm.InputError, match="no answers to holdout tasks"):
        blind.holdouts()


def test_the_command_finds_the_holdouts_of_a_saved_model(command, examples, tmp_path):
    file, model = examples / "laptops.csv", tmp_path / "model.tmx"
    command(f"fit choices {file} --holdout 1 --segments 1 --model mixture -o {model}")
    command(f"study holdouts {model} {file} -o {tmp_path / 'table.csv'}")
    table = pl.read_csv(tmp_path / "table.csv")
    assert table.select(pl.sum("observed", "predicted")).row(0) == pytest.approx((1, 1))


def test_a_covariate_with_no_part_in_the_fit_is_refused(examples):
    data = tm.read_choices(examples / "laptops.csv")
    with pytest.raises(tm.InputError, match="'age' had no part in the fit"):
        tm.fit(data, 1, model="mixture", covariates="age")


def test_an_anchor_is_asked_again_in_tasks_like_a_table_s(anchored):
    again = anchored.simulate(20, like=anchored.training.to_frame(), worst=True)
    assert again.describe() == "80 best-worst tasks and 120 direct answers on 6 items by 20 people"
