"""The methods of `Fit` that assign people to segments and give probabilities."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.data import Purchases
from tastemix.errors import InputError
from tastemix.fitted import predicting, scoring
from tastemix.readers import read_rankings

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def assign(fit: Fit, data: Readable) -> pl.DataFrame:
    """person, segment, p1 ... pK, and evidence: the picks that these rest on.

    In a mixture, p is the probability of being in the segment. In pLSA and LDA it is the part
    of the person's picks that the segment accounts for.
    """
    return pl.concat(fit.assign_parts(data))


def assign_parts(fit: Fit, data: Readable) -> Iterator[pl.DataFrame]:
    """`assign` in parts of bounded size, for more people than memory holds."""
    return (scoring.assignments(fit.estimate, part) for part in inputs.parts(fit, data))


def assign_purchases(fit: Fit, data: Readable) -> pl.DataFrame:
    """Each line, with the segment most likely to be behind it and the probability of that."""
    return pl.concat(fit.assign_purchases_parts(data))


def assign_purchases_parts(fit: Fit, data: Readable) -> Iterator[pl.DataFrame]:
    """`assign_purchases` in parts of bounded size."""
    for lines in inputs.parts(fit, data):
        if not isinstance(lines, Purchases):
            raise InputError(f"This model was fitted to {fit.kind}, which have no purchases.")
        yield scoring.causes(fit.estimate, lines)


def predict(fit: Fit, tasks: Readable, history: Readable | None = None) -> pl.DataFrame:
    """person, task, item, and the probability of being picked first from the task.

    Any answers in `tasks` are ignored. People who are not in `history` get the overall shares.
    """
    past = None if history is None else inputs.conformed(fit, history)
    return predicting.predictions(fit.estimate, inputs.tasks(fit, tasks), past)


def log_likelihood(fit: Fit, data: Readable) -> float:
    """With no prior term. For pLSA and LDA it is taken at each person's fitted profile."""
    parts = inputs.parts(fit, inputs.read(fit, data).normalised())
    return sum(scoring.log_likelihood(fit.estimate, part) for part in parts)


def choice_probabilities(fit: Fit, items: Sequence[Any]) -> pl.DataFrame:
    """item, probability: what a random person picks when offered just these items."""
    offer = read_rankings([[set(items)]], unranked="unseen")
    return fit.predict(offer).select("item", "probability")


def ranking_probability(
    fit: Fit, ranking: Sequence[Any], unranked: Literal["worse", "unseen"] | None = None
) -> float:
    """The probability of one ranking, best first, with a set for a tie."""
    data = read_rankings([ranking], unranked=unranked)
    predicting.offered(fit.estimate, data)
    return float(np.exp(fit.log_likelihood(data)))
