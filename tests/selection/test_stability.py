from dataclasses import replace

import numpy as np
import pytest

import tastemix as tm
from tastemix.selection.stability import overlap, summarised

TRUTH = tm.uniform_geometric(8, 3, 2.0, seed=1)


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
