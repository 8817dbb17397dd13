"""The questions in a wide table that could be rankings, judged by the shape of their answers.

Ratings repeat within a row, tick boxes keep one order, and display orders say so in their names.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Floats, owners
from tastemix.readers.grids import repeats, split_lists, stack, vote_marks
from tastemix.readers.groups import RANK_WORDS, Group, by_number, by_stem, names_places
from tastemix.readers.ranks import parse_ranks
from tastemix.readers.table import Cells, Table
from tastemix.readers.values import is_missing, words

SAMPLE = 1_000  # rows, spread over the table, that are enough to tell
SURE, LIKELY, POSSIBLE = 2, 1, 0  # a question that is only possible is read only on request

_MOST = 0.7  # of rows must be in good order: real ballots have spoiled ones among them
_NOT_ANSWERS = re.compile(r"(^|[-_ ])(DO|TEXT)($|[-_])|(?i:display order|viewing order)")


class Question(NamedTuple):
    name: str
    code: str
    columns: list[str]
    labels: list[str]
    cells: str  # "ranks", "items" or "list"
    belief: int
    separator: str = ""


class Survey:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.given = [table.column(name, "columns") for name in table.options.get("columns", ())]
        roles = [
            table.usual(r) or ""
            for r in ("person", "task", "weight")
            if r == "person" or r in table.options
        ]
        self.columns = self.given or [c for c in table.others(roles) if not _NOT_ANSWERS.search(c)]
        rows = (
            table.frame.select(pl.Series(table.frame[c]) for c in self.columns)
            if self.columns
            else table.frame
        )
        if len(rows) > SAMPLE:
            rows = rows[np.random.default_rng(0).choice(len(rows), SAMPLE, replace=False)]
        self.cells = {column: Cells.of(rows[column]) for column in self.columns}
        self.ranks = {name: parse_ranks(c.values).take(c.codes) for name, c in self.cells.items()}

    def questions(self) -> Iterator[Question]:
        numbered = list(by_number(self.table, self.columns))
        stems = list(by_stem(self.table, self.columns))
        if self.given:
            numbered, stems = (
                [g for g in groups if len(g.columns) == len(self.given)]
                for groups in (numbered, stems)
            )
        places: set[str] = set()
        for group in numbered:
            worded = names_places(self.table, group)
            belief = self._as_places(group.columns, worded)
            places.update(group.columns if worded else ())
            yield Question(*group, "items", belief)
        for group in stems + numbered:
            if self._holds_ranks(group.columns):
                belief = (
                    POSSIBLE if places.issuperset(group.columns) else self._as_ranks(group.columns)
                )
                yield Question(*group, "ranks", belief)
        grouped = places | {c for g in stems if self._is_grid(g) for c in g.columns}
        yield from self._plain([c for c in self.columns if c not in grouped])
        for column in self.columns if len(self.given) < 2 else ():
            yield from self._as_list(column)

    def _is_grid(self, group: Group) -> bool:
        """Whether columns are one question's, as opposed to items that happen to start alike."""
        first = group.columns[0]
        coded = first in self.table.titles or re.match(r"[Qq]\d", first)
        return bool(
            coded or "[" in first or len(group.name.split()) > 2 or RANK_WORDS.search(group.name)
        )

    def _grid(self, columns: list[str]) -> Floats:
        return np.stack([self.ranks[column] for column in columns], axis=1)

    def _holds_ranks(self, columns: list[str]) -> bool:
        grid = self._grid(columns)
        return bool(np.isnan(grid).sum() < np.isfinite(grid).sum() or np.isinf(grid).all())

    def _as_ranks(self, columns: list[str]) -> int:
        strict, tied = _orderliness(self._grid(columns))
        return SURE if strict >= _MOST else LIKELY if tied >= 0.9 else POSSIBLE

    def _as_places(self, columns: list[str], worded: bool) -> int:
        values, grid = stack([self.cells[column] for column in columns])
        blank = (is_missing(values) | (words(values) == "0")).to_numpy() | (vote_marks(values) > 0)
        filled = ~blank[grid]
        several = filled.sum(axis=1) > 1
        if not several.any():
            return LIKELY if worded else POSSIBLE
        clean = ~repeats(grid, filled).any(axis=1)
        if worded:
            return SURE if clean[several].mean() > 0.5 else LIKELY
        clean &= ~(filled[:, 1:] & ~filled[:, :-1]).any(axis=1)
        # Places share their items, where separate questions and tick boxes each have their own.
        shared = np.isin(grid[:, 1:][filled[:, 1:]], grid[:, 0]).mean() > 0.2
        numbers = np.isfinite(self._grid(columns)).any()
        if numbers and self._as_ranks(columns) == SURE:
            return SURE if clean[several].mean() >= _MOST else POSSIBLE
        if numbers and self._as_ranks(columns) == LIKELY:
            return POSSIBLE
        return (
            POSSIBLE if not shared or clean[several].mean() < 0.9 else LIKELY if numbers else SURE
        )

    def _plain(self, columns: list[str]) -> Iterator[Question]:
        """Items as bare headings: neighbouring columns of small numbers, less any demographics."""
        if self.given:
            runs = [self.given]
            if not self._holds_ranks(self.given) or self.table.options.get("cells") == "items":
                yield Question("", "", self.given, self.given, "items", SURE)
                return
        else:
            small = [column for column in columns if self._is_small(column, len(columns))]
            runs = [list(run) for inside, run in groupby(columns, small.__contains__) if inside]
            runs = [self._trim(run) for run in [*runs, *([small] if len(runs) > 1 else [])]]
            if self.table.options.get("cells") == "items" and columns:
                yield Question("", "", columns, columns, "items", self._as_places(columns, False))
        for run in runs:
            if len(run) > 1:
                labels = [self.table.title(column) for column in run]
                yield Question("", "", run, labels, "ranks", self._as_ranks(run))

    def _is_small(self, column: str, most: int) -> bool:
        ranks = self.ranks[column]
        numbers = ranks[np.isfinite(ranks)]
        if np.isnan(ranks).sum() > len(numbers):
            return False
        return not len(numbers) or bool(np.median(numbers) <= most + 1)

    def _trim(self, run: list[str]) -> list[str]:
        """Leave out the columns at either end without which the rest are in much better order."""
        weight = self.table.usual("weight")
        spans = (
            product(range(min(len(run), 8)), repeat=2)
            if len(run) < 60
            else [(0, 0), (1, 0), (0, 1), (1, 1)]
        )
        parts = [
            run[left : len(run) - right] for left, right in spans if len(run) - left - right > 1
        ]
        parts += [
            [column for column in part if column != weight] for part in parts if weight in part
        ]
        if not parts or _orderliness(self._grid(run))[0] > 0.98:
            return run
        scores = [_orderliness(self._grid(part)) for part in parts]
        enough_rows = len(self.table) >= 8 or scores[0][1] < 1 or weight in run
        strict, tied = max(s for s, _ in scores), max(t for _, t in scores)
        if enough_rows and strict >= max(_MOST, scores[0][0] + 0.5):
            good = [
                part for part, score in zip(parts, scores, strict=True) if score[0] >= strict - 0.02
            ]
        elif tied >= max(0.9, scores[0][1] + 0.3):
            good = [
                part for part, score in zip(parts, scores, strict=True) if score[1] >= tied - 0.02
            ]
        else:
            good = [[column for column in run if column != weight]]
        return max(good, key=len)

    def _as_list(self, column: str) -> Iterator[Question]:
        values = self.cells[column].values.drop_nulls()
        if values.dtype != pl.String or not values.str.contains("[>;|,]").any():
            return
        separator = next(
            (s for s in ">;|," if values.str.contains(s, literal=True).mean() >= 0.3),
            None,  # type: ignore[operator]
        )
        if separator is None:
            return
        bounds, names, _ = split_lists(values, separator)
        item, sizes = Cells.of(names).codes, np.diff(bounds)
        steps = pairwise(zip(owners(bounds).tolist(), item.tolist(), strict=True))
        pairs = {(a, b) for (row, a), (same, b) in steps if row == same}
        reordered = any((b, a) in pairs for a, b in pairs)
        complete = (sizes == item.max(initial=0) + 1).mean() >= _MOST
        title = self.table.title(column)
        worded = separator == ">" or bool(re.search(r"(?i)rank|order|prefer|ballot", title))
        reused = separator != "," or len(item) >= 2 * item.max(initial=0)
        belief = POSSIBLE
        if (complete and len(values) > 1) or (worded and reordered):
            belief = SURE
        elif reused and (worded or reordered or len(self.columns) == 1):
            belief = LIKELY
        yield Question(title, column, [column], [], "list", belief, separator)


def _orderliness(grid: Floats) -> tuple[float, float]:
    """The shares of the answered rows that rank 1, 2, 3..., and that do so allowing for ties."""
    grid = np.where(np.isnan(grid), np.inf, grid)
    if not (np.isfinite(grid) & (grid > 1)).any():  # ticks, or first choices only
        ticks = (grid == 1).sum(axis=1)
        return 0, float(ticks.max(initial=0) == 1)
    answered = np.isfinite(grid).any(axis=1)
    from_zero = ((grid[answered] == 0).sum(axis=1) == 1).all()
    grid = np.sort(grid + 1 if from_zero else np.where(grid == 0, np.inf, grid), axis=1)
    grid = grid[np.isfinite(grid[:, 0])]
    place, empty = np.arange(1, grid.shape[1] + 1), np.isinf(grid)
    strict = ((grid == place) | empty).all(axis=1)
    before = np.pad(grid, ((0, 0), (1, 0)))[:, :-1]
    # After a tie, some go on with the next number (1, 1, 2), some skip (1, 1, 3), some average.
    tied = (
        (grid == before)
        | (grid == before + 1)
        | (grid == place)
        | (np.modf(grid)[0] == 0.5)
        | empty
    ).all(axis=1)
    return float(strict.mean()), float(tied.mean())
