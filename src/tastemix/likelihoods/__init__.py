"""The probability of each kind of data under one taste."""

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data, Purchases
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.base import GRAIN, Likelihood, Map, Packed
from tastemix.likelihoods.coding import Coding
from tastemix.likelihoods.counts import CountLikelihood, pack_purchases
from tastemix.likelihoods.items import ItemLikelihood
from tastemix.likelihoods.packing import pack_tasks


def pack(
    data: Data,
    coding: Coding | None = None,
    covariates: Floats | None = None,
    spread: Map = map,
    grain: int = GRAIN,
) -> Packed:
    """Lay data out for the kernels."""
    if isinstance(data, Purchases):
        return pack_purchases(data, covariates, spread, grain)
    return pack_tasks(data, coding, covariates, spread, grain)


def likelihood_of(kind: str, items: int, coding: Coding | None) -> Likelihood:
    """The likelihood that reads the shards which `pack` makes."""
    if kind == Purchases.kind:
        return CountLikelihood(items)
    if coding is None:
        return ItemLikelihood(items)
    return AttributeLikelihood(np.eye(len(coding.terms)))
