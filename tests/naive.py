"""The formulas as printed, with no thought for speed, and ways to compare a fit with the truth."""

import itertools
import math
import zipfile
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

import tastemix as tm
from tastemix.models.spreads import NormalSpread


def order_probability(order, left, weights):
    """Equation 2, for picks in `order` with `left` on offer throughout."""
    return math.prod(
        weights[item] / math.fsum(weights[other] for other in [*order[place:], *left])
        for place, item in enumerate(order)
    )


def ranking_probability(ranking, weights, unranked):
    """Sum over every order that agrees with the ties."""
    groups = [sorted(group) if isinstance(group, set) else [group] for group in ranking]
    listed = set(itertools.chain(*groups))
    left = [item for item in weights if item not in listed] if unranked == "worse" else []
    orders = itertools.product(*map(itertools.permutations, groups))
    return sum(order_probability(list(itertools.chain(*o)), left, weights) for o in orders)


def collapsed_profile(table, cells, alpha, rounds=500):
    """CVB0 for one person under fixed tastes, keeping each cell's odds of each segment."""
    rows, counts = table[list(cells)], np.array(list(cells.values()))[:, None]
    odds = np.full(rows.shape, 1 / rows.shape[1])
    for _ in range(rounds):
        odds = ((counts * odds).sum(axis=0) - odds + alpha) * rows
        odds /= odds.sum(axis=1, keepdims=True)
    profile = (counts * odds).sum(axis=0) + alpha
    return profile / profile.sum()


def weights_of(fit):
    return fit.tastes()["weight"].to_numpy().reshape(len(fit.segments()), -1)


def memberships(fit, data):
    return fit.assign(data).select(r"^p\d+$").to_numpy()


def matched(truth, fit):
    """The fitted segment for each true one, and the largest total variation between them."""
    distance = abs(weights_of(truth)[:, None] - weights_of(fit)).sum(axis=2) / 2
    true, found = linear_sum_assignment(distance)
    return found, distance[true, found].max()


def with_spread(fit, covariance):
    """The hierarchical model whose people vary around the tastes of `fit`."""
    parameters = replace(fit.estimate.parameters, spread=NormalSpread.of(covariance))
    return tm.Fit(replace(fit.estimate, model_name="hierarchical", parameters=parameters))


def without_each_array(model, copy):
    """Write `copy` of a model file again and again, each time without another of its arrays."""
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for lost in members.keys() - {"manifest.json"}:
        with zipfile.ZipFile(copy, "w") as archive:
            for name in members.keys() - {lost}:
                archive.writestr(name, members[name])
        yield copy
