"""The sampling covariance of a finite mixture's coefficients, shares and slopes.

Classical: H^-1, for the observed information H. Clustered by person: the sandwich H^-1 S H^-1,
where S is the outer product of people's scores (White 1982; Liang and Zeger 1986).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tastemix.arrays import Bools, Floats, Ints, run_bounds
from tastemix.data import Data, Tasks
from tastemix.estimation.driver import Driver
from tastemix.estimation.executors import Threads, add_into, tree_sum
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.predicting import blocks
from tastemix.inference import information
from tastemix.inference.factors import CovarianceFactors, NoErrors, factor_of, inverse_factor
from tastemix.inference.information import Sums
from tastemix.learning.options import Options
from tastemix.learning.refits import problem_of
from tastemix.likelihoods import pack
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.base import Packed, Shard
from tastemix.likelihoods.constrained import ConstrainedLikelihood
from tastemix.models.mixture import Mixture

FEWEST_CLUSTERS = 20
NOT_AT_MAXIMUM = (
    "the model is not at a maximum of this data's likelihood. Give the data that it was fitted "
    "to, or fit again"
)
_SCORES = 2_500_000  # held at once by a thread
_FEW = 5  # people who in effect make up a number's part of the outer product


def factors(estimate: Estimate, data: Data) -> CovarianceFactors:
    """From the conformed data that `estimate` was fitted to."""
    if estimate.segments == 1:  # nothing is drawn, so a person's observations can go together
        plain = {"model": "mixture"}
        estimate = replace(estimate, model_name="mixture", settings=estimate.settings | plain)
    with Threads() as threads:
        design, squared = estimate.design, data.variance_weight
        known = None if design.covariates is None else design.covariates.matrix(data)

        def packed(run: Ints) -> tuple[Sequence[Shard], Floats]:
            made = pack(data.take(run), design.utility, None if known is None else known[run])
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
            # The prior is evidence too. Left out of the sandwich, it would pass for certainty.
            add_into(
                (sums.gradient, sums.information, sums.outer_product), (gradient, prior, prior)
            )
        people = sum(float(shard.weight @ (shard.evidence > 0)) for shard in shards)
        return _solved(estimate, model, sums, people)


def _runs(estimate: Estimate, data: Data) -> Iterator[Ints]:
    """Long runs of people, since each also costs some work per pair of numbers."""
    units: Ints = np.arange(len(data.people))  # what draws a segment, and so has a score
    if estimate.model.unit == "observation" and isinstance(data, Tasks):
        units = data.task_bounds
    step = max(_SCORES // len(estimate.parameters.flat()), 1)
    for run in filter(len, blocks(data, 32)):
        yield from np.split(run, run_bounds((units[run] - units[run[0]]) // step)[1:-1])


def _model(estimate: Estimate, data: Data, shards: list[Shard], threads: Threads) -> Mixture:
    """The model as it was fitted: with its prior, and in the units where a step means the same."""
    problem = problem_of(estimate, data, Driver(threads), Packed(shards, np.arange(0)))
    if isinstance(problem.likelihood, ConstrainedLikelihood):
        # A number on its bound is no surer for that, so errors are those of free coefficients.
        problem = replace(problem, likelihood=AttributeLikelihood(problem.likelihood.basis))
    model = replace(problem, options=Options(**estimate.settings)).model(estimate.segments)
    assert isinstance(model, Mixture)
    return model


def _shore_up(sums: Sums, scale: float) -> None:
    """Raise S to the information for numbers that few people bear on, such as rare items.

    The fit bends to those people, so their scores are near zero, which is no sign of precision.
    Nor is it where a number has run off to infinity.
    """
    information, outer_product = scale * sums.information.diagonal(), sums.outer_product.diagonal()
    thin = (outer_product**2 < _FEW * sums.fourth) | (information < 1e-3 * scale)
    np.fill_diagonal(
        sums.outer_product, np.where(thin, np.maximum(outer_product, information), outer_product)
    )


def _solved(estimate: Estimate, model: Mixture, sums: Sums, people: float) -> CovarianceFactors:
    """Both factors, if the estimate is at a maximum."""
    free, hidden = free_numbers(estimate, model, len(sums.gradient))
    curvature, outer_product = (
        matrix[np.ix_(free, free)] for matrix in (sums.information, sums.outer_product)
    )
    classical = inverse_factor(curvature)
    gradient = _along_bounds(estimate, model, sums.gradient)[free]
    # Twice what a Newton step would gain, apart from moving the prior's own imaginary items.
    idle = (gradient**2 / curvature.diagonal())[hidden[free]].sum()
    if ((classical @ gradient) ** 2).sum() - 1.2 * idle > 1:
        raise NoErrors(NOT_AT_MAXIMUM)
    to_flat, of_sample = _to_flat(estimate, model, sums, people)
    found = CovarianceFactors(np.vstack([classical @ to_flat[free], of_sample]))
    if people < max(len(classical) + 1 - hidden[free].sum(), FEWEST_CLUSTERS):
        return found
    clustered = factor_of(classical @ outer_product @ classical.T) @ classical
    return replace(found, clustered=np.vstack([clustered @ to_flat[free], of_sample]))


def _along_bounds(estimate: Estimate, model: Mixture, gradient: Floats) -> Floats:
    """The gradient without its pull against the constraints that bind."""
    if not len(gaps := estimate.utility.gaps):
        return gradient
    left, size = gradient.copy(), model.likelihood.size
    for k, taste in enumerate(estimate.parameters.coefficients):
        held = gaps[gaps @ taste <= 1e-9 * (abs(gaps) @ abs(taste))] @ model.likelihood.basis
        own = left[k * size : (k + 1) * size]
        own -= np.linalg.pinv(held) @ held @ own
    return left


def free_numbers(estimate: Estimate, model: Mixture, count: int) -> tuple[Bools, Bools]:
    """Which numbers of a start are free, and which belong to the prior's imaginary item.

    Among the odds and among a taste's log weights only differences count, so one of each is held.
    """
    coefficients, size = estimate.parameters.coefficients, model.likelihood.size
    segments, terms = coefficients.shape
    free, hidden = np.ones(count, bool), np.zeros(count, bool)
    hidden[: segments * size] = np.tile(np.arange(size) >= terms, segments)
    if estimate.utility.by_item:
        free[np.arange(segments) * size + coefficients.argmax(axis=1)] = False
    first_odds = slice(segments * size, segments * size + count // segments - size)
    free[first_odds] = False
    return free & ~(hidden & (model.prior == 0)), hidden


def _to_flat(
    estimate: Estimate, model: Mixture, sums: Sums, people: float
) -> tuple[Floats, Floats]:
    """The derivative of `Parameters.flat` by each number of a start, and a factor for the rest.

    With covariates a share is a mean over people, and so varies with who was sampled.
    """
    parameters, likelihood = estimate.parameters, model.likelihood
    segments, terms = parameters.coefficients.shape
    tastes, shares = segments * likelihood.size, slice(segments * terms, segments * (terms + 1))
    derivative = np.zeros((len(sums.gradient), len(parameters.flat())))
    derivative[:tastes, : shares.start] = np.kron(np.eye(segments), likelihood.basis.T)
    intercepts = slice(None, None, len(sums.odds) // segments)
    by_odds = sums.odds[:, intercepts] / sums.units
    derivative[tastes:, shares] = by_odds
    if not parameters.segment_prior.varies:
        return derivative, derivative[:0]
    derivative[tastes:, shares.stop :] = np.kron(np.eye(segments), model.odds_basis.T)
    total = np.diag(parameters.shares) - np.outer(parameters.shares, parameters.shares)
    of_sample = np.zeros((segments, derivative.shape[1]))
    of_sample[:, shares] = factor_of((total - by_odds[intercepts]) / people)
    return derivative, of_sample
