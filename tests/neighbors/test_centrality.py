from dataclasses import replace

import numpy as np
import pytest
from neighbors import naive_paper as naive

import tastemix as tm

WEIGHTS = 1.3 ** -np.arange(12) / (1.3 ** -np.arange(12)).sum()


def dense_walk(lists, items, worse):
    """The stationary distribution, from a table of who beat whom."""
    rates = np.zeros((items, items))
    for ranking in lists:
        place = dict.fromkeys(range(items) if worse else (), items) | naive.places(ranking)
        for loser in place:
            rates[loser, [i for i in place if place[i] < place[loser]]] += 1
    system = np.vstack([(rates - np.diag(rates.sum(axis=1))).T, np.ones(items)])
    return np.linalg.lstsq(system, np.eye(items + 1)[-1])[0]


@pytest.mark.parametrize("unranked", ["worse", "unseen"])
@pytest.mark.parametrize("tied", [False, True])
def test_matches_the_dense_walk(unranked, tied):
    rng = np.random.default_rng(0)
    lists = [rng.permutation(6)[: rng.integers(1, 7)].tolist() for _ in range(60)] * 2
    if tied:
        lists = [[r[0], set(r[1:3]), *r[3:]] if len(r) > 2 else r for r in lists]
    found = tm.rank_centrality(lists, unranked=unranked, prior=0)["weight"].to_numpy()
    assert found == pytest.approx(dense_walk(lists, 6, unranked == "worse"), rel=1e-7)


@pytest.mark.parametrize(
    ("kind", "design"),
    [
        ("rankings", {"length": 3}),
        ("rankings", {"offered": 4}),
        ("rankings", {}),
        ("choices", {"offered": 2, "tasks": 4}),
    ],
)
def test_the_error_vanishes_as_the_sample_grows(kind, design):
    truth = tm.from_tastes(WEIGHTS, kind=kind)
    few, many = (
        abs(np.log(tm.rank_centrality(truth.simulate(n, **design))["weight"] / WEIGHTS)).max()
        for n in (500, 50_000)
    )
    assert many < min(few / 3, 0.06)


def test_ignoring_the_unranked_items_would_not_be_consistent():
    data = replace(tm.from_tastes(WEIGHTS).simulate(50_000, length=3), unranked="unseen")
    assert abs(np.log(tm.rank_centrality(data)["weight"] / WEIGHTS)).max() > 0.5


@pytest.mark.parametrize("prior", [None, 0])
def test_a_cluster_that_never_picks_most_items_settles(prior):
    data = tm.read_rankings([[1, 2, 3]] * 5 + [[4, 5, 6]] * 4, unranked="worse")
    data = replace(data, weight=data.weight * 1e6, copies=True)
    fit = tm.fit(data, method="common-neighbors", second_stage="rank-centrality", prior=prior)
    assert fit.notes == ()
    assert (np.diff(fit.estimate.log_weights[0, :4]) < -1).all()


def test_small_cases():
    pairs = [[101, 205]] * 3 + [[205, 101]]
    assert tm.rank_centrality(pairs, prior=0).rows() == [
        (101, pytest.approx(0.75)),
        (205, pytest.approx(0.25)),
    ]
    chain = [["A", "B"], ["B", "C"]]
    a, b, c = tm.rank_centrality(chain, unranked="unseen")["weight"]
    assert a > b > c > 0
    with pytest.raises(tm.InputError, match="'A' never lost"):
        tm.rank_centrality(chain, unranked="unseen", prior=0)
    with pytest.raises(tm.InputError, match="two readings"):
        tm.rank_centrality(chain)


@pytest.mark.parametrize(("kind", "design"), [("choices", {"worst": True}), ("purchases", {})])
def test_other_data_is_refused(kind, design):
    with pytest.raises(tm.InputError, match="Rank Centrality takes"):
        tm.rank_centrality(tm.from_tastes(WEIGHTS, kind=kind).simulate(5, **design))
