"""Counts that can be checked by hand."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.analysis import ballot_checks
from tastemix.api import inputs

BALLOTS = [["A"], ["A", "B"], ["A", {"B", "C"}], [{"A", "B"}, "C"], ["C", "D", "B"], ["D"]]


@pytest.fixture(scope="module")
def ballots():
    return tm.read_rankings(BALLOTS, unranked="worse")


@pytest.fixture(scope="module")
def model():
    return tm.from_tastes([[4, 3, 2, 1], [1, 2, 3, 4]], items=[*"ABCD"])


def everybody(table):
    return table.filter(pl.col("segment").is_null())


def test_shares_are_counted_with_the_exhausted(model, ballots):
    table = model.shares(["C", "B"], ballots)
    assert everybody(table)["votes"].to_list() == pytest.approx([1.5, 2.5])
    assert everybody(table)["share"].to_list() == pytest.approx([1.5 / 4, 2.5 / 4])
    assert everybody(table)["exhausted"].to_list() == pytest.approx([2 / 6] * 2)
    assert model.shares(["C", "B"], ballots, rule="first-choice").equals(table)
    assert table["votes"].sum() == pytest.approx(8)  # everybody's, and again by segment


def test_transfers_split_ties_and_count_the_exhausted(model, ballots):
    table = model.transfers(ballots)
    assert table.columns[:5] == ["segment", "source", "target", "observed", "modelled"]
    of_a = everybody(table).filter(source="A")
    assert of_a["target"].to_list() == ["B", "C", "D", None]
    assert (of_a["observed"] * of_a["voters"]).to_list() == pytest.approx([2, 0.5, 0, 1])
    sums = table.group_by("segment", "source").agg(pl.sum("observed", "modelled"))
    np.testing.assert_allclose(sums.select("observed", "modelled"), 1)


def test_a_last_tie_of_all_the_rest_is_not_a_transfer(model):
    padded = tm.read_rankings([["A", {"B", "C", "D"}], [*"ABCD"]])
    of_a = everybody(model.transfers(padded)).filter(source="A")
    assert of_a["observed"].to_list() == pytest.approx([0.5, 0, 0, 0.5])


def test_a_simulator_s_orders_give_the_count_after_a_withdrawal(model, ballots):
    orders = ballot_checks.orders(model.estimate, inputs.conformed(model, ballots))
    votes = np.zeros(5)
    for order, _, *weights in orders.iter_rows():
        votes[next((item for item in order if item != 0), 4)] += 6 * sum(weights)
    assert votes == pytest.approx([0, 2.5, 1.5, 1, 1])


def test_blocs_and_columns_of_thousands_of_precincts(model):
    table = model.simulate(6_000, length=2).to_frame().drop("weight")
    table = table.with_columns(precinct=pl.col("person") % 3_000, evidence=pl.col("person") % 2)
    data = tm.read_rankings(table, unranked="worse")
    people, blocs = model.assign(data, columns=True), model.blocs(data, "precinct")
    assert people.columns[-2:] == ["precinct", "evidence_given"]
    assert (len(blocs), set(blocs["people"])) == (6_000, {2})
    np.testing.assert_allclose(blocs.group_by("precinct").sum()["share"], 1)
    with pytest.raises(tm.InputError, match="'precinct'"):
        model.blocs(data, "ward")


@pytest.mark.parametrize("precincts", [10, 1_000])
def test_blocs_are_nearer_the_truth_than_mean_posteriors(model, precincts):
    data, rng = model.simulate(20_000, length=3), np.random.default_rng(0)
    first = data.columns["segment"].to_numpy() == 1
    precinct = np.argsort(np.argsort(first + rng.normal(0, 1, 20_000))) * precincts // 20_000
    data = replace(data, columns=pl.DataFrame({"precinct": precinct}))
    truth, naive = (
        np.bincount(precinct, values) / np.bincount(precinct)
        for values in (first, model.assign(data)["p1"])
    )
    found = model.blocs(data, "precinct").filter(segment=1)["share"].to_numpy()
    assert np.std(found - truth) < 0.8 * np.std(naive - truth)
