import itertools
import re

import numpy as np
import polars as pl
import pytest
from scipy import sparse, special

import naive
import tastemix as tm
from tastemix.estimation.driver import Driver
from tastemix.likelihoods import pack
from tastemix.likelihoods.counts import CountLikelihood
from tastemix.models.cells import Cells
from tastemix.models.quadrature import Grid
from tastemix.models.topics import PurchaseMembership

TASTES = np.random.default_rng(0).dirichlet(np.full(120, 0.1), 4)
TRUTH = tm.from_tastes(TASTES, kind="purchases", model="lda", alpha=[0.4, 0.3, 0.2, 0.1])


@pytest.mark.parametrize("length", [8, 100])
def test_lda_recovers_types_profiles_prior_and_count(length):
    data = TRUTH.simulate(60_000 // length, length=length)
    fit = tm.fit(data)
    assert len(fit.segments()) == 4
    found, distance = naive.matched(TRUTH, fit)
    assert distance < 0.06
    np.testing.assert_allclose(fit.segments()["alpha"][found], [0.4, 0.3, 0.2, 0.1], rtol=0.3)
    gaps = naive.memberships(fit, data)[:, found] - naive.memberships(TRUTH, data)
    assert abs(gaps).mean() < 0.02


def test_lda_does_not_sharpen_overlapping_types_on_a_small_catalogue():
    tastes = np.random.default_rng(3).dirichlet(np.full(100, 0.5), 5)
    truth = tm.from_tastes(tastes, kind="purchases", model="lda", alpha=0.3)
    fit = tm.fit(truth.simulate(6_000, length=30), 5)
    assert naive.matched(truth, fit)[1] < 0.05  # 0.1 without the reaction term
    np.testing.assert_allclose(fit.segments()["alpha"], 0.3, rtol=0.3)


@pytest.mark.parametrize(
    ("people", "items", "segments", "length", "alpha", "within"),
    [
        (5_000, 12, 2, 5, 0.5, 0.06),  # by quadrature; collapsed updates give 0.1 or more
        (1_500, 15, 3, 10, 0.2, 0.07),
        (2_000, 100, 12, 60, 0.1, 0.12),  # 0.5 if the reaction term has no limit
    ],
)
def test_overlapping_types_are_recovered(people, items, segments, length, alpha, within):
    tastes = np.random.default_rng(11).dirichlet(np.ones(items) / (1 + (segments > 3)), segments)
    truth = tm.from_tastes(tastes, kind="purchases", model="lda", alpha=alpha)
    fit = tm.fit(truth.simulate(people, length=length), segments, starts=1)
    assert naive.matched(truth, fit)[1] < within


def test_short_blended_histories_do_not_collapse_to_a_mixture():
    tastes = np.random.default_rng(117).dirichlet(np.full(48, 0.2), 6)
    truth = tm.from_tastes(tastes, kind="purchases", model="lda", alpha=1)
    assert tm.fit(truth.simulate(1_500, length=10), 6, starts=1).segments()["alpha"].mean() > 0.3


def test_quadrature_takes_an_unsold_item_with_no_prior():
    table = np.random.default_rng(0).poisson([[5, 1, 0, 2], [1, 5, 0, 2]] * 100)
    fit = tm.fit(tm.read_purchases(sparse.csr_array(table)), 2, prior=0, starts=1)
    np.testing.assert_allclose(np.sort(naive.weights_of(fit)[:, 0]), [1 / 8, 5 / 8], atol=0.1)


@pytest.mark.parametrize("alpha", [[0.3, 0.7], [0.01, 2.0, 0.4], [30.0, 0.5, 0.5, 1.0]])
def test_quadrature_matches_a_sum_over_every_assignment(alpha):
    alpha, rng = np.array(alpha), np.random.default_rng(0)
    tastes = rng.dirichlet(np.ones(4), len(alpha)).T.astype(np.float32)
    picks = np.array([0, 0, 1, 3, 3])
    ways = np.array(list(itertools.product(range(len(alpha)), repeat=len(picks))))
    chosen = np.eye(len(alpha))[ways]

    def joint(alpha):
        prior = special.poch(alpha, chosen.sum(axis=1)).prod(axis=1) / special.poch(alpha.sum(), 5)
        return prior * tastes[picks, ways].prod(axis=1)

    expected = np.eye(4)[picks].T @ np.tensordot(joint(alpha), chosen, 1) / joint(alpha).sum()
    nudged = alpha / alpha.sum() * (1 / (1 / (1 + alpha.sum()) + 1e-6) - 1)
    (shard,), _ = pack(tm.read_purchases(pl.DataFrame({"person": 1, "item": picks})))
    totals, cells = np.zeros_like(tastes), Cells.of(shard, np.array([0, 1, 3], np.uint32))
    objective, slope, _ = Grid.of(tastes, alpha, 3).expect(cells, totals)
    np.testing.assert_allclose(totals, expected, atol=1e-5)
    assert objective == pytest.approx(np.log(joint(alpha).sum()), abs=1e-5)
    assert slope == pytest.approx(np.log(joint(nudged).sum() / joint(alpha).sum()) / 1e-6, abs=0.02)


@pytest.mark.parametrize(("beta", "low", "high"), [(0.02, 0.01, 0.04), (0.7, 0.2, 1)])
def test_beta_is_learned(beta, low, high):
    """It starts at 0.1. The update shades it down on purpose, most where tastes are flat."""
    tastes = np.random.default_rng(1).dirichlet(np.full(600, beta), 3)
    truth = tm.from_tastes(tastes, kind="purchases", model="lda", alpha=0.1)
    data = truth.simulate(400, length=40)
    learned = tm.fit(data, 3, model="lda", starts=1).estimate.parameters.segment_prior.beta[0]
    assert low < learned < high


@pytest.mark.parametrize("alpha", [0.05, 1.2])
def test_alpha_is_learned(alpha):
    truth = tm.from_tastes(TASTES, kind="purchases", model="lda", alpha=alpha)
    fit = tm.fit(truth.simulate(800, length=40), 4, model="lda", starts=1)
    np.testing.assert_allclose(fit.segments()["alpha"].mean(), alpha, rtol=0.3)


def test_a_long_tail_of_items_that_sold_once_or_twice_settles():
    rng = np.random.default_rng(0)
    tastes = rng.dirichlet(np.full(8_000, 0.05), 12) / np.arange(50, 8_050) ** 0.7
    truth = tm.from_tastes(tastes, kind="purchases", model="lda", alpha=0.1)
    data = truth.simulate(150, length=50)
    (shard,), _ = pack(data, grain=10**9)
    size = len(data.items)
    model = PurchaseMembership(CountLikelihood(size), 12, 0.02, picks=7_500)
    theta = model.start(np.log(np.bincount(data.item, data.count, size)[None] / 7_500 + 1e-9), rng)
    found = Driver().optimise(model, [shard], theta[None], 300, 2e-6)
    step = model.maximise(found.theta, model.expect(model.prepare(found.theta), shard))
    assert found.converged.all()
    assert abs(step.move).sum() < 0.005 * 7_500  # of the purchases change segment in a pass


def test_plsa_recovers_the_types():
    assert naive.matched(TRUTH, tm.fit(TRUTH.simulate(600, length=100), 4, model="plsa"))[1] < 0.06


@pytest.mark.parametrize("model", ["lda", "plsa"])
@pytest.mark.parametrize(
    ("kind", "design"), [("rankings", {"length": 4}), ("choices", {"worst": True})]
)
def test_mixed_membership_on_tasks(model, kind, design):
    truth = tm.uniform_geometric(10, 3, 1.8, kind=kind, model="lda", alpha=0.2)
    fit = tm.fit(truth.simulate(400, tasks=20, **design), 3, model=model)
    assert naive.matched(truth, fit)[1] < 0.08


def test_a_given_prior_is_kept():
    assert tm.fit(TRUTH.simulate(100), 2, alpha=0.7).segments()["alpha"].to_list() == pytest.approx(
        [0.7] * 2
    )


def test_profiles_match_a_naive_collapsed_update():
    data = TRUTH.simulate(20, length=30)
    expected = [
        naive.collapsed_profile(
            TASTES.T,
            dict((lines["item"] - 1).value_counts().rows()),
            np.array([0.4, 0.3, 0.2, 0.1]),
        )
        for lines in data.to_frame().partition_by("person")
    ]
    np.testing.assert_allclose(naive.memberships(TRUTH, data), expected, atol=2e-3)


def test_the_fused_pass_matches_the_plain_formulas():
    rng = np.random.default_rng(1)
    table = rng.poisson(3, (7, 20))
    model = PurchaseMembership(CountLikelihood(20), 18, 0.1, np.array([0.3]), table.sum())
    theta = model.start(np.log(np.full((1, 20), 1 / 20)), rng)
    (shard,), _ = pack(tm.read_purchases(sparse.csr_array(table)))
    bought = model.expect(model.prepare(theta[None]), shard)[1][:, :18]

    counts, expected = theta[:400].reshape(20, 20)[:, :18] + 0.1, np.zeros((20, 18))
    tastes = counts / counts.sum(axis=0)
    for row in table:
        odds = np.full(18, row.sum() / 18 + 0.3)
        for _ in range(3):
            growth = row / (tastes @ odds) @ tastes
            odds = odds * growth * np.minimum(growth, 3)
            odds = odds * row.sum() / odds.sum() + 0.3
        share = tastes * odds / (tastes @ odds)[:, None]
        others = np.maximum(counts - row[:, None] * share, 0.1) / counts.sum(axis=0)
        odds = np.maximum(odds - share, 0.3)
        total = (odds * others).sum(axis=1, keepdims=True)
        share = odds * tastes / (total + 2 * odds * row[:, None] / counts.sum(axis=0))
        expected += row[:, None] * share / share.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(bought, expected, rtol=1e-3)


def test_the_type_behind_each_purchase():
    model = tm.from_tastes(
        [[0.6, 0.4, 0], [0, 0.2, 0.8]], items=list("xyz"), kind="purchases", model="lda"
    )
    lines = pl.DataFrame({"person": [1, 1, 1, 2], "item": list("xxzy")})
    causes = model.assign_purchases(lines)
    assert causes["segment"].to_list() == [1, 1, 2, 1]
    np.testing.assert_allclose(causes["probability"], [1, 1, 1, 2 / 3], atol=1e-6)


@pytest.mark.parametrize("model", ["mixture", "plsa", "lda"])
@pytest.mark.parametrize(
    ("table", "segments"), [([[9, 0, 1], [0, 7, 2]] * 10, 5), (np.eye(5, 30) * 4 + 1, 20)]
)
def test_too_many_segments_stay_finite_and_are_reported(model, table, segments):
    data = tm.read_purchases(sparse.csr_array(np.array(table)))
    fit = tm.fit(data, segments, model=model)
    assert np.isfinite(naive.weights_of(fit)).all()
    assert np.isfinite(fit.log_likelihood(data))
    assert re.search("Empty|Duplicate|may not identify", " ".join(fit.notes))


def test_mixed_membership_needs_several_tasks():
    with pytest.raises(tm.InputError, match="more than one task"):
        tm.fit(tm.uniform_geometric(5, 2, 2).simulate(20), 2, model="lda")


def test_alpha_does_not_run_off_when_each_task_says_little():
    truth = tm.uniform_geometric(10, 3, 1.7, seed=1, kind="choices", model="lda", alpha=0.2)
    assert tm.fit(truth.simulate(600, tasks=10), 3, model="lda").segments()["alpha"].max() < 0.5


@pytest.mark.parametrize("segments", [3, 21])
def test_a_profile_is_the_same_in_any_company(segments):
    """The histories have every span, and some are long by their counts alone."""
    rng = np.random.default_rng(0)
    truth = tm.from_tastes(rng.dirichlet([0.3] * 500, segments), kind="purchases", model="lda")
    lengths = [1, 1, 2, 5, 24, 25, 39, 40, 49, 97, 193, 450] * 2
    table = np.array([rng.permutation(500) < length for length in lengths], int)
    table[12:] *= 45
    person, item = np.nonzero(table)
    lines = pl.DataFrame({"person": person, "item": item + 1, "count": table[person, item]})
    together = naive.memberships(truth, tm.read_purchases(lines))
    for one, own in zip(lines.partition_by("person"), together, strict=True):
        np.testing.assert_array_equal(naive.memberships(truth, tm.read_purchases(one))[0], own)
