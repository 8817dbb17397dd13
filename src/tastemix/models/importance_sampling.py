"""A person's posterior taste as weighted draws, by importance sampling (Geweke 1989).

The proposal is Laplace's approximation: a normal with the curvature at the posterior's mode, moved
towards its mean. A draw b weighs share x Normal(b) x P(picks | b) / proposal(b).
Each person is worked out from their own picks alone, so nothing is kept between passes.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from tastemix._kernels import simd
from tastemix._kernels.jit import inline, kernel, step
from tastemix._kernels.simd import LANES, Vector, add_to, along, lane_sum, load, splat, store
from tastemix.arrays import Floats, Ints
from tastemix.likelihoods.design_rows import multiply_rows
from tastemix.likelihoods.personal import Walk, fingerprint, gradient, log_likelihood
from tastemix.models.links import Link, apply_link, pull_back

_MOST_STEPS = 40
_NEAR = 0.02  # twice the log density left to gain, under which one more Newton step will do
_STRIDES = (2.0, 1.4, 1.0, 0.7, 0.45, 0.25, 0.1, 0.02)  # tried side by side along Newton's step
# A link skews posteriors along a few fixed directions, where the noise's own higher moments would
# bias everybody alike. Reflections of each person's own average those out.
_MIRRORS = 2


class Normals(NamedTuple):
    """How tastes are spread: a normal per segment, all with one covariance."""

    log_shares: Floats
    means: Floats  # (segments, terms)
    shifts: Floats  # (terms, covariates): what a person's covariates add to those means
    whitener: Floats  # W, lower triangular, where W'W is...
    precision: Floats  # ...the inverse of the covariance
    noise: Floats  # (terms, draws) standard normal
    log_noise: Floats  # (1, draws) log |W|, less the log density of each draw and of their number
    link: Link  # from a draw to a taste


class Work(NamedTuple):
    """Working space for one call."""

    mean: Floats  # the taste that is expected of the person at hand, in the segment at hand
    centre: Floats  # of the proposal
    factor: Floats  # U, upper triangular, where U'U is the proposal's precision
    pull: Floats  # the prior's gradient at the centre
    move: Floats
    probes: Floats
    slopes: Floats
    order: Ints  # which row of the noise each term takes...
    signs: Floats  # ...and with which sign
    mirrors: Floats  # (mirrors, terms) unit vectors, in which the noise is then reflected
    linked: Floats  # a vector of tastes, where constraints make them differ from their draws
    linked_slopes: Floats
    rates: Floats  # of the link, at each gap

    @classmethod
    def of(cls, terms: int, link: Link) -> "Work":
        factor, probes, slopes = (simd.zeros(terms, simd.padded(terms + 1)) for _ in range(3))
        mean, centre, pull, move, signs = np.zeros((5, terms))
        linking = (simd.zeros(terms, LANES) for _ in range(3))
        turning = np.arange(terms), signs, np.zeros((_MIRRORS if len(link.gaps) else 0, terms))
        return cls(mean, centre, factor, pull, move, probes, slopes, *turning, *linking)


@cache
def standard_draws(terms: int, least: int) -> Floats:
    """(terms, draws) in opposite pairs, with exactly unit covariance and evenly spread lengths."""
    from scipy.special import chdtri

    pairs = simd.padded(max(least // 2, terms + 5 * math.isqrt(terms)))
    rng = np.random.default_rng(terms)
    squares = chdtri(terms, (np.arange(pairs) + 0.5) / pairs)
    half = rng.standard_normal((terms, pairs))
    for _ in range(12):
        half *= np.sqrt(squares / (half**2).sum(axis=0))
        half = np.linalg.solve(np.linalg.cholesky(half @ half.T / pairs), half)
    return np.stack([half, -half], axis=2)[:, rng.permutation(pairs)].reshape(terms, -1)


@kernel
def sample(
    walk: Walk,
    jobs: Ints,
    covariates: Floats,
    normals: Normals,
    work: Work,
    tastes: Floats,
    log_weights: Floats,
) -> None:
    """Fill `tastes` (jobs, terms, lanes) and `log_weights`. A job is a person and a variant.

    The lanes hold one segment's draws after another's. A job's weights sum to the likelihood.
    """
    (segments, terms), mean = normals.means.shape, work.mean
    for job in range(len(jobs)):
        person = jobs[job, 0]
        _shuffle(fingerprint(walk, person) + np.uint64(jobs[job, 1] << 20), work)
        for segment in range(segments):
            for term in range(terms):
                mean[term] = normals.means[segment, term]
                for covariate in range(covariates.shape[1]):
                    mean[term] += normals.shifts[term, covariate] * covariates[person, covariate]
                if segment == 0:  # a later segment's search starts where the last one ended
                    work.centre[term] = mean[term]
            _find_mode(walk, person, normals, mean, work)
            _shift_to_mean(walk, person, normals, mean, work)
            _draw(walk, person, normals, segment, work, tastes[job], log_weights[job : job + 1])


@step
def _shuffle(key: np.uint64, work: Work) -> None:
    """Turn the draws a different way for each person, so that their errors do not add up."""
    for term in range(len(work.order)):
        key = _next(key)
        other = (np.int64(key) >> 33 & 0xFFFFFF) % (term + 1)
        work.order[term], work.signs[term] = work.order[other], 1.0 if np.int64(key) < 0 else -1.0
        work.order[other] = term
    for mirror in work.mirrors:
        square = 1e-300
        for term in range(len(mirror)):
            key = _next(key)
            mirror[term] = float(np.int64(key) >> 33)
            square += mirror[term] ** 2
        for term in range(len(mirror)):
            mirror[term] /= math.sqrt(square)


@inline
def _next(key: np.uint64) -> np.uint64:
    """Knuth's generator. Unsigned, since the compiler may assume that signed sums never wrap."""
    return key * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@step
def _height(walk: Walk, person: int, link: Link, draws: Floats, lane: int, work: Work) -> Vector:
    """The log-likelihood of a vector of draws."""
    if not len(link.gaps):
        return log_likelihood(walk, person, draws, lane)
    apply_link(link, draws, lane, work.linked, work.rates)
    return log_likelihood(walk, person, work.linked, 0)


@step
def _slopes(walk: Walk, person: int, link: Link, lane: int, work: Work, straight: bool) -> None:
    """Fill a vector of `work.slopes`, the gradient at `work.probes`.

    A link that is `straight` has its slope at the centre in every lane. Its own bend then stays
    out of the curvature, which so remains positive (the Gauss-Newton approximation).
    """
    if not len(link.gaps):
        gradient(walk, person, work.probes, lane, work.slopes)
        return
    apply_link(link, work.probes, lane, work.linked, work.rates)
    gradient(walk, person, work.linked, 0, work.linked_slopes)
    if straight:
        for term in range(len(work.centre)):
            store(work.slopes, term, lane, splat(work.centre[term]))
        apply_link(link, work.slopes, lane, work.linked, work.rates)
    pull_back(link, work.rates, work.linked_slopes, work.slopes, lane)


@step
def _find_mode(walk: Walk, person: int, normals: Normals, mean: Floats, work: Work) -> None:
    """Newton's method with a line search. The curvature comes from gradients in adjacent lanes."""
    centre, probes, slopes, move = work.centre, work.probes, work.slopes, work.move
    terms, precision = len(centre), normals.precision
    straight = len(normals.link.gaps) > 0
    for _ in range(_MOST_STEPS):
        for term in range(terms):
            for lane in range(0, terms + 1, LANES):
                store(probes, term, lane, splat(centre[term]))
            probes[term, term] += 1e-6 / math.sqrt(precision[term, term])
        for lane in range(0, terms + 1, LANES):
            _slopes(walk, person, normals.link, lane, work, straight)
        for j in range(terms):
            inverse = 1e6 * math.sqrt(precision[j, j])
            for i in range(j + 1):
                work.factor[i, j] = precision[i, j] + (slopes[i, terms] - slopes[i, j]) * inverse
            move[j] = slopes[j, terms]
        _cholesky(work.factor)
        near = _newton(precision, mean, work) < _NEAR
        stride = 1.0 if near else _best_stride(walk, person, normals, work)
        for term in range(terms):
            centre[term] += stride * move[term]
        if near:
            return


@step
def _newton(precision: Floats, mean: Floats, work: Work) -> float:
    """Turn the likelihood's gradient in `work.move` into Newton's step. Returns their product."""
    factor, move, terms, gain = work.factor, work.move, len(mean), 0.0
    for i in range(terms):
        pull = 0.0
        for j in range(terms):
            pull += precision[i, j] * (mean[j] - work.centre[j])
        work.pull[i] = pull
        move[i] += pull
    for i in range(terms):
        move[i] = solved = move[i] / factor[i, i]
        gain += solved * solved
        for j in range(i + 1, terms):
            move[j] -= factor[i, j] * solved
    for i in range(terms - 1, -1, -1):
        rest = move[i]
        for j in range(i + 1, terms):
            rest -= factor[i, j] * move[j]
        move[i] = rest / factor[i, i]
    return gain


@step
def _best_stride(walk: Walk, person: int, normals: Normals, work: Work) -> float:
    move, precision, rise, bend = work.move, normals.precision, 0.0, 0.0
    for i in range(len(move)):
        rise += work.pull[i] * move[i]
        row = 0.0
        for j in range(len(move)):
            row += precision[i, j] * move[j]
        bend += move[i] * row
        for lane in range(LANES):
            work.probes[i, lane] = work.centre[i] + _STRIDES[lane] * move[i]
    store(work.slopes, 0, 0, _height(walk, person, normals.link, work.probes, 0, work))
    best, top = 0.0, -math.inf
    for lane in range(LANES):
        stride = _STRIDES[lane]
        height = work.slopes[0, lane] + stride * (rise - stride * bend / 2)
        if height > top:
            best, top = stride, height
    return best


@step
def _shift_to_mean(walk: Walk, person: int, normals: Normals, mean: Floats, work: Work) -> None:
    """Posteriors are skewed. At their mean, unlike their mode, the *average* gradient is zero."""
    terms = len(mean)
    for term in range(terms):
        work.move[term] = 0.0
    for lane in range(0, 2 * LANES, LANES):
        _propose(normals.noise, lane, work, work.probes, 0)
        _slopes(walk, person, normals.link, 0, work, False)
        for term in range(terms):
            work.move[term] += lane_sum(load(work.slopes, term, 0)) / (2 * LANES)
    stride = 1 / (1 + _newton(normals.precision, mean, work) / terms)  # a long step is unsure
    for term in range(terms):
        work.centre[term] += stride * work.move[term]


@step
def _draw(
    walk: Walk, person: int, normals: Normals, segment: int, work: Work, tastes: Floats, out: Floats
) -> None:
    """A draw's weight is share x normal density x likelihood / the proposal's density."""
    terms, draws = normals.noise.shape
    mean, constant = work.mean, normals.log_shares[segment]
    for term in range(terms):
        constant -= math.log(work.factor[term, term])
    for draw in range(0, draws, LANES):
        lane, square = segment * draws + draw, splat(0.0)
        _propose(normals.noise, draw, work, tastes, lane)
        for i in range(terms):
            store(work.probes, i, 0, load(tastes, i, lane) - mean[i])
        multiply_rows(normals.whitener, None, terms, work.probes, 0, work.slopes, 0)
        for i in range(terms):
            square += load(work.slopes, i, 0) * load(work.slopes, i, 0)
        log_ratio = load(normals.log_noise, 0, draw) - 0.5 * square + constant
        store(out, 0, lane, log_ratio + _height(walk, person, normals.link, tastes, lane, work))


@step
def _propose(noise: Floats, draw: int, work: Work, out: Floats, lane: int) -> None:
    """A vector of draws: the centre, plus the solution of U x = noise."""
    factor, terms = work.factor, len(noise)
    for i in range(terms):
        store(out, i, lane, work.signs[i] * load(noise, work.order[i], draw))
    for mirror in work.mirrors:
        twice = -2.0 * along(mirror, out, lane)
        for i in range(terms):
            add_to(out, i, lane, mirror[i] * twice)
    for i in range(terms - 1, -1, -1):
        rest = load(out, i, lane)
        for j in range(terms - 1, i, -1):
            rest -= factor[i, j] * load(out, j, lane)
        store(out, i, lane, rest * (1 / factor[i, i]))
    for i in range(terms):
        add_to(out, i, lane, splat(work.centre[i]))


@step
def _cholesky(matrix: Floats) -> None:
    """Replace the upper triangle of A by U, where U'U = A. The rest is left as rubbish."""
    terms = len(matrix)
    for i in range(terms):
        first, floor = i - i % LANES, 1e-12 * abs(matrix[i, i])
        for lane in range(first, terms, LANES):
            rest = load(matrix, i, lane)
            for j in range(i):
                rest -= matrix[j, i] * load(matrix, j, lane)
            store(matrix, i, lane, rest)
        root = math.sqrt(max(matrix[i, i], floor))
        for lane in range(first, terms, LANES):
            store(matrix, i, lane, load(matrix, i, lane) * (1 / root))
        for j in range(first, i):
            matrix[i, j] = 0.0
        matrix[i, i] = root
