import numpy as np
import polars as pl
import pytest

import tastemix as tm
from tastemix.estimation import search
from tastemix.learning.problem import Problem

DUBLIN = {1: -224071.813, 2: -213812.908, 3: -209074.909, 4: -207939.970, 5: -206805.974}
DUBLIN |= {6: -206092.199, 8: -205288.978, 10: -204852.210}
RANKINGS = [
    ("dublin-west.soi", "worse", DUBLIN),
    ("dublin-west.toc", None, {1: DUBLIN[1], 3: DUBLIN[3]}),
    ("dublin-west-old-format.soi", "worse", {1: DUBLIN[1], 3: DUBLIN[3]}),
    ("dublin-west.soi", "unseen", {1: -125527.692}),
    ("apa-1998.soi", "worse", {1: -69989.468, 2: -69223.927, 3: -68632.244, 4: -68489.957}),
    ("cities.soi", "unseen", {1: -1886.009}),
    ("car-configurator.csv", "worse", {1: -2639.18, 2: -2622.96}),
]
CHOICES = [
    ("electricity.csv", None, {}, [-4958.6491, -4526.8290, -4298.0275, -4138.6366, -4028.3617]),
    ("electricity.csv", 3000, {}, [None, -790.9160]),
    ("issues-maxdiff.csv", None, {}, [-10284.8283, -9956.1472, -9694.8130, -9546.9977, -9447.9147]),
    ("issues-maxdiff.csv", None, {"worst_from": "all"}, [-11280.7177, -10797.8521, -10448.6729]),
]


def best(data, segments):
    return tm.fit(data, segments, prior=0).log_likelihood(data)


@pytest.mark.parametrize(("name", "unranked", "optima"), RANKINGS)
def test_known_optima_of_rankings(public, name, unranked, optima):
    data = tm.read_rankings(public / "rankings" / name, unranked=unranked)
    assert {k: best(data, k) for k in optima} == pytest.approx(optima, abs=0.05)


@pytest.mark.parametrize(("name", "rows", "options", "optima"), CHOICES)
def test_known_optima_of_choices(public, name, rows, options, optima):
    data = tm.read_choices(pl.read_csv(public / "choices" / name, n_rows=rows), **options)
    known = {k: optimum for k, optimum in enumerate(optima, 1) if optimum}
    assert {k: best(data, k) for k in known} == pytest.approx(known, abs=0.002)


def test_nascar_has_a_maximum_only_without_the_drivers_who_always_came_last(public):
    races = pl.read_csv(public / "rankings" / "nascar-2002.csv").rows()
    kept = tm.read_rankings([[d for d in race if d < 84] for race in races], unranked="unseen")
    assert best(kept, 1) == pytest.approx(-4191.097, abs=0.001)
    with pytest.raises(tm.InputError, match="84, 85, 86 and 87 never beat"):
        best(tm.read_rankings(list(map(list, races)), unranked="unseen"), 1)


def test_a_fit_that_runs_out_of_passes_says_so(monkeypatch):
    monkeypatch.setattr(search, "MOST_PASSES", 2)
    fit = tm.fit(tm.uniform_geometric(8, 2, 1.2).simulate(300), 2, starts=1)
    assert not fit.selection()["converged"].item()
    assert "not converged" in fit.notes[0]


def test_a_tiny_segment_is_spare_however_distinct():
    distinct = np.ones(4)
    assert search._has_spare(np.array([0.5, 0.24, 0.24, 0.02]), distinct)
    assert not search._has_spare(np.array([0.4, 0.25, 0.25, 0.1]), distinct)


def test_moves_part_segments_that_both_starts_had_merged():
    truth = tm.uniform_geometric(40, 10, 1.25, seed=1)
    data = truth.simulate(500, length=8, seed=1)
    fit = tm.fit(data, 10, model="mixture", starts=2, seed=1)
    assert fit.log_likelihood(data) > truth.log_likelihood(data)


def test_annealing_keeps_long_histories_from_settling_at_a_first_guess():
    """At the best optimum 599 parameters gain about 300 over the truth, and at a poor one 130."""
    truth = tm.uniform_geometric(300, 2, 1.0012, kind="purchases")
    data = truth.simulate(60, length=1_500)
    fit = tm.fit(data, 2, model="mixture", starts=1)
    assert fit.log_likelihood(data) > truth.log_likelihood(data) + 250


def test_a_first_lap_on_a_preview_finds_a_small_segment_as_well(monkeypatch):
    tastes = np.exp(1.5 * np.random.default_rng(0).normal(size=(4, 10)))
    data = tm.from_tastes(tastes, [0.5, 0.3, 0.18, 0.02]).simulate(15_000, length=6)
    previews = []

    def thinned(problem, rows, whole=Problem.thinned):
        previews.extend(shards := whole(problem, rows))
        return shards

    monkeypatch.setattr(Problem, "thinned", thinned)
    fit = tm.fit(data, 4, model="mixture")
    assert sum(len(shard.weight) for shard in previews) == pytest.approx(1_200, rel=0.1)
    assert sum(shard.weight.sum() for shard in previews) == pytest.approx(15_000, rel=0.1)
    assert fit.segments()["share"].to_list() == pytest.approx([0.5, 0.3, 0.18, 0.02], abs=0.01)
