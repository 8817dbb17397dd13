"""What levels and attributes are worth: part-worths, and the importance that follows from them.

Both are worked out for each taste and only then averaged, as is usual in conjoint analysis. So an
attribute on which people disagree still counts, though its mean part-worths are near zero.
"""

import numpy as np
import polars as pl

from tastemix.analysis.distribution import averaged
from tastemix.arrays import Bools, Floats
from tastemix.data import Data
from tastemix.errors import listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.fitted.tables import with_everybody
from tastemix.inference.uncertainty import Uncertainty
from tastemix.messages import Notice
from tastemix.utility import AttributeUtility
from tastemix.utility.grouping import Attribute


def importances(utility: AttributeUtility, tastes: Floats) -> Floats:
    """(tastes, attributes): each attribute's range of utility, as a percentage of all the ranges.

    An attribute with an unbounded level has whatever range the prior allows. It gets NaN, and the
    others share the 100.
    """
    ranges = np.column_stack([np.ptp(one.utilities(tastes), axis=1) for one in utility.attributes])
    ranges[:, _decisive(utility)] = np.nan
    ranges[np.nansum(ranges, axis=1) == 0] += 1  # to a taste for nothing, all matter alike
    percent: Floats = 100 * ranges / np.nansum(ranges, axis=1, keepdims=True)
    return percent


def mean_importances(estimate: Estimate) -> Floats:
    """(1 + segments, attributes): everybody's importances, then each segment's."""
    utility = estimate.utility.with_attributes()
    return averaged(estimate, lambda tastes: importances(utility, tastes))(estimate.parameters)


def importance(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """segment, attribute, importance, std_error, lower, upper."""
    utility = estimate.utility.with_attributes()
    means = averaged(estimate, lambda tastes: importances(utility, tastes))
    names = pl.DataFrame({"attribute": [one.name for one in utility.attributes]})
    table = with_everybody(names, uncertainty.around("importance", means))
    return table.with_columns(pl.col("lower", "upper").clip(0, 100))


def note_unbounded(utility: AttributeUtility) -> None:
    """Say why some attributes have no figure."""
    if names := np.array([one.name for one in utility.attributes])[_decisive(utility)].tolist():
        fact = (
            f"People's picks followed {listed(names)} without exception, at one level or more. The "
            "data sets no limit to how much that matters, so it has no figure, and the others are "
            "scaled among themselves."
        )
        notify(Notice("unbounded-attributes", fact, attributes=len(names)))


def zero_centred(
    utility: AttributeUtility, tastes: Floats, people: Data | None = None
) -> list[Floats]:
    """For each attribute, (tastes, levels): part-worths as zero-centred differences.

    They are centred within each attribute, and scaled so that a taste's ranges average 100.
    Unbounded levels are NaN, and have no part in either.
    """
    blocks, ranges = [], []
    every = utility.level_utilities(tastes, people)
    for attribute, worths in zip(utility.attributes, every, strict=True):
        known = _bounded_levels(utility, attribute)
        if known.any():
            worths -= worths[:, known].mean(axis=1, keepdims=True)
            ranges.append(np.ptp(worths[:, known], axis=1))
        blocks.append(np.where(known, worths, np.nan))
    scale = 100 / (np.mean(ranges, axis=0)[:, None] + 1e-300) if ranges else 1
    return [block * scale for block in blocks]


def part_worths(estimate: Estimate, data: Data) -> pl.DataFrame:
    """person, attribute, level, utility: those of the mean of each person's posterior."""
    utility, posterior = estimate.utility.with_attributes(), posteriors(estimate, data)
    tastes = posterior.coefficients
    if tastes is None:
        tastes = posterior.membership @ estimate.parameters.coefficients
    worths = pl.Series(np.hstack(zero_centred(utility, tastes, data)).ravel(), nan_to_null=True)
    people = data.people.values.to_frame("person")
    keys = people.join(_levels(utility), how="cross", maintain_order="left_right")
    return keys.with_columns(utility=worths)


def mean_part_worths(estimate: Estimate, uncertainty: Uncertainty) -> pl.DataFrame:
    """segment, attribute, level, utility, std_error, lower, upper."""
    utility = estimate.utility.with_attributes()
    means = averaged(estimate, lambda tastes: np.hstack(zero_centred(utility, tastes)))
    return with_everybody(_levels(utility), uncertainty.around("utility", means))


def level_names(utility: AttributeUtility, attribute: Attribute) -> list[str]:
    """In their natural order. A number has two: the least and the greatest that people saw."""
    if attribute.levels is not None:
        return attribute.levels
    assert attribute.tested is not None
    unit = utility.units.get(attribute.name, "{}")
    return [unit.replace("{}", f"{end:.10g}") for end in attribute.tested]


def with_base(utility: AttributeUtility, table: pl.DataFrame) -> pl.DataFrame:
    """Add `base`: where a row's `term` marks a level, the level that it is measured from."""
    coding = utility.every_column
    bases = {
        term: levels[coding.base_of(name)]
        for name, levels in coding.levels.items()
        if levels is not None
        for term in coding.terms_of(name)
    }
    return table.with_columns(base=pl.Series(list(map(bases.get, table["term"])), dtype=pl.String))


def _levels(utility: AttributeUtility) -> pl.DataFrame:
    rows = [(one.name, name) for one in utility.attributes for name in level_names(utility, one)]
    return pl.DataFrame(rows, ["attribute", "level"], orient="row")


def _bounded_levels(utility: AttributeUtility, attribute: Attribute) -> Bools:
    """The levels whose differences the data bounds. That takes two."""
    known = ~attribute.values[:, utility.unbounded_terms[attribute.terms]].any(axis=1)
    bounded: Bools = known & (known.sum() > 1)
    return bounded


def _decisive(utility: AttributeUtility) -> Bools:
    return np.array([utility.unbounded_terms[one.terms].any() for one in utility.attributes])
