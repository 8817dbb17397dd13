from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from neighbors import naive_paper as naive

import tastemix as tm
from tastemix.neighbors import matrices, samples


@st.composite
def rankings(draw):
    """Up to six of seven items, with ties."""
    items = draw(st.lists(st.integers(0, 6), min_size=1, max_size=6, unique=True))
    groups = []
    for item in items:
        if groups and draw(st.integers(0, 5)) == 5:
            groups[-1].add(item)
        else:
            groups.append({item})
    return groups


thresholds = st.tuples(
    st.sampled_from([0, 1 / 3, 0.5, 0.6, 1]), st.sampled_from([-1, 0, 0.25, 1 / 3, 0.5, 1])
)


def test_overlap_and_affinity_of_a_worked_example():
    assert tm.overlap(list("abcd"), list("bacx")) == 0.75
    assert tm.affinity(list("abcd"), list("bacx")) == 1 / 3
    assert tm.overlap(list("ab"), list("abcde")) == 0.4
    assert tm.affinity(list("abc"), list("cba")) == -1
    assert tm.affinity(list("ab"), list("ax")) == tm.overlap([], list("ab")) == 0


@given(rankings(), rankings())
def test_pairs_match_the_definitions(first, second):
    assert tm.overlap(first, second) == naive.overlap(first, second)
    assert tm.affinity(first, second) == (naive.affinity(first, second) or 0)


@given(st.lists(st.tuples(rankings(), st.integers(1, 5)), min_size=1, max_size=14), thresholds)
def test_graph_and_clusters_match_with_ties_copies_and_uneven_lengths(rows, least):
    lists = [ranking for ranking, copies in rows for _ in range(copies)]
    data, options = tm.read_rankings(lists, unranked="unseen"), {"overlap": least[0]}
    edges = naive.graph(lists, *least)
    assert (tm.sample_graph(data, **options, affinity=least[1]).toarray() == edges).all()
    found = tm.common_neighbors(data, **options, affinity=least[1])["cluster"]
    assert naive.groups(found) == naive.groups(naive.common_neighbors(edges))
    assert (np.diff(np.bincount(found)[1:]) <= 0).all()


@pytest.mark.parametrize(
    ("items", "ratio", "length", "affinity"),
    [(1000, 1.5, 10, 0.5), (1000, 1.2, 10, 0.25), (12, 1.6, 3, 0.5), (5, 1.5, 4, 0.5)],
)
def test_graphs_of_several_words_match(items, ratio, length, affinity):
    lists, _ = naive.top_lists(items, 3, ratio, 200, length)
    edges = naive.graph(lists, 0.5, affinity)
    graph = tm.sample_graph(lists, affinity=affinity)
    assert (graph.toarray() == edges).all()
    expected = naive.groups(naive.common_neighbors(edges))
    assert naive.groups(tm.common_neighbors(lists, affinity=affinity)["cluster"]) == expected
    for matrix in (graph, edges, edges.astype(int) + np.eye(200, dtype=int)):
        assert naive.groups(tm.common_neighbors(matrix)["cluster"]) == expected


def test_long_rankings_match():
    first, second = (np.random.default_rng(s).permutation(400)[:300].tolist() for s in (0, 1))
    assert tm.affinity(first, second) == naive.affinity(first, second)


def test_a_count_stands_for_copies():
    lists, _ = naive.top_lists(60, 3, 1.25, 150, 6)
    weight = np.random.default_rng(0).integers(1, 7, len(lists))
    weighted = replace(tm.read_rankings(lists, unranked="worse"), weight=weight * 1.0, copies=True)
    copied = tm.common_neighbors(np.repeat(lists, weight, axis=0))["cluster"].to_numpy()
    firsts = copied[np.cumsum(weight) - 1]
    assert naive.groups(tm.common_neighbors(weighted)["cluster"]) == naive.groups(firsts)


def test_a_last_tie_is_a_top_list():
    lists, _ = naive.top_lists(12, 2, 2, 40, 4)
    lists[0] = list(range(1, 13))
    padded = [lists[0], *([*top, set(range(1, 13)) - set(top)] for top in lists[1:])]
    assert (tm.sample_graph(padded) != tm.sample_graph(lists)).nnz == 0


@pytest.mark.parametrize(
    "option", [{"overlap": 1.5}, {"overlap": -0.1}, {"affinity": np.nan}, {"affinity": "high"}]
)
def test_thresholds_are_checked(option):
    for function in (tm.sample_graph, tm.common_neighbors):
        with pytest.raises(tm.InputError, match=f"{next(iter(option))} must be a number"):
            function([[1, 2], [2, 1]], **option)


def test_what_cannot_be_a_graph_is_refused(monkeypatch):
    with pytest.raises(tm.InputError, match="symmetric"):
        tm.common_neighbors(np.triu(np.ones((3, 3), bool)))
    with pytest.raises(tm.InputError, match="holds choices"):
        tm.sample_graph(tm.uniform_geometric(5, 1, 2, kind="choices").simulate(3))
    monkeypatch.setattr(matrices, "MOST_EDGES", 10)
    with pytest.raises(tm.InputError, match="more than 10 edges"):
        tm.sample_graph([[1, 2]] * 6)
    monkeypatch.setattr(samples, "MOST_NODES", 5)
    with pytest.raises(tm.InputError, match="6 rankings"):
        tm.sample_graph([[1, 2]] * 6)
