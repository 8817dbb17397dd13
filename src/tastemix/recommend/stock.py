"""The items that a user allows or rules out."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Labels
from tastemix.errors import counted, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.readers.columns.catalogue import item_column
from tastemix.readers.tables.load import side_table

_ENDINGS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")


def named(estimate: Estimate, ids: Any, option: str) -> Bools:
    """Which items an option names: one id, many, or a table of them."""
    items = estimate.items
    if isinstance(ids, os.PathLike) or hasattr(ids, "columns"):
        ids = _in_table(estimate, ids)
    elif isinstance(ids, str):
        ids = as_ids(estimate, [ids])
    elif not isinstance(ids, Iterable):
        ids = [ids]
    position = _positions(items, wanted := list(ids))
    if unknown := [wanted[at] for at in np.flatnonzero(position < 0)]:
        notify(
            f"The model does not know {counted(len(unknown), 'item')} given as {option!r}: "
            f"{listed(unknown)}."
        )
    named = np.zeros(len(items), bool)
    named[position[position >= 0]] = True
    return named


def _positions(items: Labels, ids: list[Any]) -> Ints:
    """Each id's item or -1, matched as a history's are. A spreadsheet's 7.0 is item 7."""
    position = items.find(ids)
    if len(lost := np.flatnonzero(position < 0)):
        again = (ids[at] for at in lost)
        texts = [f"{i:.0f}" if isinstance(i, float) and i % 1 == 0 else str(i) for i in again]
        labels, codes = Labels.encode(pl.Series(texts))
        position[lost] = items.match(labels)[codes]
    return position


def as_ids(estimate: Estimate, words: list[str] | None) -> list[Any] | None:
    """Words, as on a command line: each an item's id or else a file of ids."""
    if words is None:
        return None
    ids: list[Any] = []
    for word, position in zip(words, estimate.items.find(words), strict=True):
        # A mistyped file name must not pass for an unknown item, and exclude nothing.
        is_file = Path(word).suffix.lower() in _ENDINGS or os.path.isfile(word)  # noqa: PTH113
        ids += _in_table(estimate, Path(word)) if position < 0 and is_file else [word]
    return ids


def _in_table(estimate: Estimate, source: object) -> list[Any]:
    """The column of items. A bare list has no heading, so its first line is an item too."""
    if isinstance(source, os.PathLike) and (lines := _bare_list(estimate, Path(source))):
        return lines
    table, heading = side_table(source), estimate.source.options.get("item")
    return table.frame[item_column(table, heading)].drop_nulls().to_list()


def _bare_list(estimate: Estimate, path: Path) -> list[str]:
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeError):
        return []
    return lines if estimate.items.find(lines[:1]).max(initial=-1) >= 0 else []
