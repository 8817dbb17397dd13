"""The learned ranker, as a model file keeps it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tastemix.arrays import Floats
from tastemix.fitted.estimate import Estimate, Part
from tastemix.recommend import stored
from tastemix.recommend.item_features import ItemFeatures
from tastemix.recommend.ranker.features import EASE, NEWCOMER, OF_NEWCOMERS, TASTE_ALONE


@dataclass(frozen=True, eq=False)
class Ranker(Part):
    """An item's score is proportional to exp(weights . features)."""

    weights: Floats  # (history without or with times, item new or bought before, features)
    span: float  # the length of the log, in its own unit of time
    clock: str  # NumPy's letter for the kind of its times, or "" without
    features: ItemFeatures

    name = "recommending"
    version = 3

    def to_arrays(self) -> stored.Arrays:
        own = {
            "weights": self.weights,
            "span": np.array(self.span),
            "clock": np.array(self.clock, "U1"),
        }
        return own | self.features.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: stored.Arrays, version: int, estimate: Estimate) -> Self:
        if version < 2:  # it had no EASE neighbours
            arrays = arrays | {
                "partners": np.full_like(arrays["links"], -1),
                "bonds": np.zeros(arrays["links"].shape, np.float32),
                "weights": np.insert(arrays["weights"], EASE, 0, axis=2),
            }
        if version < 3:  # nor terms for newcomers
            places = [NEWCOMER.start] * len(OF_NEWCOMERS)
            arrays = arrays | {"weights": np.insert(arrays["weights"], places, 0, axis=2)}
        shape = 2, 2, len(TASTE_ALONE)
        stored.check(arrays, {"weights": ("f4", shape), "span": ("f8", ()), "clock": ("U", ())})
        stored.require(arrays["span"] > 0)
        features = ItemFeatures.from_arrays(arrays, len(estimate.items))
        return cls(arrays["weights"], float(arrays["span"]), str(arrays["clock"]), features)
