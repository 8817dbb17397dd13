"""Attributes and covariates as numbers: a term per number, and per level after the first."""

from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.data import Tasks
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
    """The levels of each column, or None where it is numeric. The first level is the baseline."""

    levels: dict[str, list[str] | None]
    ranges: dict[str, list[float]]  # the least and the greatest value of each numeric column

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Coding":
        levels: dict[str, list[str] | None] = {}
        ranges = {}
        for column in frame:
            values = column.drop_nulls()
            if column.dtype.is_numeric() or column.dtype == pl.Boolean:
                numbers = values.cast(pl.Float64).to_numpy()
                levels[column.name] = None
                ranges[column.name] = [float(numbers.min()), float(numbers.max())]
            else:
                levels[column.name] = values.unique().cast(pl.String).sort().to_list()
        coding = cls(levels, ranges)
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
            for term in ([name] if levels is None else [f"{name}={v}" for v in levels[1:]])
        ]

    @property
    def spans(self) -> dict[str, slice]:
        """The terms that belong to each column."""
        ends = accumulate(
            1 if levels is None else len(levels) - 1 for levels in self.levels.values()
        )
        return dict(zip(self.levels, starmap(slice, pairwise([0, *ends])), strict=True))

    def numbers(self, frame: pl.DataFrame) -> list[Floats | Ints]:
        """Each column as its values or its levels' positions. A null is 0, the baseline."""
        if missing := [name for name in self.levels if name not in frame]:
            raise InputError(
                f"The model needs the columns {listed(missing)}, which the data lacks."
            )
        return [self._numbers(frame[name], levels) for name, levels in self.levels.items()]

    def matrix(self, numbers: list[Floats | Ints]) -> Floats:
        """The (rows, terms) matrix for columns from `numbers`."""
        blocks = [
            column[:, None] if levels is None else column[:, None] == np.arange(1, len(levels))
            for column, levels in zip(numbers, self.levels.values(), strict=True)
        ]
        return np.concatenate(blocks, axis=1, dtype=np.float64)

    @staticmethod
    def _numbers(column: pl.Series, levels: list[str] | None) -> Floats | Ints:
        if levels is None:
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
        return coded.fill_null(0).to_numpy()


def described(data: Tasks) -> pl.DataFrame:
    """What sets each entry's utility: its attributes, its item's constant, or being "none"."""
    assert data.attributes is not None
    frame = data.attributes
    if data.constants:
        frame = frame.with_columns(data.items.take(data.item).cast(pl.String).alias("item"))
    if data.none is not None:
        real = pl.Series(data.item != data.none)
        frame = frame.select(pl.when(real).then(pl.all()), none=(~real).cast(pl.Float64))
    return frame


def whitening(covariance: Floats, terms: list[str]) -> Floats:
    """The matrix B for which B' covariance B is the identity. Collinear terms have none."""
    scale = np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    if values[0] < 1e-9:
        involved = abs(vectors[:, values < 1e-9]).max(axis=1) > 1e-4
        raise CollinearError(np.array(terms)[involved].tolist())
    return (vectors / np.sqrt(values)) @ vectors.T / scale[:, None]
