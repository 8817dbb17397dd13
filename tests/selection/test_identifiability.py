import pytest

import tastemix as tm
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads
from tastemix.learning.options import Options
from tastemix.learning.problem import Problem
from tastemix.selection.identifiability import limit


def limit_of(data, model="mixture"):
    return limit(Problem.of(data, Options.checked(data, model=model), Driver(Threads(1))))


@pytest.mark.parametrize(
    ("kind", "items", "design", "model", "most", "advice"),
    [
        ("rankings", 3, {}, "mixture", 1, "two items for each segment"),
        ("rankings", 4, {}, "mixture", 2, "two items for each segment"),
        ("rankings", 9, {"length": 3}, "mixture", 4, "two items for each segment"),
        ("rankings", 9, {"length": 1}, "mixture", 1, "longer rankings"),
        ("rankings", 9, {"offered": 2}, "mixture", 1, "several picks"),
        ("rankings", 4, {"tasks": 5}, "mixture", 8, "more items"),
        ("rankings", 4, {"tasks": 5}, "shared", 2, "two items for each segment"),
        ("choices", 9, {"tasks": 1}, "mixture", 1, "several picks"),
        ("choices", 9, {"tasks": 9}, "shared", 1, "model 'mixture'"),
        ("choices", 9, {"tasks": 9, "worst": True}, "shared", 4, "two items"),
        ("choices", 2, {"tasks": 5, "offered": 2}, "mixture", 3, "more answers"),
        ("purchases", 9, {"length": 2}, "mixture", 1, "three or more"),
        ("purchases", 2, {"length": 3}, "mixture", 2, "more answers"),
        ("purchases", 3, {"length": 50}, "lda", 3, "more items"),
    ],
)
def test_the_limit_and_the_advice(kind, items, design, model, most, advice):
    data = tm.uniform_geometric(items, 2, 1.5, kind=kind).simulate(60, **design)
    found = limit_of(data, model)
    assert found.segments == most
    assert advice in found.reason


@pytest.mark.parametrize(("long", "most"), [(1, 1), (30, 3)])
def test_a_stray_long_answer_does_not_mend_a_design(long, most):
    data = tm.read_rankings([[1], [2]] * 1000 + [[1, 2, 3, 4, 5, 6]] * long, unranked="worse")
    assert limit_of(data).segments == most


def test_only_segments_that_come_back_pass_the_limit():
    # Each pair is one-sided around a circle, which a mixture would fit far better than one taste.
    circle = [[1, 2], [2, 3], [3, 4], [4, 1]] * 100
    fit = tm.fit(tm.read_rankings(circle, unranked="unseen"))
    assert fit.selection()["segments"].to_list() == [1]
    three_camps = tm.read_rankings([[1, 2, 3, 4], [4, 3, 2, 1], [2, 4, 1, 3]] * 50)
    assert tm.fit(three_camps, criterion="bic").selection()["segments"].max() == 2
    assert tm.fit(three_camps).estimate.segments == 3  # halves that agree are proof enough
    assert tm.fit(three_camps, method="common-neighbors").estimate.segments == 2
