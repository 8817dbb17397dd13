import itertools

import numpy as np
import polars as pl
import pytest

import tastemix as tm

TASTES = [{"A": 4, "B": 3, "C": 2, "D": 1}, {"A": 1, "B": 1, "C": 1, "D": 7}]
MODEL = tm.from_tastes(TASTES, [0.6, 0.4])


def frequencies(data):
    orders = data.to_frame().group_by("person").agg(pl.col("item").sort_by("rank").str.join())
    return dict(orders["item"].value_counts(normalize=True).rows())


@pytest.mark.parametrize(
    ("design", "length", "unranked", "subsets"),
    [({}, 4, None, 1), ({"length": 2}, 2, "worse", 1), ({"offered": 3}, 3, "unseen", 4)],
)
def test_rankings_come_as_often_as_their_probability(design, length, unranked, subsets):
    data = MODEL.simulate(40_000, **design)
    assert data.unranked == unranked
    expected = {
        "".join(order): MODEL.ranking_probability(list(order), unranked) / subsets
        for order in itertools.permutations("ABCD", length)
    }
    assert frequencies(data) == pytest.approx(expected, abs=0.006)


def test_choice_probabilities_mix_the_segments():
    chances = dict(MODEL.choice_probabilities(["D", "A"]).rows())
    assert chances == pytest.approx({"A": 0.6 * 4 / 5 + 0.4 / 8, "D": 0.6 / 5 + 0.4 * 7 / 8})


def test_light_items_keep_their_order_under_heavy_ones():
    top = tm.geometric(range(100_000), 1e6).simulate(50, length=30).to_frame()
    assert (top["item"] == top["rank"] - 1).all()


def test_the_seed_decides_the_sample():
    first, again, other = (MODEL.simulate(50, seed=seed).to_frame() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_a_model_with_attributes_answers_given_tasks(examples):
    data = tm.read_choices(examples / "laptops.csv")
    fit = tm.fit(data, 1)
    again = tm.fit(fit.simulate(3000, like=data), 1)
    np.testing.assert_allclose(
        *(f.estimate.parameters.coefficients for f in (fit, again)), rtol=0.1, atol=0.04
    )


@pytest.mark.parametrize(
    "arguments",
    [([[1, -1]],), ([[0, 0]],), ([[1, 2], [1]],), ([[1, 2]], [0.5, 0.5]), ([[1, np.nan]],)],
)
def test_impossible_tastes_are_refused(arguments):
    with pytest.raises(tm.InputError):
        tm.from_tastes(*arguments)
