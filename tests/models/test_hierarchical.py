from itertools import permutations, product

import numpy as np
import polars as pl
import pytest

import naive
import tastemix as tm
from tastemix.api import inputs
from tastemix.fitted.predicting import later_log_likelihood
from tastemix.fitted.scoring import posteriors
from tastemix.models.hierarchical import MOST_TERMS
from tastemix.models.parameters import Parameters


def stated(means, covariance, shares=None, kind="choices"):
    """A hierarchical model over items 1, 2, 3..."""
    known = tm.from_tastes(np.exp(means), shares, kind=kind)
    centring = np.eye(len(covariance)) - 1 / len(covariance)
    return naive.with_spread(known, centring @ covariance @ centring)


def on_a_grid(parameters):
    """Tastes and their prior probabilities, for a covariance of rank two."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    values, vectors = np.linalg.eigh(parameters.spread.covariance)
    offsets = np.array(list(product(nodes, nodes))) @ (vectors[:, -2:] * values[-2:] ** 0.5).T
    tastes = (parameters.coefficients[:, None] + offsets).reshape(-1, len(values))
    return tastes, np.kron(parameters.shares, np.kron(weights, weights)) / (2 * np.pi)


def ranking_chance(weight, groups, offered):
    """Summed over the orders that agree with the ties. Items are numbered from 1."""
    total = 0
    for parts in product(*map(permutations, groups)):
        left, chance = list(offered), 1
        for item in sum(parts, ()):
            chance = chance * weight[:, item - 1] / weight[:, np.array(left) - 1].sum(axis=1)
            left.remove(item)
        total = total + chance
    return total


def conjoint(people, tasks, seed=0):
    """Simulated choices among three, by price and quality, and each person's true taste."""
    rng = np.random.default_rng(seed)
    taste = rng.multivariate_normal([-1.0, 2.0], [[0.5, 0.3], [0.3, 1.5]], people)
    x = rng.normal(size=(people, tasks, 3, 2))
    utility = np.einsum("ptax,px->pta", x, taste) + rng.gumbel(size=x.shape[:3])
    person, task, item = np.indices(utility.shape).reshape(3, -1)
    chosen = (utility == utility.max(axis=2, keepdims=True)).ravel()
    columns = {"person": person, "task": task, "item": item, "chosen": chosen}
    return pl.DataFrame(columns | {"price": x[..., 0].ravel(), "quality": x[..., 1].ravel()}), taste


def read(frame):
    return tm.read_choices(frame, attributes=["price", "quality"])


THREE = stated([[1.0, 0, -0.5], [-1.5, 0.5, 1]], np.diag([2.0, 1, 0.5]), [0.7, 0.3], "rankings")


@pytest.fixture(scope="module")
def study():
    frame, taste = conjoint(500, 12)
    return frame, taste, tm.fit(read(frame), model="hierarchical", criterion="bic")


@pytest.mark.parametrize(
    ("groups", "unranked"),
    [
        ([[3], [1], [2]], "worse"),
        ([[2]], "worse"),
        ([[1, 3]], "worse"),
        ([[3], [2]], "unseen"),
        ([[2, 3], [1]], "unseen"),
    ],
)
def test_a_ranking_agrees_with_quadrature(groups, unranked):
    tastes, prior = on_a_grid(THREE.estimate.parameters)
    offered = [1, 2, 3] if unranked == "worse" else [item for group in groups for item in group]
    joint = prior * ranking_chance(np.exp(tastes), groups, offered)
    data = tm.read_rankings([[set(group) for group in groups]], unranked=unranked)

    assert THREE.log_likelihood(data) == pytest.approx(np.log(joint.sum()), abs=0.01)
    first = joint[: len(joint) // 2].sum() / joint.sum()
    assert THREE.assign(data)["p1"][0] == pytest.approx(first, abs=0.01)
    mean = posteriors(THREE.estimate, inputs.conformed(THREE, data)).coefficients[0]
    assert np.diff(mean) == pytest.approx(np.diff(joint @ tastes / joint.sum()), abs=0.03)


def test_best_and_worst_agree_with_quadrature():
    model = stated([[1.0, 0, -0.5]], np.diag([2.0, 1, 0.5]))
    answers = {"best": [0, 0, 1, 0, 1, 0], "worst": [1, 0, 0, 1, 0, 0]}
    frame = pl.DataFrame({"person": 1, "task": [1, 1, 1, 2, 2, 2], "item": [1, 2, 3] * 2} | answers)
    tastes, prior = on_a_grid(model.estimate.parameters)
    liking, loathing = np.exp(tastes), np.exp(-tastes)
    first = ranking_chance(liking, [[3]], [1, 2, 3]) * ranking_chance(loathing, [[1]], [1, 2])
    second = ranking_chance(liking, [[2]], [1, 2, 3]) * ranking_chance(loathing, [[1]], [1, 3])
    data = tm.read_choices(frame)

    assert model.log_likelihood(data) == pytest.approx(np.log(prior @ (first * second)), abs=0.01)
    late = np.arange(6) >= 3
    score, picks = later_log_likelihood(model.estimate, data.keep(~late), data.keep(late))
    assert score[0] == pytest.approx(np.log(prior @ (first * second) / (prior @ first)), abs=0.02)
    assert picks[0] == 2


def test_predictions_average_over_the_posterior(study):
    frame, _, fit = study
    own = frame.filter(person=3)
    tastes, posterior = on_a_grid(fit.estimate.parameters)
    weight = np.exp(tastes @ own.select("price", "quality").to_numpy().T).reshape(-1, 12, 3)
    chance = weight / weight.sum(axis=2, keepdims=True)
    later = read(own.filter(pl.col("task") >= 3))
    assert fit.predict(later)["probability"].to_numpy() == pytest.approx(
        posterior @ chance[:, 3:].reshape(len(tastes), -1), abs=0.005
    )

    posterior *= chance[:, :3].reshape(-1, 9)[:, own["chosen"].to_numpy()[:9]].prod(axis=1)
    predicted = fit.predict(later, history=read(own.filter(pl.col("task") < 3)))
    assert predicted["probability"].to_numpy() == pytest.approx(
        posterior @ chance[:, 3:].reshape(len(tastes), -1) / posterior.sum(), abs=0.01
    )


def test_recovers_a_simulated_conjoint_study(study):
    frame, taste, fit = study
    parameters = fit.estimate.parameters
    assert fit.selection()["segments"].to_list()[:2] == [1, 2]
    assert fit.selection()["converged"].all()
    assert parameters.coefficients == pytest.approx(taste.mean(axis=0)[None], abs=0.1)
    assert parameters.spread.covariance == pytest.approx(np.cov(taste.T), abs=0.2)
    own = posteriors(fit.estimate, read(frame)).coefficients
    assert np.corrcoef(own[:, 1], taste[:, 1])[0, 1] > 0.75
    assert fit.log_likelihood(read(frame)) == pytest.approx(fit.selection()["log_likelihood"][0])


@pytest.mark.parametrize(
    ("kind", "design"),
    [("choices", {"tasks": 10, "worst": True}), ("rankings", {"tasks": 5, "length": 3})],
)
def test_recovers_simulated_segments_and_their_spread(kind, design):
    means = np.array([[2.0, 1, 0, 0, -1, -2], [-2, 0, 2, -1, 0, 1]])
    truth = stated(means, 0.8 * np.eye(6), [0.65, 0.35], kind)
    data = truth.simulate(600, **design)
    fit = tm.fit(data, model="hierarchical", criterion="bic")

    found = fit.estimate.parameters
    assert found.shares == pytest.approx([0.65, 0.35], abs=0.05)
    assert found.coefficients == pytest.approx(truth.estimate.parameters.coefficients, abs=0.35)
    assert found.spread.covariance == pytest.approx(
        truth.estimate.parameters.spread.covariance, abs=0.25
    )
    assert (fit.assign(data)["segment"] == data.columns["segment"]).mean() > 0.97


def test_finds_little_spread_where_there_is_none():
    data = tm.from_tastes([8, 4, 2, 1, 1], kind="choices").simulate(400)
    assert tm.fit(data, 1, model="hierarchical").estimate.parameters.spread.covariance.max() < 0.15


def test_many_people_are_compared_on_a_sample_and_fitted_in_full():
    frame, taste = conjoint(5_000, 4)
    fit = tm.fit(read(frame), 1, model="hierarchical")
    assert fit.estimate.parameters.coefficients[0] == pytest.approx(taste.mean(axis=0), abs=0.08)


def test_threads_and_row_order_change_no_bit():
    data = stated([[1.0, 0, 0, -1, 0.5]], np.eye(5)).simulate(400, worst=True)
    frame = data.to_frame().drop("weight")
    shuffled = frame.with_columns(-pl.col("person")).sample(fraction=1, shuffle=True, seed=1)
    one, other = (
        tm.fit(tm.read_choices(rows), 2, model="hierarchical", threads=threads).estimate.parameters
        for rows, threads in ((frame, 1), (shuffled, 2))
    )
    assert np.array_equal(one.coefficients, other.coefficients)
    assert np.array_equal(one.spread.covariance, other.spread.covariance)


def test_a_person_alone_or_in_a_batch_is_the_same(study):
    frame, _, fit = study
    batch, alone = read(frame), read(frame.filter(person=77))
    assert np.array_equal(
        posteriors(fit.estimate, batch).coefficients[77],
        posteriors(fit.estimate, alone).coefficients[0],
    )
    assert fit.predict(batch, batch).filter(person=77).equals(fit.predict(alone, alone))


def test_units_do_not_matter(study):
    frame, _, fit = study
    cents = read(frame.with_columns(pl.col("price") * 1e7))
    found = tm.fit(cents, 1, model="hierarchical").estimate.parameters.coefficients
    assert found * [1e7, 1] == pytest.approx(fit.estimate.parameters.coefficients, abs=0.02)


def test_a_count_stands_for_copies():
    frame = conjoint(40, 6)[0]
    heavy = frame.with_columns(count=1 + (pl.col("person") < 10).cast(int))
    copied = pl.concat(
        [frame, frame.filter(pl.col("person") < 10).with_columns(pl.col("person") + 99)]
    )
    weighted = tm.read_choices(heavy, attributes=["price", "quality"], weight="count")
    one, other = (tm.fit(data, 1, model="hierarchical") for data in (weighted, read(copied)))
    assert one.estimate.parameters.spread.covariance == pytest.approx(
        other.estimate.parameters.spread.covariance
    )


def test_a_saved_model_scores_and_simulates_alike(study, tmp_path):
    frame, _, fit = study
    fit.save(tmp_path / "model.tmx")
    loaded, data = tm.load(tmp_path / "model.tmx"), read(frame.head(360))
    assert loaded.predict(data, data).equals(fit.predict(data, data))
    assert loaded.simulate(20, like=data).to_frame().equals(fit.simulate(20, like=data).to_frame())


@pytest.mark.parametrize("prior", [None, 0])
@pytest.mark.parametrize(
    "rankings", [[["a", "b", "c"], ["c", "b", "a"]] * 15, [["a", "b"], ["b", "a"]]]
)
def test_degenerate_answers_stay_finite(rankings, prior):
    fit = tm.fit(tm.read_rankings(rankings), 2, model="hierarchical", prior=prior)
    assert np.isfinite(fit.estimate.parameters.spread.covariance).all()
    assert np.isfinite(fit.selection()["log_likelihood"][0])


def test_parameters_survive_the_trip_through_theta():
    model, given = THREE.estimate.model, THREE.estimate.parameters
    back = model.parameters(model.theta(given))
    assert isinstance(back, Parameters)
    assert back.flat() == pytest.approx(given.flat())


def test_refuses_too_many_items_and_purchases():
    with pytest.raises(tm.InputError, match="up to 200, and here are 201"):
        tm.fit(tm.read_rankings([list(range(MOST_TERMS + 1))]), model="hierarchical")
    with pytest.raises(tm.InputError, match="no model 'hierarchical' for purchases"):
        tm.fit(tm.from_tastes([1, 2], kind="purchases").simulate(5), model="hierarchical")


def test_electricity_is_predicted_as_well_as_by_hierarchical_bayes(public):
    frame = pl.read_csv(public / "choices/electricity.csv")
    late = pl.col("task").rank("dense", descending=True).over("person") <= 2
    rest, last = (
        tm.read_choices(part, item="alt", attributes=["pf", "cl", "loc", "wk", "tod", "seas"])
        for part in (frame.filter(~late), frame.filter(late))
    )
    predicted = tm.fit(rest, model="hierarchical").predict(last, history=rest)
    picked = predicted.join(last.to_frame().filter("chosen"), on=["person", "task", "item"])
    assert -picked["probability"].log().mean() <= 0.80


def test_covariates_move_a_person_s_expected_taste():
    rng = np.random.default_rng(0)
    age, urban = rng.normal(45, 12, 600), rng.random(600) < 0.4
    effects = np.array([[0.03, -0.04], [0.0, 0.8]])  # of age and of living in a town, on each term
    taste = rng.normal([-1.0, 1.0], 0.5, (600, 2)) + np.column_stack([age - 45, urban]) @ effects
    x = rng.normal(size=(600, 8, 3, 2))
    utility = np.einsum("ptax,px->pta", x, taste) + rng.gumbel(size=x.shape[:3])
    person, task, item = np.indices(utility.shape).reshape(3, -1)
    table = pl.DataFrame(
        {"person": person, "task": task, "item": item, "age": age[person], "urban": urban[person]}
    ).with_columns(
        chosen=(utility == utility.max(axis=2, keepdims=True)).ravel(),
        price=x[..., 0].ravel(),
        quality=x[..., 1].ravel(),
    )
    data = tm.read_choices(table, attributes=["price", "quality"])
    fit = tm.fit(data, 1, model="hierarchical", covariates=["age", "urban"])

    found = fit.covariate_effects(level=0.99)
    assert found["covariate"].to_list() == ["age", "age", "urban", "urban"]
    assert ((found["lower"] < effects.ravel()) & (found["upper"] > effects.ravel())).all()
    assert found["std_error"].to_numpy() == pytest.approx([0.004, 0.004, 0.09, 0.09], rel=0.35)
    spread = fit.estimate.parameters.spread
    assert spread.covariance == pytest.approx(0.25 * np.eye(2), abs=0.1)
    assert spread.marginal().covariance == pytest.approx(np.cov(taste.T), abs=0.12)

    # With no answers, what is known of a person is all that sets their taste.
    strangers = fit.people(data.keep(np.zeros(len(data.item), bool)))
    expected = 1 + (age - 45) * effects[0, 1] + urban * effects[1, 1]
    assert np.corrcoef(strangers["coefficient_quality"], expected)[0, 1] > 0.98


def test_shares_are_learned_with_the_spread():
    means, covariance = [[2.0, 0, -2], [-2, 0, 2]], 0.5 * np.eye(3)
    data = stated(means, covariance, [0.8, 0.2]).simulate(400, tasks=6)
    fit = tm.fit(data, model="hierarchical", start=stated(means, covariance, [0.5, 0.5]))
    assert fit.segments()["share"].to_list() == pytest.approx([0.8, 0.2], abs=0.05)


def test_the_prior_keeps_a_spread_in_directions_that_few_people_do_not_span():
    data = stated([np.zeros(9)], np.eye(9)).simulate(5, tasks=20)
    covariance = tm.fit(data, 1, model="hierarchical").estimate.parameters.spread.covariance
    assert np.linalg.eigvalsh(covariance)[1] > 0.1  # the least is 0, as log weights are centred
