"""A study's entries, as the columns and means from which a utility by attributes is declared."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats
from tastemix.data import Tasks
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.utility.coding import Coding


def described(data: Tasks, with_item: bool = False) -> pl.DataFrame:
    """What sets each entry's utility: its attributes, its item's constant, or being "none"."""
    frame = data.attributes
    if frame is None or not frame.width:
        frame = pl.DataFrame(height=len(data.item))
    if with_item or data.constants or data.attributes is None:
        frame = frame.with_columns(data.items.take(data.item).cast(pl.String).alias("item"))
    if data.none is not None:
        real = pl.Series(data.item != data.none)
        frame = frame.select(pl.when(real).then(pl.all()), none=(~real).cast(pl.Float64))
    return frame


def refuse_open(data: Tasks, people: list[str]) -> None:
    """Interactions with these columns about people need every alternative to be an entry."""
    if data.is_open and people:
        raise InputError(
            "These rankings leave out items that count as worse, and ",
            Option("interactions"),
            f" needs every alternative listed. Give {listed(people)} in ",
            Option("covariates"),
            " instead.",
        )


def item_means(coding: Coding, columns: list[NDArray[Any]], data: Tasks) -> Floats:
    """(items, terms), a column at a time, so that the whole matrix of terms is never held."""
    items, sums = len(data.items), list[NDArray[Any]]()
    for column, (name, levels) in zip(columns, coding.levels.items(), strict=True):
        if levels is None:
            sums.append(np.bincount(data.item, column, items)[:, None])
        else:
            cell = data.item.astype(np.int64) * len(levels) + column
            shown = np.bincount(cell, minlength=items * len(levels)).reshape(items, -1)
            sums.append(shown @ coding.contrasts(name))
    return np.hstack(sums) / np.maximum(np.bincount(data.item, minlength=items), 1)[:, None]


def amounts_shown(amounts: list[float], column: pl.Series, levels: list[str]) -> list[float]:
    """The amounts of those of an Enum's levels that occur."""
    assert isinstance(column.dtype, pl.Enum)
    return [dict(zip(column.dtype.categories, amounts, strict=True))[level] for level in levels]
