"""The methods of `Fit` that give what an analyst hands to a client.

In tables by segment, the rows whose segment is null are for everybody.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from tastemix.analysis import scores as scoring
from tastemix.analysis import worth
from tastemix.analysis.items import note_means
from tastemix.analysis.profiles import profiles as profile_table
from tastemix.analysis.questionnaire import questionnaire as typing_tool
from tastemix.api import inputs
from tastemix.api.breakdowns import By, tabulated
from tastemix.api.inputs import Readable
from tastemix.data import Data
from tastemix.errors import InputError
from tastemix.fitted.predicting import offered as offered_by

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def scores(
    fit: Fit,
    data: Readable | None = None,
    *,
    by: By = None,
    level: float | None = None,
    errors: str = "clustered",
) -> pl.DataFrame:
    """segment, item, score."""
    note_means(fit.estimate)
    return tabulated(fit, lambda group: scoring.scores(*group), data, by, level, errors)


def importance(
    fit: Fit,
    data: Readable | None = None,
    *,
    by: By = None,
    level: float = 0.95,
    errors: str = "clustered",
) -> pl.DataFrame:
    """segment, attribute, importance."""
    fit.estimate.utility.with_attributes()
    return tabulated(fit, lambda g: worth.importance(g.estimate, g.errors), data, by, level, errors)


def willingness_to_pay(
    fit: Fit,
    price: str | None = None,
    *,
    data: Readable | None = None,
    by: By = None,
    level: float = 0.95,
    errors: str = "clustered",
) -> pl.DataFrame:
    """segment, term, willingness_to_pay."""
    fit.estimate.utility.with_attributes()
    return tabulated(
        fit,
        lambda g: worth.willingness_to_pay(g.estimate, g.errors, price),
        data,
        by,
        level,
        errors,
    )


def people(fit: Fit, data: Readable | None = None) -> pl.DataFrame:
    """The columns of `assign`, fit, chance, random, and each person's scores or coefficients.

    `fit` is the geometric mean probability of the person's picks, and `chance` is the same for
    somebody who guesses. `random` marks those whose fit is no better.
    """
    return scoring.people(fit.estimate, inputs.people(fit, data))


def profiles(
    fit: Fit,
    data: Readable | None = None,
    columns: str | Sequence[str] | None = None,
    *,
    categorical: str | Sequence[str] = (),
) -> pl.DataFrame:
    """segment, column, level, value, index, p_value. Everybody's segment is null.

    `value` is the percentage at a level, or a numeric column's mean. `index` is 100 where it
    equals everybody's. `p_value` tests whether the column has anything to do with the segments.

    Args:
        data: Answers with columns about people. By default the fit's own.
        columns: Which of those. By default all.
        categorical: Columns whose numbers are codes.
    """
    names = None if columns is None else inputs.several(columns)
    return profile_table(fit.estimate, inputs.people(fit, data), names, inputs.several(categorical))


def questionnaire(
    fit: Fit,
    tasks: int = 4,
    data: Readable | None = None,
    *,
    offered: int | None = None,
    worst: bool | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """task, item, accuracy: the few tasks that best place a new person (a typing tool).

    `accuracy` is the part of simulated people that `assign` gets right from the tasks so far.

    Args:
        tasks: How many.
        data: With attributes, the tasks to choose from. By default the fit's own.
        offered: With no attributes, the items in a task. By default as in the study, up to 5.
        worst: Whether people also pick a worst. By default, if they did in the study.
        seed: The same seed gives the same questionnaire.
    """
    pool: Data | None = fit.training
    if fit.estimate.utility.by_item:
        pool = None
    elif data is not None:
        pool = offered_by(fit.estimate, inputs.tasks(fit, data))
    elif pool is None:
        raise InputError(
            "With attributes, the questionnaire is chosen from a study's tasks, which a model "
            "file does not hold. Give the study's file as well."
        )
    return typing_tool(fit.estimate, pool, tasks, offered, worst, seed)
