import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp

import naive
import tastemix as tm
from tastemix._kernels import simd
from tastemix.models.mixture import responsibilities

M = tm.from_tastes(
    [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]], [0.7, 0.3], items=list("xyz"), kind="purchases"
)


def basket(**counts):
    return pl.DataFrame({"person": 1, "item": [i for i, n in counts.items() for _ in range(n)]})


@pytest.mark.parametrize(("starts", "segments"), [(1, 1), (4, 6), (3, 11), (1, 40)])
def test_apportion_is_bayes_rule(starts, segments):
    rng = np.random.default_rng(segments)
    logs, weight = rng.normal(-900, 30, (starts * segments, 13)), rng.random(13)
    log_share = np.log(rng.dirichlet(np.ones(segments), starts))
    joint = logs.reshape(starts, segments, -1) + log_share[..., None]
    posterior = np.exp(joint - logsumexp(joint, axis=1, keepdims=True)) * weight
    lanes = simd.in_lanes(logs)
    log_likelihood, mass = responsibilities(lanes, log_share, weight)
    np.testing.assert_allclose(log_likelihood, logsumexp(joint, axis=1))
    np.testing.assert_allclose(mass, posterior.sum(axis=2), atol=1e-12)
    np.testing.assert_allclose(lanes.T[: len(logs)], posterior.reshape(logs.shape), atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "design"),
    [
        ("rankings", {}),
        ("rankings", {"length": 4}),
        ("rankings", {"offered": 4, "tasks": 3}),
        ("choices", {"offered": 2, "tasks": 20}),
        ("choices", {"worst": True}),
        ("purchases", {"length": 8}),
        ("purchases", {"length": 400}),
    ],
)
def test_simulated_truth_and_its_number_of_segments_are_recovered(kind, design):
    tastes = naive.weights_of(tm.uniform_geometric(10, 3, 1.6, seed=2))
    truth = tm.from_tastes(tastes, [0.5, 0.3, 0.2], kind=kind)
    fit = tm.fit(truth.simulate(2500, **design), model="mixture")
    found, distance = naive.matched(truth, fit)
    assert found.tolist() == [0, 1, 2]
    assert distance < 0.07
    np.testing.assert_allclose(fit.segments()["share"], [0.5, 0.3, 0.2], atol=0.035)


@pytest.mark.parametrize(("model", "expected"), [("mixture", 0.09), ("shared", 0.25)])
def test_a_segment_belongs_to_a_person_unless_it_is_shared(model, expected):
    fit = tm.from_tastes([[0.9, 0.1], [0.1, 0.9]], items=["A", "B"], model=model)
    table = pl.DataFrame(
        {"person": 1, "task": [1, 1, 2, 2], "item": list("ABBA"), "rank": [1, 2, 1, 2]}
    )
    assert np.exp(fit.log_likelihood(table)) == pytest.approx(expected)


def test_shared_segments_are_learned_from_rankings():
    truth = tm.uniform_geometric(8, 2, 2, model="shared")
    assert naive.matched(truth, tm.fit(truth.simulate(500, tasks=4), 2, model="shared"))[1] < 0.05


def test_shared_purchases_are_a_single_multinomial():
    tastes, shares = np.array([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]]), np.array([0.7, 0.3])
    shared = tm.from_tastes(tastes, shares, kind="purchases", model="shared")
    data = shared.simulate(2000, length=10)
    single = tm.from_tastes(shares @ tastes, kind="purchases")
    assert shared.log_likelihood(data) == pytest.approx(single.log_likelihood(data))
    fit = tm.fit(data, 2, model="shared")
    np.testing.assert_allclose(naive.weights_of(fit), [shares @ tastes], atol=0.01)
    assert "cannot be learned" in fit.notes[0]
    assert len(tm.fit(data, model="mixture").segments()) == 1


def test_one_purchase():
    np.testing.assert_allclose(naive.memberships(M, basket(z=1)), [[0.28, 0.72]])


def test_an_unknown_item_is_left_out_and_counted(caplog):
    np.testing.assert_allclose(
        naive.memberships(M, basket(x=2, w=5)), [[0.988235, 0.011765]], atol=1e-6
    )
    assert "5 entries for 1 item that the model does not know: 'w'" in caplog.text


def test_a_person_with_no_usable_history_has_the_shares_and_no_evidence():
    assert M.assign(basket(w=1)).row(0) == pytest.approx((1, 1, 0.7, 0.3, 0))


def test_a_long_history():
    np.testing.assert_allclose(naive.memberships(M, basket(x=1000, z=1000)), [[0.7, 0.3]])
    assert M.log_likelihood(basket(x=1000, z=1000)) == pytest.approx(-1431.142723, abs=1e-6)


def test_covariates_predict_the_segment_of_people_with_no_history():
    truth = tm.uniform_geometric(8, 2, 2)
    data = truth.simulate(3000)
    segment = data.columns["segment"].to_numpy()
    age = np.random.default_rng(0).normal(30 + 10 * segment, 10)  # log odds of 0.1 a year
    table = data.to_frame().with_columns(age=np.repeat(age, 8))
    fit = tm.fit(tm.read_rankings(table), 2, covariates="age")
    young, old = naive.matched(truth, fit)[0]
    slopes = fit.estimate.parameters.segment_prior.slopes
    assert slopes[old, 1] - slopes[young, 1] == pytest.approx(0.1, abs=0.015)
    assert fit.selection()["parameters"].item() == 2 * 7 + 2

    newcomers = tm.read_rankings(table.head(16).with_columns(age=np.repeat([15.0, 75.0], 8)))
    silent = naive.memberships(fit, newcomers.keep(np.zeros(16, bool)))
    np.testing.assert_allclose(silent[:, old], [0.047, 0.953], atol=0.03)


def test_a_level_of_people_who_gave_no_answer_is_no_covariate_term(examples, tmp_path):
    clean, screened = examples / "laptops.csv", tmp_path / "screened.csv"
    screened.write_text(clean.read_text() + "999,,,,,,,,30,screened\n")
    one, other = (
        tm.fit(tm.read_choices(path), 2, covariates=["age", "use"]) for path in (clean, screened)
    )
    assert other.segment_odds()["term"].equals(one.segment_odds()["term"])
    assert other.segments()["share"][0] == pytest.approx(one.segments()["share"][0], abs=0.002)
    assert one.assign(screened).row(-1, named=True)["evidence"] == 0
