import math
from dataclasses import replace

import numpy as np
import pytest
from neighbors.naive_paper import top_lists
from sklearn.metrics import adjusted_rand_score

import tastemix as tm


def spread(items, segments, sigma):
    return np.exp(sigma * np.random.default_rng(0).normal(size=(segments, items)))


def test_bic_counts_every_weight_and_people():
    fit = tm.fit(tm.uniform_geometric(5, 2, 2).simulate(100, tasks=3), 3)
    row = fit.selection().row(0, named=True)
    assert row["parameters"] == 14
    assert row["bic"] == pytest.approx(-2 * row["log_likelihood"] + 14 * math.log(100))
    assert "sparse_bic" not in row


@pytest.mark.parametrize("seed", range(3))
def test_flat_tastes_in_a_plain_list_need_no_segment_count(seed):
    lists, truth = top_lists(1000, 4, 1.1, 400, 10, seed)
    fit = tm.fit(data := tm.read_rankings(lists, unranked="worse"))
    assert fit.estimate.segments == 4
    assert adjusted_rand_score(truth, fit.assign(data)["segment"]) >= 0.98


def test_items_that_nobody_picked_stay_in_bic_and_do_not_hide_segments():
    fit = tm.fit(tm.uniform_geometric(1000, 4, 1.1).simulate(400, length=10), [1, 4])
    table = fit.selection()
    assert table["parameters"].to_list() == [999, 3999]
    assert table["bic"].arg_min() == 0
    assert fit.estimate.segments == 4


DESIGNS = [
    ("rankings", {"length": 10}),
    ("rankings", {"offered": 8}),
    ("choices", {"offered": 2, "tasks": 10}),
    ("purchases", {"length": 12}),
]


@pytest.mark.parametrize(("kind", "design"), DESIGNS)
@pytest.mark.parametrize(("items", "sigma", "people"), [(400, 0, 200), (400, 2, 200), (60, 3, 20)])
def test_one_taste_gives_one_segment(kind, design, items, sigma, people):
    data = tm.from_tastes(spread(items, 1, sigma), kind=kind).simulate(people, **design)
    fit = tm.fit(data, model="mixture", criterion="bic", starts=4)
    assert (fit.estimate.criterion, fit.estimate.segments) == ("sparse_bic", 1)
    assert tm.fit(data, model="mixture").estimate.segments == 1


@pytest.mark.parametrize(("kind", "design"), DESIGNS)
def test_diffuse_tastes_are_counted(kind, design):
    data = tm.from_tastes(spread(90, 3, 1.5), kind=kind).simulate(600, **design)
    assert tm.fit(data, model="mixture", starts=4).estimate.segments == 3


def test_the_sparse_rule_ignores_how_the_answers_are_written():
    lists, _ = top_lists(100, 2, 1.05, 60, 5)
    rest = {item for top in lists for item in top}
    short = tm.read_rankings(lists, unranked="worse")
    copied = tm.read_rankings(lists * 3, unranked="worse")
    padded = tm.read_rankings([[*top, rest - set(top)] for top in lists * 3], unranked="worse")
    tripled = replace(short, weight=short.weight * 3, copies=True)
    scores = [
        tm.fit(data, [1, 2], model="mixture", criterion="bic").selection()["sparse_bic"][0]
        for data in (tripled, copied, padded)
    ]
    assert scores == pytest.approx([scores[0]] * 3)
