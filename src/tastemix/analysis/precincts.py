"""Each segment's share of each precinct, or of any other group, however many there are."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, bounds_of, group_sums, owners
from tastemix.data import Data
from tastemix.data.ordering import sortable
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.scoring import posteriors

_BLURRED = 0.02  # a contrast of segments of which posteriors keep less than this is not restored
_RARE = 0.01  # of a segment's overall odds: the least that any group has, so that evidence counts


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
    """The columns `by`, then segment, share, people: its mean posterior, and the group's size.

    Each posterior starts from the group's own odds, unless the model already gives each person
    theirs. People who picked nothing are left out.
    """
    keys = people_columns(data, by, ("segment", "share", "people"))
    posterior = posteriors(estimate, data)
    answered = (posterior.evidence > 0) & (data.weight > 0)
    # The keys go by their positions, so that no name of the user's is read as a pattern.
    named = {f"key{at}": sortable(key) for at, key in enumerate(keys)}
    people = pl.DataFrame(named).with_row_index("person").filter(answered)
    groups = people.group_by(*named).agg("person").sort(*named, nulls_last=True)
    person = groups["person"].explode().drop_nulls().to_numpy()
    bounds = bounds_of(groups["person"].list.len().to_numpy())
    membership, weight = posterior.membership[person], data.weight[person]
    sizes = group_sums(bounds, weight)[:, None]
    if not estimate.parameters.segment_prior.varies and 1 < len(groups) < len(person):
        heads = sizes[:, 0] ** 2 / group_sums(bounds, data.variance_weight[person])
        odds = _own_odds(membership, weight, bounds, heads) / (estimate.parameters.shares + 1e-300)
        membership = membership * odds[owners(bounds)]
        membership /= membership.sum(axis=1, keepdims=True)
    shares = group_sums(bounds, membership * weight[:, None]) / sizes
    row, segment = np.divmod(np.arange(shares.size), estimate.segments)
    counts = group_sums(bounds, data.head_count[person])
    table = keys[person[bounds[row]]]
    return table.with_columns(segment=segment + 1, share=shares.ravel(), people=counts[row])


def _own_odds(membership: Floats, weight: Floats, bounds: Ints, heads: Floats) -> Floats:
    """(groups, segments): the best linear predictor of each group's odds (Robinson 1991).

    A posterior leans towards everybody's shares, so a group's mean posterior is its odds times the
    matrix of expected posteriors by true segment, plus the noise of a mean of `heads` people. The
    noise is shrunk away by a one-way analysis of variance, and that matrix is then undone.
    """
    part = weight / weight.sum()
    mass, sizes = membership * part[:, None], group_sums(bounds, part)
    overall, means = mass.sum(axis=0), group_sums(bounds, mass) / sizes[:, None]
    second_moments, gaps = mass.T @ membership, means - overall
    noise = float(sizes @ (1 / heads))
    within = (second_moments - (means.T * sizes) @ means) / max(1 - noise, 1e-9)
    values, vectors = np.linalg.eigh((gaps.T * sizes) @ gaps - noise * within)
    between = (vectors * np.maximum(values, 0)) @ vectors.T
    observed = between + within / heads[:, None, None] + 1e-12 * np.eye(len(overall))
    signal = np.linalg.solve(observed, gaps[:, :, None])[:, :, 0] @ between
    confusion = second_moments / (overall[:, None] + 1e-300)
    odds: Floats = np.maximum(
        overall + signal @ np.linalg.pinv(confusion, _BLURRED), _RARE * overall
    )
    return odds
