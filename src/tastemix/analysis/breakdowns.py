"""Any table for the people of some data, or for each group of them, as in a survey's cross-tab."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data import Data
from tastemix.data.ordering import sortable
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.inference.subgroups import (
    FEWEST_PEOPLE,
    Baseline,
    is_fitted_to,
    is_small,
    subgroup,
    subgroups,
    with_baseline,
)
from tastemix.inference.uncertainty import Uncertainty
from tastemix.messages import Notice, Option

MOST_GROUPS = 100
_MOST_VALUES = 20  # beyond which a numeric column is a quantity, not a code


class Group(NamedTuple):
    """Whom a table is for."""

    estimate: Estimate  # whose population is these people
    data: Data | None  # their conformed answers, where those are at hand
    uncertainty: Uncertainty | None  # of `estimate`, where intervals are wanted

    @property
    def errors(self) -> Uncertainty:
        """For a table that always has columns for them: `uncertainty`, or else one of NaNs."""
        return self.uncertainty or Uncertainty(self.estimate.parameters, None, 0)


Tabulate: TypeAlias = Callable[[Group], pl.DataFrame]


def of_people(tabulate: Tabulate, whole: Group) -> pl.DataFrame:
    """The table for the people of `whole.data`, who are not those that the model was fitted to."""
    assert whole.data is not None
    if not whole.data.weight.any():
        raise InputError(f"Everybody in {whole.data.source.name} has a weight of 0.")
    if whole.uncertainty is not None and is_small(whole.data):
        _note_small("these people")
    estimate, uncertainty = subgroup(whole.estimate, whole.data, whole.uncertainty)
    return tabulate(Group(estimate, whole.data, uncertainty))


def by_columns(tabulate: Tabulate, whole: Group, by: Sequence[str]) -> pl.DataFrame:
    """The table for each group of `whole.data`, led by its values of `by` and its `people`."""
    everybody = whole.data
    assert everybody is not None
    keys, tables, small = _keys(everybody, by), [], []
    if whole.estimate.part(Baseline) is None and is_fitted_to(whole.estimate, everybody):
        whole = whole._replace(estimate=with_baseline(whole.estimate, everybody))
    members = [(*group, everybody.take(group[1])) for group in _members(keys, everybody)]
    models = list(subgroups(whole.estimate, [data for *_, data in members], whole.uncertainty))
    for (values, people, data), (estimate, uncertainty) in zip(members, models, strict=True):
        table = tabulate(Group(estimate, data, uncertainty))
        lead = keys[people[:1]].rename(
            {name: f"{name}_group" for name in keys.columns if name in (*table.columns, "people")}
        )
        lead = lead.with_columns(people=pl.lit(int(data.head_count.sum()), pl.Int64))
        tables.append(lead.join(table, how="cross", maintain_order="right"))
        if is_small(data):
            small.append(", ".join("(blank)" if value is None else str(value) for value in values))
    if small:
        _note_small(listed(small))
    return pl.concat(tables)


def groups(data: Data, by: Sequence[str]) -> Iterator[tuple[tuple[Any, ...], Ints]]:
    """Each group's values of the columns `by`, and the positions of its people."""
    return _members(_keys(data, by), data)


def _keys(data: Data, by: Sequence[str]) -> pl.DataFrame:
    """Each person's group."""
    held = pl.DataFrame() if data.columns is None else data.columns
    if missing := [name for name in by if name not in held]:
        known = (
            f"The columns about people are: {listed(held.columns, 20)}."
            if held.width
            else "Add one, such as age or region, with the same value in all of a person's rows."
        )
        raise InputError(
            f"No column {listed(missing)} of {data.source.name} holds one value per person, as ",
            Option("by"),
            f" needs. {known}",
        )
    keys = pl.DataFrame([_banded(held[name]) for name in dict.fromkeys(by)])
    if (count := keys.n_unique()) > MOST_GROUPS:
        raise InputError(
            f"Splitting by {listed(by)} makes {count:,} groups, and the limit is {MOST_GROUPS}. "
            "Merge some of their values."
        )
    return keys


def _banded(column: pl.Series) -> pl.Series:
    """A quantity such as age, as its quarters: "18 to 29" and so on. Anything else as it is."""
    column = column.fill_nan(None) if column.dtype.is_float() else column
    if not column.dtype.is_numeric() or column.drop_nulls().n_unique() <= _MOST_VALUES:
        return column
    values = column.drop_nulls().sort().to_numpy()
    tops = np.unique(np.quantile(values, [0.25, 0.5, 0.75, 1], method="inverted_cdf"))
    lows = values[np.append(0, values.searchsorted(tops[:-1], "right"))]
    names = [
        " to ".join(dict.fromkeys(f"{end:,.10g}" for end in ends))
        for ends in zip(lows, tops, strict=True)
    ]
    band = pl.Series(tops.searchsorted(column.fill_null(values[0]).to_numpy()))
    bands = pl.Series(column.name, names, pl.Enum(names))
    return bands.gather(band.set(column.is_null(), None))


def _members(keys: pl.DataFrame, data: Data) -> Iterator[tuple[tuple[Any, ...], Ints]]:
    """Each group's values and people, in order. Those who left a column blank come last."""
    names = [f"key{at}" for at in range(keys.width)]
    rows = pl.DataFrame(dict(zip(names, map(sortable, keys), strict=True))).with_row_index("row")
    groups = rows.filter(data.weight > 0).group_by(names).agg("row").sort(names, nulls_last=True)
    for *values, people in groups.iter_rows():
        yield tuple(values), np.array(people, np.int64)


def _note_small(who: str) -> None:
    fact = (
        f"The figures for {who} lean on the model and have no intervals, as those take at least "
        f"{FEWEST_PEOPLE} people."
    )
    notify(Notice("small-groups", fact))
