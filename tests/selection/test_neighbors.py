from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from neighbors.naive_paper import top_lists
from sklearn.metrics import adjusted_rand_score

import tastemix as tm
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.neighbors import samples
from tastemix.selection import neighbors


def paper_fit(data, *segments, **options):
    return tm.fit(data, *segments, method="common-neighbors", **options)


def simulated(ratio=1.5, people=400, **design):
    return tm.uniform_geometric(1000, 4, ratio).simulate(people, length=10, **design)


def score(fit, data):
    return adjusted_rand_score(data.columns["segment"], fit.assign(data)["segment"])


def problem_of(data):
    return Problem.of(data, Options.checked(data), Driver(Threads(1)))


@pytest.mark.parametrize("stage", ["likelihood", "rank-centrality"])
def test_recovers_shares_and_tastes(stage):
    weights = tm.uniform_geometric(200, 3, 1.6).estimate.weights
    data = tm.from_tastes(weights, [0.6, 0.3, 0.1]).simulate(4000, length=12)
    fit = paper_fit(data, second_stage=stage)
    assert fit.segments()["share"].to_list() == pytest.approx([0.6, 0.3, 0.1], abs=0.02)
    assert abs(fit.estimate.weights - weights).max() < 0.04
    assert score(fit, data) == 1
    assert fit.selection()["log_likelihood"][0] == pytest.approx(fit.log_likelihood(data))


def test_strays_stay_in_the_partition_and_out_of_the_segments():
    fit = paper_fit(data := simulated())
    table = fit.partition()
    assert table.columns == ["person", "task", "cluster", "segment"]
    assert table["cluster"].max() > fit.estimate.segments == 4
    kept = table.with_columns(assigned=fit.assign(data)["segment"]).drop_nulls()
    assert (kept["segment"] == kept["assigned"]).all()
    assert fit.segments()["share"].to_numpy() == pytest.approx(
        np.bincount(kept["segment"])[1:] / len(kept)
    )
    assert f"leave out {400 - len(kept)} rankings" in fit.notes[0]
    first = data.take(np.flatnonzero(table["cluster"] == 1))
    assert fit.estimate.weights[0] == pytest.approx(tm.fit(first, 1).estimate.weights[0], abs=1e-5)


def test_a_loaded_model_clusters_with_its_own_thresholds(tmp_path):
    fit = paper_fit(data := simulated(1.2), affinity=0.25)
    fit.save(tmp_path / "paper.tmx")
    loaded = tm.load(tmp_path / "paper.tmx")
    assert loaded.partition(data).equals(fit.partition().drop("segment"))
    assert loaded.assign(data).equals(fit.assign(data))
    with pytest.raises(tm.InputError, match="no person's id"):
        loaded.partition()
    with pytest.raises(tm.InputError, match="Only a fit with"):
        tm.fit(data, 1).partition()


@pytest.mark.parametrize(
    ("asked", "given"), [(2, 2), (4, 4), (9, 4), (range(2, 9), 4), (range(1, 4), 3)]
)
def test_segments_keeps_the_largest_clusters(asked, given):
    fit = paper_fit(simulated(), asked, affinity=0.25)
    assert fit.estimate.segments == given
    assert any("cannot make more" in note for note in fit.notes) == (asked == 9)


@pytest.mark.parametrize(
    ("items", "ratio", "length", "word"), [(1000, 1.1, 10, "dust"), (10, 1.5, 8, "giant")]
)
def test_says_when_the_method_does_not_suit(items, ratio, length, word):
    fit = paper_fit(tm.uniform_geometric(items, 4, ratio).simulate(1500, length=length))
    assert fit.estimate.segments == 1
    assert word in fit.notes[0]
    assert "does not suit" in fit.notes[0]


def test_says_when_clusters_may_follow_the_design():
    data = tm.read_rankings([list("abc")] * 9 + [list("cde")] * 9, unranked="unseen")
    assert "follow the design" in paper_fit(data).notes[0]


def test_dublin_west_is_one_giant_cluster_in_either_format(public):
    short = tm.read_rankings(public / "rankings/dublin-west.soi", unranked="worse")
    padded = tm.read_rankings(public / "rankings/dublin-west.toc")
    assert all("giant" in paper_fit(data).notes[0] for data in (short, padded))


def test_a_sample_is_clustered_when_the_graph_would_be_too_large(monkeypatch):
    monkeypatch.setattr(samples, "MOST_NODES", 400)
    fit = paper_fit(data := simulated(2, 3000))
    assert "rest assigned by likelihood" in fit.notes[0]
    assert adjusted_rand_score(data.columns["segment"], fit.partition()["cluster"]) > 0.99
    assert score(fit, data) == 1


@pytest.mark.parametrize("most", [30_000, 250])
def test_row_order_and_threads_change_nothing(most, monkeypatch):
    monkeypatch.setattr(samples, "MOST_NODES", most)
    lists, _ = top_lists(1000, 4, 1.7, 400, 10)
    one, other = (
        paper_fit(tm.read_rankings(rows, unranked="worse"), threads=threads)
        for rows, threads in ((lists, 1), (lists[::-1], 2))
    )
    assert one.tastes().equals(other.tastes())
    assert one.partition()["segment"].equals(other.partition()["segment"].reverse())


def test_weights_count_in_the_shares():
    data = simulated(2)
    heavy = (data.columns["segment"] == 3).to_numpy()
    fit = paper_fit(replace(data, weight=np.where(heavy, 2.5, 0.5)), affinity=0.25)
    assert fit.segments()["share"][0] == pytest.approx(5 * heavy.sum() / (400 + 4 * heavy.sum()))


def test_each_ranking_of_a_person_is_a_sample():
    fit = paper_fit(data := simulated(2, 150, tasks=3))
    assert len(fit.partition()) == 450
    assert fit.partition().group_by("person").agg(pl.len())["len"].unique().to_list() == [3]
    assert score(fit, data) == 1


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        ("choices", {}, "holds choices"),
        ("purchases", {}, "holds purchases"),
        ("rankings", {"model": "shared"}, "not 'shared'"),
        ("rankings", {"starts": 3}, "no random starts"),
        ("rankings", {"overlap": 2}, "from 0 to 1"),
    ],
)
def test_refuses_what_it_cannot_do(kind, options, words):
    with pytest.raises(tm.InputError, match=words):
        paper_fit(tm.uniform_geometric(6, 2, 2, kind=kind).simulate(20), **options)


def test_the_graph_start_alone_finds_many_flat_tastes():
    data = tm.uniform_geometric(1000, 12, 1.1).simulate(600, length=10)
    problem = problem_of(data)
    found = problem.solve(12, neighbors.seeds(problem)(12), starts=0).membership.argmax(axis=1)
    model = problem.model(12)
    guess = model.parameters(model.start(problem.centre, np.random.default_rng(0)))
    random = problem.solve(12, [guess], starts=0).membership.argmax(axis=1)
    truth = data.columns["segment"]
    assert adjusted_rand_score(truth, found) > 0.99 > adjusted_rand_score(truth, random)


@pytest.mark.parametrize(("items", "design"), [(12, {"length": 3}), (500, {"offered": 5})])
def test_no_graph_is_built_for_surveys_or_subsets(items, design, monkeypatch):
    monkeypatch.delattr(neighbors, "adjacency")
    problem = problem_of(tm.uniform_geometric(items, 3, 1.5).simulate(300, **design))
    assert not neighbors.seeds(problem)(3)
