"""A model whose shares and tastes are given, not learned."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from tastemix.arrays import Floats, Ints
from tastemix.data import Labels
from tastemix.errors import InputError
from tastemix.fitted.estimate import Design, Estimate
from tastemix.likelihoods.base import log_shares
from tastemix.models import MODELS
from tastemix.models.parameters import Parameters
from tastemix.models.priors import ConstantShares, DirichletProfiles, FreeProfiles, SegmentPrior
from tastemix.utility import ItemUtility

Tastes = ArrayLike | Mapping[Any, float] | Sequence[Mapping[Any, float]]


def from_weights(
    tastes: Tastes,
    shares: ArrayLike | None,
    items: Sequence[Any] | None,
    kind: str,
    model: str,
    alpha: ArrayLike | None,
) -> Estimate:
    """Tastes are rows of weights, or mappings from item to weight."""
    rows: Any = [tastes] if isinstance(tastes, Mapping) else tastes
    if isinstance(rows, Sequence) and rows and isinstance(rows[0], Mapping):
        items = list(dict.fromkeys(item for row in rows for item in row))
        rows = [[row.get(item, 0.0) for item in items] for row in rows]
    weights = np.atleast_2d(_numbers("tastes", rows))
    if weights.ndim > 2 or not (weights.sum(axis=1) > 0).all():
        raise InputError("Give a row of weights for each segment, with some weight in every row.")
    log_weights = np.log(np.maximum(weights / weights.max(axis=1, keepdims=True), 1e-300))
    return from_log_weights(log_weights, shares, items, kind, model, alpha)


def from_log_weights(
    log_weights: Floats,
    shares: ArrayLike | None = None,
    items: Sequence[Any] | None = None,
    kind: str = "rankings",
    model: str = "mixture",
    alpha: ArrayLike | None = None,
) -> Estimate:
    """Items default to 1, 2, 3..., shares to alpha's or to equal ones, and LDA's alpha to 1."""
    segments, count = log_weights.shape
    if kind not in MODELS or model not in MODELS[kind] or MODELS[kind][model].personal:
        raise InputError(f"Known tastes cannot make a {model!r} model of {kind!r}.")
    labels, position = Labels.encode(pl.Series(range(1, count + 1) if items is None else items))
    if len(labels) != count or len(position) != count:
        raise InputError(f"The tastes have {count} weights each, so name {count} different items.")
    has_alpha = MODELS[kind][model].dirichlet
    if alpha is not None and not has_alpha:
        raise InputError("alpha belongs to LDA. Pass model='lda', or leave alpha out.")
    if shares is None:
        shares = 1.0 if alpha is None else alpha
    odds = _per_segment("shares", shares, segments)
    prior: SegmentPrior = ConstantShares(odds / odds.sum())
    if has_alpha:
        given = odds / odds.mean() if alpha is None else _per_segment("alpha", alpha, segments)
        prior = DirichletProfiles(prior.shares, given)
    elif MODELS[kind][model].blends:
        prior = FreeProfiles(prior.shares)
    parameters = Parameters(log_shares(log_weights[:, np.argsort(position)]), prior)
    return Estimate(
        model_name=model,
        design=Design(kind, ItemUtility(count)),
        items=labels,
        parameters=parameters.take(np.argsort(-odds, kind="stable")),
    )


def geometric(orders: Ints, ratio: float) -> Floats:
    """Log weights that fall by `ratio` along each row of item positions."""
    if not (isinstance(ratio, Real) and 1 < ratio < math.inf):
        raise InputError(f"ratio must be a number above 1, not {ratio!r}.")
    log_weights: Floats = -math.log(ratio) * np.argsort(orders, axis=1)
    return log_weights


def _per_segment(name: str, values: Any, segments: int) -> Floats:
    numbers = _numbers(name, values)
    if numbers.shape not in ((), (segments,)) or not (numbers > 0).all():
        raise InputError(f"Give {segments} positive {name}, one per taste, not {values!r}.")
    return np.full(segments, numbers)


def _numbers(name: str, values: Any) -> Floats:
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers, in rows of equal length.") from error
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise InputError(f"The {name} must be finite, and not negative.")
    return numbers
