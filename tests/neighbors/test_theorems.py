from collections import Counter
from itertools import combinations

import pytest
from neighbors import naive_paper as naive

import tastemix as tm


def agree(pair, subset):
    even, odd = (Counter(tuple(i for i in o if i in subset) for o in orders) for orders in pair)
    return even == odd


@pytest.mark.parametrize("i", range(4))
def test_theorem_1_by_enumeration(i):
    pair, items = tm.indistinguishable_pair(i), list(range(1, 2 ** (i + 1) + 1))
    assert [len(set(map(tuple, orders))) for orders in pair] == [2**i, 2**i]
    assert all(sorted(order) == items for orders in pair for order in orders)
    assert all(agree(pair, set(subset)) for subset in combinations(items, 2 * i + 1))
    assert not all(agree(pair, set(subset)) for subset in combinations(items, 2 * i + 2))


@pytest.mark.parametrize("i", [-1, 1.5, 12])
def test_theorem_1_checks_its_argument(i):
    with pytest.raises(tm.InputError, match="from 0 to 11"):
        tm.indistinguishable_pair(i)


@pytest.mark.parametrize("seed", range(5))
def test_theorem_2_long_steep_lists_are_partitioned_exactly(seed):
    lists, truth = naive.top_lists(1000, 4, 2, 400, 20, seed)
    assert naive.groups(tm.common_neighbors(lists)["cluster"]) == naive.groups(truth)
