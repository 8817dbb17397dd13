"""The ballot model's probabilities, against its story told one place at a time."""

from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest

import tastemix as tm
from tastemix.likelihoods.base import log_shares
from tastemix.likelihoods.withdrawals import votes
from tastemix.models.ballots import odds_of
from tastemix.models.places import BallotPlaces

ITEMS, SHARES = 6, np.array([0.6, 0.4])


def stated(lengths):
    rng, plain = np.random.default_rng(0), tm.from_tastes(np.ones((2, ITEMS)), SHARES).estimate
    shapes = BallotPlaces.shapes(2, ITEMS, len(lengths))
    arrays = {name: rng.normal(size=shapes[name]) for name in BallotPlaces.estimated}
    arrays |= {name: log_shares(2 * arrays[name]) for name in ("overall", "later")}
    parameters = replace(
        plain.parameters,
        coefficients=log_shares(rng.normal(size=(2, ITEMS))),
        places=BallotPlaces(**arrays, lengths=np.array(lengths)),
    )
    return tm.Fit(replace(plain, model_name="ballot", parameters=parameters))


def naive_chance(parameters, k, order):
    places, first = parameters.places, order[0]
    chance = np.exp(parameters.coefficients[k, first])
    for place, item in enumerate(order[1:], 1):
        weights = np.exp(places.later[k] + (place == 1) * places.affinities[first])
        weights[list(order[:place])] = 0
        chance *= weights[item] / weights.sum()
    for r, length in enumerate(places.lengths[:-1]):
        stop = 1 / (1 + np.exp(-places.stops[k, r] - places.leader_stops[first, min(r, 2)]))
        chance *= stop if length == len(order) else 1 - stop if length < len(order) else 1
    return chance


def every_ballot(parameters):
    orders = [o for n in parameters.places.lengths.tolist() for o in permutations(range(ITEMS), n)]
    return orders, np.array([[naive_chance(parameters, k, o) for k in (0, 1)] for o in orders])


def test_a_ranking_s_probability_is_among_those_of_its_length():
    fit = stated([1, 2, 3, 5, 6])
    orders, chances = every_ballot(fit.estimate.parameters)
    np.testing.assert_allclose(chances.sum(axis=0), 1)
    sizes = np.array(list(map(len, orders)))
    given = chances @ SHARES / np.bincount(sizes, chances @ SHARES)[sizes]
    for at in [*range(0, 40, 5), *range(40, len(orders), 150)]:
        ranking = [item + 1 for item in orders[at]]
        assert fit.ranking_probability(ranking, "worse") == pytest.approx(given[at])


def test_rankings_with_a_tie_have_probabilities_that_sum_to_one():
    fit, items = stated([1, 2, 3]), set(range(1, ITEMS + 1))
    for rankings in (
        [[set(pair)] for pair in combinations(items, 2)],
        [[one, set(pair)] for one in items for pair in combinations(items - {one}, 2)],
    ):
        assert sum(fit.ranking_probability(r, "worse") for r in rankings) == pytest.approx(1)


@pytest.mark.parametrize("lengths", [[1, 2, 3, 5, 6], [3], [1], [6]])
def test_votes_after_withdrawals_are_those_of_every_ballot(lengths):
    parameters = stated(lengths).estimate.parameters
    orders, chances = every_ballot(parameters)
    for count in range(1, ITEMS + 1):
        standing, expected = np.roll(np.arange(ITEMS) < count, count), np.zeros((2, ITEMS + 1))
        for order, chance in zip(orders, chances, strict=True):
            expected[:, next((item for item in order if standing[item]), -1)] += chance
        found = votes(odds_of(parameters), np.array(lengths), standing)
        np.testing.assert_allclose(found, expected[:, :-1], atol=1e-8)


def test_simulated_ballots_follow_the_story():
    fit = stated([1, 2, 3])
    orders, chances = every_ballot(fit.estimate.parameters)
    free = fit.simulate(60_000)
    for data in (free, fit.simulate(60_000, like=free, seed=1)):
        drawn = dict.fromkeys(orders, 0)
        for order in np.split(data.item, data.entry_bounds[1:-1]):
            drawn[tuple(order.tolist())] += 1 / 60_000
        assert abs(np.array(list(drawn.values())) - chances @ SHARES).sum() / 2 < 0.02
