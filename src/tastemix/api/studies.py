"""The methods of `Fit` that say what items, attributes and levels are worth.

In tables by segment, the rows whose segment is null are for everybody.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from tastemix.analysis import scores as scoring
from tastemix.analysis import willingness, worth
from tastemix.analysis.breakdowns import Group
from tastemix.analysis.items import note_means
from tastemix.api import inputs
from tastemix.api.breakdowns import By, tabulated
from tastemix.api.inputs import Readable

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
    """How much each item is liked, on MaxDiff's usual scale.

    A score is e^u / (e^u + a - 1), for log weights u centred on zero and tasks of a items, scaled
    to sum to 100. In an anchored MaxDiff u is taken against the threshold, which scores 100.

    Args:
        data: The people whom the table is for. By default the fit's own.
        by: Columns about those people, to split the table by. It adds intervals.
        level: Add intervals with this coverage, such as 0.95.
        errors: "clustered" by person, or "classical".

    Returns:
        segment, item, score, highest first. Everybody's segment is null. With intervals also
        std_error, lower and upper, and with people's answers how often each item was best, worst
        and shown. The columns of `by` come first, then the number of people in the group.

    Raises:
        InputError: `by` names no column about people, or a loaded model was given no data for it.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/maxdiff.csv"), 3, model="mixture")
        >>> table = fit.scores(by="trip").filter(pl.col("segment").is_null(), trip="business")
        >>> table["item"][0], round(table["score"].sum())
        ('Near the station', 100)
    """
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
    """How much each attribute matters: its range of utility, as a percentage of all the ranges.

    It is worked out for each taste, then averaged. 0/1 columns that code the levels of one
    attribute, such as brands, count as that one.

    Args:
        data, by, level, errors: As for `scores`.

    Returns:
        segment, attribute, importance, std_error, lower, upper. Everybody's segment is null. So is
        the importance of an attribute that picks followed without exception.

    Raises:
        InputError: The model has no attributes, or `by` names no column about people.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/laptops.csv"), 3, model="mixture")
        >>> fit.importance().filter(segment=1).sort("importance")["attribute"][-1]
        'price'
    """
    worth.note_unbounded(fit.estimate.utility.with_attributes())
    return tabulated(fit, lambda g: worth.importance(g.estimate, g.errors), data, by, level, errors)


def part_worths(fit: Fit, data: Readable | None = None) -> pl.DataFrame:
    """Each person's utility for each level, as zero-centred differences.

    The part-worths of the mean of a person's posterior are centred within each attribute, and
    scaled so that the attributes' ranges average 100.

    Args:
        data: People's answers. By default the fit's own.

    Returns:
        person, attribute, level, utility. Levels are in their natural order, the base among them.
        A numeric attribute has two: the least and the greatest value that people saw.

    Raises:
        InputError: The model has no attributes, or is from a file and was given no data.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/laptops.csv"), 3, model="mixture")
        >>> fit.part_worths().filter(person=1)["level"].to_list()
        ['A', 'B', 'C', '8', '32', '8', '18', '600', '1300']
    """
    worth.note_unbounded(fit.estimate.utility.with_attributes())
    return worth.part_worths(fit.estimate, inputs.people(fit, data))


def mean_part_worths(
    fit: Fit,
    data: Readable | None = None,
    *,
    by: By = None,
    level: float = 0.95,
    errors: str = "clustered",
) -> pl.DataFrame:
    """Everybody's and each segment's utility for each level, on the scale of `part_worths`.

    Args:
        data, by, level, errors: As for `scores`.

    Returns:
        segment, attribute, level, utility, std_error, lower, upper. Everybody's segment is null.

    Raises:
        InputError: The model has no attributes, or `by` names no column about people.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/laptops.csv"), 3, model="mixture")
        >>> table = fit.mean_part_worths().filter(segment=1, attribute="price")
        >>> table["level"].to_list(), table["utility"].sign().to_list()
        (['600', '1300'], [1.0, -1.0])
    """

    def table(group: Group) -> pl.DataFrame:
        return worth.mean_part_worths(group.estimate, group.errors)

    worth.note_unbounded(fit.estimate.utility.with_attributes())
    return tabulated(fit, table, data, by, level, errors)


def willingness_to_pay(
    fit: Fit,
    price: str | None = None,
    *,
    data: Readable | None = None,
    by: By = None,
    level: float = 0.95,
    errors: str = "clustered",
) -> pl.DataFrame:
    """What a feature is worth: the rise in price that leaves a product's share as it was.

    At that price, a product with the feature and one without it split people evenly. For a single
    taste it is the feature's coefficient over the price's, negated. Intervals are Fieller's.

    Args:
        price: The attribute that is the price, if its name or unit does not say so.
        data, by, level, errors: As for `scores`.

    Returns:
        segment, term, willingness_to_pay, std_error, lower, upper, base. Everybody's segment is
        null. A figure is in the price's units: for one more of a numeric attribute, or for a level
        in place of `base`. It is null where a higher price does not put people off, and its bounds
        are null where the effect of price may be zero.

    Raises:
        InputError: The model has no attributes, or it is not clear which is the price.

    Examples:
        >>> fit = tm.fit(tm.read_choices("examples/laptops.csv"), 3, model="mixture")
        >>> row = fit.willingness_to_pay().filter(segment=2, term="memory_gb")
        >>> round(row["willingness_to_pay"][0])
        49
    """
    cost = fit.estimate.utility.with_attributes().price(price).name

    def table(group: Group) -> pl.DataFrame:
        return willingness.willingness_to_pay(group.estimate, group.errors, cost)

    found = tabulated(fit, table, data, by, level, errors)
    willingness.note_gaps(found, cost)
    return found
