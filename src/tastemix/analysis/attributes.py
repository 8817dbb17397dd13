"""A product's attributes. One is a column, or several 0/1 (or -1/0/1) columns that code its levels.

The fit has a term per column either way. Only what speaks of whole attributes must know of this.
"""

import re
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints
from tastemix.data import Data, Tasks
from tastemix.errors import InputError
from tastemix.fitted.estimate import Estimate
from tastemix.likelihoods.coding import Coding

FEATURE = ["no", "yes"]  # the levels of a lone 0/1 column
_GROUPS = "attributes.groups"  # for each column, the position of its attribute's first column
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

    def utilities(self, tastes: Floats) -> Floats:
        """(..., levels)."""
        return tastes[..., self.terms] @ self.values.T

    def label(self, value: str) -> str:
        """Write "brand: Sony", or just "Sony" where the attribute has no name of its own."""
        return f"{self.name}: {value}" if self.named else value


def columns(estimate: Estimate) -> tuple[Coding, list[str]]:
    """The coding, and those of its columns that describe a product, as "none" does not."""
    coding, has_none = estimate.design.coding, estimate.design.none is not None
    if coding is None:
        raise InputError("This model has items and no attributes. Ask for its scores instead.")
    return coding, [name for name in coding.levels if not (has_none and name == "none")]


def attributes(estimate: Estimate) -> list[Attribute]:
    """In the order of their first columns."""
    coding, names = columns(estimate)
    first = estimate.extras.get(_GROUPS, np.arange(len(names)))
    if first.shape != (len(names),):
        raise InputError("The model's saved attributes do not fit the rest of it. Fit it again.")
    run = _always_one(estimate)
    if any(np.sum(first == first[names.index(name)]) > 1 for name in run):
        run = []  # the record already puts some of these in a group
    groups: dict[int, list[str]] = {}
    for name, group in zip(names, first.tolist(), strict=True):
        groups.setdefault(-1 if name in run else group, []).append(name)
    return [
        _of_column(coding, group[0]) if len(group) == 1 else _of_columns(estimate, group)
        for group in groups.values()
    ]


def extras(estimate: Estimate, data: Data) -> dict[str, Ints]:
    """What a model must remember of the data that it was fitted to: which columns go together."""
    if not isinstance(data, Tasks) or estimate.design.coding is None:
        return {}
    coding, names = columns(estimate)
    flags = [name for name in names if coding.ranges.get(name) in ([0, 1], [-1, 1])]
    if len(flags) < 2:
        return {}
    first = np.arange(len(names))
    groups: list[list[int]] = []
    for flag, rivals in enumerate(_rivals(estimate, data, flags)):
        group = next((members for members in reversed(groups) if rivals[members].all()), [])
        if not group:
            groups.append(group)
        group.append(flag)
        first[names.index(flags[flag])] = names.index(flags[group[0]])
    return {_GROUPS: first}


def _rivals(estimate: Estimate, data: Tasks, flags: list[str]) -> Bools:
    """(flags, flags): which pairs are never 1 in the same product, and not by chance."""
    assert data.attributes is not None
    real = data.item != data.none
    products = [data.attributes[name].filter(real).cast(pl.Float32) for name in flags]
    ones, lows = (_meetings([column == value for column in products]) for value in (1, -1))
    whole = [(column == column.round()).all() for column in products]
    same_base = lows == lows.diagonal()  # effects coding gives the base level -1 in every column
    apart = (ones == 0) & same_base & same_base.T & np.outer(whole, whole)

    # Columns that are fixed for each item had only as many chances to meet as there are items.
    means, part = _means(estimate, flags), ones.diagonal() / real.sum()
    fixed, single = (means == means.round()).all(axis=0), (means == 1).sum(axis=0) == 1
    chances = np.where(np.outer(fixed, fixed), len(means), real.sum()) * np.outer(part, part)
    stems = np.array([_split(name)[0] for name in flags])
    kin = stems[:, None] == stems
    kin &= (kin & ~apart).sum(axis=0) == 1  # as "brand_A" is to "brand_B", but genres are not
    constants = np.outer(fixed & single, fixed & single) & (single.sum() >= len(means) - 1)
    rivals: Bools = apart & ((chances >= _BY_CHANCE) | kin | constants)
    return rivals


def _meetings(marks: list[pl.Series]) -> Ints:
    """For each pair of columns, the rows in which both are true."""
    bits = np.array([np.packbits(mark.fill_null(False).to_numpy()) for mark in marks])
    return np.array([np.bitwise_count(bits & row).sum(axis=1, dtype=int) for row in bits])


def _always_one(estimate: Estimate) -> list[str]:
    """The longest run of 0/1 columns of which every product has one, however few the products.

    Such columns leave "none" without a term of its own, and their means add up to 1 in every item.
    """
    coding, names = columns(estimate)
    if estimate.design.none is None or "none" in coding.terms:
        return []
    runs = []
    for binary, group in groupby(names, lambda name: coding.ranges.get(name) == [0, 1]):
        run = list(group) if binary else []
        sums = np.pad(_means(estimate, run).cumsum(1), ((0, 0), (1, 0)))
        for start in range(len(run)):
            ends = np.flatnonzero((abs(sums - sums[:, [start]] - 1) < 1e-6).all(axis=0))
            runs += [run[start:end] for end in ends if end - start > 1]
    runs.sort(key=len, reverse=True)
    tied = len(runs) > 1 and len(runs[1]) == len(runs[0])
    return runs[0] if runs and not tied else []


def _of_column(coding: Coding, name: str) -> Attribute:
    span, levels = coding.spans[name], coding.levels[name]
    if coding.ranges.get(name) == [0, 1]:
        levels = FEATURE
    values = np.array([coding.ranges[name]]).T if levels is None else np.eye(len(levels))[:, 1:]
    return Attribute(name, [name], np.arange(span.start, span.stop), values, levels)


def _of_columns(estimate: Estimate, group: list[str]) -> Attribute:
    """A level per column, and one more unless every product has one of those."""
    coding, names = columns(estimate)
    stem = _split(group[0])[0]
    named = [name for name in names if _split(name)[0] == stem] == group and stem not in names
    levels, values = [_split(name)[1] if named else name for name in group], np.eye(len(group))
    if (_means(estimate, group).sum(axis=1) < 1 - 1e-9).any():
        levels.append("(other)" if named else f"no {' or '.join(group)}")
        values = np.vstack([values, np.full(len(group), coding.ranges[group[0]][0])])
    name = stem if named else " / ".join(group)
    return Attribute(name, group, _terms(estimate, group), values, levels, named)


def _terms(estimate: Estimate, numeric: list[str]) -> Ints:
    spans = columns(estimate)[0].spans
    return np.array([spans[name].start for name in numeric], int)


def _means(estimate: Estimate, numeric: list[str]) -> Floats:
    """(items, columns), without "none"."""
    assert estimate.item_terms is not None
    real = np.arange(len(estimate.items)) != estimate.design.none
    return estimate.item_terms[real][:, _terms(estimate, numeric)]


def _split(name: str) -> tuple[str, str]:
    """("brand", "Sony") from "brand_Sony", and ("size", "2") from "size2"."""
    found = _STEM.fullmatch(name)
    return (found[1], found[2]) if found else (name, name)
