"""From scores to lists, a part of the people at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, group_sums, owners, take_groups
from tastemix.data import Data, Purchases, Rankings
from tastemix.errors import InputError
from tastemix.estimation.executors import on_all_cores
from tastemix.fitted.estimate import Estimate
from tastemix.fitted.tables import with_catalogue
from tastemix.learning.options import whole
from tastemix.recommend.best import NOTHING, best, filled
from tastemix.recommend.blend import Blend
from tastemix.recommend.habits import moments
from tastemix.recommend.pairs import find, keys
from tastemix.recommend.reasons import LIFT, Reasons
from tastemix.recommend.scorers import Blended, ByBlend, ByTaste, Scored, Tastes
from tastemix.recommend.stock import named

MOST_N = 1_000_000_000
_SCORES = 600_000  # people x items held at once
_ROWS = 2_000_000  # rows x segments in a part
_ENTRIES = 100_000  # in a part
_SHORT = 4  # lines; longer histories are too rarely equal to look for twins


@dataclass(frozen=True)
class Wishes:
    """What the lists should be like. `Fit.recommend` documents each option."""

    n: int
    repeats: bool
    by_lift: bool
    barred: Ints  # items

    @classmethod
    def checked(
        cls, estimate: Estimate, n: int, repeats: bool, only: Any, exclude: Any, by: str
    ) -> Self:
        if by not in ("score", "lift"):
            raise InputError(f"by must be 'score' or 'lift', not {by!r}.")
        if not isinstance(repeats, bool | np.bool_):
            raise InputError(f"repeats must be True or False, not {repeats!r}.")
        barred = np.zeros(len(estimate.items), bool)
        if only is not None:
            barred |= ~named(estimate, only, "only")
        if exclude is not None:
            barred |= named(estimate, exclude, "exclude")
        barred[
            [at for at in (estimate.utility.none, estimate.utility.anchor) if at is not None]
        ] = True
        n = min(whole("n", n, 1, MOST_N), len(barred))
        return cls(n, bool(repeats), by == "lift", np.flatnonzero(barred))


class Recommender:
    """A model laid out for making lists. It keeps no state, so threads can share it."""

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self._reasons = estimate, Reasons(estimate)
        self._usual = estimate.usual
        blend = estimate.part(Blend)
        self._model = (
            Tastes(estimate, self._reasons)
            if blend is None
            else Blended(estimate, blend, self._reasons)
        )

    def parts(self, people: Iterable[Data], wishes: Wishes) -> Iterator[pl.DataFrame]:
        """At least one frame. Each holds whole lists, and people come in order."""
        pieces = chain.from_iterable(self._pieces(data, wishes.n) for data in people)
        return on_all_cores(partial(self._part, wishes=wishes), pieces)

    def both_lists(self, data: Purchases, n: int) -> tuple[Ints, Ints]:
        """(people, n) items, or -1: the lists without and with repeats, from one scoring."""

        def blocks(piece: Data) -> list[tuple[Ints, Ints]]:
            scored, found = self._scored(piece, onwards=False), []
            for rows in self._blocks(piece):
                scores = scored.scores(rows)
                anything = best(scores, n)
                scores[scored.had.of(rows)] = 0
                found.append((best(scores, n), anything))
            return found

        new, anything = zip(*chain(*on_all_cores(blocks, self._pieces(data, n))), strict=True)
        return np.concatenate(new), np.concatenate(anything)

    def _pieces(self, data: Data, n: int) -> Iterable[Data]:
        count, bounds = len(data.people), data.person_bounds
        step = _ROWS // (n * max(self.estimate.segments, 8))
        step = max(min(step, 100 * _SCORES // len(self._usual)), 1)
        if count <= step and bounds[-1] <= _ENTRIES:
            return [data]
        cuts = bounds.searchsorted(np.arange(_ENTRIES, bounds[-1], _ENTRIES))
        cuts = np.unique(np.concatenate([cuts, np.arange(0, count, step), [count]]))
        return (data.take(np.arange(*ends)) for ends in pairwise(cuts))

    def _blocks(self, data: Data) -> Iterator[slice]:
        room = _SCORES / len(self._usual)
        # Every block reads the whole model, so over a vast catalogue it takes more room.
        step = int(max(room, min(8 * room, 16), 1))
        return (slice(first, first + step) for first in range(0, max(len(data.people), 1), step))

    def _scored(self, data: Data, onwards: bool) -> Scored:
        if isinstance(self._model, Tastes):
            return ByTaste(self._model, data, onwards)
        assert isinstance(data, Purchases)
        return ByBlend(self._model, data)

    def _part(self, data: Data, wishes: Wishes) -> pl.DataFrame:
        """People with equal histories share a list."""
        if self.estimate.design.covariates is None and (twins := _twins(data)):
            firsts, like = twins
            person, table = self._lists(data.take(firsts), wishes)
            bounds, rows = take_groups(person.searchsorted(np.arange(len(firsts) + 1)), like)
            person, table = owners(bounds), table[rows]
        else:
            person, table = self._lists(data, wishes)
        return table.insert_column(0, data.people.take(person).alias("person"))

    def _lists(self, data: Data, wishes: Wishes) -> tuple[Ints, pl.DataFrame]:
        """Each row's person, and its other columns."""
        onwards = self.estimate.design.kind == Rankings.kind and not wishes.repeats
        scored = self._scored(data, onwards)
        blocks = [self._block(scored, rows, wishes, onwards) for rows in self._blocks(data)]
        person, place, item, score, lift = map(np.concatenate, zip(*blocks, strict=True))
        reason = scored.reasons(person, item)
        if isinstance(scored, ByTaste):
            reason[lift < LIFT] = Reasons.POPULAR
        if wishes.repeats:
            reason[find(keys(*scored.had), keys(person, item)) >= 0] = Reasons.HAD
        columns = {
            "rank": place + 1,
            "item": self.estimate.items.take(item),
            "score": score,
            "lift": lift,
            "reason": self._reasons.words(reason),
        }
        return person, with_catalogue(self.estimate, pl.DataFrame(columns), item)

    def _block(
        self, scored: Scored, rows: slice, wishes: Wishes, onwards: bool
    ) -> tuple[Ints, Ints, Ints, Floats, Floats]:
        """The person, place, item, score and lift of each row of these people's lists."""
        scores, usual = scored.scores(rows), self._usual
        had = usual_had = np.zeros(len(scores))
        if not wishes.repeats:
            cells = scored.had.of(rows)
            had, usual_had = (
                np.bincount(cells[0], values, len(scores)).astype(np.float64)
                for values in (scores[cells], usual[cells[1]])
            )
            scores[cells] = 0
        left = scores.sum(axis=1).astype(np.float64)
        scores[:, wishes.barred] = 0
        order = scores / usual * (scores > np.float64(NOTHING)) if wishes.by_lift else scores
        row, place, item = filled(best(order, wishes.n))
        score = scores[row, item].astype(np.float64)
        # Lift compares chances among the items that are open to the person.
        lift = score / usual[item] * (np.maximum(1 - usual_had[row], 1e-15) / left[row])
        total = left if onwards else left + had
        return row + rows.start, place, item, score / total[row], lift


def _twins(data: Data) -> tuple[Ints, Ints] | None:
    """The first person with each history, and which of those each person is like."""
    if not isinstance(data, Purchases) or not 1_000 < len(data.item) <= _SHORT * len(data.people):
        return None
    time, person = moments(data), owners(data.line_bounds)
    since = time - time[data.line_bounds[person]]  # only a person's gaps in time count
    lines = pl.DataFrame({"item": data.item, "count": data.count, "since": since})
    histories = group_sums(data.line_bounds, lines.hash_rows().to_numpy())
    _, first, like = np.unique(histories, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[like]
