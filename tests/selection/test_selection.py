import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.fitted.predicting import later_log_likelihood


def test_bic_counts_people_and_free_parameters():
    data = tm.uniform_geometric(5, 3, 2).simulate(100, tasks=3)
    row = tm.fit(data, 3).selection().row(0, named=True)
    deviance = -2 * row["log_likelihood"]
    assert row["parameters"] == 14
    assert row["bic"] - deviance == pytest.approx(464.4724 - 400, abs=1e-4)
    assert (row["aic"], row["caic"]) == pytest.approx((deviance + 28, row["bic"] + 14))


def test_a_range_keeps_every_row_and_says_when_it_was_too_short():
    fit = tm.fit(tm.uniform_geometric(12, 4, 2).simulate(600), range(1, 4))
    table = fit.selection()
    assert table["segments"].to_list() == [1, 2, 3]
    assert table["chosen"].to_list() == [False, False, True]
    assert table["held_out"].is_sorted()
    assert "still improving at 3" in fit.notes[0]


@pytest.mark.parametrize("kind", ["rankings", "choices", "purchases"])
def test_one_taste_gives_one_segment(kind):
    assert len(tm.fit(tm.uniform_geometric(12, 1, 1.2, kind=kind).simulate(600)).segments()) == 1


def test_the_car_configurator_has_one_segment(public):
    data = tm.read_rankings(public / "rankings" / "car-configurator.csv", unranked="worse")
    table = tm.fit(data, prior=0).selection()
    assert table.filter("chosen")["segments"].item() == 1
    assert table["bic"][:2].to_list() == pytest.approx([5308.7, 5312.7], abs=0.1)


def test_a_count_of_three_is_three_copies():
    table = tm.uniform_geometric(6, 2, 2).simulate(60).to_frame().rename({"weight": "count"})
    copies = [table.filter(person=1).with_columns(person=pl.lit(p, pl.Int64)) for p in (61, 62)]
    weighted = table.with_columns(count=pl.when(person=1).then(3.0).otherwise(1.0))
    one, other = (
        tm.fit(tm.read_rankings(t, weight="count"), 2)
        for t in (weighted, pl.concat([table, *copies]))
    )
    assert one.tastes().equals(other.tastes())
    assert one.selection()["log_likelihood", "bic"].equals(
        other.selection()["log_likelihood", "bic"]
    )


def test_a_uniform_taste_over_50_items_has_perplexity_50():
    model = tm.from_tastes(np.ones((2, 50)), kind="purchases", model="lda")
    scores, picks = later_log_likelihood(
        model.estimate, *model.simulate(30).split(np.random.default_rng(0))
    )
    assert math.exp(-scores.sum() / picks.sum()) == pytest.approx(50)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"segments": 0}, "segments must be"),
        ({"segments": 2.5}, "segments must be"),
        ({"segments": range(1, 10**12)}, "segments must be"),
        ({"segments": []}, "segments is empty"),
        ({"model": "kmeans"}, "no model 'kmeans'"),
        ({"prior": -1}, "prior must be"),
        ({"prior": math.nan}, "prior must be"),
        ({"alpha": 1}, "LDA"),
        ({"threads": 0}, "threads must be"),
        ({"covariates": "age"}, "No column 'age'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.fit(tm.read_rankings([[1, 2], [2, 1]]), **options)


def test_weights_that_sum_to_one_do_not_hide_the_segments():
    data = tm.uniform_geometric(8, 2, 2).simulate(500)
    fit = tm.fit(replace(data, weight=data.weight / 500))
    assert len(fit.segments()) == 2
