import numpy as np
import pytest

import naive
import tastemix as tm

TASTES = [[20, 9, 4, 2, 1, 1], [4, 20, 1, 9, 1, 2]]
DESIGNS = {
    "choices": {"tasks": 12, "worst": True},
    "rankings": {"tasks": 4, "length": 3},
    "purchases": {"length": 20},
}


@pytest.mark.parametrize("kind", DESIGNS)
def test_few_honest_people_are_marked_and_guessers_as_often_as_stated(kind):
    truth = tm.from_tastes(TASTES, kind=kind)
    honest = truth.people(truth.simulate(1_000, seed=5, **DESIGNS[kind]))
    guessing = tm.from_tastes([np.ones(6)], kind=kind).simulate(1_000, seed=6, **DESIGNS[kind])
    assert honest["random"].mean() <= 0.05
    assert honest["caught"][0] > 0.5
    assert truth.people(guessing)["random"].mean() == pytest.approx(honest["caught"][0], abs=0.05)


def test_people_who_vary_more_than_the_model_are_spared():
    truth = naive.with_spread(tm.from_tastes(TASTES, kind="choices"), 0.5 * (np.eye(6) - 1 / 6))
    table = tm.fit(truth.simulate(1_000, tasks=15, worst=True), 2, model="mixture").people()
    assert table["caught"][0] > 0.5
    assert table["random"].mean() <= 0.05


def test_nobody_is_marked_on_too_few_tasks(caplog):
    truth = tm.from_tastes(TASTES, kind="choices")
    table = truth.people(tm.from_tastes([np.ones(6)], kind="choices").simulate(200, tasks=2))
    assert not table["random"].any()
    assert set(table["caught"]) == {0}
    assert caplog.records[-1].msg.code == "random-untold"
