"""What each segment likes, what sets it apart and what it avoids, and the name that follows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastemix.arrays import Floats, Ints, top
from tastemix.fitted import tables
from tastemix.fitted.estimate import Estimate
from tastemix.report.numbers import percent, points, times
from tastemix.utility.grouping import FEATURE, Attribute

MOST_SHOWN = 100  # segments on a page
_LISTED = 3  # entries in each list of a card
_ROWS = 30  # of the heat map, unless there are more segments than that
_NAME_LENGTH = 46


class Mention(NamedTuple):
    """An item on a card, with its figure."""

    label: str
    figure: str


class Portrait(NamedTuple):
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
    shade: Floats  # up to 1; below 0 for a dislike
    figures: list[list[str]]
    caption: str


class Likings(ABC):
    """How much each segment likes each row: an item, or in a conjoint study a level."""

    labels: list[str]

    def __init__(self, estimate: Estimate) -> None:
        self.estimate = estimate

    @abstractmethod
    def _lists(self) -> Iterator[list[list[Mention]]]:
        """Each segment's favourites, what sets it apart, and what it avoids."""

    @abstractmethod
    def _traits(self) -> list[list[str]]:
        """The phrases that could name each segment, best first."""

    @abstractmethod
    def _relevance(self, apart: float) -> Floats:
        """(segments, rows), from liking at 0 to distinctiveness at 1."""

    @abstractmethod
    def _figures(self, rows: Ints, apart: bool) -> tuple[list[list[str]], str]:
        """The text of each cell, and what it means."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The user's names, or distinct ones made from what sets each segment apart."""
        if self.estimate.names or self.estimate.segments == 1:
            return self.estimate.names or ("Everybody",)
        names: list[str] = []
        for traits in self._traits():
            traits = list(dict.fromkeys(traits)) or ["close to the average"]
            least = 2 if len("".join(traits[:2])) <= _NAME_LENGTH else 1
            options = [" + ".join(traits[:count]) for count in range(least, _LISTED + 1)]
            options.append(f"{options[0]} ({len(names) + 1})")
            capitalised = (name.capitalize() if name.islower() else name for name in options)
            names.append(next(name for name in capitalised if name not in names))
        return tuple(names)

    @cached_property
    def headings(self) -> list[str]:
        """Each segment's number and name."""
        return [f"{number}. {name}" for number, name in enumerate(self.names, 1)]

    @cached_property
    def portraits(self) -> list[Portrait]:
        """A card for each segment."""
        shares = self.estimate.parameters.shares.tolist()
        return [
            Portrait(k + 1, self.names[k], shares[k], *lists)
            for k, lists in enumerate(self._lists())
        ]

    def heat(self, apart: float) -> Heat:
        """The rows that matter most to some segment, grouped under the one that they suit best."""
        relevance = self._relevance(apart)[:MOST_SHOWN]
        count = max(_ROWS, len(relevance))
        by_turns = np.array([top(abs(row), count) for row in relevance]).T.ravel()
        rows = np.array(list(dict.fromkeys(by_turns.tolist()))[:count])
        shade = relevance[:, rows].T
        if len(self.labels) > count:  # segments of a large catalogue differ widely in focus
            shade = shade / (abs(shade).max(axis=0) + 1e-300)
        shade = shade / (abs(shade).max() + 1e-300)
        order = self._order(rows, shade)
        figures, caption = self._figures(rows[order], apart > 0.5)
        return Heat([self.labels[row] for row in rows[order]], shade[order], figures, caption)

    def _order(self, rows: Ints, shade: Floats) -> Ints:
        return np.lexsort((-shade.max(axis=1), shade.argmax(axis=1)))


class ItemLikings(Likings):
    """Liking is an item's weight, and distinctiveness its lift over the population."""

    def __init__(self, estimate: Estimate) -> None:
        super().__init__(estimate)
        self.labels, self.lift = estimate.item_labels, tables.lift(estimate)

    @cached_property
    def _distinctive(self) -> list[Ints]:
        return tables.distinctive(self.estimate, 2 * _LISTED)

    def _lists(self) -> Iterator[list[list[Mention]]]:
        weights = self.estimate.weights
        overall = self.estimate.parameters.shares @ weights
        for weight, lift, apart in zip(weights, self.lift, self._distinctive, strict=True):
            liked = top(weight, _LISTED)
            shunned = np.sqrt(overall) * -np.log(np.maximum(lift, 0.05)) * (lift < 0.9)
            if len(weights) == 1:
                shunned = 1 - weight
            shunned[liked] = 0
            avoided = [item for item in top(shunned, _LISTED) if shunned[item] > 0]
            avoided.sort(key=lift.__getitem__)
            apart = apart[top(lift[apart[:_LISTED]], _LISTED)]
            write, figures = (times, lift) if len(weights) > 1 else (percent, weight)
            yield [
                [Mention(self.labels[i], percent(weight[i])) for i in liked],
                [Mention(self.labels[i], times(lift[i])) for i in apart],
                [Mention(self.labels[i], write(figures[i])) for i in avoided],
            ]

    def _traits(self) -> list[list[str]]:
        names = [[self.estimate.item_names[item] for item in items] for items in self._distinctive]
        return [[f"item {name}" if name.isdigit() else name for name in row] for row in names]

    def _relevance(self, apart: float) -> Floats:
        """A geometric mean of the weight and the score that `tables.distinctive` ranks by."""
        weights, lift = self.estimate.weights[:MOST_SHOWN], self.lift[:MOST_SHOWN]
        return weights ** (1 - apart / 2) * (np.log(np.maximum(lift, 1)) + 1e-6) ** apart

    def _figures(self, rows: Ints, apart: bool) -> tuple[list[list[str]], str]:
        values, write = (self.lift, times) if apart else (self.estimate.weights, percent)
        caption = (
            "Each figure compares the segment's liking for the item with everybody's."
            if apart
            else f"Each figure is the item's part of the segment's {picks_of(self.estimate)}."
        )
        return [list(map(write, row[:MOST_SHOWN])) for row in values.T[rows]], caption


class LevelLikings(Likings):
    """Liking is a part-worth, scaled so that the ranges of a segment's attributes sum to 1."""

    def __init__(self, estimate: Estimate) -> None:
        super().__init__(estimate)
        every, tastes = (
            estimate.utility.with_attributes().attributes,
            estimate.parameters.coefficients,
        )
        worths = [one.utilities(tastes) for one in every]
        blocks = [  # a number or a feature stands against its least, and a level against the mean
            np.diff(worth)
            if one.levels is None or one.levels is FEATURE
            else worth - worth.mean(axis=1, keepdims=True)
            for one, worth in zip(every, worths, strict=True)
        ]
        total = np.sum([np.ptp(worth, axis=1, keepdims=True) for worth in worths], axis=0)
        words = [pair for one in every for pair in _words(one)]
        self.labels, self.opposites = [pair[0] for pair in words], [pair[1] for pair in words]
        self.worth = np.hstack(blocks) / (total + 1e-300)
        self.gap = self.worth - estimate.parameters.shares @ self.worth

    def _lists(self) -> Iterator[list[list[Mention]]]:
        for worth, gap in zip(self.worth, self.gap, strict=True):
            yield [
                [
                    Mention(self.labels[row], points(values[row]))
                    for row in top(score, _LISTED)
                    if score[row] >= 0.01
                ]
                for values, score in ((worth, worth), (gap, abs(gap)), (worth, -worth))
            ]

    def _traits(self) -> list[list[str]]:
        """What a segment feels more strongly than the rest comes before what it shrugs off."""
        stronger = (self.gap * self.worth > 0) & (abs(self.worth) >= 0.02)
        scores = abs(self.gap) * np.where(stronger, 1, 0.7)
        return [
            [
                self._trait(row, gap[row] > 0, strongly[row])
                for row in top(score, _LISTED)
                if score[row] >= 0.02
            ]
            for gap, strongly, score in zip(self.gap, stronger, scores, strict=True)
        ]

    def _trait(self, row: int, more: bool, strongly: bool) -> str:
        if strongly:
            return (self.labels if more else self.opposites)[row]
        return f"{'tolerates' if more else 'shrugs at'} {self.labels[row]}"

    def _relevance(self, apart: float) -> Floats:
        return (1 - apart) * self.worth + apart * self.gap

    def _figures(self, rows: Ints, apart: bool) -> tuple[list[list[str]], str]:
        caption = (
            "Each figure is the segment's points minus everybody's."
            if apart
            else "Each figure is the points that a feature adds to a product or takes away, out of "
            "100 between having every attribute at its worst and at its best."
        )
        values = (self.gap if apart else self.worth)[:MOST_SHOWN].T[rows]
        return [list(map(points, row)) for row in values], caption

    def _order(self, rows: Ints, shade: Floats) -> Ints:
        return np.argsort(rows)


def likings(estimate: Estimate) -> Likings:
    """Of items, or of levels where the model has attributes."""
    return ItemLikings(estimate) if estimate.utility.by_item else LevelLikings(estimate)


def listing(card: Portrait, between: str) -> list[str]:
    """A card's favourites, what sets it apart and what it avoids, each as one text."""
    lists = card.favourites, card.apart, card.avoids
    return [between.join(f"{label} ({figure})" for label, figure in some) for some in lists]


def picks_of(estimate: Estimate) -> str:
    """What a weight is a part of."""
    return "purchases" if estimate.design.kind == "purchases" else "first choices"


def _words(attribute: Attribute) -> list[tuple[str, str]]:
    """What to call each of its rows, and the opposite."""
    name = attribute.name
    if attribute.levels is None:
        return [(f"higher {name}", f"lower {name}")]
    if attribute.levels is FEATURE:
        return [(name, f"no {name}")]
    labels = [f"{name} {level}" if attribute.named else level for level in attribute.levels]
    return [(label, label[3:] if label.startswith("no ") else f"not {label}") for label in labels]
