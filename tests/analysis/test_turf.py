from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tastemix as tm
from tastemix.analysis import turf


@given(st.integers(0, 10_000), st.integers(1, 6), st.booleans(), st.integers(0, 1))
def test_the_search_finds_what_enumeration_does(seed, size, all_or_nothing, fixed):
    rng = np.random.default_rng(seed)
    appeal = (
        1e15 * (rng.random((11, 25)) < 0.2) if all_or_nothing else rng.lognormal(-2, 3, (11, 25))
    )
    mass = rng.dirichlet(np.ones(25))

    def reach(items):
        return mass @ (1 - 1 / (1 + appeal[list(items)].sum(axis=0)))

    chosen, exact = turf.best_line_up(appeal, mass, size, [0][:fixed])
    allowed = [items for items in combinations(range(11), size) if not fixed or 0 in items]
    assert exact
    assert tuple(sorted(chosen)) in allowed
    assert reach(chosen) == pytest.approx(max(map(reach, allowed)), abs=1e-10)


def test_the_search_improves_on_a_start_that_no_swap_improves(monkeypatch):
    likes = [[0, 1, 4], [2, 3, 5], [0, 2, 4, 5, 6], [1, 3]]  # the best pair is the last two
    appeal = 1e15 * np.array([np.isin(np.arange(7), people) for people in likes])
    monkeypatch.setattr(turf, "_swapped", lambda *_: [0, 1])
    assert turf.best_line_up(appeal, np.full(7, 1 / 7), 2, []) == ([2, 3], True)


def test_a_search_that_runs_out_says_so(monkeypatch, caplog):
    monkeypatch.setattr(turf, "_WORK", 1e4)
    fit = tm.from_tastes(np.random.default_rng(0).lognormal(size=(200, 40)))
    assert not fit.turf(6, top=5)["exact"].any()
    assert "too many line-ups" in caplog.text


def test_top_counts_people_by_their_own_favourites(personal):
    table = personal.turf(3, data=personal.training, top=2, include="Desk")
    scores = personal.people().select(pl.col("^score_.*$"))
    second = np.sort(scores.to_numpy())[:, -2]
    best = scores.select(f"score_{item}" for item in table["item"]).max_horizontal()
    assert table["item"][0] == "Desk"
    assert table["reach"][-1] == pytest.approx((best.to_numpy() >= second).mean())
    assert table["gain"].sum() == pytest.approx(table["reach"][-1])


def test_reach_of_products_is_the_share_that_buys(laptops, shelf):
    nothing = laptops.shares(shelf).filter(item="none")["share"][0]
    assert laptops.turf(2, shelf)["reach"][-1] == pytest.approx(1 - nothing)


@pytest.mark.parametrize(
    "options", [{"size": 11}, {"size": 2, "top": 0}, {"size": 2, "include": 7}]
)
def test_bad_options(hotel, options):
    with pytest.raises(tm.InputError):
        hotel.turf(**options)


def test_an_anchored_item_reaches_those_who_put_it_above_the_threshold():
    known = tm.from_tastes({"a": 6, "anchor": 2, "b": 1}, kind="choices").estimate
    design = replace(known.design, utility=replace(known.utility, anchor=1))
    table = tm.Fit(replace(known, design=design)).turf(2)
    assert table["item"].to_list() == ["a", "b"]
    assert table["reach"].to_list() == pytest.approx([6 / 8, 7 / 9])
