from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.report.agreement import agreement

TRUTH = tm.uniform_geometric(8, 3, 2.0, seed=1)


def agreed(fit, data):
    membership = fit.assign(data).select(r"^p\d+$").to_numpy()
    return agreement(fit.estimate, data.over(fit.estimate.items)[0], membership)


def misses(table):
    return (table["observed"] - table["predicted"]).abs().max()


def test_picking_none_is_not_picking_the_cheapest(examples):
    data = tm.read_choices(examples / "laptops.csv")
    firsts = agreed(tm.fit(data, 1), data).firsts
    prices = firsts.filter(firsts["item"].str.starts_with("price"))
    bought = np.mean(data.item[data.pick == 1] != data.none)
    assert prices["observed"].sum() == pytest.approx(bought)
    assert prices["predicted"].sum() == pytest.approx(bought, abs=0.02)


def test_observed_shares_count_ties_weights_and_the_unranked():
    data = tm.read_rankings([["a"], [{"a", "b"}], ["b", "c"]] * 20, unranked="worse")
    data = replace(data, weight=np.tile([2.0, 1, 1], 20))
    firsts, pairs = agreed(tm.fit(data, 1), data)
    assert dict(firsts[:, :2].iter_rows()) == pytest.approx({"a": 2.5 / 4, "b": 1.5 / 4, "c": 0})
    assert pairs.filter(item="a", other="b")["observed"].item() == pytest.approx(2 / 3)
    assert pairs.filter(item="a", other="c")["observed"].item() == pytest.approx(3 / 4)


@pytest.mark.parametrize(
    ("kind", "design"),
    [
        ("rankings", {"length": 2}),
        ("rankings", {"offered": 5}),
        ("choices", {"tasks": 3, "worst": True}),
        ("purchases", {"length": 9}),
    ],
)
def test_the_true_model_matches_its_data_and_a_wrong_one_does_not(kind, design):
    truth, wrong = (tm.uniform_geometric(6, 2, 1.4, kind=kind, seed=seed) for seed in (0, 5))
    data = truth.simulate(12_000, **design)
    right = agreed(truth, data)
    assert len(right.pairs) == 15
    assert misses(right.firsts) < 0.015
    assert misses(right.pairs) < 0.03
    assert misses(agreed(wrong, data).pairs) > 0.1


def test_predicted_first_choices_are_the_models_shares():
    firsts = agreed(TRUTH, TRUTH.simulate(50, length=2)).firsts
    exact = TRUTH.shares().filter(pl.col("segment").is_null())
    shares = {str(item): share for item, share in exact.select("item", "share").iter_rows()}
    assert dict(firsts.select("item", "predicted").iter_rows()) == pytest.approx(shares, abs=0.007)


def test_columns_that_code_one_attribute_are_compared_as_its_levels(examples):
    table = pl.read_csv(examples / "laptops.csv")
    plain, coded = (
        tm.read_choices(table),
        tm.read_choices(table.to_dummies("brand", drop_nulls=True)),
    )
    one, other = (agreed(tm.fit(data, 1), data).firsts.sort("item") for data in (plain, coded))
    assert one["item"].str.starts_with("brand: ").sum() > 2
    assert other["item"].equals(one["item"])
    assert other["observed"].to_numpy() == pytest.approx(one["observed"].to_numpy())
