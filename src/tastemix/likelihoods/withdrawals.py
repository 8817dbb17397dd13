"""Where a modelled ballot ends up when some candidates withdraw: exactly, with no simulation."""

import numpy as np

from tastemix.arrays import Bools, Floats, Ints
from tastemix.likelihoods.ballots import BallotOdds
from tastemix.likelihoods.base import log_shares

# The trapezoid rule in log time, which agrees with enumeration to 1e-8 (tests/likelihoods).
_TIMES = np.exp(np.arange(-20, 3.6, 0.4))
_CHANCES = np.exp(log_shares(np.log(_TIMES) - _TIMES))


def votes(odds: BallotOdds, lengths: Ints, standing: Bools) -> Floats:
    """(segments, items): the chance that each standing item is the highest one on a ballot.

    What a row lacks of 1 is the chance that the ballot is exhausted: that it ranks none of them.
    """
    gone, first = np.flatnonzero(~standing), np.exp(odds.first)
    if not len(gone):
        return first
    # [k, i, p]: the chance that a ballot which starts with i goes on to place p + 2.
    goes_on = np.exp(odds.length[:, gone]) @ (lengths[:, None] >= np.arange(2, len(gone) + 2))
    pairs = first[:, gone, None] * np.exp(odds.second[:, gone]) * (1 - np.eye(len(standing)))[gone]
    found = first + (pairs * goes_on[:, :, :1]).sum(axis=1)
    if len(gone) > 1:
        total = np.logaddexp.reduce(odds.later[:, standing], axis=1, keepdims=True)
        rates = np.exp(np.minimum(odds.later - total, 300))
        reached = _reach_later(pairs[:, :, gone], rates[:, gone], goes_on[:, :, 1:])
        found += reached[:, None] * rates
    return found * standing


def _reach_later(pairs: Floats, rates: Floats, goes_on: Floats) -> Floats:
    """(segments,): the chance of starting with two withdrawn items and yet reaching a standing one.

    Plackett-Luce is a race of exponential clocks. If the first standing item arrives at time t,
    each other withdrawn item h is ahead of it with chance p = 1 - exp(-t rate_h), so their number
    has the generating function prod(1 - p + p z). Its coefficients are weighed by `goes_on` through
    a discrete Fourier transform, of odd length so that no factor is zero.
    """
    points = goes_on.shape[-1] | 1
    ahead = -np.expm1(-_TIMES[:, None, None] * rates[:, None, None, :])
    roots = np.exp(2j * np.pi * np.arange(points // 2 + 1) / points)  # the rest are conjugates
    factors = 1 + ahead * (roots[:, None] - 1)  # (segments, times, roots, withdrawn)
    without = 1 / factors
    seconds = (without.reshape(len(pairs), -1, rates.shape[1]) @ pairs.mT).reshape(without.shape)
    weighed = (np.fft.rfft(goes_on, points).mT[:, None] * without * seconds).sum(axis=-1)
    by_root = _CHANCES @ (factors.prod(axis=-1) * weighed).real
    reached: Floats = np.maximum(2 * by_root.sum(axis=1) - by_root[:, 0], 0) / points
    return reached
