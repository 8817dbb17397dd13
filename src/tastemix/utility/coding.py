"""Dummy coding of attributes and covariates: a term per number, and per level but the base."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, starmap

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.errors import InputError, listed

MOST_TERMS = 1_000


class CollinearError(InputError):
    """Some terms follow from each other."""

    def __init__(self, terms: list[str]) -> None:
        super().__init__(
            f"The columns {listed(terms, 12)} are collinear: one follows from the others, so "
            "their effects cannot be told apart. Leave one out."
        )
        self.terms = terms


@dataclass(frozen=True)
class Coding:
    """The levels of each column, or None where it is numeric."""

    levels: dict[str, list[str] | None]
    ranges: dict[str, list[float]]  # the least and the greatest value of each numeric column
    base: dict[str, str] = field(default_factory=dict)  # where it is not the first level

    @classmethod
    def of(cls, frame: pl.DataFrame, base: Mapping[str, str] | None = None) -> "Coding":
        """The levels that occur: in the order of an Enum, or else sorted."""
        levels: dict[str, list[str] | None] = {}
        ranges = {}
        for column in frame:
            values = column.drop_nulls()
            if column.dtype.is_numeric() or column.dtype == pl.Boolean:
                numbers = values.cast(pl.Float64).to_numpy()
                levels[column.name] = None
                ranges[column.name] = [float(numbers.min()), float(numbers.max())]
            else:
                levels[column.name] = _in_order(values.unique())
        for name, level in (base or {}).items():
            if level not in (levels.get(name) or ()):
                known = listed(levels.get(name) or (), 12) or "none"
                raise InputError(f"{level!r} is no level of {name!r}. Its levels are: {known}.")
        coding = cls(levels, ranges, dict(base or {}))
        if len(coding.terms) > MOST_TERMS:
            widest = max(levels, key=lambda name: len(levels[name] or ()))
            raise InputError(
                f"The columns make {len(coding.terms):,} terms, and the limit is {MOST_TERMS:,}. "
                f"Leave out {widest!r}, or merge its levels."
            )
        return coding

    @property
    def terms(self) -> list[str]:
        """The name of each column of `matrix`, such as "price" or "brand=Sony"."""
        return [
            term
            for name, levels in self.levels.items()
            for term in (
                [name] if levels is None else [f"{name}={v}" for v in self.contrasted(name)]
            )
        ]

    def base_of(self, name: str) -> int:
        """The position of a column's base among its levels."""
        return (self.levels[name] or []).index(self.base[name]) if name in self.base else 0

    def contrasted(self, name: str) -> list[str]:
        """A column's levels but for its base."""
        return [v for at, v in enumerate(self.levels[name] or ()) if at != self.base_of(name)]

    def contrasts(self, name: str) -> Floats:
        """(levels, terms): how each level of a column is coded."""
        return np.delete(np.eye(len(self.levels[name] or ())), self.base_of(name), axis=1)

    @property
    def spans(self) -> dict[str, slice]:
        """The terms that belong to each column."""
        ends = accumulate(
            1 if levels is None else len(levels) - 1 for levels in self.levels.values()
        )
        return dict(zip(self.levels, starmap(slice, pairwise([0, *ends])), strict=True))

    def numbers(self, frame: pl.DataFrame) -> list[Floats | Ints]:
        """Each column as its values or its levels' positions. A null is 0, or the base level."""
        if missing := [name for name in self.levels if name not in frame]:
            raise InputError(
                f"The model needs the columns {listed(missing)}, which the data lacks."
            )
        return [self._numbers(frame[name]) for name in self.levels]

    def matrix(self, numbers: list[Floats | Ints]) -> Floats:
        """The (rows, terms) matrix for columns from `numbers`."""
        blocks = [
            column[:, None]
            if levels is None
            else column[:, None] == np.delete(np.arange(len(levels)), self.base_of(name))
            for column, (name, levels) in zip(numbers, self.levels.items(), strict=True)
        ]
        return np.concatenate(blocks, axis=1, dtype=np.float64)

    def _numbers(self, column: pl.Series) -> Floats | Ints:
        if (levels := self.levels[column.name]) is None:
            coded = column.cast(pl.Float64, strict=False)
        else:
            whole = column.dtype.is_float() and (column == column.round()).all()
            text = (column.cast(pl.Int64) if whole else column).cast(pl.String)
            coded = text.cast(pl.Enum(levels), strict=False).to_physical()
        if len(strangers := column.filter(coded.is_null() & column.is_not_null()).unique().sort()):
            known = "numbers" if levels is None else f"the levels {listed(levels, 12)}"
            raise InputError(
                f"Column {column.name!r} holds {listed(strangers)}, "
                f"but the model knows only {known}."
            )
        return coded.fill_null(self.base_of(column.name)).to_numpy()


def _in_order(levels: pl.Series) -> list[str]:
    ordered = levels.sort() if levels.dtype == pl.Enum else levels.cast(pl.String).sort()
    return ordered.cast(pl.String).to_list()


def whitening(covariance: Floats, terms: list[str]) -> Floats:
    """The matrix B for which B' covariance B is the identity. Collinear terms have none."""
    scale = np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    if values[0] < 1e-9:
        involved = abs(vectors[:, values < 1e-9]).max(axis=1) > 1e-4
        raise CollinearError(np.array(terms)[involved].tolist())
    return (vectors / np.sqrt(values)) @ vectors.T / scale[:, None]
