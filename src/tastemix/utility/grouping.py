"""Which attribute each term belongs to.

An attribute is one column, or several 0/1 (or -1/0/1) columns that code its levels. The fit has a
term per column either way, but importance and line-ups speak of whole attributes.
"""

import re
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints
from tastemix.utility.coding import Coding

FEATURE = ["no", "yes"]  # the levels of a lone 0/1 column
_BY_CHANCE = 4  # how often two unrelated columns would have met, for never meeting to mean anything
_STEM = re.compile(r"(?!(?:is|has)[_. ])(.+?)(?:[_.:= ]+|(?=\d+$))(.+)", re.DOTALL)


class Attribute(NamedTuple):
    """`values` (levels, terms) codes each level. A number has two: its least and its greatest."""

    name: str
    columns: list[str]
    terms: Ints
    values: Floats
    levels: list[str] | None = None
    named: bool = True  # False where the name only lists the columns
    amounts: list[float] | None = None  # of its levels, where those are numbers such as prices
    span: tuple[float, float] | None = None  # of a number

    @property
    def tested(self) -> tuple[float, float] | None:
        """The least and the greatest number that people saw, or None for plain levels."""
        return (min(self.amounts), max(self.amounts)) if self.amounts else self.span

    def slope(self, tastes: Floats) -> Floats:
        """(...,): the change in utility per unit, from one end of `tested` to the other."""
        assert self.tested is not None
        (low, high), amounts = self.tested, self.amounts or list(self.tested)
        utilities = self.utilities(tastes)
        change = utilities[..., amounts.index(high)] - utilities[..., amounts.index(low)]
        return change / (high - low)

    def utilities(self, tastes: Floats) -> Floats:
        """(..., levels)."""
        return tastes[..., self.terms] @ self.values.T

    def label(self, value: str) -> str:
        """Write "brand: Sony", or just "Sony" where the attribute has no name of its own."""
        return f"{self.name}: {value}" if self.named else value


class ProductColumns(NamedTuple):
    """The columns that describe products."""

    coding: Coding
    names: list[str]
    item_terms: Floats  # (items, terms) means, without "none"

    def groups(self, products: pl.DataFrame) -> list[int]:
        """For each column, the position of its attribute's first, judged by the products shown."""
        names, first = self.names, list(range(len(self.names)))
        flags = [name for name in names if self.coding.ranges.get(name) in ([0, 1], [-1, 1])]
        groups: list[list[int]] = []
        for flag, exclusive in enumerate(self._exclusive(products, flags) if flags[1:] else ()):
            group = next((members for members in reversed(groups) if exclusive[members].all()), [])
            if not group:
                groups.append(group)
            group.append(flag)
            first[names.index(flags[flag])] = names.index(flags[group[0]])
        return first

    def attributes(self, first: list[int], implied_none: bool) -> list[Attribute]:
        """From `groups`. `implied_none` says that "none" is on offer, with no term of its own."""
        run = self._always_one() if implied_none else []
        if any(first.count(first[self.names.index(name)]) > 1 for name in run):
            run = []  # `first` already puts some of these in a group
        groups: dict[int, list[str]] = {}
        for name, group in zip(self.names, first, strict=True):
            groups.setdefault(-1 if name in run else group, []).append(name)
        return [
            self._of_column(group[0]) if len(group) == 1 else self._of_columns(group)
            for group in groups.values()
        ]

    def _exclusive(self, products: pl.DataFrame, flags: list[str]) -> Bools:
        """(flags, flags): which pairs are never 1 in the same product, and not by chance."""
        columns = [products[name].cast(pl.Float32) for name in flags]
        ones, lows = (_meetings([column == value for column in columns]) for value in (1, -1))
        whole = [(column == column.round()).all() for column in columns]
        same_base = lows == lows.diagonal()  # effects coding gives the base -1 in every column
        apart = (ones == 0) & same_base & same_base.T & np.outer(whole, whole)

        # Columns that are fixed for each item had only as many chances to meet as there are items.
        means, part = self._means(flags), ones.diagonal() / len(products)
        fixed, single = (means == means.round()).all(axis=0), (means == 1).sum(axis=0) == 1
        chances = np.where(np.outer(fixed, fixed), len(means), len(products)) * np.outer(part, part)
        stems = np.array([_split(name)[0] for name in flags])
        kin = stems[:, None] == stems
        kin &= (kin & ~apart).sum(axis=0) == 1  # as "brand_A" is to "brand_B", but genres are not
        constants = np.outer(fixed & single, fixed & single) & (single.sum() >= len(means) - 1)
        exclusive: Bools = apart & ((chances >= _BY_CHANCE) | kin | constants)
        return exclusive

    def _always_one(self) -> list[str]:
        """The longest run of 0/1 columns of which every product has one, however few the products.

        Such columns leave "none" without a term of its own, and their means sum to 1 in every item.
        """
        runs = []
        for binary, group in groupby(self.names, lambda n: self.coding.ranges.get(n) == [0, 1]):
            run = list(group) if binary else []
            sums = np.pad(self._means(run).cumsum(1), ((0, 0), (1, 0)))
            for start in range(len(run)):
                ends = np.flatnonzero((abs(sums - sums[:, [start]] - 1) < 1e-6).all(axis=0))
                runs += [run[start:end] for end in ends if end - start > 1]
        runs.sort(key=len, reverse=True)
        tied = len(runs) > 1 and len(runs[1]) == len(runs[0])
        return runs[0] if runs and not tied else []

    def _of_column(self, name: str) -> Attribute:
        coding, span = self.coding, self.coding.spans[name]
        terms = np.arange(span.start, span.stop)
        if name not in coding.ranges:
            return Attribute(name, [name], terms, coding.contrasts(name), coding.levels[name])
        levels = FEATURE if coding.ranges[name] == [0, 1] else None
        low, high = coding.ranges[name]
        return Attribute(name, [name], terms, np.array([[low], [high]]), levels, span=(low, high))

    def _of_columns(self, group: list[str]) -> Attribute:
        """A level per column, and one more unless every product has one of those."""
        stem, names = _split(group[0])[0], self.names
        named = [name for name in names if _split(name)[0] == stem] == group and stem not in names
        levels, values = [_split(name)[1] if named else name for name in group], np.eye(len(group))
        if (self._means(group).sum(axis=1) < 1 - 1e-9).any():
            levels.append("(other)" if named else f"no {' or '.join(group)}")
            values = np.vstack([values, np.full(len(group), self.coding.ranges[group[0]][0])])
        name = stem if named else " / ".join(group)
        return Attribute(name, group, self._terms(group), values, levels, named)

    def _terms(self, numeric: list[str]) -> Ints:
        spans = self.coding.spans
        return np.array([spans[name].start for name in numeric], int)

    def _means(self, numeric: list[str]) -> Floats:
        """(items, columns)."""
        return self.item_terms[:, self._terms(numeric)]


def _meetings(marks: list[pl.Series]) -> Ints:
    """For each pair of columns, the rows in which both are true."""
    bits = np.array([np.packbits(mark.fill_null(False).to_numpy()) for mark in marks])
    return np.array([np.bitwise_count(bits & row).sum(axis=1, dtype=int) for row in bits])


def _split(name: str) -> tuple[str, str]:
    """("brand", "Sony") from "brand_Sony", and ("size", "2") from "size2"."""
    found = _STEM.fullmatch(name)
    return (found[1], found[2]) if found else (name, name)
