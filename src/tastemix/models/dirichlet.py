"""Empirical Bayes for LDA's Dirichlet priors: alpha on profiles, and beta on tastes."""

import math

import numpy as np

from tastemix._kernels.jit import inline, kernel, summing_kernel
from tastemix._kernels.simd import LANES, Vector, at, exp, lane_sum, load_before, log, splat
from tastemix.arrays import Floats, Ints


@summing_kernel
def pairwise_score(table: Floats, row: Ints, pairs: Ints, alpha: Floats) -> tuple[float, float]:
    """The mean score and information of rho = 1 / (1 + sum of alpha), by pairwise likelihood.

    Two picks by one person share a segment outright with probability rho, and otherwise draw
    theirs independently. That is exact, so it has none of the bias of expected counts.
    """
    whole, score, information = 0.0, 0.0, 0.0
    for k in range(len(alpha)):
        whole += alpha[k]
    rho, count = 1 / (1 + whole), pairs.shape[1]
    for pair in range(count):
        one, other = table[at(row, pairs[0, pair])], table[at(row, pairs[1, pair])]
        first, second, both = 0.0, 0.0, 0.0
        for k in range(len(alpha)):
            weighted = np.float64(alpha[k]) * one[k]
            first += weighted
            second += alpha[k] * other[k]
            both += weighted * other[k]
        excess = both * whole - first * second
        slope = excess / (first * second + rho * excess)
        score += slope
        information += slope * slope
    return score / max(count, 1), information / max(count, 1)


@kernel
def update_alpha(log_alpha: Floats, summary: Floats, shrinkage: float, move: Floats) -> None:
    """Write the move of log alpha, from the score and information of rho and the summed profiles.

    Alpha is in proportion to those profiles. Its total moves toward `shrinkage` times what a step
    of Fisher scoring gives. A Beta(2, 2) prior keeps rho from either end where data leaves it open.
    """
    score, information, profiles = summary[0], summary[1], summary[2:]
    total = people = 0.0
    for k in range(len(move)):
        total += math.exp(log_alpha[k])
        people += profiles[k]
    rho, rest = 1 / (1 + total), total / (1 + total)
    rho += (score + 1 / rho - 1 / rest) / (information + 1 / rho**2 + 1 / rest**2)
    wanted = shrinkage * (1 / min(max(rho, 0.002), 0.99) - 1)
    # While the tastes are still taking shape the step is poor, so it is kept short.
    total *= min(max((wanted / total) ** 0.3, 1 / 1.03), 1.03)
    for k in range(len(move)):
        move[k] = math.log(max(profiles[k] * total / people, 1e-3)) - log_alpha[k]


def update_beta(beta: float, counts: Floats, totals: Floats, items: int) -> float:
    """Minka's (2000) fixed point, from expected `counts` (segments, some items) and their totals.

        beta <- beta x mean over items of sum over k of (digamma(count + beta) - digamma(beta))
                     / sum over k of (digamma(total + items x beta) - digamma(items x beta))

    Whether a count is zero matters most, so that case is taken apart (Teh, Kurihara and Welling
    2008).
    """
    filled = _digamma_gaps(beta, counts.reshape(1, -1)) / counts.shape[1]
    return beta * filled / _digamma_gaps(beta * items, totals[None])


@kernel
def _digamma_gaps(prior: float, counts: Floats) -> float:
    """The sum of digamma(prior + count) - digamma(prior), over Poisson counts with these means."""
    total, zero, base = splat(0.0), splat(0.0), _digamma(splat(prior))
    for first in range(0, counts.shape[1], LANES):
        mean = load_before(counts, 0, first, counts.shape[1], zero) + 1e-9
        some = 1 - exp(0 - mean)
        total += some * (_digamma(prior + mean / some) - base)
    return float(lane_sum(total))


@inline
def _digamma(x: Vector) -> Vector:
    """To 1e-6, by three steps of the recurrence and then Stirling's series."""
    near, inverse = (3 * x * (x + 2) + 2) / (x * (x + 1) * (x + 2)), 1 / (x + 3)
    square = inverse * inverse
    series = inverse * 0.5 + square * (1 / 12 - square * (1 / 120 - square * (1 / 252)))
    return log(x + 3) - series - near
