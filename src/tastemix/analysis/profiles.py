"""Who is in each segment, by what else is known of people."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.data.ordering import sortable
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors
from tastemix.fitted.tables import with_everybody
from tastemix.messages import Notice

MOST_LEVELS, MOST_NAMED_LEVELS = 100, 10_000  # the latter for a column that was asked for


def profiles(
    estimate: Estimate,
    data: Data,
    names: Sequence[str] | None,
    categorical: Sequence[str],
    membership: Floats | None = None,
) -> pl.DataFrame:
    """segment, column, level, value, index, p_value. Give `membership` if it is at hand."""
    held = pl.DataFrame() if data.columns is None else data.columns
    missing = [name for name in (*(names or ()), *categorical) if name not in held]
    if not held.width:
        raise InputError(
            f"{data.source.name} has no column about people to profile the segments by. "
            "Add one, such as age or region, with the same value in all of a person's rows."
        )
    if missing:
        raise InputError(
            f"No column {listed(missing)} holds one value per person. "
            f"Segments can be profiled by: {listed(held.columns, 20)}."
        )
    membership = posteriors(estimate, data).membership if membership is None else membership
    tables, skipped = [], []
    most = MOST_NAMED_LEVELS if names else MOST_LEVELS
    for column in map(held.get_column, dict.fromkeys(names or held.columns)):
        numeric = column.dtype.is_numeric() and column.name not in categorical
        column = column.cast(pl.Float64).fill_nan(None) if numeric else column
        known = column.is_not_null().to_numpy() & (data.weight > 0)
        if known.any() and (numeric or column.n_unique() <= most):
            tables.append(
                _profile(
                    column.filter(known),
                    numeric,
                    membership[known],
                    data.weight[known],
                    data.variance_weight[known],
                )
            )
        else:
            skipped.append(column.name)
    why = f"{listed(skipped)}: a column needs some values, and at most {most:,} levels."
    if skipped and (names or not tables):
        raise InputError(f"Cannot profile by {why}")
    if skipped:
        notify(Notice("columns-left-out", f"Left out {why}", columns=len(skipped)))
    return pl.concat(tables)


def _profile(
    column: pl.Series, numeric: bool, membership: Floats, weight: Floats, variance_weight: Floats
) -> pl.DataFrame:
    """A mean, or the percentage at each level. `explained` is Pillai's trace."""
    part = weight / weight.sum()
    mass = np.column_stack([part, membership * part[:, None]])
    sizes = mass.sum(axis=0)[:, None] + 1e-300
    if numeric:
        levels, numbers = pl.Series(["mean"]), column.to_numpy()
        means = (numbers @ mass)[:, None] / sizes
        variances = np.array([part @ (numbers - means[0]) ** 2])
        variances[numbers.min() == numbers.max()] = np.inf
    else:
        column = sortable(column)
        levels = column.unique().sort().cast(pl.String)
        codes = column.rank("dense").to_numpy() - 1
        means = np.array([np.bincount(codes, share) for share in mass.T]) / sizes
        variances = means[0]
    # Under independence, people x the summed squared canonical correlations is chi-squared.
    centred = membership - sizes[1:, 0]
    spread = (centred.T * part) @ centred
    values, vectors = np.linalg.eigh(spread)
    kept = values > 1e-12
    covariances = vectors[:, kept].T @ (sizes[1:] * (means[1:] - means[0]))
    explained = (covariances**2 / values[kept, None] / variances).sum()
    people = weight.sum() ** 2 / variance_weight.sum()
    freedom = kept.sum() * (len(levels) - (not numeric))

    from scipy.special import chdtrc

    columns = {
        "value": means * (1 if numeric else 100),
        "index": 100 * means / np.where(means[0] > 0, means[0], np.nan),
        "p_value": np.full(means.shape, chdtrc(freedom, people * explained) if freedom else np.nan),
    }
    return with_everybody(pl.DataFrame({"column": column.name, "level": levels}), columns)
