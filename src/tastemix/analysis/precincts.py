"""Each segment's share of each precinct, or of any other group, however many there are."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.data import Data
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors


def people_columns(data: Data, names: Sequence[str] | None, taken: Sequence[str]) -> pl.DataFrame:
    """These columns about people, or all. One whose name is `taken` gets the ending "_given"."""
    held = pl.DataFrame() if data.columns is None else data.columns
    if missing := [name for name in names or () if name not in held]:
        known = f"Those that do: {listed(held.columns, 20)}." if held.width else "None does."
        raise InputError(
            f"No column {listed(missing)} of {data.source.name} holds one value per person. {known}"
        )
    kept = held if names is None else held.select(list(dict.fromkeys(names)))
    used, renamed = {*taken, *kept.columns}, {}
    for name in filter(taken.__contains__, kept.columns):
        renamed[name] = name
        while renamed[name] in used:
            renamed[name] += "_given"
    return kept.rename(renamed)


def blocs(estimate: Estimate, data: Data, by: Sequence[str]) -> pl.DataFrame:
    """The columns `by`, then segment, share, people: the group's mean posterior, and its size.

    People who picked nothing are left out, as nothing says which segment they are in.
    """
    keys = people_columns(data, by, ("segment", "share", "people"))
    posterior = posteriors(estimate, data)
    answered = (posterior.evidence > 0) & (data.weight > 0)
    # The keys travel as one struct, so that no name of the user's is read as a pattern.
    people = pl.DataFrame({"key": keys.to_struct()}).with_row_index("person").filter(answered)
    groups = people.group_by("key").agg("person").sort("key", nulls_last=True)
    group = np.repeat(np.arange(len(groups)), groups["person"].list.len().to_numpy())
    person = groups["person"].explode().drop_nulls().to_numpy()

    def total(values: Floats | Ints) -> Floats:
        return np.bincount(group, values[person], len(groups)).astype(float)

    mass = np.column_stack([total(data.weight * member) for member in posterior.membership.T])
    row, segment = np.divmod(np.arange(mass.size), estimate.segments)
    return (
        groups["key"]
        .struct.unnest()[row]
        .with_columns(
            segment=segment + 1,
            share=(mass / mass.sum(axis=1, keepdims=True)).ravel(),
            people=total(data.head_count).round().astype(np.int64)[row],
        )
    )
