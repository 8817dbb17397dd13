"""Dummy coding of attributes and covariates: a term per number, and per level but the base."""

from collections.abc import Mapping, Sequence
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
        base = {name: level for name, level in (base or {}).items() if name in levels}
        for name, level in base.items():
            if level not in (levels.get(name) or ()):
                known = listed(levels.get(name) or (), 12) or "none"
                raise InputError(f"{level!r} is no level of {name!r}. Its levels are: {known}.")
        coding = cls(levels, ranges, base)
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
        return [term for name in self.levels for term in self.terms_of(name)]

    def terms_of(self, name: str) -> list[str]:
        """The names of one column's terms."""
        numeric = self.levels[name] is None
        return [name] if numeric else [f"{name}={level}" for level in self.contrasted(name)]

    def joined(self, other: "Coding") -> "Coding":
        """These columns, then the other's."""
        return Coding(
            self.levels | other.levels, self.ranges | other.ranges, self.base | other.base
        )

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

    def numbers(
        self, frame: pl.DataFrame, amounts: Mapping[str, list[float]] | None = None
    ) -> list[Floats | Ints]:
        """Each column as its values or its levels' positions. A null is 0, or the base level.

        Where levels have `amounts`, any other number gets a position between two levels'.
        """
        if missing := [name for name in self.levels if name not in frame]:
            raise InputError(
                f"The model needs the columns {listed(missing)}, which the data lacks."
            )
        return [self._numbers(frame[name], (amounts or {}).get(name, ())) for name in self.levels]

    def blocks(self, numbers: Sequence[Floats | Ints]) -> dict[str, Floats]:
        """Each column's (rows, terms), for columns from `numbers`."""
        return {
            name: self._block(name, column)
            for name, column in zip(self.levels, numbers, strict=True)
        }

    def matrix(self, numbers: Sequence[Floats | Ints]) -> Floats:
        """The (rows, terms) matrix for columns from `numbers`."""
        return np.concatenate(list(self.blocks(numbers).values()), axis=1, dtype=np.float64)

    def mean(self, column: pl.Series, weight: Floats) -> list[float]:
        """The weighted mean of each of a column's terms, over the rows that have a value."""
        numbers, weight = self._numbers(column, ()), weight * column.is_not_null().to_numpy()
        weight = weight / max(weight.sum(), 1e-300)
        if (levels := self.levels[column.name]) is None:
            return [float(weight @ numbers)]
        parts = np.bincount(numbers.astype(int), weight, len(levels))
        return [float(part) for part in np.delete(parts, self.base_of(column.name))]

    def _block(self, name: str, column: Floats | Ints) -> Floats:
        """A position between two levels is part of each: linear interpolation."""
        if (levels := self.levels[name]) is None:
            return np.asarray(column, np.float64)[:, None]
        contrasts = self.contrasts(name)
        if column.dtype.kind != "f" or len(levels) < 2:
            return contrasts.take(np.nan_to_num(column).astype(int), axis=0)
        below = np.clip(np.nan_to_num(column), 0, len(levels) - 2).astype(int)
        part = (column - below)[:, None]
        block: Floats = (1 - part) * contrasts[below] + part * contrasts[below + 1]
        return block

    def _numbers(self, column: pl.Series, amounts: Sequence[float]) -> Floats | Ints:
        interpolates = len(amounts) > 1 and bool((np.diff(amounts) > 0).all())
        if (levels := self.levels[column.name]) is None:
            coded = column.cast(pl.Float64, strict=False)
        elif column.dtype == pl.Enum(levels):  # as the fit's own data is, so no text is matched
            return column.to_physical().fill_null(self.base_of(column.name)).to_numpy()
        else:
            whole = column.dtype.is_float() and (column == column.round()).all()
            text = (column.cast(pl.Int64, strict=False) if whole else column).cast(pl.String)
            coded = text.cast(pl.Enum(levels), strict=False).to_physical()
            if interpolates and coded.null_count() > column.null_count():
                numbers = text.cast(pl.Float64, strict=False).to_numpy()
                coded = coded.cast(pl.Float64).fill_null(_positions(numbers, np.array(amounts)))
        if len(strangers := column.filter(coded.is_null() & column.is_not_null()).unique().sort()):
            known = "numbers" if levels is None else f"the levels {listed(levels, 12)}"
            raise InputError(
                f"Column {column.name!r} holds {listed(strangers)}, but the model knows only "
                f"{known}{', and plain numbers between them' * interpolates}."
            )
        return coded.fill_null(self.base_of(column.name)).to_numpy()


def _positions(numbers: Floats, amounts: Floats) -> pl.Series:
    """1.5 is halfway from the second amount to the third. The end steps go on without limit."""
    below = np.clip(amounts.searchsorted(numbers) - 1, 0, len(amounts) - 2)
    positions = below + (numbers - amounts[below]) / np.diff(amounts)[below]
    return pl.Series(np.where(np.isfinite(positions), positions, np.nan), nan_to_null=True)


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
