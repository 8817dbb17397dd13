"""Each search against a twin that works out its whole criterion afresh for every move."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.special import softmax

from tastemix.design import balance, exchange
from tastemix.design.information import information
from tastemix.design.maxdiff import pair_counts, position_counts


def naive_information(tasks, count):
    x = np.eye(count)[tasks].sum(axis=2)
    centred = (x - x.mean(axis=1, keepdims=True)).reshape(-1, count)
    return centred.T @ centred / tasks.shape[1]


def test_exchanges_follow_the_penalised_determinants():
    rng, starts, offered = np.random.default_rng(0), np.array([0, 3, 5, 9]), 3
    codes = np.column_stack(
        [rng.integers(0, 3, 18), rng.integers(3, 5, 18), rng.integers(6, 9, 18)]
    )
    banned, restricted = np.zeros((9, 9), bool), np.array([True, False, True])
    banned[0, 5] = banned[5, 0] = True
    priors, weights = np.stack([0.01 * np.eye(9), np.diag(rng.random(9))]), np.array([1.0, 2.0])
    target, draws = np.array([2, 7, 1]), rng.random((900, 3))

    def matches(codes):
        tasks = codes.reshape(-1, offered, 3)
        return np.array([one == other for task in tasks for one, other in combinations(task, 2)])

    def matrices(codes):
        return priors + naive_information(codes.reshape(-1, offered, 3), 9)

    def criterion(codes):
        if banned[codes[:, 0], codes[:, 2]].any():
            return -np.inf
        excess = matches(codes).sum(axis=0) - target
        relative = np.bincount(codes.ravel(), minlength=9) / np.repeat([6, 9, 4.5], [3, 2, 4])
        return (
            weights @ np.linalg.slogdet(matrices(codes))[1]
            - exchange.OVERLAP * np.abs(np.where(restricted, np.minimum(excess, 0), excess)).sum()
            - exchange.DUPLICATE * matches(codes).all(axis=1).sum()
            - exchange.IMBALANCE * ((relative - 1) ** 2).sum()
        )

    expected = codes.copy()
    for move, (first, second, kind) in enumerate(draws):
        a, one, tried = move % 3, int(first * 18), expected.copy()
        if restricted[a] and kind < exchange.EXCHANGES:
            tried[one, a] = starts[a] + int(second * (starts[a + 1] - starts[a]))
        else:
            tried[[one, int(second * 18)], a] = tried[[int(second * 18), one], a]
        if criterion(tried) > criterion(expected) + exchange.LEAST_GAIN:
            expected = tried
    assert (expected != codes).sum() > 20
    excess, inverses = matches(codes).sum(axis=0) - target, np.linalg.inv(matrices(codes))
    exchange.improve(codes, offered, starts, banned, restricted, excess, inverses, weights, draws)
    np.testing.assert_array_equal(codes, expected)
    np.testing.assert_allclose(inverses, np.linalg.inv(matrices(codes)), atol=1e-7)


def test_annealing_follows_the_costs_of_pairs_and_items():
    rng = np.random.default_rng(1)
    sets, owed = rng.integers(8, size=(6, 4)), rng.random(8) / 3
    debts = rng.random((8, 8)) / 5
    debts += debts.T
    debts[0, 1] = debts[1, 0] = debts[np.diag_indices(8)] = balance.PROHIBITED
    draws, slack = rng.random((800, 3)), rng.exponential(0.5, 800)

    def cost(sets):
        pairs = [tuple(sorted(pair)) for row in sets for pair in combinations(row, 2)]
        shown = np.bincount(sets.ravel(), minlength=8)
        squares = sum(pairs.count(pair) for pair in pairs if pair[0] != pair[1])
        return squares + sum(debts[p] for p in pairs) + balance.ITEM * shown @ (shown + owed)

    expected = sets.copy()
    for (first, second, kind), allowed in zip(draws, slack, strict=True):
        tried, one, other = expected.copy(), int(first * 24), int(second * 24)
        if kind < 0.1:
            tried.flat[one] = int(second * 8)
        elif one // 4 != other // 4:
            tried.flat[[one, other]] = tried.flat[[other, one]]
        if cost(tried) - cost(expected) < allowed:
            expected = tried
    items = np.bincount(sets.ravel(), minlength=8) + owed / 2
    balance.balance_pairs(sets, pair_counts(sets, 8), debts, items, 0.1, draws, slack)
    np.testing.assert_array_equal(sets, expected)


def test_annealing_follows_the_cost_of_positions():
    rng = np.random.default_rng(2)
    sets, debts = np.sort([rng.permutation(6)[:3] for _ in range(8)]), rng.random((6, 3)) / 3
    draws, slack = rng.random((300, 3)), rng.exponential(0.5, 300)

    def cost(sets):
        counts = np.eye(6)[sets].sum(axis=0).T
        return (counts * (counts + debts)).sum()

    expected = sets.copy()
    for (first, second, _), allowed in zip(draws, slack, strict=True):
        tried, (task, here) = expected.copy(), divmod(int(first * 24), 3)
        there = (here + 1 + int(second * 2)) % 3
        tried[task, [here, there]] = tried[task, [there, here]]
        if cost(tried) - cost(expected) < allowed:
            expected = tried
    balance.balance_positions(sets, position_counts(sets, 6) + debts / 2, draws, slack)
    np.testing.assert_array_equal(sets, expected)


def test_best_worst_information_is_the_variance_of_the_score():
    utility, expected = np.array([0.5, -1.0, 0.2, 1.3]), np.zeros((4, 4))
    for best, worst in permutations(range(4), 2):
        first, second = softmax(utility), softmax(np.where(np.arange(4) == best, -np.inf, -utility))
        score = np.eye(4)[best] - first - np.eye(4)[worst] + second
        expected += first[best] * second[worst] * np.outer(score, score)
    found = information(np.arange(4).reshape(1, 4, 1), utility, worst=True)
    assert found == pytest.approx(expected)
