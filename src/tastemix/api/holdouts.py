"""The method of `Fit` that checks it on holdout tasks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from tastemix.analysis import holdouts as tables
from tastemix.api import inputs
from tastemix.api.inputs import Readable

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def holdouts(fit: Fit, data: Readable | None = None) -> pl.DataFrame:
    """Compare the predicted and the observed shares in the tasks that stayed out of the fit.

    Args:
        data: People's answers, with their holdout tasks: data, or a path or frame to read as the
            model's own was. By default, the data of the fit.

    Returns:
        task, item, people (who were offered it), observed and predicted (their weighted shares of
        first picks), and the task's hit_rate: how often a person picked the alternative that
        their other answers made likeliest.

    Raises:
        InputError: The data has no holdout tasks, or they offer what the model does not know.

    Examples:
        >>> study = tm.read_choices("examples/laptops.csv", holdout=[1])
        >>> tm.fit(study, 1, model="mixture").holdouts().columns
        ['task', 'item', 'people', 'observed', 'predicted', 'hit_rate']
    """
    return tables.holdouts(fit.estimate, inputs.people(fit, data))
