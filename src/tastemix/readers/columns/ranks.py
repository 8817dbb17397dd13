"""Cells as ranks: 2, "2nd choice", "Second" or "Rank 2"."""

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints
from tastemix.readers.tables.table import Cells, Table
from tastemix.readers.tables.values import is_missing, words

ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905

_RANK = (
    r"^(?:(?:rank|ranked|choice|place|preference|priority|position|rang|platz|no\.?|#) ?)?"
    r"(-?\d{1,6}(?:[.,]\d+)?(?:e\+\d\d)?)"
    r"(?:st|nd|rd|th|i?[eè]?[mr]?e|er|n?de|s?te|\.?[drt]?[oa°]|\.)?(?:[ (=:][^\d]*)?$"
)
_OPENS_LIKE_A_PLACE = rf"^({'|'.join(ORDINALS)}) "  # as "first class" does too
_PLACE = r"choice|pref|place|rank|priorit|position|pick|option|best|most|import|favou?rite|[(=:-]"
_NO_ANSWER = (97, 98, 99, 997, 998, 999, 9999)
_UNRANKED = r"^(not ranked|unranked|no answer|skipped|undervote|not applicable|not shown)$"


def parse_ranks(values: pl.Series) -> Floats:
    """Distinct values as ranks: infinity for no rank, and NaN for what is not a rank at all."""
    if values.dtype.is_integer():
        ranks = values.cast(pl.Float64).fill_null(-1).to_numpy()
        return np.where(abs(ranks) >= 1e6, np.nan, np.where(ranks < 0, np.inf, ranks))
    text = words(values)
    numbered = text.str.replace_many(ORDINALS, [str(n) for n in range(1, len(ORDINALS) + 1)])
    number = numbered.str.extract(_RANK).str.replace(",", ".").cast(pl.Float64, strict=False)
    ranks = number.to_numpy().copy()
    other = text.str.contains(_OPENS_LIKE_A_PLACE) & ~text.str.contains(_PLACE)
    ranks[other.fill_null(False)] = np.nan
    unranked = is_missing(values) | text.str.contains(_UNRANKED)
    ranks[unranked.to_numpy() | (ranks < 0)] = np.inf  # survey tools write -99 for "not answered"
    return ranks


def is_no_answer(ranks: Floats, items: int) -> Bools:
    """Which ranks are a codebook's 99 or the like, as there are too few items for such a place."""
    return np.isin(ranks, [code for code in _NO_ANSWER if code > 2 * items])


def rank_cells(table: Table, column: str, items: int) -> Cells:
    """A column that must hold ranks."""
    cells = table.cells(column)
    ranks = parse_ranks(cells.values)
    problem = "{} is not a rank. Write a number such as 1, or leave the cell empty."
    table.refuse(cells.where(np.isnan(ranks)), column, problem)
    if cells.where(coded := is_no_answer(ranks, items)).any():
        table.say("rank-code", f"Rank {ranks[coded & cells.used()][0]:g} was read as unranked.")
    ranks[coded] = np.inf
    return Cells(pl.Series(ranks), cells.codes)


def zero_is_first(table: Table, zeros: Ints, answered: Ints) -> bool:
    """Whether rank 0 is the best or means unranked, from how many each ranking has."""
    first = bool((zeros[answered > 0] == 1).all() and (answered > 1).any())
    table.say(
        "rank-zero",
        "Every ranking has one rank 0, so ranks count from 0."
        if first
        else f"Rank 0 was read as unranked, in {int(zeros.sum()):,} cells.",
    )
    return first
