"""What each segment likes, what sets it apart and what it avoids, and the name that follows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tastemix.analysis import scores
from tastemix.analysis import worth as part_worths
from tastemix.analysis.distribution import averaged
from tastemix.analysis.simulator import Market
from tastemix.arrays import Bools, Floats, Ints, bounds_of, top
from tastemix.fitted import tables
from tastemix.fitted.estimate import Estimate
from tastemix.recommend.assortment import Assortment
from tastemix.report import naming
from tastemix.report.exhibits import MOST_DETAILED
from tastemix.report.naming import Trait
from tastemix.report.numbers import percent, points, score, times
from tastemix.report.vocabulary import SHOP, vocabulary_of
from tastemix.utility.grouping import FEATURE, Attribute

MOST_SHOWN = 100  # segments on a page
_LISTED = 3  # entries in each list of a card
_ROWS = 30  # of the heat map
_SHUNNED = 0.9  # the lift below which a segment may be said to avoid an item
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
    values: Floats
    write: Callable[[float], str]
    shade: Floats  # which rises with the value, up to 1; below 0 for a dislike
    caption: str


class Likings(ABC):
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
        relevance = self._relevance(apart)[:MOST_DETAILED] * self.shown
        by_turns = np.array([top(abs(row), _ROWS) for row in relevance]).T.ravel()
        by_turns = by_turns[self.shown[by_turns] | ~self.shown.any()]
        rows = np.array(list(dict.fromkeys(by_turns.tolist()))[:_ROWS])
        heat = self._heat(rows[self._order(rows, relevance[:, rows].T)], apart > 0.5)
        return heat._replace(shade=heat.shade / (abs(heat.shade[:, :MOST_DETAILED]).max() + 1e-300))

    def _order(self, rows: Ints, shade: Floats) -> Ints:
        return np.lexsort((-shade.max(axis=1), shade.argmax(axis=1)))


class ItemLikings(Likings):
    """Liking is in one measure, which the overall ranking shares, and distinctiveness is its lift.

    The measure is an item's part of the purchases or of the first choices, or its score where
    people saw a few items at a time or ranked them all. `votes` are counted first choices.
    """

    def __init__(self, estimate: Estimate, votes: Floats | None = None) -> None:
        super().__init__(estimate)
        self.labels, self.words, self._votes = estimate.item_labels, vocabulary_of(estimate), votes
        self.shown = np.arange(len(self.labels)) != estimate.utility.anchor
        if self.words is SHOP:
            self.charges = (estimate.part(Assortment) or Assortment.of(estimate, None)).non_products
            self.shown[self.charges] = False
        from_the_top = estimate.design.unranked == "worse" or estimate.model.stops
        self.scored = bool(estimate.settings) and not from_the_top and self.words is not SHOP
        self.write = score if self.scored else percent
        measure = f"parts of a {self.words.segment}'s {self.words.picks}"
        self.legend = (
            f"Favourites are given as {'scores' if self.scored else measure}. A figure such as "
            f"2\N{MULTIPLICATION SIGN} means twice as liked as by {self.words.people} in general."
        )

    @cached_property
    def _measured(self) -> Floats:
        """(1 + segments, items), with everybody first."""
        estimate = self.estimate
        if self.scored:
            every = np.zeros((1 + estimate.segments, len(self.labels)))
            means = averaged(estimate, partial(scores.scored, estimate))(estimate.parameters)
            every[:, estimate.utility.listed(len(self.labels))] = means
            return every
        if self._votes is not None:
            votes = np.vstack([self._votes.sum(axis=0), self._votes])
            return np.asarray(votes / (votes.sum(axis=1, keepdims=True) + 1e-300))
        if estimate.model.personal:
            return averaged(estimate, Market(estimate).picks)(estimate.parameters)
        return np.vstack([estimate.usual, estimate.weights])

    @property
    def overall(self) -> Floats:
        """(items,)"""
        return self._measured[0]

    @property
    def liking(self) -> Floats:
        """(segments, items)"""
        return self._measured[1:]

    @cached_property
    def lift(self) -> Floats:
        """(segments, items)"""
        return self.liking / (self.overall + 1e-300)

    @cached_property
    def _distinctive(self) -> list[Ints]:
        every = tables.distinctive(self.estimate, 2 * _LISTED + len(self.charges))
        return [items[self.shown[items]][: 2 * _LISTED] for items in every]

    def _lists(self) -> Iterator[list[list[Mention]]]:
        # Among many narrow segments, most lack the best sellers, so that says nothing of any one.
        usual = np.median(self.lift, axis=0) if len(self.lift) > 3 else 1
        for liking, lift, apart in zip(self.liking, self.lift, self._distinctive, strict=True):
            liked = top(liking * self.shown, min(_LISTED, self.shown.sum()))
            shunned = np.sqrt(self.overall) * -np.log(np.maximum(lift, 0.05))
            shunned *= (lift < _SHUNNED) & (usual > 0.5)
            if len(self.lift) == 1:
                shunned = 1 / (1 + liking)
            shunned[liked] = shunned[~self.shown] = 0
            avoided = [item for item in top(shunned, _LISTED) if shunned[item] > 0]
            avoided.sort(key=lift.__getitem__)
            apart = apart[lift[apart] > 1 / _SHUNNED][:_LISTED]
            write, figures = (times, lift) if len(self.lift) > 1 else (self.write, liking)
            yield [
                [Mention(self.labels[i], self.write(liking[i])) for i in liked],
                [Mention(self.labels[i], times(lift[i])) for i in apart[top(lift[apart], _LISTED)]],
                [Mention(self.labels[i], write(figures[i])) for i in avoided],
            ]

    def _traits(self) -> list[list[Trait]]:
        names = [[self.estimate.item_names[item] for item in items] for items in self._distinctive]
        return [[Trait("", f"item {x}" if x.isdigit() else x) for x in row] for row in names]

    def _relevance(self, apart: float) -> Floats:
        """A geometric mean of the weight and the score that `tables.distinctive` ranks by."""
        liking, lift = self.liking[:MOST_DETAILED], self.lift[:MOST_DETAILED]
        return liking ** (1 - apart / 2) * (np.log(np.maximum(lift, 1)) + 1e-6) ** apart

    def _heat(self, rows: Ints, apart: bool) -> Heat:
        labels, item, segment = [self.labels[i] for i in rows], self.words.item, self.words.segment
        if apart:
            lift = self.lift.T[rows]
            caption = (
                f"Each figure compares the {segment}'s liking for the {item} with everybody's."
            )
            return Heat(
                labels,
                lift,
                times,
                np.where(lift < 1, (lift - 1) / 2, np.log(lift.clip(1))),
                caption,
            )
        measure = "score in the " if self.scored else "part of the "
        caption = f"Each figure is the {item}'s {measure}{segment}"
        caption += "." if self.scored else f"'s {self.words.picks}."
        return Heat(labels, self.liking.T[rows], self.write, self.liking.T[rows], caption)


class LevelLikings(Likings):
    """Liking is a mean part-worth, on the scale of importance: a taste's ranges sum to 1."""

    legend = (
        "Figures are the points that a feature adds to a product or takes away, out of 100. What "
        "sets a segment apart is its gap from everybody."
    )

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
                    for row in top(size, _LISTED)
                    if size[row] >= 0.01
                ]
                for values, size in ((worth, worth), (gap, abs(gap)), (worth, -worth))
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

    def _heat(self, rows: Ints, apart: bool) -> Heat:
        caption = (
            "Each figure is the segment's points minus everybody's."
            if apart
            else "Each figure is the points that a feature adds to a product or takes away, out of "
            "100 between having every attribute at its worst and at its best."
        )
        values = (self.gap if apart else self.worth).T[rows]
        return Heat([self.labels[row] for row in rows], values, points, values, caption)

    def _order(self, rows: Ints, shade: Floats) -> Ints:
        return np.argsort(rows)


def likings(estimate: Estimate) -> Likings:
    """Of items, or of levels where the model has attributes."""
    return ItemLikings(estimate) if estimate.utility.by_item else LevelLikings(estimate)


def listing(card: Portrait, between: str) -> list[str]:
    """A card's favourites, what sets it apart and what it avoids, each as one text."""
    lists = card.favourites, card.apart, card.avoids
    return [between.join(f"{label} ({figure})" for label, figure in some) for some in lists]


def _is_one_row(attribute: Attribute) -> bool:
    return attribute.levels is None or attribute.levels is FEATURE
