"""What people's posteriors add up to, summed over shards like any other statistic."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints
from tastemix.likelihoods.base import Shard, Statistics
from tastemix.models.base import Model


class PosteriorTotals(NamedTuple):
    """Weighted sums over the people who picked anything."""

    log_likelihood: Floats
    entropy: Floats  # of their memberships
    together: Floats  # (segments, segments): the products of their memberships

    @property
    def members(self) -> Floats:
        """(segments,)"""
        return self.together.sum(axis=1)

    def take(self, segments: Ints) -> "PosteriorTotals":
        return self._replace(together=self.together[np.ix_(segments, segments)])


@dataclass(frozen=True)
class Totalling:
    """The pass that sums them."""

    model: Model

    def prepare(self, theta: Floats) -> Any:
        return self.model.prepare(theta)

    def expect(self, prepared: Any, shard: Shard) -> Statistics:
        membership, log_likelihood, _ = self.model.infer(prepared, shard)
        log_likelihood = log_likelihood + shard.log_orders()
        weighted = membership.T * (shard.weight * (shard.evidence > 0))
        entropy = -(weighted * np.log(membership.T + 1e-300)).sum()
        return np.array(shard.weight @ log_likelihood), np.array(entropy), weighted @ membership
