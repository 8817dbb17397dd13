"""The questions in a wide table that could be rankings, judged by the shape of their answers.

Ratings repeat within a row, tick boxes keep one order, and display orders say so in their names.
"""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, compress, groupby, pairwise, product
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Floats, owners
from tastemix.readers.columns import groups
from tastemix.readers.columns.grids import has_repeat, split_lists, stack
from tastemix.readers.columns.ranks import is_no_answer, parse_ranks
from tastemix.readers.columns.weights import COUNT
from tastemix.readers.framework import LIKELY, POSSIBLE, SURE, Draft
from tastemix.readers.rankings.contests import Contest, contests
from tastemix.readers.rankings.elections import has_election_headings
from tastemix.readers.rankings.spoiled import spoiling_words
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Cells
from tastemix.readers.tables.values import is_missing, parse_marks, words

SAMPLE = 1_000  # rows, spread over the table, that are enough to tell

_MOST = 0.7  # of rows must be in good order: real ballots have spoiled ones among them
_FEW_TIES = 0.25  # of the ranks. A conjoint's 15 answers from 1 to 4 have about twice as many.
_FIELDS = re.compile(r"(?i)comment|remark|\bnotes?\b|e-?mail|name|^column \d+$")
_NOT_ANSWERS = re.compile(
    r"(^|[-_ ])(DO|TEXT)($|[-_])"
    r"|(?i:display order|viewing order|^(status|finished|progress|is_?test)$)"
)


class Question(NamedTuple):
    name: str
    code: str
    columns: list[str]
    labels: list[str]
    layout: str  # "ranks", "places", "marks" or "cell"
    belief: int  # one that is only POSSIBLE is read only on request
    separator: str = ""
    contest: Contest | None = None


def listed_answers(draft: Draft) -> list[str]:
    """The columns that the caller listed. Only `columns=` can put them in an order of its own."""
    by_role, ordered = draft.listed("answer"), draft.listed("", "columns")
    return ordered if not by_role or {*ordered} == {*by_role} else by_role


def wanted_layout(draft: Draft) -> str | None:
    """The layout that the options ask for, if any."""
    cells = {"ranks": "ranks", "items": "places"}.get(draft.asked.get("cells", ""))
    return draft.request.given.get("layout") or cells


def leading_ids(draft: Draft) -> str | None:
    """In a file with no header, a first column whose cells are unlike the others'."""
    if draft.asked.get("header") is not False or len(draft.table.columns) < 3:
        return None
    first, *rest = draft.table.frame.head(SAMPLE).cast(pl.String, strict=False)
    shared = first.is_in(pl.concat(rest).unique().to_list()).sum()
    return first.name if first.n_unique() > max(3, 2 * shared) else None


class Survey:
    """A sample of the rows, in the columns that were listed or that may hold answers."""

    def __init__(self, draft: Draft) -> None:
        self.draft, table = draft, draft.table
        self.table, self.listed = table, listed_answers(draft)
        others = draft.others(
            map(draft.usual, ["person", *draft.asked.keys() & {"task", "weight"}])
        )
        others = others[1:] if others[:1] == [leading_ids(draft)] else others
        self.columns = self.listed or [name for name in others if not _NOT_ANSWERS.search(name)]
        rows = table.frame.sample(SAMPLE, seed=0) if len(table) > SAMPLE else table.frame
        self.cells = {column: Cells.of(rows[column]) for column in self.columns}
        self.election = has_election_headings(table)
        self.ranks, self.marks = self._parsed(parse_ranks), self._parsed(parse_marks)

    def _parsed(self, parse: Callable[[pl.Series], Floats]) -> dict[str, Floats]:
        """Every column in one call, as a call costs far more than a sample's values do."""
        values = [cells.values.cast(pl.String, strict=False) for cells in self.cells.values()]
        parsed = parse(pl.concat([pl.Series(dtype=pl.String), *values]))
        starts = accumulate(map(len, values), initial=0)
        return {name: parsed[next(starts) :].take(c.codes) for name, c in self.cells.items()}

    def questions(self) -> list[Question]:
        """A row or a column of a grid of marks is no ranking, although it has one tick a row."""
        ticks = {name for name, marks in self.marks.items() if _are_ticks(marks)}
        grids = list(filter(None, map(self._as_marks, contests(self.table, self.columns, ticks))))
        taken = {column for grid in grids for column in grid.columns}
        return grids + [
            question._replace(belief=POSSIBLE) if taken.issuperset(question.columns) else question
            for question in self._others()
        ]

    def _as_marks(self, contest: Contest) -> Question | None:
        grid = contest.grid([self.marks[column] == 1 for column in contest.columns])
        values = stack([self.cells[column] for column in contest.columns])[0].unique()
        worded = sum(np.isnan(self.marks[column]).sum() for column in contest.columns)
        if worded > grid.sum() and np.isnan(parse_marks(values)).sum() > 1:
            return None  # names, in the places of contests that few people had
        grid = grid[:, :, grid.any(axis=(0, 1))]
        by_place, by_item = grid.sum(axis=1), grid.sum(axis=0)
        single = by_item.max(axis=0) < 2
        in_order = single & (np.diff(by_place, axis=0, prepend=1) <= 0).all(axis=0)
        belief = POSSIBLE
        if contest.worded or self.listed:
            trusted = self.draft.later or self.listed or self.election
            belief = SURE if trusted or len(single) < 10 or in_order.mean() >= 0.3 else POSSIBLE
        elif not len(single) or (single.mean() < 0.3 and not self.draft.later):
            return None  # tick boxes
        elif not all(re.search(r"\d", item) for item in contest.items):  # Q1_2_3 has two readings
            belief = LIKELY if in_order.mean() >= _MOST or self.draft.later else POSSIBLE
        name, columns = contest.name, [*contest.columns]
        if not any(self.table.frame[column].count() for column in columns):
            belief = LIKELY if self.draft.later else POSSIBLE
        return Question(name, "", columns, contest.items, "marks", belief, contest=contest)

    def _others(self) -> Iterator[Question]:
        numbered, stems = (  # Columns that the user listed are one question, never a part of it.
            [g for g in find(self.table, self.columns) if len(g.columns) >= len(self.listed)]
            for find in (groups.by_number, groups.by_stem)
        )
        places: set[str] = set()
        for group in numbered:
            worded = groups.names_places(self.table, group)
            places.update(group.columns if worded else ())
            settled = groups.names_items(group) and not worded and self._holds_ranks(group.columns)
            belief = POSSIBLE if settled else self._as_places(group.columns, worded)
            yield Question(*group, "places", belief)
        for group in stems + numbered:
            if self._holds_ranks(group.columns):
                placed = places.issuperset(group.columns)
                belief = POSSIBLE if placed else self._as_ranks(group.columns)
                yield Question(*group, "ranks", belief)
        grids = {c for group in stems if groups.is_grid(self.table, group) for c in group.columns}
        yield from self._bare([column for column in self.columns if column not in places | grids])
        for column, dtype in self.table.frame.schema.items():
            if dtype in (pl.List(pl.String), pl.List(pl.Int64), pl.List(pl.Int32)):
                yield Question(column, column, [column], [], "cell", LIKELY)
        if len(self.listed) < 2:
            yield from filter(None, map(self._as_list, self.columns))

    def _grid(self, columns: list[str]) -> Floats:
        return np.stack([self.ranks[column] for column in columns], axis=1)

    def _holds_ranks(self, columns: list[str]) -> bool:
        grid = self._grid(columns)
        return bool(np.isnan(grid).sum() <= np.isfinite(grid).sum())

    def _as_ranks(self, columns: list[str]) -> int:
        strict, tied = orderliness(grid := self._grid(columns))
        if strict >= _MOST:
            return SURE
        counts = len(grid) < 20 and (grid == 0).any()  # a few rows of which may tie by chance
        return LIKELY if tied >= 0.9 and _share_tied(grid) <= _FEW_TIES and not counts else POSSIBLE

    def _as_places(self, columns: list[str], worded: bool) -> int:
        """`worded` headings say that they are places. Others must show it by their cells."""
        values, grid = stack([self.cells[column] for column in columns])
        blank = (is_missing(values) | (words(values) == "0")).to_numpy() | (
            spoiling_words(values) < 0
        )
        filled = ~blank[grid]
        several = filled.sum(axis=1) > 1
        if not several.any():
            return LIKELY if worded else POSSIBLE
        repeated = has_repeat(grid, filled)
        if worded:
            spoiled = np.mean(repeated, where=several) >= 0.5 and not self.election
            return SURE if not spoiled else LIKELY if several.sum() < 10 else POSSIBLE
        gaps = (filled[:, 1:] & ~filled[:, :-1]).any(axis=1)
        clean = np.mean(~repeated & ~gaps, where=several)
        if (as_ranks := self._as_ranks(columns)) > POSSIBLE:
            return SURE if as_ranks == SURE and clean >= _MOST else POSSIBLE
        # Places share their items, where separate questions and tick boxes each have their own.
        homes = np.bincount(np.concatenate([np.unique(column) for column in grid.T]))
        if clean < 0.9 or (homes[grid[filled]] > 1).mean() < 0.3:
            return POSSIBLE
        return LIKELY if np.isfinite(self._grid(columns)).any() else SURE

    def _bare(self, columns: list[str]) -> Iterator[Question]:
        """Headings with no question around them: neighbouring columns of small numbers."""
        if self.listed:
            runs = [self.listed] if self._holds_ranks(self.listed) else []
        else:
            small = [column for column in columns if self._is_small(column, len(columns))]
            runs = [list(run) for inside, run in groupby(columns, {*small}.__contains__) if inside]
            runs = [self._trim(run) for run in runs + [small] * (len(runs) > 1)]
        places, headless = self.listed or columns, columns[:1] == ["column 2"]
        asked = wanted_layout(self.draft) == "places" or ((self.listed or headless) and not runs)
        if asked and len(places) > 1:
            yield Question("", "", places, places, "places", self._as_places(places, False))
        for run in (run for run in runs if len(run) > 1):
            yield Question("", "", run, [*map(self.table.title, run)], "ranks", self._as_ranks(run))
            if headless and not asked:  # beside ids, with no header to say which
                yield Question("", "", run, run, "places", self._as_places(run, False))

    def _is_small(self, column: str, most: int) -> bool:
        ranks = self.ranks[column]
        numbers = ranks[np.isfinite(ranks)]
        if not len(numbers):  # an item that nobody ranked, or a field that nobody filled in
            return self._holds_ranks([column]) and not _FIELDS.search(column)
        return self._holds_ranks([column]) and bool(np.median(numbers) <= most + 1)

    def _trim(self, run: list[str]) -> list[str]:
        """Leave out weights, and demographics at either end that spoil the order of the rest."""
        if orderliness(self._grid(run))[0] > 0.98:
            return run
        weights = self.draft.request.usual["weight"]
        plain = [c for c in run if squash(c) not in weights and not COUNT.fullmatch(squash(c))]
        run = max(plain or run, run, key=lambda part: sum(orderliness(self._grid(part))))
        ends = product(range(8 if len(run) < 60 else 2), repeat=2)
        parts = [run[a : len(run) - b] for a, b in ends if a + b < len(run) - 1]
        scores = np.array([orderliness(self._grid(part)) for part in parts]).reshape(-1, 2)
        if not parts or (len(self.table) < 8 and scores[0, 1] == 1):  # too few ties to be suspect
            return run
        needs = max(_MOST, scores[0, 0] + 0.5), max(0.9, scores[0, 1] + 0.3)
        for score, needed in zip(scores.T, needs, strict=True):
            if score.max() >= needed:
                return max(compress(parts, score >= score.max() - 0.02), key=len)
        return run

    def _as_list(self, column: str) -> Question | None:
        values = self.cells[column].values.drop_nulls()
        if values.dtype != pl.String or not values.str.contains("[>;|,]").any():
            return None
        uses = {sign: values.str.contains(sign, literal=True).sum() for sign in ">;|,"}
        separator = next((sign for sign in uses if uses[sign] >= 0.3 * len(values)), None)
        if separator is None:
            return None
        bounds, names, _ = split_lists(values, separator)
        item = Cells.of(names).codes.tolist()
        steps = pairwise(zip(owners(bounds).tolist(), item, strict=True))
        pairs = {(a, b) for (row, a), (same, b) in steps if row == same}
        reordered = any((b, a) in pairs for a, b in pairs)
        complete = len(values) > 1 and (np.diff(bounds) == len({*item})).mean() >= _MOST
        title = self.table.title(column)
        worded = separator == ">" or re.search(r"(?i)rank|order|prefer|ballot|\btop ?\d", title)
        decimals = values.str.contains(r"^-?\d+(,\d+)?$").all() and not worded
        prose = separator == "," and (decimals or len(item) < 2 * len({*item}))
        likely = not prose and (worded or reordered or len(self.columns) == 1)
        belief = SURE if complete or (worded and reordered) else LIKELY if likely else POSSIBLE
        return Question(title, column, [column], [], "cell", belief, separator)


def _are_ticks(marks: Floats) -> bool:
    """Whether a column is 0 or 1. One that is so but for a slip must be refused, not left out."""
    numbers = np.count_nonzero(np.isfinite(marks) & (marks != 0) & (marks != 1))
    return bool(np.isnan(marks).mean() <= 0.5 and numbers <= (len(marks) > 3))


def _share_tied(grid: Floats) -> float:
    """The share of ranks that repeat one in their row. A tie for last place may be "the rest"."""
    ranked = np.isfinite(grid) & (grid > 0)
    grid = np.sort(np.where(ranked, grid, -np.inf), axis=1)
    again = (grid[:, 1:] == grid[:, :-1]) & (grid[:, 1:] > 0) & (grid[:, 1:] < grid[:, -1:])
    return float(again.sum() / max(1, ranked.sum()))


def orderliness(grid: Floats) -> tuple[float, float]:
    """The shares of the answered rows that rank 1, 2, 3..., and that do so allowing for ties."""
    grid = np.where(np.isnan(grid) | is_no_answer(grid, grid.shape[1]), np.inf, grid)
    if not (np.isfinite(grid) & (grid > 1)).any():  # ticks, or first choices only
        return 0, float((grid == 1).sum(axis=1).max() == 1)
    from_zero = ((grid == 0).sum(axis=1) == np.isfinite(grid).any(axis=1)).all()
    grid = np.sort(grid + 1 if from_zero else np.where(grid == 0, np.inf, grid), axis=1)
    grid = grid[np.isfinite(grid[:, 0])]
    in_place = (grid == np.arange(1, grid.shape[1] + 1)) | np.isinf(grid)
    before = np.pad(grid, ((0, 0), (1, 0)))[:, :-1]
    # After a tie, some skip a number (1, 1, 3), some do not (1, 1, 2), and some average.
    tied = in_place | (grid == before) | (grid == before + 1) | (np.modf(grid)[0] == 0.5)
    return float(in_place.all(axis=1).mean()), float(tied.all(axis=1).mean())
