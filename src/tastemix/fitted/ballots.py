"""What a ballot model says that people will pick, where their segments' tastes alone do not."""

import numpy as np

from tastemix.arrays import Bools, Floats, Ints, group_sums, owners
from tastemix.likelihoods.withdrawals import votes
from tastemix.models.ballots import lengths_of, odds_of
from tastemix.models.parameters import Parameters


def chances(
    parameters: Parameters, membership: Floats, item: Ints, bounds: Ints, onwards: bool
) -> Floats:
    """Each entry's chance of being the highest of its task's items, on a ballot that ranks any.

    `membership` has a row for each task. With `onwards`, the other items are ranked already.
    """
    odds, task = odds_of(parameters), owners(bounds)
    offered = np.zeros((len(membership), odds.first.shape[1]), bool)
    offered[task, item] = True
    if onwards or not len(item):
        chance = next_places(parameters, membership, ~offered)[task, item]
    else:
        offers, which = np.unique(offered, axis=0, return_inverse=True)
        lengths = lengths_of(parameters)
        by_offer = np.array([votes(odds, lengths, offer) for offer in offers])
        chance = (by_offer[which[task], :, item] * membership[task]).sum(axis=1)
    return (chance + 1e-300) / group_sums(bounds, chance + 1e-300)[task]


def next_places(parameters: Parameters, membership: Floats, ranked: Bools) -> Floats:
    """(people, items): each item's chance of coming next, after those that a person has `ranked`.

    The items already ranked get the weight that they would have, on the same scale.
    """
    odds, count = odds_of(parameters), ranked.sum(axis=1)
    later = np.maximum(np.exp(odds.later), 1e-300)
    chance = membership / (~ranked @ later.T + 1e-300) @ later
    chance[count == 0] = membership[count == 0] @ np.exp(odds.first)
    for first in np.flatnonzero(ranked[count == 1].any(axis=0)):
        people = (count == 1) & ranked[:, first]
        second = membership[people] @ np.exp(odds.second[:, first])
        chance[people] = np.where(ranked[people], chance[people], second)
    return chance
