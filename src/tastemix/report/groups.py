"""Profiles against the other columns, with nothing in them that could point to a person."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.analysis.profiles import profiles
from tastemix.arrays import Floats
from tastemix.data import Data
from tastemix.fitted.estimate import Estimate

FEWEST_PEOPLE = 10  # in a level or a segment that is shown
_MOST_LEVELS = 8
_MOST_COLUMNS = 60
_PERSONAL = re.compile(
    r"(?i:(^|[^a-z])(id|uuid|guid|ip|name|surname|token|lat|lon|lng)($|[^a-z])"
    r"|e.?mail|phone|address|latitude|longitude)|[a-z](ID|Id|Name)$"
)
_POSTAL = re.compile(r"(?i)post(al)?.?code|(^|[^a-z])zip")  # whose mean means nothing


def safe_profiles(estimate: Estimate, data: Data, membership: Floats) -> pl.DataFrame | None:
    """`Fit.profiles`, for the columns that describe groups and the segments that are groups."""
    if data.columns is None or estimate.segments == 1:
        return None
    usable = data.columns.filter(data.weight > 0)
    kept = [made for column in usable if (made := _grouping(column)) is not None][:_MOST_COLUMNS]
    if not kept:
        return None
    columns = data.columns.select(kept)
    table = profiles(estimate, replace(data, columns=columns), None, (), membership)
    counting = membership * (data.weight > 0)[:, None]
    answered = columns.select(pl.all().is_not_null()).to_numpy().T @ counting
    sizes = dict(zip(columns.columns, answered, strict=True))
    cells = table.select("column", "segment").iter_rows()
    return table.filter(
        [k is None or bool(sizes[name][k - 1] >= FEWEST_PEOPLE) for name, k in cells]
    )


def _grouping(column: pl.Series) -> pl.Expr | None:
    """The column with its rare levels merged, or None if it is an id, an address or free text."""
    values = column.drop_nulls()
    same = pl.selectors.by_name(column.name).as_expr()
    if _PERSONAL.search(column.name) or len(values) < FEWEST_PEOPLE or values.n_unique() < 2:
        return None
    if column.dtype.is_numeric():
        serial = column.dtype.is_integer() and values.is_unique().all()
        if serial or _POSTAL.search(column.name):
            return None
        numbers = values.cast(pl.Float64).to_numpy()
        return same if np.isfinite(numbers).all() and _carriers(numbers) >= FEWEST_PEOPLE else None
    if column.dtype not in (pl.String, pl.Boolean):
        return None
    counts = values.cast(pl.String).alias("level").value_counts()
    common = counts.filter(
        pl.col("count") >= FEWEST_PEOPLE, ~pl.col("level").str.contains(r"\w@\w")
    )
    common = common.sort("count", "level", descending=[True, False]).head(_MOST_LEVELS)
    rest = len(values) - int(common["count"].sum())
    if rest > len(values) / 2 or len(common) + (rest >= FEWEST_PEOPLE) < 2:
        return None
    text, other = same.cast(pl.String), pl.lit("(other)" if rest >= FEWEST_PEOPLE else None)
    shown = text.is_null() | text.is_in(common["level"].to_list())
    return pl.when(shown).then(text).otherwise(other).alias(column.name)


def _carriers(numbers: Floats) -> float:
    """How many people a column's variation rests on, and so whom its means by segment describe.

    This is Kish's effective count, (sum d)^2 / sum d^2, of the distances d from the median. For a
    column of two codes it is the number of people with the rarer one. It is also small where one
    person's value dwarfs the rest, so that the means would show their segment.
    """
    distances = np.abs(numbers - np.quantile(numbers, 0.5, method="lower"))
    if not distances.any():
        return 0
    distances /= distances.max()
    return distances.sum() ** 2 / (distances**2).sum()
