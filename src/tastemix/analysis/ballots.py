"""The tables of an election: the count beside the model, for everybody and for each bloc."""

import numpy as np
import polars as pl

from tastemix.analysis.electorate import Electorate
from tastemix.analysis.recounts import Recount
from tastemix.arrays import Floats, Ints
from tastemix.data import Data, Rankings
from tastemix.errors import InputError, counted
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import item_keys, with_everybody
from tastemix.inference.uncertainty import Uncertainty
from tastemix.models.ballots import MOST_ITEMS, suits
from tastemix.models.parameters import Parameters

_NOBODY = 1e-200  # ballots


def is_election(estimate: Estimate, data: Data | None) -> bool:
    """Whether conformed data can be counted as ballots, or with none, whether the model can."""
    if data is None or not estimate.utility.by_item:
        return estimate.model.stops
    return estimate.model.stops or suits(data)


def recount_of(estimate: Estimate, data: Data | None) -> Recount | None:
    """The count of conformed data, if it holds ballots."""
    if not (isinstance(data, Rankings) and suits(data)):
        return None
    recount = Recount.of(estimate, data)
    if not recount.sizes.any():
        raise InputError(f"No ballot in {data.source.name} ranks any of the model's candidates.")
    return recount


def shares(
    estimate: Estimate, items: Ints, data: Data | None, uncertainty: Uncertainty | None
) -> pl.DataFrame:
    """segment, item, share, exhausted; given ballots, share is counted, with votes and modelled.

    A share is of the ballots that rank any of `items`, and `exhausted` is the part of all ballots
    that rank none. Any interval is the modelled share's.
    """
    standing, recount = np.isin(np.arange(len(estimate.items)), items), recount_of(estimate, data)

    def modelled(parameters: Parameters) -> Floats:
        return _parts(_totalled(Electorate.of(estimate, recount, parameters).votes(standing)))[
            :, items
        ]

    source = recount or Electorate.of(estimate, None)
    votes, sizes = _totalled(source.votes(standing))[:, items], _totalled(source.sizes)
    left = np.maximum(sizes - votes.sum(axis=1), 0) / np.where(sizes > _NOBODY, sizes, np.nan)
    exhausted = np.repeat(left.round(12)[:, None], len(items), axis=1)
    columns, name = {"share": _parts(votes), "exhausted": exhausted}, "share"
    if recount is not None:
        name = "modelled"
        columns |= {"votes": votes.round(6), name: modelled(estimate.parameters)}
    if uncertainty is not None:
        columns |= uncertainty.within(name, modelled)
    return with_everybody(item_keys(estimate, items), columns)


def transfers(
    estimate: Estimate, data: Data | None, uncertainty: Uncertainty | None = None
) -> pl.DataFrame:
    """segment, source, target, observed, modelled, voters. Any interval is the modelled part's."""
    items, recount = len(estimate.items), required(estimate, data)
    source, target = np.nonzero(~np.eye(items, items + 1, dtype=bool))

    def modelled(parameters: Parameters) -> Floats:
        flows = _totalled(Electorate.of(estimate, recount, parameters).transfers())
        return _parts(flows)[:, source, target]

    columns = {"modelled": modelled(estimate.parameters)}
    observed = voters = np.full_like(columns["modelled"], np.nan)
    if recount is not None:
        flows = _totalled(recount.transfers())
        observed, voters = _parts(flows)[:, source, target], flows.sum(axis=2)[:, source]
    if uncertainty is not None:
        columns = uncertainty.within("modelled", modelled)
    names = estimate.items.values.extend_constant(None, 1)
    keys = pl.DataFrame({"source": names.gather(source), "target": names.gather(target)})
    return with_everybody(keys, {"observed": observed, **columns, "voters": voters.round(6)})


def required(estimate: Estimate, data: Data | None) -> Recount | None:
    """`recount_of`, which may be None only where a ballot model is given no data."""
    if data is None and estimate.model.stops:
        return None
    if data is None:
        raise InputError("This model does not say where rankings stop. Give the ballots as data.")
    if not estimate.utility.by_item or (recount := recount_of(estimate, data)) is None:
        raise InputError(
            f"Only ballots can be counted: rankings from the top of one list of 2 to {MOST_ITEMS} "
            f"items, with no attributes. {data.source.name} holds {data.describe()}, and the "
            f"model has {counted(len(estimate.items), 'item')}."
        )
    return recount


def _totalled(by_segment: Floats) -> Floats:
    """With a first row for everybody."""
    return np.concatenate([by_segment.sum(axis=0, keepdims=True), by_segment])


def _parts(counts: Floats) -> Floats:
    """Of the sum along the last axis, or NaN where there is nothing to divide."""
    totals = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(totals > _NOBODY, totals, np.nan)
