"""What every kind of segment summary has: a card, a name, and a column of the heat map."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Bools, Floats, Ints, top
from tastemix.fitted.estimate import Estimate
from tastemix.report import naming
from tastemix.report.exhibits import MOST_DETAILED
from tastemix.report.naming import Trait

MOST_SHOWN = 100  # segments on a page
LISTED = 3  # entries in each list of a card
ROWS = 30  # of the heat map


class Mention(NamedTuple):
    """An item on a card, with its figure."""

    label: str
    figure: str


class Card(NamedTuple):
    """A segment's card."""

    number: int
    name: str
    share: float
    favourites: list[Mention]
    apart: list[Mention]
    avoids: list[Mention]


class Heat(NamedTuple):
    """The heat map at one setting of its control. Arrays are (rows, segments)."""

    labels: list[str]
    values: Floats
    write: Callable[[float], str]
    shade: Floats  # which rises with the value, up to 1; below 0 for a dislike
    caption: str


class Summaries(ABC):
    """How much each segment likes each row: an item, or in a conjoint study a level."""

    labels: list[str]
    shown: Bools  # not an anchored MaxDiff's threshold, nor a level that the data leaves unbounded
    charges: Ints = np.zeros(0, int)  # postage and the like, which are not shown either
    legend: str  # what the figures on a card mean

    def __init__(self, estimate: Estimate) -> None:
        self.estimate = estimate

    @abstractmethod
    def _lists(self) -> Iterator[list[list[Mention]]]:
        """Each segment's favourites, what sets it apart, and what it avoids."""

    @abstractmethod
    def _traits(self) -> list[list[Trait]]:
        """The phrases that could name each segment, best first."""

    def _runners_up(self, segment: int) -> list[str]:
        """What a segment likes, best first, where that can follow its name."""
        return []

    @abstractmethod
    def _relevance(self, apart: float) -> Floats:
        """(segments, rows), from liking at 0 to distinctiveness at 1."""

    @abstractmethod
    def _heat(self, rows: Ints, apart: bool) -> Heat:
        """These rows' figures, with shades on any scale."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The user's names, or distinct ones made from what sets each segment apart."""
        if self.estimate.names or self.estimate.segments == 1:
            return self.estimate.names or ("Everybody",)
        return naming.named(self._traits(), self._runners_up, self.estimate.parameters.shares)

    @cached_property
    def headings(self) -> list[str]:
        """Each segment's number and name."""
        return [f"{number}. {name}" for number, name in enumerate(self.names, 1)]

    @cached_property
    def cards(self) -> list[Card]:
        """A card for each segment."""
        shares = self.estimate.parameters.shares.tolist()
        return [
            Card(k + 1, self.names[k], shares[k], *lists) for k, lists in enumerate(self._lists())
        ]

    def heat(self, apart: float) -> Heat:
        """The rows that matter most to some segment, grouped under the one that they suit best."""
        relevance = self._relevance(apart)[:MOST_DETAILED] * self.shown
        by_turns = np.array([top(abs(row), ROWS) for row in relevance]).T.ravel()
        by_turns = by_turns[self.shown[by_turns] | ~self.shown.any()]
        rows = np.array(list(dict.fromkeys(by_turns.tolist()))[:ROWS])
        heat = self._heat(rows[self._order(rows, relevance[:, rows].T)], apart > 0.5)
        return heat._replace(shade=heat.shade / (abs(heat.shade[:, :MOST_DETAILED]).max() + 1e-300))

    def _order(self, rows: Ints, shade: Floats) -> Ints:
        return np.lexsort((-shade.max(axis=1), shade.argmax(axis=1)))


def listing(card: Card, between: str) -> list[str]:
    """A card's favourites, what sets it apart and what it avoids, each as one text."""
    lists = card.favourites, card.apart, card.avoids
    return [between.join(f"{label} ({figure})" for label, figure in some) for some in lists]
