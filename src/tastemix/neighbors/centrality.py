"""Rank Centrality (Negahban, Oh and Shah 2012): weights as a random walk's time at each item.

The walk moves from j to i at the rate n_ij at which i was picked while j was still on offer. From
any set, i and j are picked in the ratio w_i : w_j, so w_j E[n_ij] = w_i E[n_ji] and the true
weights are stationary. In a top-l ranking the unranked items must count among those on offer.
"""

from collections.abc import Sequence

import numpy as np

from tastemix._kernels.jit import inline, kernel
from tastemix.arrays import Floats, Ints
from tastemix.likelihoods.base import log_shares
from tastemix.likelihoods.draws import Draws
from tastemix.likelihoods.packing import DrawShard

MOST_STEPS = 20_000  # of the walk, after which a note says that it has not settled
_TOLERANCE = 1e-10


def stationary(shards: Sequence[DrawShard], items: int, prior: float) -> tuple[Floats, bool]:
    """Log weights, and whether they settled. Each item trades `prior` wins with an average one."""
    prior = max(prior, 1e-12)  # a cluster may hold an item that never lost
    counts = [np.repeat(shard.weight, np.diff(shard.units["person"])) for shard in shards]
    weights, settled = np.full(items, 1 / items), False
    for _ in range(MOST_STEPS):
        inflow, losses = np.zeros((2, items))
        for shard, count in zip(shards, counts, strict=True):
            _flows(shard.draws, shard.tied, count, weights, inflow, losses)
        balanced = (inflow + prior / items) / (np.maximum(losses, 0) + prior)
        ratio = balanced / weights
        if settled := bool(np.ptp(np.log(ratio)) < _TOLERANCE):
            break
        weights *= ratio**0.8  # a whole step can swing between two items for ever
        weights /= weights.sum()
    return log_shares(np.log(weights)), settled


@kernel
def _flows(
    draws: Draws, tied: Ints | None, count: Floats, weights: Floats, inflow: Floats, losses: Floats
) -> None:
    """Add sum_j n_ij w_j to inflow[i] and sum_i n_ij to losses[j], with no table of pairs."""
    lost_by_all, coarse_total, fine_total = 0.0, 0.0, 0.0
    for weight in weights:
        coarse_total += _coarse(weight)
        fine_total += weight - _coarse(weight)
    for draw in range(len(count)):
        first, picks, times = draws.bounds[draw], draws.picks[draw], count[draw]
        below, charged = 0.0, 0
        for item in draws.row[first + picks : draws.bounds[draw + 1]]:
            below += weights[item]
            losses[item] += times * picks
        if draws.open:
            coarse, fine, charged = coarse_total, fine_total, picks
            lost_by_all += times * picks
            for item in draws.row[first : first + picks]:
                coarse -= _coarse(weights[item])
                fine -= weights[item] - _coarse(weights[item])
            below = coarse + fine
        while picks > 0:
            ahead = picks - (1 if tied is None else tied[first + picks - 1])
            flow = times * max(below, 0.0)
            for item in draws.row[first + ahead : first + picks]:
                inflow[item] += flow
                losses[item] += times * (ahead - charged)
                below += weights[item]
            picks = ahead
    for item in range(len(losses)):
        losses[item] += lost_by_all


@inline
def _coarse(weight: float) -> float:
    """The nearest multiple of 2^-50. These subtract exactly, so steep tastes lose no digits."""
    return weight + 4.0 - 4.0
