"""The methods of `Fit` that say who is in each segment, and how to place somebody new."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from tastemix.analysis import scores as scoring
from tastemix.analysis.profiles import profiles as profile_table
from tastemix.analysis.questionnaire import questionnaire as typing_tool
from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.data import Data
from tastemix.errors import InputError
from tastemix.fitted.predicting import offered as offered_by

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def people(fit: Fit, data: Readable | None = None) -> pl.DataFrame:
    """Each person's segment and taste, and whether they seem to have answered at random.

    The bar for `random` is set by simulating the same tasks, so that it marks at most 5% of honest
    people. Where it would catch under half of those who guess, nobody is marked.

    Args:
        data: People's answers. By default the fit's own.

    Returns:
        The columns of `assign`; fit, the geometric mean probability of the person's picks; chance,
        the same for somebody who guesses; random; caught, the part of guessers with as many picks
        whom `random` would mark; and a score per item, or a coefficient per term.

    Raises:
        InputError: The model is from a file, and was given no data.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/maxdiff.csv"), 3, model="mixture")
        >>> fit.people()["random"].mean() <= 0.05
        True
    """
    return scoring.people(fit.estimate, inputs.people(fit, data))


def profiles(
    fit: Fit,
    data: Readable | None = None,
    columns: str | Sequence[str] | None = None,
    *,
    categorical: str | Sequence[str] = (),
) -> pl.DataFrame:
    """Who is in each segment, by what else is known of people.

    Args:
        data: Answers with columns about people. By default the fit's own.
        columns: Which of those. By default all.
        categorical: Columns whose numbers are codes.

    Returns:
        segment, column, level, value, index, p_value. Everybody's segment is null. `value` is the
        percentage at a level, or a numeric column's mean. `index` is 100 where it equals
        everybody's. `p_value` tests whether the column has anything to do with the segments.

    Raises:
        InputError: A column does not hold one value per person, or has too many levels.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/maxdiff.csv"), 3, model="mixture")
        >>> fit.profiles(columns="trip").filter(segment=2).sort("value")["level"][-1]
        'family'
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
    """The few tasks that best tell a new person's segment (a typing tool).

    Args:
        tasks: How many.
        data: With attributes, the tasks to choose from. By default the fit's own.
        offered: With no attributes, the items in a task. By default as in the study, up to 5.
        worst: Whether people also pick a worst. By default, if they did in the study.
        seed: The same seed gives the same questionnaire.

    Returns:
        task, item, any attributes, and accuracy: the part of simulated people whom `assign` gets
        right from the tasks so far.

    Raises:
        InputError: The model has one segment, or has attributes and no tasks to choose from.

    Examples:
        >>> known = tm.from_tastes([[9, 1, 3], [1, 9, 3]], items=["a", "b", "c"], kind="choices")
        >>> known.questionnaire(1, offered=2)["item"].to_list()
        ['a', 'b']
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
