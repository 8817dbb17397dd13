"""What each segment likes, what sets it apart and what it avoids, and the name that follows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tastemix.analysis import worth as part_worths
from tastemix.analysis.distribution import averaged
from tastemix.arrays import Bools, Floats, Ints, bounds_of, top
from tastemix.fitted import tables
from tastemix.fitted.estimate import Estimate
from tastemix.report import naming
from tastemix.report.naming import Trait
from tastemix.report.numbers import percent, points, times
from tastemix.utility.grouping import FEATURE, Attribute

MOST_SHOWN = 100  # segments on a page
_LISTED = 3  # entries in each list of a card
_ROWS = 30  # of the heat map, unless there are more segments than that
_SHRUG = "cares less about"  # which never opens a name, if anything else can
_NOTICEABLE = 0.02  # a difference that may name a segment, as a part of all the ranges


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
    shown: Bools  # not an anchored MaxDiff's threshold, nor a level that the data leaves unbounded

    def __init__(self, estimate: Estimate) -> None:
        self.estimate = estimate

    @abstractmethod
    def _lists(self) -> Iterator[list[list[Mention]]]:
        """Each segment's favourites, what sets it apart, and what it avoids."""

    @abstractmethod
    def _traits(self) -> list[list[Trait]]:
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
        return naming.named(self._traits())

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
        by_turns = by_turns[self.shown[by_turns] | ~self.shown.any()]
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
        self.shown = np.arange(len(self.labels)) != estimate.utility.anchor

    @cached_property
    def _distinctive(self) -> list[Ints]:
        every = tables.distinctive(self.estimate, 2 * _LISTED)
        return [items[items != self.estimate.utility.anchor] for items in every]

    def _lists(self) -> Iterator[list[list[Mention]]]:
        weights = self.estimate.weights
        overall = self.estimate.parameters.shares @ weights
        for weight, lift, apart in zip(weights, self.lift, self._distinctive, strict=True):
            liked = top(weight * self.shown, min(_LISTED, self.shown.sum()))
            shunned = np.sqrt(overall) * -np.log(np.maximum(lift, 0.05)) * (lift < 0.9)
            if len(weights) == 1:
                shunned = 1 - weight
            shunned[liked] = shunned[~self.shown] = 0
            avoided = [item for item in top(shunned, _LISTED) if shunned[item] > 0]
            avoided.sort(key=lift.__getitem__)
            apart = apart[top(lift[apart[:_LISTED]], _LISTED)]
            write, figures = (times, lift) if len(weights) > 1 else (percent, weight)
            yield [
                [Mention(self.labels[i], percent(weight[i])) for i in liked],
                [Mention(self.labels[i], times(lift[i])) for i in apart],
                [Mention(self.labels[i], write(figures[i])) for i in avoided],
            ]

    def _traits(self) -> list[list[Trait]]:
        names = [[self.estimate.item_names[item] for item in items] for items in self._distinctive]
        return [[Trait("", f"item {x}" if x.isdigit() else x) for x in row] for row in names]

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
    """Liking is a mean part-worth, on the scale of importance: a taste's ranges sum to 1."""

    def __init__(self, estimate: Estimate) -> None:
        super().__init__(estimate)
        self.utility = utility = estimate.utility.with_attributes()

        def rows(tastes: Floats) -> Floats:
            """A number or a feature stands against its least, and a level against the mean."""
            blocks = zip(utility.attributes, part_worths.zero_centred(utility, tastes), strict=True)
            return np.hstack([np.diff(block) if _is_one_row(a) else block for a, block in blocks])

        means = averaged(estimate, rows)(estimate.parameters) / (100 * len(utility.attributes))
        labels = [naming.row_labels(one) for one in utility.attributes]
        self.labels = [label for some in labels for label in some]
        self.bounds = bounds_of(np.array([len(some) for some in labels]))
        self.shown = np.isfinite(means[0])
        self.worth, self.gap = np.nan_to_num(means[1:]), np.nan_to_num(means[1:] - means[0])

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

    def _traits(self) -> list[list[Trait]]:
        """One for each attribute at most, so that a name does not say the same thing twice."""
        importance = np.nan_to_num(part_worths.mean_importances(self.estimate)) / 100
        every = []
        for k, minded in enumerate(importance[1:] - importance[0]):
            found = [
                max(self._candidates(one, self.worth[k, a:b], self.gap[k, a:b], more))
                for one, (a, b), more in zip(
                    self.utility.attributes, pairwise(self.bounds), minded, strict=True
                )
            ]
            traits = [trait for size, trait in sorted(found)[::-1] if size >= _NOTICEABLE]
            first = [trait for trait in traits if trait.verb != _SHRUG][:1]
            every.append(list(dict.fromkeys(first + traits)))
        return every

    def _candidates(
        self, attribute: Attribute, worth: Floats, gap: Floats, minded: float
    ) -> Iterator[tuple[float, Trait]]:
        """What could be said of an attribute, and how much it would say.

        What a segment wants says more than what it avoids, and that more than what it shrugs off.
        """
        name = naming.spoken(attribute)
        if attribute is self.utility.likely_price:
            amounts = np.array(attribute.amounts or [1])
            rise = gap[amounts.argmax()] - gap[amounts.argmin()] * (len(amounts) > 1)
            yield abs(rise), Trait("less price-sensitive" if rise > 0 else "price-sensitive", "")
            return
        yield -0.7 * minded, Trait(_SHRUG, name)
        if attribute.levels is None:
            traits = [(Trait("wants", f"more {name}"), Trait("wants", f"less {name}"))]
        elif attribute.levels is FEATURE:
            traits = [(Trait("wants", name), Trait("avoids", name))]
        else:
            phrases = naming.level_phrases(attribute, self.utility.attributes)
            traits = [(Trait("prefers", level), naming.avoiding(level)) for level in phrases]
        for (liking, dislike), own, apart in zip(traits, worth, gap, strict=True):
            if own * apart > 0 and abs(own) >= _NOTICEABLE:
                yield (apart, liking) if own > 0 else (-0.8 * apart, dislike)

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


def _is_one_row(attribute: Attribute) -> bool:
    return attribute.levels is None or attribute.levels is FEATURE
