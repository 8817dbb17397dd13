from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tastemix as tm


def accuracy_of_new_people(fit, form, worst):
    tasks = form.drop("accuracy").with_columns(person=1)
    answers = fit.simulate(5000, like=tasks, worst=worst, seed=7)
    return (fit.assign(answers)["segment"] == answers.columns["segment"]).mean()


@pytest.mark.parametrize(
    ("name", "worst"), [("hotel", True), ("personal", True), ("laptops", False)]
)
def test_the_stated_accuracy_holds_for_new_people(name, worst, request):
    fit = request.getfixturevalue(name)
    form = fit.questionnaire(2)
    assert form["task"].to_list() == [1] * 4 + [2] * 4
    assert form["accuracy"][-1] == pytest.approx(accuracy_of_new_people(fit, form, worst), abs=0.02)


def test_it_beats_random_tasks(hotel):
    answers = hotel.simulate(5000, tasks=2, worst=True)
    at_random = (hotel.assign(answers)["segment"] == answers.columns["segment"]).mean()
    assert hotel.questionnaire(2)["accuracy"][-1] > at_random + 0.05


def test_one_pair_is_about_the_best_of_all_pairs(drinks):
    weights, shares = drinks.estimate.weights, drinks.estimate.parameters.shares[:, None]
    pairs = (weights[:, list(pair)] for pair in combinations(range(8), 2))
    best = max(
        (shares * pair / pair.sum(axis=1, keepdims=True)).max(axis=0).sum() for pair in pairs
    )
    assert drinks.questionnaire(1, offered=2)["accuracy"][0] == pytest.approx(best, abs=0.02)


def test_tasks_differ_and_follow_the_seed(hotel):
    form = hotel.questionnaire(6, offered=3, worst=False)
    assert form.group_by("task").agg(pl.col("item"))["item"].is_unique().all()
    assert_frame_equal(form, hotel.questionnaire(6, offered=3, worst=False))


def test_models_with_nobody_to_place():
    for fit in (tm.from_tastes([[1, 2]]), tm.from_tastes(np.eye(2), kind="purchases")):
        with pytest.raises(tm.InputError):
            fit.questionnaire()
