"""Summaries of segments that like items."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import polars as pl

from tastemix.analysis import scores
from tastemix.analysis.distribution import averaged
from tastemix.analysis.simulator import Market
from tastemix.arrays import Floats, Ints, top
from tastemix.fitted import tables
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.non_products import find_non_products
from tastemix.report.exhibits import MOST_DETAILED
from tastemix.report.naming import Trait
from tastemix.report.numbers import percent, score, times
from tastemix.report.summaries.base import LISTED, Heat, Mention, Summaries
from tastemix.report.vocabulary import SHOP, vocabulary_of

_LARGE = 500  # items
_SHUNNED = 0.9  # the lift below which a segment may be said to avoid an item


class ItemSummaries(Summaries):
    """Liking is in one measure, which the overall ranking shares, and distinctiveness is its lift.

    The measure is an item's part of the purchases or of the first choices, or its score where
    people saw a few items at a time or ranked them all. `votes` are counted first choices.
    """

    def __init__(self, estimate: Estimate, votes: Floats | None = None) -> None:
        super().__init__(estimate)
        self.labels, self.words, self._votes = estimate.item_labels, vocabulary_of(estimate), votes
        self.shown = np.arange(len(self.labels)) != estimate.utility.anchor
        if self.words is SHOP:
            self.charges = np.flatnonzero(
                find_non_products(estimate.items.values, estimate.catalogue)
            )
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
        return tables.distinctive(self.estimate, 2 * LISTED)

    def _lists(self) -> Iterator[list[list[Mention]]]:
        # Most narrow segments lack the best sellers, so that says nothing of any one of them.
        usual = np.median(self.lift, axis=0) if len(self.lift) > MOST_DETAILED // 2 else 1
        telling = (usual > 0.5) & (len(self.lift) <= MOST_DETAILED)
        for liking, lift, apart in zip(self.liking, self.lift, self._distinctive, strict=True):
            liked = top(liking * self.shown, min(LISTED, self.shown.sum()))
            shunned = np.sqrt(self.overall) * -np.log(np.maximum(lift, 0.05))
            shunned *= (lift < _SHUNNED) & telling
            if len(self.lift) == 1:
                shunned = 1 / (1 + liking)
            shunned[liked] = shunned[~self.shown] = 0
            avoided = [item for item in top(shunned, LISTED) if shunned[item] > 0]
            avoided.sort(key=lift.__getitem__)
            apart = apart[lift[apart] > 1 / _SHUNNED][:LISTED]
            write, figures = (times, lift) if len(self.lift) > 1 else (self.write, liking)
            yield [
                [Mention(self.labels[i], self.write(liking[i])) for i in liked],
                [Mention(self.labels[i], times(lift[i])) for i in apart[top(lift[apart], LISTED)]],
                [Mention(self.labels[i], write(figures[i])) for i in avoided],
            ]

    @cached_property
    def categories(self) -> tuple[list[str], Ints] | None:
        """Their names, and each item's position among them, or past the end if it has none."""
        catalogue = self.estimate.catalogue
        if catalogue is None or "category" not in catalogue:
            return None
        names = catalogue["category"].cast(pl.String)
        known = names.drop_nulls().unique().sort()
        return known.to_list(), names.cast(pl.Enum(known)).to_physical().fill_null(
            len(known)
        ).to_numpy().astype(int)

    def _traits(self) -> list[list[Trait]]:
        """In a large catalogue no one product speaks for a segment, so its categories do."""
        if (
            len(self.labels) > _LARGE
            and self.categories
            and len(self.categories[0]) > len(self.liking)
        ):
            kinds, kind = self.categories
            kinds = [name.lower() if name.isupper() else name for name in kinds]
            weights = np.array(
                [
                    np.bincount(kind, row * self.shown, len(kinds))[: len(kinds)]
                    for row in self.estimate.weights
                ]
            )
            usual = self.estimate.parameters.shares @ weights + 1e-300
            apart = np.sqrt(weights) * np.log(np.maximum(_SHUNNED * weights / usual, 1))
            return [
                [Trait("", kinds[at]) for at in top(row, LISTED) if row[at] > 0] for row in apart
            ]
        return [[Trait("", self._spoken(item)) for item in items] for items in self._distinctive]

    def _runners_up(self, segment: int) -> list[str]:
        """By the taste for every place, as a ballot's first choices say little of its second."""
        parameters = self.estimate.parameters
        taste = parameters.places.plain(self.estimate.log_weights)[segment]
        listed = np.flatnonzero(self.shown)
        return [self._spoken(item) for item in listed[top(taste[listed], 2 * LISTED)]]

    def _spoken(self, item: int) -> str:
        name = self.estimate.item_names[item]
        return f"item {name}" if name.isdigit() else name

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
        # In a large catalogue one staple would leave all the rest white.
        shade = self.liking.T[rows] ** (0.5 if len(self.labels) > _LARGE else 1)
        measure = "score in the " if self.scored else "part of the "
        caption = f"Each figure is the {item}'s {measure}{segment}"
        caption += "." if self.scored else f"'s {self.words.picks}."
        return Heat(labels, self.liking.T[rows], self.write, shade, caption)
