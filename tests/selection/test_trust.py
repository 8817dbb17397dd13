from dataclasses import replace

import numpy as np
import pytest

import tastemix as tm
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.learning.refits import problem_of
from tastemix.selection import trust
from tastemix.selection.stability import overlap, summarised

TRUTH = tm.uniform_geometric(8, 3, 2.0, seed=1)


def evidence(fit):
    problem = problem_of(fit.estimate, fit.training, Driver(Threads(1)))
    return trust.evidence(fit.estimate, problem)


def test_held_out_lift_is_near_the_true_one():
    data = TRUTH.simulate(3_000, length=3)
    gain = (TRUTH.log_likelihood(data) - tm.fit(data, 1).log_likelihood(data)) / 9_000
    found = evidence(tm.fit(data, 3))
    assert found.segments == 3
    assert abs(found.lift.mean - gain) < 3 * found.lift.error < gain


@pytest.mark.parametrize("seed", range(8))
def test_one_taste_is_never_taken_for_three(seed):
    data = tm.geometric(range(7), 1.5).simulate(300, length=3, seed=seed)
    assert evidence(tm.fit(data, 3, starts=2)).segments == 1


def test_too_many_segments_do_not_hide_that_there_are_some():
    data = tm.uniform_geometric(30, 2, 1.12).simulate(60)
    assert evidence(tm.fit(data, 20, starts=1)).segments == 2


def test_one_spread_of_personal_tastes_is_not_taken_for_segments():
    tastes = np.exp(np.random.default_rng(0).normal(0, 1.5, (1_000, 5)))
    data = tm.from_tastes(tastes, kind="choices").simulate(120)
    found = evidence(tm.fit(data, 2, model="hierarchical"))
    assert found.segments > 1
    assert found.gradual


def test_true_segments_are_stable_and_invented_ones_are_not():
    real = tm.fit(TRUTH.simulate(600), 3).stability(resamples=6)
    assert set(real["verdict"]) == {"stable"}
    assert (real["share_low"] < real["share_high"]).all()
    invented = tm.fit(tm.geometric(range(8), 1.3).simulate(600), 3).stability(resamples=6)
    assert set(invented["verdict"]) == {"unstable"}


def test_a_share_ranges_only_over_the_refits_that_found_its_segment():
    overlaps = np.array([[0.9, 0.95, 0.3], [0.9, 0.95, 0.3], [0.9, 0.4, 0.3], [0.9, 0.9, 0.3]])
    drawn = np.array([[0.45, 0.32, 0.6], [0.5, 0.28, 0.6], [0.55, 0.7, 0.6], [0.5, 0.3, 0.6]])
    table = summarised(np.array([0.5, 0.3, 0.2]), overlaps, drawn)
    assert table.drop("segment", "share", "stability").rows() == [
        ("stable", 1.0, 0.45, 0.55),
        ("stable", 0.75, 0.28, 0.32),
        ("unstable", 0.0, None, None),
    ]


def test_large_sampling_weights_do_not_make_noise_stable():
    data = tm.geometric(range(8), 1.3).simulate(300)
    weighted = replace(data, weight=np.random.default_rng(0).uniform(500, 1500, 300))
    assert "stable" not in tm.fit(weighted, 3).stability(resamples=6)["verdict"]


def test_stability_ignores_the_order_of_rows():
    lists = TRUTH.simulate(150).item.reshape(150, -1).tolist()
    one, other = (tm.fit(tm.read_rankings(rows), 3) for rows in (lists, lists[::-1]))
    numbers = [fit.stability(resamples=3).drop("verdict").to_numpy() for fit in (one, other)]
    assert numbers[0] == pytest.approx(numbers[1], abs=1e-6)


def test_stability_needs_people():
    with pytest.raises(tm.InputError, match="holds no people"):
        TRUTH.stability()


def test_overlap_is_jaccards_for_sure_memberships():
    own, other = np.eye(2)[[0, 0, 0, 1, 1]], np.eye(2)[[1, 1, 0, 0, 0]]
    values, match = overlap(own, other, np.array([1.0, 1, 2, 3, 3]))
    assert values == pytest.approx([2 / 4, 6 / 8])
    assert match.tolist() == [1, 0]
