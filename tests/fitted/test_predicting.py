import numpy as np
import polars as pl
import pytest

import naive
import tastemix as tm
from tastemix.api import inputs
from tastemix.fitted import predicting
from tastemix.fitted.posterior_draws import population, posterior_draws
from tastemix.fitted.predicting import later_log_likelihood, offer_probabilities

TASTES, SHARES = np.array([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]]), np.array([0.7, 0.3])


def model(kind="choices", spread=None):
    fit = tm.from_tastes(TASTES, SHARES, items=["x", "y", "z"], kind=kind)
    if spread is None:
        return fit
    return naive.with_spread(fit, spread * (np.eye(3) - 1 / 3))


def picks(**by_person):
    rows = [
        (person, task, item, item == pick)
        for person, chosen in by_person.items()
        for task, pick in enumerate(chosen)
        for item in "xyz"
    ]
    return tm.read_choices(pl.DataFrame(rows, ["person", "task", "item", "chosen"], orient="row"))


def test_history_moves_only_its_own_people():
    predicted = model().predict(picks(ann="x", bob="x", cat="x"), history=picks(bob="z", dan="x"))
    assert predicted["person"].to_list() == ["ann"] * 3 + ["bob"] * 3 + ["cat"] * 3
    overall = [0.45, 0.3, 0.25]
    assert predicted["probability"].to_list() == pytest.approx(
        [*overall, 0.24, 0.3, 0.46, *overall]
    )


def test_a_purchase_predicts_the_next():
    shop = model("purchases")
    history = inputs.conformed(shop, pl.DataFrame({"person": [1], "item": ["z"]}))
    assert offer_probabilities(shop.estimate, history=history)[0] == pytest.approx(
        [0.24, 0.3, 0.46]
    )


def test_an_offer_is_shared_out_within_each_segment():
    within = TASTES[:, [2, 0]] / TASTES[:, [2, 0]].sum(axis=1, keepdims=True)
    assert offer_probabilities(model().estimate, np.array([2, 0]))[0] == pytest.approx(
        SHARES @ within
    )


def test_no_spread_is_the_plain_mixture():
    tasks, history = picks(ann="x", bob="x"), picks(bob="zzy")
    plain, tight = (model(spread=s).predict(tasks, history)["probability"] for s in (None, 1e-8))
    assert tight.to_list() == pytest.approx(plain.to_list(), abs=1e-5)


def test_the_population_picks_as_simulated_people_do():
    fit = model(spread=4.0)
    answers = fit.simulate(40_000, tasks=1, offered=3).to_frame()
    seen = answers.group_by("item").agg(pl.col("chosen").mean()).sort("item")["chosen"]
    assert offer_probabilities(fit.estimate)[0] == pytest.approx(seen.to_numpy(), abs=0.008)
    assert population(fit.estimate).weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("spread", [None, 1.0])
def test_every_route_gives_the_same_chances_in_blocks_of_any_size(spread, monkeypatch):
    fit = model(spread=spread)
    data = fit.simulate(60, tasks=4, offered=3)
    late = (data.ids()["task"] == 4).to_numpy()
    seen, hidden = data.keep(~late), data.keep(late)
    whole = fit.predict(hidden, seen)
    chance = whole["probability"].to_numpy()

    monkeypatch.setattr(predicting, "_BLOCK", 50)
    assert fit.predict(hidden, seen).equals(whole)
    assert np.array_equal(offer_probabilities(fit.estimate, history=seen).ravel(), chance)
    scores, count = later_log_likelihood(fit.estimate, seen, hidden)
    assert scores == pytest.approx(np.log(chance[hidden.pick == 1]))
    assert (count == 1).all()
    assert posterior_draws(fit.estimate, seen).weights.sum(axis=1) == pytest.approx(np.ones(60))


def test_an_offer_can_be_described_by_attributes():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"person": np.arange(200) // 2, "task": 1, "item": np.arange(200) % 2})
    frame = frame.with_columns(price=rng.random(200), chosen=pl.col("item") == 0)
    fit = tm.fit(tm.read_choices(frame, attributes=["price"]), 1)
    weight = np.exp(fit.estimate.parameters.coefficients[0, 0] * np.array([1.0, 3.0]))
    chance = offer_probabilities(fit.estimate, np.array([[1.0], [3.0]]))
    assert chance[0] == pytest.approx(weight / weight.sum())


def test_an_unknown_item_is_refused():
    with pytest.raises(tm.InputError, match="does not know 'w'"):
        model().choice_probabilities(["x", "w"])
