"""Interactions: products of two columns' terms, such as price by brand or income by item.

They are held as names and positions, so nothing in a model file is ever evaluated.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, product, starmap
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from tastemix.arrays import Floats, owners
from tastemix.data import Tasks
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.utility.coding import MOST_TERMS, Coding

Blocks: TypeAlias = Mapping[str, Floats]  # each column's terms, (rows, terms)

_REDUNDANT = 1e-9  # the part of a term's variance that the earlier terms leave unexplained


@dataclass(frozen=True)
class Interaction:
    """A cell for each term of `first` with each term of `second`.

    A number by "item" is coded as one slope for each item, as is usual for alternative-specific
    coefficients (Croissant 2020). The number's own term is then the base item's slope.
    """

    first: str
    second: str
    names: list[str]  # of the cells that have a term
    cells: list[int]  # their positions among all cells
    with_none: bool = False  # whether "none" counts as one more level of `second`
    own_slopes: bool = False

    def matrix(self, blocks: Blocks) -> Floats:
        """(rows, cells that have a term)."""
        second = blocks[self.second]
        if self.with_none:
            second = np.hstack([second, blocks["none"]])
        left, right = np.divmod(self.cells, second.shape[1])
        return blocks[self.first][:, left] * second[:, right]


@dataclass(frozen=True)
class Interactions:
    """A utility's interactions, and the columns that enter it through them alone."""

    pairs: list[Interaction] = field(default_factory=list)
    # People's columns, and "item" where items have no constants.
    sides: Coding = field(default_factory=lambda: Coding({}, {}))
    means: dict[str, list[float]] = field(
        default_factory=dict
    )  # of each interacting column's terms

    @classmethod
    def of(cls, data: Tasks, products: pl.DataFrame, coding: Coding) -> Self:
        """Every cell of the interactions that the data declares. `coding` is of the main terms."""
        names = list(dict.fromkeys(name for pair in data.interactions for name in pair))
        if not names:
            return cls()
        known = [*products.columns, *(() if data.columns is None else data.columns.columns)]
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"{listed(unknown)} in ",
                Option("interactions"),
                f" is not among {listed(known, 20)}.",
            )
        people = [name for name in names if name not in products]
        frame = with_people(products, data, people).select(names)
        if blank := [name for name in names if frame[name].null_count() == len(frame)]:
            raise InputError(f"Nobody who answered has a {listed(blank)} to interact with.")
        sides = Coding.of(
            frame.select(name for name in names if name not in coding.levels), data.base
        )
        both = coding.joined(sides)
        weight = (data.weight / np.maximum(np.diff(data.person_bounds), 1))[
            owners(data.person_bounds)
        ]
        means = {name: both.mean(frame[name], weight) for name in names}
        # People's columns come first, and "item" last.
        rank = dict.fromkeys(people, 0) | {"item": 2}
        pairs = [sorted(pair, key=lambda name: rank.get(name, 1)) for pair in data.interactions]
        has_none = data.none is not None and "none" in coding.levels
        every = [_every_cell(a, b, both, has_none and a in people) for a, b in pairs]
        if (count := len(coding.terms) + sum(len(one.cells) for one in every)) > MOST_TERMS:
            raise InputError(
                f"These make {count:,} terms, and the limit is {MOST_TERMS:,}. Give fewer ",
                Option("interactions"),
                ".",
            )
        return cls(every, sides, means)

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        pairs = [Interaction(**pair) for pair in values["pairs"]]
        return cls(pairs, Coding(**values["sides"]), values["means"])

    @property
    def people(self) -> list[str]:
        """The columns that describe people."""
        return [name for name in self.sides.levels if name != "item"]

    def terms(self, coding: Coding) -> list[str]:
        """The names of the main terms, then of the interactions'."""
        terms, both = coding.terms, coding.joined(self.sides)
        for pair in self.pairs:
            if pair.own_slopes:
                base = (both.levels["item"] or [])[both.base_of("item")]
                terms[coding.spans[pair.first].start] += f":item={base}"
        return terms + [name for pair in self.pairs for name in pair.names]

    def matrix(self, coding: Coding, blocks: Blocks) -> Floats:
        """(rows, terms): the main terms, then the interactions'."""
        main, crossed = {name: blocks[name] for name in coding.levels}, []
        for pair in self.pairs:
            crossed.append(pair.matrix(blocks))
            if pair.own_slopes:
                main[pair.first] = main[pair.first] - crossed[-1].sum(axis=1, keepdims=True)
        return np.concatenate([*main.values(), *crossed], axis=1, dtype=np.float64)

    def for_people(self, coding: Coding, terms: Floats, items: Blocks, own: Blocks) -> Floats:
        """(people, rows, terms): rows of `terms`, crossed anew with each person's `own` columns.

        `items` has the rows' block for "item", where that is no main term.
        """
        blocks = {name: terms[:, span] for name, span in coding.spans.items()} | dict(items)
        ends = accumulate((len(pair.cells) for pair in self.pairs), initial=len(coding.terms))
        spans = list(zip(self.pairs, starmap(slice, pairwise(ends)), strict=True))
        for pair, span in spans:
            if pair.own_slopes:
                blocks[pair.first] = blocks[pair.first] + terms[:, span].sum(axis=1, keepdims=True)
        people = len(next(iter(own.values())))
        blocks = {name: np.tile(block, (people, 1)) for name, block in blocks.items()}
        blocks |= {name: np.repeat(block, len(terms), axis=0) for name, block in own.items()}
        rows = np.tile(terms, (people, 1))
        for pair, span in spans:
            if pair.first in own:
                rows[:, span] = pair.matrix(blocks)
        return rows.reshape(people, len(terms), -1)

    def identified(self, coding: Coding, within_tasks: Floats) -> Self:
        """Without the cells that follow from earlier terms, as where a pair was never shown.

        `within_tasks` has the sums of squares and products of the terms about their tasks' means.
        """
        free, done, pairs = _independent(within_tasks), len(coding.terms), []
        for pair in self.pairs:
            kept = np.flatnonzero(free[done : (done := done + len(pair.cells))]).tolist()
            if not kept:
                raise InputError(
                    f"{pair.first!r} by {pair.second!r} adds nothing that the data can tell from "
                    "the other terms. Leave it out of ",
                    Option("interactions"),
                    ".",
                )
            whole = len(kept) == len(pair.cells)
            slopes = whole and pair.second == "item" and pair.first in coding.ranges
            names = [pair.names[cell] for cell in kept]
            pairs.append(replace(pair, names=names, cells=kept, own_slopes=slopes))
        return replace(self, pairs=pairs)


def with_people(products: pl.DataFrame, data: Tasks, names: Iterable[str]) -> pl.DataFrame:
    """Each entry's row with those of these columns that the data has about its person."""
    held = [name for name in names if data.columns is not None and name in data.columns]
    if not held or data.columns is None:
        return products
    return products.with_columns(
        data.columns.select(held).fill_nan(None)[owners(data.person_bounds)]
    )


def _every_cell(first: str, second: str, coding: Coding, with_none: bool) -> Interaction:
    """Without a cell for "none", a person would move it with whichever level is the base."""
    with_none = with_none and coding.levels[second] is not None
    right = coding.terms_of(second) + ["none"] * with_none
    names = [f"{a}:{b}" for a, b in product(coding.terms_of(first), right)]
    return Interaction(first, second, names, list(range(len(names))), with_none)


def _independent(squares: Floats) -> list[bool]:
    """Which terms are no combination of those before them, by Gaussian elimination."""
    left, free = squares.copy(), []
    for term in range(len(left)):
        free.append(bool(left[term, term] > _REDUNDANT * squares[term, term]))
        if free[-1]:
            left[term:, term:] -= np.outer(left[term:, term], left[term, term:] / left[term, term])
    return free
