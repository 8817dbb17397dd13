import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
import tastemix as tm
from tastemix.data.choices import BEST, SECOND
from tastemix.likelihoods import likelihood_of, pack
from tastemix.utility import utility_of

P = tm.from_tastes({"A": 0.4, "B": 0.3, "C": 0.2, "D": 0.1})


@st.composite
def rankings(draw, items=7):
    order = draw(st.permutations(range(items)))[: draw(st.integers(1, items))]
    cuts = sorted(draw(st.sets(st.integers(1, len(order)))) | {0, len(order)})
    return [set(order[a:b]) for a, b in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007


def slopes(data, coefficients):
    """The kernels' gradient, and one from differences of their log probabilities."""
    (shard,), _ = pack(data)
    likelihood = likelihood_of(data.kind, utility_of(data))
    size = len(coefficients)
    tastes = likelihood.tastes(
        coefficients + 1e-5 * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    )
    logs, tally = likelihood.evaluate(likelihood.table(tastes), shard, "person")
    totals = shard.weight @ logs
    slope = likelihood.improve(tastes, tally(np.ones_like(logs) * shard.weight[:, None]), 0)
    differences = (totals[1 : size + 1] - totals[size + 1 : 2 * size + 1]) / 2e-5
    return (slope.move / slope.scale)[0, :size], differences


@given(
    rankings(),
    st.lists(st.floats(-1, 1), min_size=7, max_size=7),
    st.sampled_from([1, 10, 45]),
    st.sampled_from(["worse", "unseen"]),
)
def test_probability_is_the_sum_over_agreeing_orders(ranking, utilities, steepness, unranked):
    weights = dict(enumerate(np.exp(steepness * np.array(utilities))))
    found = tm.from_tastes(weights).ranking_probability(ranking, unranked)
    assert found == pytest.approx(
        naive.ranking_probability(ranking, weights, unranked), rel=1e-9, abs=1e-280
    )


@given(
    st.lists(rankings(14), min_size=1, max_size=4),
    st.integers(0, 99),
    st.sampled_from([1, 15]),
    st.sampled_from(["worse", "unseen"]),
)
def test_the_tally_is_the_gradient(people, seed, steepness, unranked):
    data = tm.read_rankings(people, unranked=unranked)
    utilities = np.random.default_rng(seed).normal(0, steepness, len(data.items))
    np.testing.assert_allclose(*slopes(data, utilities), atol=1e-4)


def test_the_tally_is_the_gradient_when_the_top_items_hold_nearly_all_the_weight():
    data = tm.geometric(range(60), 30).simulate(20, length=12)
    np.testing.assert_allclose(*slopes(data, -np.log(30) * np.arange(60)), atol=1e-4)


@pytest.mark.parametrize("attributes", [[], ["x", "y"]])
@pytest.mark.parametrize("worst_from", ["rest", "all"])
def test_best_worst_matches_the_formula(attributes, worst_from):
    rng = np.random.default_rng(0)
    table = (
        tm.uniform_geometric(6, 1, 2, kind="choices").simulate(5, tasks=3, worst=True).to_frame()
    )
    table = table.with_columns(x=rng.normal(size=len(table)), y=rng.normal(size=len(table)))
    data = tm.read_choices(table, attributes=attributes, worst_from=worst_from)
    coefficients = rng.normal(size=2 if attributes else 6)
    np.testing.assert_allclose(*slopes(data, coefficients), atol=1e-5)

    utility = (
        table[attributes].to_numpy() @ coefficients
        if attributes
        else coefficients[table["item"] - 1]
    )
    expected = 0
    for _, task in table.with_columns(w=np.exp(utility)).group_by("person", "task"):
        rest = task if worst_from == "all" else task.filter(~pl.col("best"))
        expected += math.log(task.filter("best")["w"].item() / task["w"].sum())
        expected += math.log(1 / task.filter("worst")["w"].item() / (1 / rest["w"]).sum())
    (shard,), _ = pack(data)
    likelihood = likelihood_of("choices", utility_of(data))
    table = likelihood.table(likelihood.tastes(coefficients[None]))
    assert shard.weight @ likelihood.evaluate(table, shard, "person")[0][:, 0] == pytest.approx(
        expected
    )


def test_a_short_ranking_has_two_readings():
    assert P.ranking_probability(["A", "B"], "worse") == pytest.approx(1 / 5)
    assert P.ranking_probability(["A", "B"], "unseen") == pytest.approx(4 / 7)
    with pytest.raises(tm.InputError, match=r"worse.*unseen"):
        P.ranking_probability(["A", "B"])


def test_ties():
    assert P.ranking_probability(["A", {"B", "C"}, "D"]) == pytest.approx(7 / 30, rel=1e-14)
    assert P.ranking_probability(["A", {"B", "C", "D"}]) == pytest.approx(0.4, rel=1e-14)


@pytest.mark.parametrize(("tied", "items"), [(9, 10), (40, 100), (400, 1000), (999, 1000)])
def test_a_large_tie_of_equal_items_is_one_subset_among_all(tied, items):
    data = tm.read_rankings([[set(range(1, tied + 1))]], unranked="worse")
    found = tm.from_tastes(np.ones(items)).log_likelihood(data)
    assert found == pytest.approx(-math.log(math.comb(items, tied)), rel=1e-11)


def test_sets_of_uneven_size():
    rows = [(1, "A", 1), (1, "B", 0), (2, "A", 0), (2, "C", 1), (2, "D", 0)]
    table = pl.DataFrame(rows, ["task", "item", "chosen"], orient="row").with_columns(person=1)
    assert P.log_likelihood(tm.read_choices(table)) == pytest.approx(-1.812379, abs=1e-6)


def test_a_long_ranking_does_not_underflow():
    found = tm.from_tastes(np.ones(200)).log_likelihood([list(range(1, 201))])
    assert found == pytest.approx(-863.231987, abs=1e-6)


@pytest.mark.parametrize("lead", [40, 600])
@pytest.mark.parametrize("ranking", [[1, 2, 3], [1, 2]])
def test_a_dominant_item_leaves_the_rest_their_weight(lead, ranking):
    data = tm.read_rankings([ranking], unranked="worse")
    assert tm.from_tastes(np.exp([lead, 0, 0])).log_likelihood(data) == pytest.approx(-math.log(2))


def test_a_dual_response_is_a_short_ranking_that_includes_none():
    """Yes to A: A comes first. No to B: "none" comes first, and B second."""
    table = pl.DataFrame(
        {
            "person": 1,
            "task": [1, 1, 1, 2, 2, 2],
            "item": [*"ABN"] * 2,
            "chosen": [1, 0, 0, 0, 0, 1],
        }
    )
    data = replace(tm.read_choices(table), pick=np.array([BEST, 0, 0, 0, SECOND, BEST], np.int8))
    model = tm.from_tastes({"A": 5, "B": 3, "N": 2}, kind="choices")
    assert model.log_likelihood(data) == pytest.approx(math.log(5 / 10 * 2 / 10 * 3 / 8))
