"""What `data=` and `by=` mean, for every table that takes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from tastemix.analysis import breakdowns
from tastemix.analysis.breakdowns import Group, Tabulate
from tastemix.api import inputs
from tastemix.api.inputs import Readable
from tastemix.api.intervals import uncertainty_of
from tastemix.inference.subgroups import is_fitted_to

if TYPE_CHECKING:
    from tastemix.api.results import Fit

By: TypeAlias = str | Sequence[str] | None
USUAL_LEVEL = 0.95


def tabulated(
    fit: Fit, tabulate: Tabulate, data: Readable | None, by: By, level: float | None, errors: str
) -> pl.DataFrame:
    """A table for the people of `data`, or else the fit's own, split by the columns `by`.

    `tabulate` makes it for one group's model population. It has intervals if `level` or `by` is
    given.
    """
    columns = [] if by is None else inputs.several(by)
    people = inputs.people(fit, data) if columns or data is not None else fit.training
    level = USUAL_LEVEL if columns and level is None else level
    spread = None if level is None else uncertainty_of(fit, errors, level, people)
    whole = Group(fit.estimate, people, spread)
    if people is None or (not columns and (data is None or data is fit.training)):
        return tabulate(whole)
    whole = whole._replace(estimate=fit.estimate.with_part(fit._baseline))
    if columns:
        return breakdowns.by_columns(tabulate, whole, columns)
    if is_fitted_to(whole.estimate, people):
        return tabulate(whole)
    return breakdowns.of_people(tabulate, whole)
