"""The few words that say why an item is on a list."""

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import lift

LIFT = 1.05  # below this, a taste says no more than popularity does


class Reasons:
    """Codes for phrases: the fixed ones, then one for each segment, then one for each item."""

    POPULAR, RISING, SIMILAR, OWN_TASTE, HAD, _SEGMENTS = range(6)

    def __init__(self, estimate: Estimate) -> None:
        had = {"purchases": "bought", "rankings": "ranked", "choices": "picked"}
        names = estimate.names or [f"segment {k + 1}" for k in range(estimate.segments)]
        phrases = [
            "popular overall",
            "selling more lately",
            "bought by people with similar purchases",
            "suits their own taste",
            f"{had[estimate.design.kind]} before",
            *(f"liked by {name}" for name in names),
        ]
        self._items = len(phrases)
        phrases += [f"goes with {name}" for name in estimate.item_labels]
        self._phrases = pl.Series("reason", phrases)
        self._lifts = np.ascontiguousarray(lift(estimate).T, np.float32)

    def words(self, codes: Ints) -> pl.Series:
        return self._phrases.gather(codes)

    def goes_with(self, item: Ints) -> Ints:
        return self._items + item

    def by_segment(self, membership: Floats, item: Ints) -> Ints:
        """For pairs of a person and an item: the segment that does most for it."""
        segment = (self._lifts[item] * membership).argmax(axis=1)
        liked = self._lifts[item, segment] > LIFT
        return np.where(liked, self._SEGMENTS + segment, self.POPULAR)
