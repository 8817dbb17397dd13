from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

import tastemix as tm
from tastemix.data.choices import BEST
from tastemix.fitted.posterior_draws import population
from tastemix.fitted.scoring import posteriors

RULES = {"price": "decreasing", "room": ["inside", "sea", "Balcony"]}


def contrary(person, room, price, **_):
    """A third of the people like a higher price, and everybody shuns the sea view."""
    slope = np.where(person % 3, -1.0, 0.4)
    return slope * price + 1.0 * (room == "balcony") - 0.4 * (room == "sea view")


def steps(fit, tastes):
    """Each step up in room, and a step down in price."""
    rooms = {"room": ["inside", "sea view", "balcony", "balcony"], "price": [2, 2, 2, 1]}
    return np.diff(tastes @ fit.estimate.utility.of_products(pl.DataFrame(rooms)).T)


def codes(fit):
    return {note.code for note in fit.estimate.notes}


def test_the_optimum_is_that_of_a_general_solver(study):
    data = study(contrary)
    fit = tm.fit(data, 1, model="mixture", prior=0, constraints=RULES)
    x = fit.estimate.utility.alternatives(data)

    def loss(b):
        utility = x @ b
        total = np.logaddexp.reduce(utility.reshape(-1, 3), axis=1).sum()
        return (total - utility[data.pick == BEST].sum()) / 1_000

    bound = {"type": "ineq", "fun": lambda b: steps(fit, b)}
    best = minimize(loss, np.zeros(3), constraints=bound, tol=1e-12)
    assert fit.estimate.parameters.coefficients[0] == pytest.approx(best.x, abs=1e-4)
    assert steps(fit, fit.estimate.parameters.coefficients)[0, 0] == 0
    assert (fit.coefficients()["std_error"] > 0.01).all()


def test_a_constraint_that_does_not_bind_changes_nothing(study):
    data = study(contrary)
    free, held = (
        tm.fit(data, 1, model="mixture", constraints=c) for c in ({}, {"price": "negative"})
    )
    for column in ("estimate", "std_error"):
        assert held.coefficients()[column].to_numpy() == pytest.approx(
            free.coefficients()[column].to_numpy(), abs=1e-4
        )


@pytest.mark.parametrize("model", ["mixture", "shared", "lda", "plsa", "hierarchical", None])
def test_they_hold_for_every_segment_and_person_after_loading(study, tmp_path, model):
    data = study(contrary, people=45)
    fit = tm.fit(data, 2, model=model, constraints=RULES, starts=2)
    fit.save(tmp_path / "model.tmx")
    loaded = tm.load(tmp_path / "model.tmx")
    assert loaded.log_likelihood(data) == pytest.approx(fit.log_likelihood(data))
    estimate = loaded.estimate
    own = posteriors(estimate, data).coefficients
    for tastes in (estimate.parameters.coefficients, population(estimate).coefficients[0].T, own):
        assert tastes is None or (steps(loaded, tastes) >= 0).all()
    assert tm.fit(data, start=loaded).estimate.utility.constraints == estimate.utility.constraints


def test_a_groups_own_taste_meets_them_too(study):
    data = study(contrary)
    fit = tm.fit(data, 1, model="mixture", constraints=RULES)
    table = fit.importance(data.take(np.arange(0, 300, 3))).filter(attribute="price")
    assert table["importance"].max() < 1e-9


def test_a_price_falls_at_every_level_of_what_it_interacts_with(study):
    data = study(
        lambda room, price, **_: price * np.where(room == "balcony", 0.3, -1),
        interactions=[("price", "room")],
    )
    fit = tm.fit(data, 1, model="mixture", constraints={"price": "decreasing"})
    cabins = pl.DataFrame(
        list(product(["inside", "balcony"], [1, 2])), ["room", "price"], orient="row"
    )
    utility = fit.estimate.utility.of_products(cabins) @ fit.estimate.parameters.coefficients[0]
    assert np.diff(utility)[::2] == pytest.approx([-1, 0], abs=0.15)
    assert np.diff(utility)[2] <= 1e-12
    with pytest.raises(tm.InputError, match="overlap"):
        tm.fit(data, 1, constraints=RULES)


@pytest.fixture(scope="module")
def lognormal(study):
    """People whose dislike of price is lognormal, which the link can only come near."""
    slope = -np.random.default_rng(5).lognormal(-0.7, 0.8, 500)
    data = study(lambda person, price, room, **_: slope[person] * price + (room == "balcony"), 500)
    return tm.fit(data, 1, model="hierarchical", constraints={"price": "decreasing"}), slope


def test_people_are_recovered_and_the_interval_covers_their_mean(lognormal):
    fit, slope = lognormal
    row = fit.coefficients().row(by_predicate=pl.col("term") == "price", named=True)
    assert row["lower"] < slope.mean() < row["upper"] < row["lower"] + 0.25
    own = posteriors(fit.estimate, fit.training).coefficients[:, -1]
    unheld = tm.fit(fit.training, 1, model="hierarchical").estimate
    free = posteriors(unheld, fit.training).coefficients[:, -1]
    assert np.std(own - slope) < np.std(free - slope) < np.std(slope)
    assert own.mean() == pytest.approx(row["estimate"], abs=0.01)


def test_posteriors_are_those_of_plain_monte_carlo(lognormal):
    fit, _ = lognormal
    estimate, some = fit.estimate, fit.training.take(np.arange(12))
    means = estimate.parameters.coefficients
    tastes = estimate.parameters.spread.sample(means.repeat(20_000, 0), np.random.default_rng(0))
    assert tastes.mean(axis=0) == pytest.approx(means[0], abs=0.01)
    odds = np.exp(estimate.utility.alternatives(some) @ tastes.T)
    chance = odds[some.pick == BEST] / odds.reshape(-1, 3, len(tastes)).sum(axis=1)
    chance = chance.reshape(12, -1, len(tastes)).prod(axis=1)
    found = posteriors(estimate, some)
    assert found.log_likelihood == pytest.approx(np.log(chance.mean(axis=1)), abs=0.06)
    assert found.coefficients == pytest.approx(chance @ tastes / chance.sum(1)[:, None], abs=0.06)


def test_a_falling_price_is_the_default_only_of_a_model_with_no_name(study):
    data = study(contrary, people=60)
    fit = tm.fit(data, 1)
    assert fit.estimate.utility.constraints == {"price": "decreasing"}
    assert "price-falls" in codes(fit)
    for off in ({"model": "mixture"}, {"constraints": {}}, {"constraints": {"Price": "free"}}):
        assert tm.fit(data, 1, **off).estimate.utility.constraints == {}


def test_answers_that_favour_a_higher_price_overrule_the_default(study):
    fit = tm.fit(study(lambda price, **_: 0.3 * price, people=60), 1)
    assert fit.estimate.utility.constraints == {}
    assert "price-rises" in codes(fit)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("price", "Give a rule for each attribute"),
        ({"size": "decreasing"}, "'size' is no attribute"),
        ({"price": "down"}, "needs 'increasing'"),
        ({"price": [4, 2]}, "is a number"),
        ({"room": "increasing"}, "no order of their own"),
        ({"room": ["inside", "suite"]}, "'suite' names no single level"),
        ({"room": ["inside", "balcony", "inside"]}, "comes twice"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(study, rules, message):
    with pytest.raises(tm.InputError, match=message):
        tm.fit(study(contrary, people=20), 1, constraints=rules)


def test_the_flag_gives_the_same_rules(command, examples, tmp_path):
    model, start = (
        tmp_path / "m.tmx",
        f"fit choices {examples / 'laptops.csv'} --segments 1 --model mixture",
    )
    assert "Write it as" in command(f"{start} --constraints price -o {model}", code=2).err
    command(f"{start} --constraints price=decreasing 'brand=C<B' -o {model}")
    rules = tm.load(model).estimate.utility.constraints
    assert rules == {"price": "decreasing", "brand": ["C", "B"]}
