"""The few words that say why an item is on a list."""

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.fitted.tables import distinctive, lift
from tastemix.recommend.assortment import Shelf

LIFT = 1.05  # below this, a taste says no more than popularity does


class Reasons:
    """Codes for phrases: the fixed ones, two for each segment, then one for each listable item."""

    POPULAR, RISING, SIMILAR, OWN_TASTE, HAD, _SEGMENTS = range(6)

    def __init__(self, shelf: Shelf) -> None:
        estimate, labels = shelf.estimate, shelf.estimate.item_labels
        had = {"purchases": "bought", "rankings": "ranked", "choices": "picked"}
        phrases = [
            "popular overall",
            "selling more lately",
            "bought by people with similar purchases",
            "suits their own taste",
            f"{had[estimate.design.kind]} before",
        ]
        # A segment with no name goes by the product that stands out most in it, or by the next
        # where that one is being recommended.
        self._emblem = np.full(estimate.segments, -1)
        for segment, emblems in enumerate(distinctive(estimate, 2)):
            fans = [f"fans of {labels[item]}" for item in emblems] + ["people of like taste"] * 2
            names = [estimate.names[segment]] * 2 if estimate.names else fans[:2]
            phrases += [f"liked by {name}" for name in names]
            self._emblem[segment] = next(iter(emblems), -1)
        self._of_item = len(phrases) + np.arange(len(shelf))
        self._of_item[shelf.non_products] = self.SIMILAR
        phrases += [f"goes with {name}" for name in labels]
        phrases += [f"new in {name}" for name in shelf.categories.names.take(shelf.unsold_category)]
        self._phrases = pl.Series("reason", phrases)
        self._lifts = np.ascontiguousarray(lift(estimate).T, np.float32)

    def words(self, codes: Ints) -> pl.Series:
        """The phrases."""
        return self._phrases.gather(codes)

    def goes_with(self, item: Ints) -> Ints:
        """For the item that led to a recommendation. An unsold product gives its own category."""
        return self._of_item[item]

    def by_segment(self, membership: Floats, item: Ints) -> Ints:
        """For pairs of a person and an item: the segment that does most for it."""
        segment = (self._lifts[item] * membership).argmax(axis=1)
        phrase = self._SEGMENTS + 2 * segment + (item == self._emblem[segment])
        return np.where(self._lifts[item, segment] > LIFT, phrase, self.POPULAR)
