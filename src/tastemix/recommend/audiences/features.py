"""What foretells that a customer will buy a product: their activity, its sales, their affinity.

Activity is recency and frequency, as counts that fade at three speeds. Ages count back from one
common "now", so a customer who has stopped coming looks it.
"""

from typing import Any, NamedTuple

import numpy as np

from tastemix._kernels.jit import kernel
from tastemix.arrays import Floats, Ints, owners
from tastemix.data import Purchases
from tastemix.recommend.holdout import Clock, relative
from tastemix.recommend.item_features import POPULARITY, ItemFeatures
from tastemix.recommend.matmul import Panels, sum_rows
from tastemix.recommend.neighbors import eased
from tastemix.recommend.orders import times_of

PERSON_TERMS, ITEM_TERMS, AFFINITIES, REPEAT_TERMS = 10, 11, 3, 6
_SLOWEST = 4  # halvings in a span of the log. The other counts fade 4 and 16 times as fast
_OLDEST = 4  # spans
_ESTABLISHED = 0.7  # spans: a tenure that customers reach before the cut as well as after it
_RECENT = 0.02  # spans, added to an age before its log
_LAST, _FIRST = 4, 5  # columns of the tallies, after the count and its three faded forms


class Activity(NamedTuple):
    """Some people's purchases, as a cell for each item that a person has bought."""

    bounds: Ints
    item: Ints
    cells: Floats  # (cells, 6): the count, faded three ways, then the last and first line's fading
    people: Floats  # (people, 9): the same over all their lines, then first purchases, faded

    @classmethod
    def of(cls, data: Purchases, rows: slice, clock: Clock) -> "Activity":
        """A run of people, as they stand at the clock's end."""
        line_bounds = data.line_bounds[rows.start : rows.stop + 1]
        lines, count = slice(line_bounds[0], line_bounds[-1]), line_bounds[-1] - line_bounds[0]
        age = (clock.end - times_of(data, lines)) / clock.span * clock.reads(data)
        fading = np.exp2(-_SLOWEST * np.clip(age.astype(np.float32), 0, _OLDEST))
        bounds, item = np.zeros(len(line_bounds), np.int64), np.empty(count, np.int32)
        cells, people = np.zeros((count, 6), np.float32), np.zeros((len(bounds) - 1, 9), np.float32)
        bought = np.array(data.item[lines], np.int32), np.array(data.count[lines], np.float32)
        _tally(line_bounds - lines.start, *bought, fading, bounds, item, cells, people)
        return cls(bounds, item[: bounds[-1]], cells[: bounds[-1]], people)

    def person_terms(self, breadth: float) -> Floats:
        """(PERSON_TERMS, people). `breadth` is how many items the mean customer has bought."""
        tallies, sizes = self.people.T, np.diff(self.bounds)
        terms = [
            np.ones(len(sizes)),
            *np.log(tallies[6:] + 0.5),
            *np.log(tallies[1:4] + 0.5),
            np.log((sizes + 1) / (breadth + 1)),
            np.log(_age(tallies[_LAST]) * (sizes > 0) + _RECENT),
            np.log(np.minimum(_age(tallies[_FIRST]), _ESTABLISHED) + _RECENT),
        ]
        return np.array(terms, np.float32)

    def repeat_terms(self, cells: Ints) -> Floats:
        """(REPEAT_TERMS, cells): how often and how lately each of these was bought."""
        tallies = self.cells[cells].T
        ages = np.minimum(_age(tallies[_LAST:]), np.array([[_OLDEST], [_ESTABLISHED]]))
        return np.log(np.vstack([tallies[:_LAST] + 0.1, ages + _RECENT]), dtype=np.float32)


def item_terms(data: Purchases, clock: Clock, features: ItemFeatures) -> Floats:
    """(ITEM_TERMS, items): log shares of first purchases, purchases and buyers, then traits.

    Shares, unlike counts, do not grow with the log, so weights learned at the cut hold at its end.
    """
    own = Activity.of(data, slice(0, len(data.people)), clock)
    weight = relative(data.weight)[owners(own.bounds)]
    first = own.cells[:, _FIRST].astype(np.float64)
    faded = [first, first**4, first**16, *own.cells.T[1:_LAST], 1.0]
    counts = np.array([np.bincount(own.item, weight * f, len(data.items)) for f in faded]) + 0.5
    shares = np.log(counts / counts.mean(axis=1, keepdims=True))
    return np.vstack([shares, features.traits[1 : POPULARITY + 1]], dtype=np.float32)


class Affinities:
    """How far people's purchases point to some items, by the three neighbourhoods of a log."""

    def __init__(self, features: ItemFeatures, items: Ints) -> None:
        self._features, self._items = features, items
        self._factors = Panels(features.factors[items].T * features.factor_scale[items])
        self._cosine, self._ease = (n.matrix()[:, items] for n in (features.cosine, features.ease))
        self._column = np.full(len(features.buyers), -1, np.int32)
        self._column[items] = np.arange(len(items))

    def of(self, own: Activity) -> tuple[Floats, Floats, Floats]:
        """Each (people, items): by factors, by cosine neighbours and by EASE neighbours."""
        from scipy import sparse

        features, sizes = self._features, np.diff(own.bounds)[:, None].astype(np.float32)
        position = sum_rows(own.bounds, own.item, features.damping[own.item], features.factors)
        near = np.log(self._factors.multiply(position / (sizes + 5), 0) + features.FACTOR_FLOOR)
        cells = np.ones(len(own.item), np.float32), own.item, own.bounds.astype(np.int32)
        bought: Any = sparse.csr_array(cells, (len(sizes), len(self._column)))
        cosine = eased((bought @ self._cosine).toarray(), features.COSINE_GAIN)
        ease = eased((bought @ self._ease).toarray(), features.EASE_GAIN)
        ease -= eased(sizes * features.ease_by_chance[self._items], features.EASE_GAIN)
        return near, cosine * features.obscurity[self._items], ease

    def owned(self, own: Activity) -> tuple[Ints, Ints, Ints]:
        """The cells of these items, and the row and column of each."""
        column = self._column[own.item]
        cells = np.flatnonzero(column >= 0)
        return cells, own.bounds.searchsorted(cells, "right") - 1, column[cells]


def _age(fading: Floats) -> Floats:
    return -np.log2(np.maximum(fading, 2.0 ** (-_SLOWEST * _OLDEST))) / _SLOWEST


@kernel
def _tally(
    line_bounds: Ints,
    line_item: Ints,
    count: Floats,
    fading: Floats,
    bounds: Ints,
    item: Ints,
    cells: Floats,
    people: Floats,
) -> None:
    cell = -1
    for person in range(len(people)):
        for line in range(line_bounds[person], line_bounds[person + 1]):
            slow = np.float64(fading[line])
            if line == line_bounds[person] or line_item[line] != line_item[line - 1]:
                cell += 1
                item[cell], cells[cell, _FIRST] = line_item[line], slow
            cells[cell, 0] += count[line]
            cells[cell, 1] += count[line] * slow
            cells[cell, 2] += count[line] * slow**4
            cells[cell, 3] += count[line] * slow**16
            cells[cell, _LAST] = max(cells[cell, _LAST], slow)
            cells[cell, _FIRST] = min(cells[cell, _FIRST], slow)
        bounds[person + 1], people[person, _FIRST] = cell + 1, 1
        for own in range(bounds[person], cell + 1):
            for column in range(_LAST):
                people[person, column] += cells[own, column]
            first = np.float64(cells[own, _FIRST])
            people[person, _LAST] = max(people[person, _LAST], cells[own, _LAST])
            people[person, _FIRST] = min(people[person, _FIRST], first)
            people[person, 6] += first
            people[person, 7] += first**4
            people[person, 8] += first**16
