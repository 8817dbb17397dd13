"""The sampling covariance of a fit's coefficients, shares and slopes.

It is held as a *root*: a matrix with a row per independent way in which the estimate may be off,
laid out as `flat` does, so that the covariance is root' root.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemix.analysis import information
from tastemix.analysis.information import Sums
from tastemix.arrays import Bools, Floats, Ints, run_bounds
from tastemix.data import Data, Tasks
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads, add_into, tree_sum
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.predicting import blocks
from tastemix.learning.options import Options
from tastemix.learning.refits import are_copies, problem_of, squared_weights
from tastemix.likelihoods import pack
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.base import Packed, Shard
from tastemix.models.base import Parameters
from tastemix.models.covariates import CovariateMixture
from tastemix.models.mixture import Mixture

FEWEST_CLUSTERS = 20
_SCORES = 2_500_000  # held at once by a thread
_FEW = 5  # people who in effect make up a number's scatter


class NoErrors(Exception):
    """Standard errors would mean nothing here. The message says why."""


class Roots(NamedTuple):
    """`clustered` is None where there are too few people to measure the spread of their scores."""

    classical: Floats
    clustered: Floats | None = None


def flat(parameters: Parameters) -> Floats:
    """The numbers that have errors."""
    spread = None if parameters.covariance is None else parameters.covariance[0]
    parts = parameters.coefficients, parameters.shares, parameters.slopes, spread
    return np.concatenate([part.ravel() for part in parts if part is not None])


def roots(estimate: Estimate, data: Data) -> Roots:
    """From the conformed data that `estimate` was fitted to."""
    if estimate.segments == 1:  # nothing is drawn, so a person's observations can go together
        plain = {"model": "mixture"}
        estimate = replace(estimate, model="mixture", settings=estimate.settings | plain)
    with Threads() as threads:
        design, squared = estimate.design, squared_weights(data.weight)
        known = None if design.covariates is None else design.covariates.matrix(data)

        def packed(run: Ints) -> tuple[Sequence[Shard], Floats]:
            made = pack(data.take(run), design.coding, None if known is None else known[run])
            return made.shards, np.bincount(made.rows, squared[run]).astype(float)

        runs = list(threads.map(packed, list(_runs(estimate, data))))
        shards = [shard for some, _ in runs for shard in some]
        model = _model(estimate, data, shards, threads)
        theta = model.theta(estimate.parameters)
        parts = threads.map(lambda run: information.of_people(model, theta, *run), runs)
        sums = Sums._make(tree_sum(parts, add_into))
        _shore_up(sums, float(squared.sum() / data.weight.sum()))
        if model.prior:
            one = packed(np.arange(1))[0][0]
            gradient, prior = information.of_prior(model, theta, one)
            # The prior is evidence too. Left out of the scatter, it would pass for certainty.
            add_into((sums.gradient, sums.information, sums.scatter), (gradient, prior, prior))
        people = sum(float(shard.weight @ (shard.evidence > 0)) for shard in shards)
        if not are_copies(data.weight):
            people = float(data.weight.sum() ** 2 / (data.weight**2).sum())
        return _solved(estimate, model, sums, people)


def _runs(estimate: Estimate, data: Data) -> Iterator[Ints]:
    """Long runs of people, since each also costs some work per pair of numbers."""
    units: Ints = np.arange(len(data.people))  # what draws a segment, and so has a score
    if estimate.recipe.unit == "observation" and isinstance(data, Tasks):
        units = data.task_bounds
    step = max(_SCORES // len(flat(estimate.parameters)), 1)
    for run in filter(len, blocks(data, 32)):
        yield from np.split(run, run_bounds((units[run] - units[run[0]]) // step)[1:-1])


def _model(estimate: Estimate, data: Data, shards: list[Shard], threads: Threads) -> Mixture:
    """The recipe as it was fitted: with its prior, and in the units where a step means the same."""
    problem = problem_of(estimate, data, Driver(threads), Packed(shards, np.arange(0)))
    model = replace(problem, options=Options(**estimate.settings)).model(estimate.segments)
    assert isinstance(model, Mixture)
    return model


def _shore_up(sums: Sums, scale: float) -> None:
    """Raise the scatter to the information for numbers that few people bear on, such as rare items.

    The fit bends to those people, so their scores are near zero, which is no sign of precision.
    Nor is it where a number has run off to infinity.
    """
    information, scatter = scale * sums.information.diagonal(), sums.scatter.diagonal()
    thin = (scatter**2 < _FEW * sums.fourth) | (information < 1e-3 * scale)
    np.fill_diagonal(sums.scatter, np.where(thin, np.maximum(scatter, information), scatter))


def _solved(estimate: Estimate, model: Mixture, sums: Sums, people: float) -> Roots:
    """Classical: H^-1. Clustered: H^-1 S H^-1, for information H and scatter S."""
    free, hidden = _free(estimate, model, len(sums.gradient))
    curvature, scatter = (matrix[np.ix_(free, free)] for matrix in (sums.information, sums.scatter))
    classical = inverse_root(curvature)
    gradient = sums.gradient[free]
    # Twice what a Newton step would gain, apart from moving the prior's own imaginary items.
    idle = (gradient**2 / curvature.diagonal())[hidden[free]].sum()
    if ((classical @ gradient) ** 2).sum() - 1.2 * idle > 1:
        raise NoErrors(
            "the model is not at a maximum of this data's likelihood. Give the data that it was "
            "fitted to, or fit again"
        )
    to_flat, of_sample = _to_flat(estimate, model, sums, people)
    found = Roots(np.vstack([classical @ to_flat[free], of_sample]))
    if people < max(len(classical) + 1 - hidden[free].sum(), FEWEST_CLUSTERS):
        return found
    clustered = _root(classical @ scatter @ classical.T) @ classical
    return found._replace(clustered=np.vstack([clustered @ to_flat[free], of_sample]))


def _free(estimate: Estimate, model: Mixture, count: int) -> tuple[Bools, Bools]:
    """Which numbers of a start are free, and which belong to the prior's imaginary item.

    Among the odds and among a taste's log weights only differences count, so one of each is held.
    """
    coefficients, size = estimate.parameters.coefficients, model.likelihood.size
    segments, terms = coefficients.shape
    free, hidden = np.ones(count, bool), np.zeros(count, bool)
    hidden[: segments * size] = np.tile(np.arange(size) >= terms, segments)
    if estimate.design.coding is None:
        free[np.arange(segments) * size + coefficients.argmax(axis=1)] = False
    first_odds = slice(segments * size, segments * size + count // segments - size)
    free[first_odds] = False
    return free & ~(hidden & (model.prior == 0)), hidden


def _to_flat(
    estimate: Estimate, model: Mixture, sums: Sums, people: float
) -> tuple[Floats, Floats]:
    """The derivative of `flat` by each number of a start, and a root for what it leaves out.

    With covariates a share is a mean over people, and so varies with who was sampled.
    """
    parameters, likelihood = estimate.parameters, model.likelihood
    segments, terms = parameters.coefficients.shape
    tastes, shares = segments * likelihood.size, slice(segments * terms, segments * (terms + 1))
    own = np.eye(terms, likelihood.size)
    basis = likelihood.basis if isinstance(likelihood, AttributeLikelihood) else own
    derivative = np.zeros((len(sums.gradient), len(flat(parameters))))
    derivative[:tastes, : shares.start] = np.kron(np.eye(segments), basis.T)
    intercepts = slice(None, None, len(sums.odds) // segments)
    by_odds = sums.odds[:, intercepts] / sums.units
    derivative[tastes:, shares] = by_odds
    if not isinstance(model, CovariateMixture):
        return derivative, derivative[:0]
    derivative[tastes:, shares.stop :] = np.kron(np.eye(segments), model.basis.T)
    total = np.diag(parameters.shares) - np.outer(parameters.shares, parameters.shares)
    of_sample = np.zeros((segments, derivative.shape[1]))
    of_sample[:, shares] = _root((total - by_odds[intercepts]) / people)
    return derivative, of_sample


def inverse_root(curvature: Floats) -> Floats:
    """R with R' R = the inverse of an information matrix, if it has one."""
    if np.isfinite(curvature).all() and (curvature.diagonal() > 0).all():
        scale = np.sqrt(curvature.diagonal())
        values, vectors = np.linalg.eigh((curvature + curvature.T) / np.outer(2 * scale, scale))
        if values.min(initial=1) > 1e-7:
            root: Floats = vectors.T / np.sqrt(values)[:, None] / scale
            return root
    raise NoErrors(
        "the data does not pin every parameter down (the information matrix is singular). "
        "Fit fewer segments, or keep the default prior"
    )


def _root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    root: Floats = vectors.T * np.sqrt(np.maximum(values, 0))[:, None]
    return root
