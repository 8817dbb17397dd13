"""Summaries of segments that like the levels of attributes."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tastemix.analysis import worth as part_worths
from tastemix.analysis.distribution import averaged
from tastemix.arrays import Floats, Ints, bounds_of, top
from tastemix.fitted.estimate import Estimate
from tastemix.report import naming
from tastemix.report.naming import Trait
from tastemix.report.numbers import points
from tastemix.report.summaries.base import LISTED, Heat, Mention, Summaries
from tastemix.utility.grouping import FEATURE, Attribute

_SHRUG = "cares less about"  # which never opens a name, if anything else can
_NOTICEABLE = 0.02  # a difference that may name a segment, as a part of all the ranges


class LevelSummaries(Summaries):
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
                    for row in top(size, LISTED)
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


def _is_one_row(attribute: Attribute) -> bool:
    return attribute.levels is None or attribute.levels is FEATURE
