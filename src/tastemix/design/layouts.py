"""How each kind of design is laid out in its file, and what balance means for it."""

from collections.abc import Callable

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.design.conjoint import overlap_of
from tastemix.design.maxdiff import pair_counts, position_counts
from tastemix.design.result import Design, span


class MaxDiffDesign(Design):
    """A row for each set."""

    _alternative = "item"

    @property
    def _worst(self) -> bool:
        return self._codes.shape[2] > 2  # of two, the worst is whichever is left

    def to_frame(self) -> pl.DataFrame:
        places = np.concatenate(self._codes[..., 0]).T + 1
        items = {f"Item{place}": column for place, column in enumerate(places, 1)}
        return pl.DataFrame(self._numbering("Version", "Set") | items)

    def labels(self) -> pl.DataFrame:
        labels = [label for _, label in self._levels.pairs]
        return pl.DataFrame({"item": range(1, len(labels) + 1), "label": labels})

    def _balance(self) -> list[str]:
        count, versions = len(self._banned), self._codes[..., 0]
        allowed = ~(self._banned | np.eye(count, dtype=bool))
        tallies: dict[str, Callable[[Ints], Floats]] = {
            "Showings of each item": lambda sets: position_counts(sets, count).sum(axis=1),
            "Meetings of each permitted pair": lambda sets: pair_counts(sets, count)[allowed],
            "Showings of each item in each position": lambda sets: position_counts(sets, count),
        }
        return [
            f"{what}: {span([(t.min(), t.max()) for t in map(tally, versions)])} in a "
            f"version, {span(tally(np.concatenate(versions)))} overall."
            for what, tally in tallies.items()
        ]


class ConjointDesign(Design):
    """A row for each concept."""

    _alternative = "concept"

    def to_frame(self) -> pl.DataFrame:
        numbers = (self._codes - self._levels.starts[:-1] + 1).reshape(-1, self._codes.shape[-1])
        names = [f"Att {number} - {name}" for number, name in enumerate(self._levels.labels, 1)]
        columns = dict(zip(names, numbers.T, strict=True))
        return pl.DataFrame(self._numbering("Version", "Task", "Concept") | columns)

    def labels(self) -> pl.DataFrame:
        rows = [
            (attribute, level, label)
            for attribute, labels in self._levels.labels.items()
            for level, label in enumerate(labels, 1)
        ]
        return pl.DataFrame(rows, ["attribute", "level", "label"], orient="row")

    def _balance(self) -> list[str]:
        starts = self._levels.starts
        counts = np.array([np.bincount(v.ravel(), minlength=starts[-1]) for v in self._codes])
        parts = np.split(counts, starts[1:-1], axis=1)
        overlap = overlap_of(np.concatenate(self._codes), self._levels.sizes)
        return [
            *(
                f"Showings of each level of {name}: {span(part)} in a version, "
                f"{span(part.sum(axis=0))} overall."
                for name, part in zip(self._levels.labels, parts, strict=True)
            ),
            f"Overlap: {overlap:z.2f}, where 0 is the least possible and 1 is a random design's.",
        ]
