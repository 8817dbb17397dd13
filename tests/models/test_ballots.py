"""The ballot model, fitted to simulated elections that it did not generate."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tastemix as tm
from tastemix.analysis import ballot_checks

WARD = "examples/ward.csv"


@pytest.fixture(scope="module")
def ward(request):
    return tm.read_rankings(request.config.rootpath / WARD, unranked="worse")


@pytest.fixture(scope="module")
def fit(ward):
    return tm.fit(ward, 2, model="ballot")


def everybody(table):
    return table.filter(pl.col("segment").is_null())


def test_the_segments_are_the_plain_mixture_s(fit, ward):
    plain = tm.fit(ward, 2, model="mixture")
    assert_frame_equal(fit.assign(ward), plain.assign(ward))
    assert_frame_equal(fit.segments(), plain.segments())
    assert_frame_equal(fit.segment_intervals(), plain.segment_intervals(), abs_tol=1e-3)


def test_a_loaded_model_reproduces_every_withdrawal(fit, ward, tmp_path):
    fit.save(tmp_path / "ward.tmx")
    loaded, names = tm.load(tmp_path / "ward.tmx"), ward.items.values.to_list()
    for gone in [None, *names]:
        standing = [name for name in names if name != gone]
        modelled, counted = (everybody(loaded.shares(standing, data)) for data in (None, ward))
        for column in ("share", "exhausted"):
            np.testing.assert_allclose(modelled[column], counted[column], atol=0.005)
        chosen = loaded.choice_probabilities(standing)["probability"]
        np.testing.assert_allclose(chosen, modelled["share"])
    assert loaded.transfers(level=0.9)["std_error"].is_between(1e-4, 0.3).all()


def test_simulated_ballots_have_the_real_lengths(fit, ward):
    real, drawn = (
        np.bincount(data.lengths(), minlength=7) / len(data.tasks)
        for data in (ward, fit.simulate(20_000))
    )
    assert abs(real - drawn).sum() / 2 < 0.015
    assert set(fit.simulate(50, length=2).lengths()) == {2}


@pytest.mark.parametrize("model", ["mixture", "ballot", "hierarchical"])
def test_like_draws_lengths_from_all_the_rows_by_weight(model, ward):
    rows = tm.read_rankings([["Green"]] * 50 + [["Green", "Liberal"]] * 50, unranked="worse")
    rows = replace(rows, weight=np.repeat([1.0, 3.0], 50))
    drawn = tm.fit(ward.take(np.arange(100)), 1, model=model).simulate(40, like=rows)
    assert np.bincount(drawn.lengths()).tolist() == [0, 10, 30]
    assert (drawn.unranked, len(set(drawn.item))) == ("worse", 6)


def test_held_out_ballots_are_likelier_than_under_the_plain_mixture(ward):
    seen, held = ward.take(np.arange(0, 3_000, 2)), ward.take(np.arange(1, 3_000, 2))
    plain, rich = (tm.fit(seen, 2, model=m).log_likelihood(held) for m in ("mixture", "ballot"))
    assert rich > plain + 50


def test_errors_match_the_bootstrap(fit, ward):
    def figures(one):
        two_way = everybody(one.shares(["Green", "Conservative"]))["share"][0]
        return [*one.shares()["share"], two_way]

    rng = np.random.default_rng(0)
    refits = [
        tm.fit(ward.take(rng.integers(0, 3_000, 3_000)), start=fit, threads=1) for _ in range(25)
    ]
    spread = np.std([figures(one) for one in refits], axis=0, ddof=1)
    two_way = fit.shares(["Green", "Conservative"], level=0.95)["std_error"][0]
    ratio = np.append(fit.shares(level=0.95)["std_error"], two_way) / spread
    ratio = ratio[np.array(figures(fit)) > 0.01]  # in rarer cells the prior adds to the error
    assert 0.6 < ratio.min() < ratio.max() < 1.7
    assert np.median(ratio) == pytest.approx(1, abs=0.2)


def test_recommendations_follow_the_first_choice(fit):
    assert fit.recommend(["Labour A"], 1)["item"].item() == "Labour B"


def test_agreement_names_the_worst_miss(fit, ward):
    assert ballot_checks.agreement(fit.estimate, ward).close
    plain = ballot_checks.agreement(tm.fit(ward, 1, model="mixture").estimate, ward)
    assert not plain.close
    assert plain.checks["check"].to_list() == ["first choices", "transfers"]
    assert plain.worst["source"] in plain.sentence
    assert f"{plain.worst['observed']:.1%}" in plain.sentence


def test_what_is_not_a_ballot_is_refused():
    subsets = tm.uniform_geometric(6, 2, 2).simulate(50, offered=3)
    with pytest.raises(tm.InputError, match="from the top of one list"):
        tm.fit(subsets, 2, model="ballot")
    with pytest.raises(tm.InputError, match="Only ballots"):
        tm.fit(subsets, 1, model="mixture").transfers()


def test_the_default_takes_it_for_ballots_and_not_for_a_plain_mixture(ward):
    assert tm.fit(ward, 3).model == "ballot"
    plain = tm.uniform_geometric(10, 2, 1.5).simulate(1_000, length=4)
    assert tm.fit(plain, 2).model == "mixture"
    lengths = np.random.default_rng(0).geometric(0.6, 1_000)
    assert tm.fit(plain.keep(plain.rank <= lengths.repeat(4)), 2).model == "ballot"


def test_the_default_reproduces_an_election_in_which_every_ballot_is_complete(public):
    ballots = tm.read_rankings(public / "rankings/apa-1998.soi", unranked="worse")
    complete = replace(ballots.take(np.flatnonzero(ballots.lengths() == 5)), unranked=None)
    fit = tm.fit(complete, 2)
    assert fit.agreement().filter(check="first choices")["miss"].abs().max() < 0.005


def test_the_default_takes_it_with_covariates(ward):
    fit = tm.fit(ward, 2, covariates="precinct")
    assert fit.model == "ballot"
    assert fit.agreement()["miss"].abs().max() < 0.005
    assert fit.segment_odds()["estimate"].abs().max() > 0.5
