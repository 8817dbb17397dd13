"""From scores to lists, a part of the people at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, group_sums, owners, take_groups
from tastemix.data import Data, Purchases, Rankings
from tastemix.estimation.executors import on_all_cores
from tastemix.recommend.assortment import Shelf
from tastemix.recommend.filters import ListOptions
from tastemix.recommend.keys import find, keys
from tastemix.recommend.orders import times_of
from tastemix.recommend.ranker.weights import Ranker
from tastemix.recommend.reasons import LIFT, Reasons
from tastemix.recommend.scorers import Baseline, ByRanker, ByTaste, Ranked, Scored, Tastes
from tastemix.recommend.top_k import NOTHING, filled, top_k

_SCORES = 600_000  # people x items held at once
_ROWS = 2_000_000  # rows x segments in a part
_ENTRIES = 100_000  # in a part
_SHORT = 4  # lines; longer histories are too rarely equal to look for twins


class PersonalLists:
    """A model laid out for making lists. It keeps no state, so threads can share it."""

    def __init__(self, shelf: Shelf, ranker: Ranker | None) -> None:
        self.estimate, self._shelf, self._reasons = shelf.estimate, shelf, Reasons(shelf)
        self._model = (
            Tastes(self.estimate, self._reasons)
            if ranker is None
            else Ranked(self.estimate, ranker, self._reasons)
        )

    def parts(self, data: Data, options: ListOptions) -> Iterator[pl.DataFrame]:
        """At least one frame. Each holds whole lists, and people come in order."""
        return on_all_cores(partial(self._part, options=options), self._pieces(data, options.n))

    def both_lists(self, data: Purchases, n: int) -> tuple[Ints, Ints]:
        """(people, n) items, or -1: the lists without and with repeats, from one scoring."""

        def blocks(piece: Data) -> list[tuple[Ints, Ints]]:
            scored, found = self._scored(piece, onwards=False), []
            for rows in self._blocks(piece):
                scores = scored.scores(rows)
                scores[:, self._shelf.non_products] = 0
                anything = top_k(scores, n)
                scores[scored.had.of(rows)] = 0
                found.append((top_k(scores, n), anything))
            return found

        new, anything = zip(*chain(*on_all_cores(blocks, self._pieces(data, n))), strict=True)
        return np.concatenate(new), np.concatenate(anything)

    def _pieces(self, data: Data, n: int) -> Iterable[Data]:
        count, bounds = len(data.people), data.person_bounds
        step = _ROWS // (n * max(self.estimate.segments, 8))
        step = max(min(step, 100 * _SCORES // self._shelf.sold), 1)
        if count <= step and bounds[-1] <= _ENTRIES:
            return [data]
        cuts = bounds.searchsorted(np.arange(_ENTRIES, bounds[-1], _ENTRIES))
        cuts = np.unique(np.concatenate([cuts, np.arange(0, count, step), [count]]))
        return (data.take(np.arange(*ends)) for ends in pairwise(cuts))

    def _blocks(self, data: Data) -> Iterator[slice]:
        room = _SCORES / self._shelf.sold
        # Every block reads the whole model, so over a vast catalogue it takes more room.
        step = int(max(room, min(8 * room, 16), 1))
        return (slice(first, first + step) for first in range(0, max(len(data.people), 1), step))

    def _scored(self, data: Data, onwards: bool) -> Scored:
        if isinstance(self._model, Tastes):
            return ByTaste(self._model, data, onwards)
        assert isinstance(data, Purchases)
        return ByRanker(self._model, data)

    def _part(self, data: Data, options: ListOptions) -> pl.DataFrame:
        """People with equal histories share a list."""
        if self.estimate.design.covariates is None and (twins := _twins(data)):
            firsts, like = twins
            person, table = self._lists(data.take(firsts), options)
            bounds, rows = take_groups(person.searchsorted(np.arange(len(firsts) + 1)), like)
            person, table = owners(bounds), table[rows]
        else:
            person, table = self._lists(data, options)
        return table.insert_column(0, data.people.take(person).alias("person"))

    def _lists(self, data: Data, options: ListOptions) -> tuple[Ints, pl.DataFrame]:
        """Each row's person, and its other columns."""
        onwards = self.estimate.design.kind == Rankings.kind and not options.repeats
        scored = self._scored(data, onwards)
        blocks = [self._block(scored, rows, options, onwards) for rows in self._blocks(data)]
        person, place, item, score, lift = map(np.concatenate, zip(*blocks, strict=True))
        reason, sold = self._reasons.goes_with(item), item < self._shelf.sold
        reason[sold] = scored.reasons(person[sold], item[sold])
        if isinstance(scored, ByTaste):
            reason[sold & (lift < LIFT)] = Reasons.POPULAR
        if options.repeats:
            reason[find(keys(*scored.had), keys(person, item)) >= 0] = Reasons.HAD
        columns = {
            "rank": place + 1,
            "item": self._shelf.labels.take(item),
            "score": score,
            "lift": lift,
            "reason": self._reasons.words(reason),
        }
        return person, self._shelf.described(pl.DataFrame(columns), item)

    def _block(
        self, scored: Scored, rows: slice, options: ListOptions, onwards: bool
    ) -> tuple[Ints, Ints, Ints, Floats, Floats]:
        """The person, place, item, score and lift of each row of these people's lists."""
        shelf, scores, baseline = self._shelf, scored.scores(rows), scored.baseline
        cells = scored.had.of(rows)
        novelty = np.ones(len(scores)) if options.repeats else scored.novelty[rows]
        unsold = shelf.unsold_scores(scores, options.unsold, cells) if len(options.unsold) else None
        had = usual_had = np.zeros(len(scores))
        if not options.repeats:
            had, usual_had = (
                np.bincount(cells[0], values, len(scores)).astype(np.float64)
                for values in (scores[cells], baseline.at(novelty[cells[0]], cells[1]))
            )
            scores[cells] = 0
        left = scores.sum(axis=1).astype(np.float64)
        scores[:, options.barred] = 0
        if unsold is not None:
            scores, shares = (
                np.hstack([scores, unsold]),
                shelf.unsold_share[options.unsold - shelf.sold],
            )
            baseline = Baseline._make(np.append(chances, shares) for chances in baseline)
        order = scores
        if options.by_lift:
            usual = baseline.at(novelty[:, None], np.arange(scores.shape[1]))
            order = scores / usual * (scores > np.float64(NOTHING))
        row, place, column = filled(top_k(order, options.n))
        score = scores[row, column].astype(np.float64)
        # Lift compares chances among the items that are open to the person.
        lift = score / baseline.at(novelty[row], column)
        lift *= np.maximum(1 - usual_had[row], 1e-15) / np.where(left > 0, left, had)[row]
        total = left if onwards else left + had
        return (
            row + rows.start,
            place,
            shelf.items_of(column, options.unsold),
            np.minimum(score / total[row], 1),
            lift,
        )


def _twins(data: Data) -> tuple[Ints, Ints] | None:
    """The first person with each history, and which of those each person is like."""
    if not isinstance(data, Purchases) or not 1_000 < len(data.item) <= _SHORT * len(data.people):
        return None
    time, person = times_of(data), owners(data.line_bounds)
    since = time - time[data.line_bounds[person]]  # only a person's gaps in time count
    lines = pl.DataFrame({"item": data.item, "count": data.count, "since": since})
    histories = group_sums(data.line_bounds, lines.hash_rows().to_numpy())
    _, first, like = np.unique(histories, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[like]
