from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import naive
import tastemix as tm
from tastemix.fitted.scoring import posteriors
from tastemix.inference.factors import CovarianceFactors
from tastemix.likelihoods.base import log_shares
from tastemix.models.parameters import Parameters
from tastemix.models.priors import ConstantShares, LogitShares

TASTES = [[8, 4, 2, 1, 1], [1, 1, 2, 4, 8]]


def with_covariate(data):
    noise = np.random.default_rng(0).normal(size=len(data.people))
    return replace(
        data, columns=data.columns.with_columns(age=40 + 5 * (pl.col("segment") + noise))
    )


def naive_errors(fit, reference):
    """Differences of each person's log-likelihood, by the free tastes and then the odds."""
    estimate, data, old = fit.estimate, fit.training, fit.estimate.parameters
    tastes = old.coefficients - reference * old.coefficients[:, :1]
    odds = old.segment_prior.log_odds
    centre = np.append(tastes[:, reference:], odds[1:] - odds[0])

    def by_person(numbers):
        free, logits = np.split(numbers, [tastes[:, reference:].size])
        free = np.pad(free.reshape(len(tastes), -1), [(0, 0), (reference, 0)])
        logits = np.pad(logits.reshape(-1, odds.shape[1]), [(1, 0), (0, 0)])
        shares = np.exp(log_shares(logits[:, 0]))
        prior = LogitShares(shares, logits) if logits.shape[1] > 1 else ConstantShares(shares)
        new = Parameters(free, prior)
        return posteriors(replace(estimate, parameters=new), data).log_likelihood

    steps = 2e-4 * np.eye(len(centre))

    def scores(point):
        return (
            np.array([by_person(point + step) - by_person(point - step) for step in steps]) / 4e-4
        )

    hessian = [(scores(centre + s) - scores(centre - s)) @ data.weight / 4e-4 for s in steps]
    inverse = np.linalg.inv(-np.array(hessian))
    clustered = ((inverse @ scores(centre)) ** 2) @ data.weight
    return {"classical": np.sqrt(inverse.diagonal()), "clustered": np.sqrt(clustered)}


def simulated(case):
    known = {"kind": "rankings" if case in ("top", "ties") else "choices"}
    if case == "purchases":
        return tm.from_tastes(TASTES, [0.6, 0.4], kind=case).simulate(300, length=6), {
            "model": "mixture"
        }
    truth = tm.from_tastes(TASTES, [0.6, 0.4], **known)
    if case == "top":
        return truth.simulate(600, length=3), {}
    if case == "ties":
        data = truth.simulate(300, tasks=2)
        return replace(data, rank=np.where(data.rank == 3, 2, data.rank))._sorted(), {}
    data = truth.simulate(300, tasks=4, worst=True)
    if case == "attributes":
        sizes = pl.DataFrame({"size": data.item / 4, "odd": data.item % 2.0})
        return replace(data, attributes=sizes), {}
    if case == "covariates":
        return with_covariate(data), {"covariates": "age"}
    return data, {"model": "shared"} if case == "shared" else {}


@pytest.mark.parametrize(
    "case", ["best-worst", "top", "ties", "attributes", "covariates", "shared", "purchases"]
)
def test_errors_match_differences_of_the_log_likelihood(case):
    data, options = simulated(case)
    fit, by_item = tm.fit(data, 2, prior=0, **options), case != "attributes"
    for errors, expected in naive_errors(fit, int(by_item)).items():
        table = fit.coefficients(errors=errors, reference=1 if by_item else None)
        free = table.filter(pl.col("term") != 1) if by_item else table
        found = [*free["std_error"], *fit.segment_odds(errors=errors)["std_error"]]
        assert_allclose(found, expected, rtol=2e-3)


def test_one_shared_taste_has_a_mixtures_errors():
    data, _ = simulated("purchases")
    shared, mixture = (tm.fit(data, 1, model=name).coefficients() for name in ("shared", "mixture"))
    assert_allclose(shared["std_error"], mixture["std_error"], rtol=1e-6)


def test_electricity(public):
    data = tm.read_choices(public / "choices/electricity.csv")
    one, two = tm.fit(data, 1, prior=0), tm.fit(data, 2, prior=0)
    classical = [0.023222, 0.008244, 0.050557, 0.044780, 0.183713, 0.186678]
    clustered = [0.033444, 0.013997, 0.078759, 0.063782, 0.277769, 0.272339]
    assert_allclose(one.coefficients(errors="classical")["std_error"], classical, atol=2e-6)
    assert_allclose(one.coefficients()["std_error"], clustered, atol=2e-6)
    price = two.coefficients(errors="classical").filter(term="pf")
    assert_allclose(price["std_error"], [0.0450, 0.0404], atol=1e-4)
    assert two.segment_odds(errors="classical")["std_error"][0] == pytest.approx(0.141, abs=1e-3)


def test_nascar_has_too_few_races_to_cluster(public, caplog):
    races = pl.read_csv(public / "rankings/nascar-2002.csv").rows()
    data = tm.read_rankings([[d for d in race if 0 < d < 84] for race in races], unranked="unseen")
    table = tm.fit(data, 1, prior=0).coefficients(reference=1)
    drivers = table.filter(pl.col("term").is_in([17, 51, 58, 68]))
    assert_allclose(drivers["estimate"], [-0.3113, 2.0763, 4.1477, 3.6162], atol=1e-4)
    assert_allclose(drivers["std_error"], [1.2042, 1.0528, 1.5676, 1.5252], atol=1e-4)
    assert "These errors are classical" in caplog.text


def covered(table, truth):
    return (table["lower"].to_numpy() <= truth) & (truth <= table["upper"].to_numpy())


def test_intervals_cover_the_truth():
    truth = tm.from_tastes(TASTES, [0.65, 0.35], kind="choices")
    logs = truth.coefficients()["estimate"].to_numpy()
    hits = {"coefficients": [], "tastes": [], "shares": []}
    for seed in range(80):
        data = with_covariate(truth.simulate(250, tasks=5, seed=seed))
        fit = tm.fit(data, 2, covariates="age" if seed % 2 else None, starts=1, threads=1)
        hits["coefficients"] += [covered(fit.coefficients(level=0.8), logs)]
        hits["tastes"] += [covered(fit.taste_intervals(level=0.8), truth.estimate.weights.ravel())]
        hits["shares"] += [covered(fit.segment_intervals(level=0.8, errors="classical")[0], 0.65)]
    assert np.mean(hits["coefficients"]) == pytest.approx(0.8, abs=0.04)
    assert np.mean(hits["tastes"]) == pytest.approx(0.8, abs=0.04)
    assert np.mean(hits["shares"]) == pytest.approx(0.8, abs=0.1)


def test_the_error_of_a_share_is_binomial_when_segments_are_plain():
    truth = tm.from_tastes(TASTES, [0.65, 0.35], kind="choices")
    data = with_covariate(truth.simulate(400, tasks=30))
    for covariates in (None, "age"):
        fit = tm.fit(data, 2, covariates=covariates, starts=1)
        _, share, error, *_ = fit.segment_intervals(errors="classical").row(0)
        assert error == pytest.approx((share * (1 - share) / 400) ** 0.5, rel=0.01)


def test_hierarchical_intervals_cover_the_truth():
    known = tm.from_tastes(TASTES[:1], kind="choices").estimate
    truth = naive.with_spread(tm.Fit(known), np.eye(5) - 1 / 5)
    logs, scores = (
        truth.coefficients()["estimate"].to_numpy(),
        truth.scores().sort("segment", "item"),
    )
    hits = []
    for seed in range(20):
        data = truth.simulate(200, tasks=8, seed=seed)
        fit = tm.fit(data, 1, model="hierarchical", threads=1)
        found = fit.scores(level=0.9).sort("segment", "item")
        hits += [*covered(fit.coefficients(level=0.9), logs)]
        hits += [*covered(found, scores["score"].to_numpy())[:5]]
    assert 0.83 <= np.mean(hits) <= 0.96


def test_repeating_a_persons_answers_fools_only_classical_errors():
    once = tm.from_tastes(TASTES[:1], kind="choices").simulate(300, tasks=1).to_frame()
    again = pl.concat(once.with_columns(task=pl.lit(task)) for task in range(4))
    fits = [tm.fit(tm.read_choices(frame), 1, prior=0) for frame in (once, again)]
    for errors, ratio in (("clustered", 1), ("classical", 2)):
        first, second = (fit.coefficients(errors=errors)["std_error"] for fit in fits)
        assert_allclose(first / second, ratio, rtol=1e-4)


def test_a_tally_s_weights_are_copies_and_others_are_sampling_weights():
    data = tm.from_tastes(TASTES[:1], kind="choices").simulate(200, tasks=3)

    def errors(weight, copies=False):
        fit = tm.fit(replace(data, weight=weight * data.weight, copies=copies), 1, prior=0)
        return fit.coefficients()["std_error"]

    assert_allclose(errors(4, copies=True), errors(1) / 2, rtol=1e-4)
    assert_allclose(errors(1000), errors(1), rtol=1e-4)


def test_an_item_that_one_person_saw_is_not_called_precise():
    games = [(p, "A", "B") if p % 3 else (p, "B", "A") for p in range(60)]
    games += 3 * [(0, "rare", "A"), (0, "A", "rare")]
    frame = pl.DataFrame(games, ["person", "winner", "loser"], orient="row")
    table = tm.fit(tm.read_choices(frame), 1, prior=0).coefficients(reference="A")
    assert table.filter(term="rare")["std_error"][0] == pytest.approx((4 / 6) ** 0.5, rel=0.05)


@pytest.mark.parametrize("name", ["laptops", "personal"])
def test_a_model_file_holds_its_errors(name, request, tmp_path):
    fit = request.getfixturevalue(name)
    fit.save(tmp_path / "m.tmx")
    for errors in ("clustered", "classical"):
        table = tm.load(tmp_path / "m.tmx").coefficients(errors=errors)
        assert_frame_equal(table, fit.coefficients(errors=errors))
        assert (table["std_error"] > 0).all()


def test_a_file_without_errors_takes_the_data_of_the_fit(hotel, caplog):
    bare = tm.Fit(hotel.estimate)
    assert bare.coefficients()["std_error"].is_null().all()
    assert "Give the data" in caplog.text
    assert_frame_equal(bare.coefficients(data=hotel.training), hotel.coefficients())
    assert bare.coefficients(data=hotel.simulate(300))["std_error"].is_null().all()
    assert "not at a maximum" in caplog.text


def test_saved_errors_of_the_wrong_shape_are_refused(hotel, tmp_path):
    tm.Fit(hotel.estimate.with_part(CovarianceFactors(np.ones((3, 3))))).save(tmp_path / "m.tmx")
    with pytest.raises(tm.InputError, match="standard errors do not fit"):
        tm.load(tmp_path / "m.tmx")


@pytest.mark.parametrize("method", ["coefficients", "segment_intervals", "taste_intervals"])
def test_data_that_cannot_be_read_is_refused_even_if_it_is_not_needed(hotel, method):
    with pytest.raises(tm.InputError, match="no-such-file"):
        getattr(hotel, method)(data="no-such-file.csv")


def test_errors_that_would_mean_nothing_are_null(hotel, caplog):
    pairs = tm.from_tastes(TASTES, kind="choices").simulate(500, tasks=1, offered=2)
    fits = {
        "profile for every person": tm.fit(hotel.training, 2, model="lda"),
        "singular": tm.fit(pairs, 4, prior=0),
        "stated": tm.from_tastes(TASTES),
        "limit is 2,500": tm.fit(tm.uniform_geometric(4000, 1, 1.001).simulate(2000, length=5), 1),
    }
    for reason, fit in fits.items():
        table = fit.coefficients()
        assert table["estimate"].is_finite().all()
        assert table["std_error"].is_null().all()
        assert reason in caplog.text


@pytest.mark.parametrize(
    "options", [{"errors": "robust"}, {"level": 95}, {"level": "high"}, {"reference": "Spa"}]
)
def test_bad_options(hotel, options):
    with pytest.raises(tm.InputError):
        hotel.coefficients(**options)
