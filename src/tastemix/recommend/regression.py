"""Weighing signals by how well they foretell what people went on to buy."""

from typing import Any, NamedTuple

import numpy as np

from tastemix.arrays import Bools, Floats, Ints
from tastemix.recommend.signals import CONSTANT, ITEM, TASTE_ALONE, WITH_FAME

# Pulls towards the taste alone, in units of purchases. All buyers of an item share its luck in the
# hidden period, so they tell less about its traits than their number suggests.
_RIDGE = np.full(len(TASTE_ALONE), 10.0)
_RIDGE[ITEM], _RIDGE[WITH_FAME], _RIDGE[CONSTANT] = 100, 100, 0.1
_FEWEST_HITS = 30


class Trials(NamedTuple):
    """Pairs of a person and an item that they might have bought next."""

    signals: Floats  # (signals, pairs)
    bought: Bools
    log_chances: Floats  # the log of the person's later purchases, over the number of items
    weight: Floats
    person: Ints
    item: Ints

    def take(self, chosen: Bools) -> "Trials":
        columns: list[Any] = [np.compress(chosen, column, axis=-1) for column in self]
        return Trials(*columns)

    def log_rates(self, weights: Floats) -> Floats:
        return np.clip(weights @ self.signals + self.log_chances, -40, 3)

    def scores(self, weights: Floats) -> Floats:
        """Log likelihoods. Among n purchases, an item of chance p comes up with 1 - exp(-np)."""
        rate = np.exp(self.log_rates(weights))
        return self.weight * np.where(self.bought, np.log(-np.expm1(-rate)), -rate)


def weigh(trials: Trials) -> tuple[Floats, bool]:
    """The weights, and whether they beat the taste alone. If not, they are the taste's.

    They are judged on other items than they were fitted to, so one lucky item cannot win.
    """
    plain = TASTE_ALONE[: len(trials.signals)]
    if min(trials.bought.sum(), (~trials.bought).sum()) < _FEWEST_HITS:
        return TASTE_ALONE, False
    scaled = _fit(trials, plain, [CONSTANT])
    by_hits = np.argsort(np.bincount(trials.item, trials.bought), kind="stable")
    odd = np.argsort(by_hits)[trials.item] % 2 == 1
    weights = _fit(trials, scaled)
    gains = np.empty(len(odd))
    for half in (odd, ~odd):
        held = trials.take(half)
        gains[half] = held.scores(_fit(trials.take(~half), weights)) - held.scores(scaled)
    error = max(_error(group, gains) for group in (trials.person, trials.item))
    better = bool(gains.sum() > 2 * error)
    return np.pad(weights if better else scaled, (0, len(TASTE_ALONE) - len(plain))), better


def _error(group: Ints, gains: Floats) -> float:
    parts = np.bincount(group, gains)
    return float(parts.std() * np.sqrt(len(parts)))


def _fit(trials: Trials, weights: Floats, free: list[int] | slice = slice(None)) -> Floats:
    """Fisher scoring of the `free` weights, with halved steps where a whole one overshoots."""
    plain, signals = TASTE_ALONE[: len(weights)], trials.signals[free]
    ridge = _RIDGE[: len(weights)]

    def objective(weights: Floats) -> float:
        return float(trials.scores(weights).sum(dtype=float) - ridge @ (weights - plain) ** 2 / 2)

    height = objective(weights)
    for _ in range(25):
        rate = np.exp(trials.log_rates(weights))
        slope = rate / -np.expm1(-rate)
        gradient = signals @ (trials.weight * (trials.bought * slope - rate))
        spread = signals * np.sqrt(trials.weight * slope * rate * np.exp(-rate))
        move = np.zeros_like(weights)
        move[free] = np.linalg.solve(
            spread @ spread.T + np.diag(ridge[free]), gradient - (ridge * (weights - plain))[free]
        )
        for _ in range(8):
            if (gain := objective(weights + move) - height) > 0:
                weights, height = weights + move, height + gain
                break
            move /= 2
        if gain < 0.5:
            break
    return weights
