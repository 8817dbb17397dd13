"""Cells as ranks: 2, "2nd choice", "Second" or "Rank 2"."""

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.readers.tables.table import Cells, Table
from tastemix.readers.tables.values import is_missing, words

ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905

_RANK = (
    r"^(?:(?:rank|ranked|choice|place|preference|priority|position|rang|platz|no\.?|#) ?)?"
    r"(-?\d{1,6}(?:[.,]\d+)?(?:e\+\d\d)?)(?:st|nd|rd|th|e|er|re|º|ª|\.)?(?:[ (=:][^\d]*)?$"
)
_UNRANKED = r"^(not ranked|unranked|no answer|skipped|undervote|not applicable|not shown)$"


def parse_ranks(values: pl.Series) -> Floats:
    """Distinct values as ranks: infinity for no rank, and NaN for what is not a rank at all."""
    text = words(values)
    numbered = text.str.replace_many(ORDINALS, [str(n) for n in range(1, len(ORDINALS) + 1)])
    number = numbered.str.extract(_RANK).str.replace(",", ".").cast(pl.Float64, strict=False)
    ranks = number.to_numpy().copy()
    unranked = is_missing(values) | text.str.contains(_UNRANKED)
    ranks[unranked.to_numpy() | (ranks < 0)] = np.inf  # survey tools write -99 for "not answered"
    return ranks


def rank_cells(table: Table, column: str) -> Cells:
    """A column that must hold ranks."""
    cells = table.cells(column)
    ranks = parse_ranks(cells.values)
    problem = "{} is not a rank. Write a number such as 1, or leave the cell empty."
    table.refuse(cells.where(np.isnan(ranks)), column, problem)
    return Cells(pl.Series(ranks), cells.codes)


def zero_is_first(table: Table, zeros: Ints, answered: Ints) -> bool:
    """Whether rank 0 is the best or means unranked, from how many each ranking has."""
    first = bool((zeros[answered > 0] == 1).all() and (answered > 1).any())
    table.notes.append(
        "Every ranking has one rank 0, so ranks count from 0."
        if first
        else f"Rank 0 was read as unranked, in {int(zeros.sum()):,} cells."
    )
    return first
