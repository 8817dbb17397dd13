"""The probability of picks under one taste: Plackett-Luce, the conditional logit, multinomials."""

import numpy as np

from tastemix.arrays import Floats
from tastemix.data import Data, Purchases
from tastemix.likelihoods.attributes import AttributeLikelihood
from tastemix.likelihoods.base import GRAIN, Likelihood, Map, Packed
from tastemix.likelihoods.counts import CountLikelihood
from tastemix.likelihoods.items import ItemLikelihood
from tastemix.likelihoods.packing import pack_purchases, pack_tasks
from tastemix.utility import Utility, utility_of


def pack(
    data: Data,
    utility: Utility | None = None,
    covariates: Floats | None = None,
    spread: Map = map,
    grain: int = GRAIN,
) -> Packed:
    """Lay conformed data out for the kernels. By default its utility is its own."""
    if covariates is None:
        covariates = np.zeros((len(data.people), 0))
    if isinstance(data, Purchases):
        return pack_purchases(data, covariates, spread, grain)
    return pack_tasks(data, utility or utility_of(data), covariates, spread, grain)


def likelihood_of(kind: str, utility: Utility) -> Likelihood:
    """The likelihood that reads the shards which `pack` makes, in the user's own units."""
    if kind == Purchases.kind:
        return CountLikelihood(utility.size)
    if utility.by_item:
        return ItemLikelihood(utility.size)
    return AttributeLikelihood(np.eye(utility.size))
