import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tastemix as tm


def fit(rankings, unranked="unseen", **options):
    return tm.fit(tm.read_rankings(rankings, unranked=unranked), 1, **options)


def test_ids_are_never_positions():
    tastes = fit([[101, 205]] * 3 + [[205, 101]], prior=0).tastes()
    assert dict(tastes["item", "weight"].rows()) == pytest.approx({101: 0.75, 205: 0.25})


def test_a_chain_is_ordered_by_default_and_refused_without_a_prior():
    chain = [["A", "B"], ["B", "C"]]
    a, b, c = fit(chain).tastes()["weight"]
    assert 1 > a > b > c > 0
    with pytest.raises(tm.InputError, match=r"'A' never lost.*'C' never beat"):
        fit(chain, prior=0)


def test_groups_that_never_met_are_named():
    apart = [["A", "B"], ["B", "A"], ["C", "D"], ["D", "C"]]
    assert "not comparable between them: 'A' and 'B'; 'C' and 'D'" in fit(apart).notes[0]
    with pytest.raises(tm.InputError, match="not comparable"):
        fit(apart, prior=0)


@given(
    st.lists(
        st.tuples(st.permutations(range(5)), st.integers(2, 4), st.booleans()),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(["worse", "unseen"]),
)
def test_no_prior_is_refused_just_when_some_items_never_lose_to_the_rest(people, unranked):
    rankings = [
        [set(order[:2]), *({item} for item in order[2:length])]
        if tie and length > 2
        else [{item} for item in order[:length]]
        for order, length, tie in people
    ]
    items = set().union(*itertools.chain(*rankings))
    beats = set()
    for groups in rankings:
        rest = [items.difference(*groups)] if unranked == "worse" else []
        for above, below in itertools.combinations(groups + rest, 2):
            beats |= set(itertools.product(above, below))
    parts = (set(part) for n in range(1, len(items)) for part in itertools.combinations(items, n))
    if all(beats & set(itertools.product(items - part, part)) for part in parts):
        assert fit(rankings, unranked, prior=0).tastes()["weight"].min() > 1e-6
    else:
        with pytest.raises(tm.InputError):
            fit(rankings, unranked, prior=0)


def test_an_attribute_that_decides_every_pick_is_named():
    prices = np.random.default_rng(0).random((200, 2))
    table = pl.DataFrame(
        {"person": np.arange(400) // 2, "price": prices.ravel(), "size": prices.ravel("F")}
    )
    table = table.with_columns(chosen=pl.col("price") == pl.min("price").over("person"))
    with pytest.raises(tm.InputError, match="a higher price is never chosen"):
        tm.fit(tm.read_choices(table, attributes=["price", "size"]), 1, prior=0)
