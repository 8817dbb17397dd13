"""What a list may hold: its length, and the items that a user allows or rules out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Labels
from tastemix.errors import InputError, counted, listed, notify
from tastemix.learning.options import whole
from tastemix.messages import Notice
from tastemix.readers.columns.catalogue import item_column
from tastemix.readers.tables.load import side_table
from tastemix.recommend.assortment import Shelf

MOST_N = 1_000_000_000
_ENDINGS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
_HOPELESS = 100  # times n: with that many better sellers on offer, an unsold product is not scored


@dataclass(frozen=True)
class ListOptions:
    """What the lists should be like. `Fit.recommend` documents each option."""

    n: int
    repeats: bool
    by_lift: bool
    barred: Ints  # among the model's items
    unsold: Ints  # the unsold products to consider, as places on the shelf

    @classmethod
    def checked(cls, shelf: Shelf, n: int, repeats: bool, only: Any, exclude: Any, by: str) -> Self:
        """What is not a product is barred, unless `only` names it."""
        if by not in ("score", "lift"):
            raise InputError(f"by must be 'score' or 'lift', not {by!r}.")
        n, barred = min(whole("n", n, 1, MOST_N), len(shelf)), np.zeros(len(shelf), bool)
        if only is None:
            barred[shelf.non_products] = True
        else:
            barred |= ~named(shelf, only, "only")
        if exclude is not None:
            barred |= named(shelf, exclude, "exclude")
        utility = shelf.estimate.utility
        barred[[at for at in (utility.none, utility.anchor) if at is not None]] = True
        unsold = ~barred[shelf.sold :]
        if (
            unsold.any()
            and len(rivals := shelf.estimate.usual[~barred[: shelf.sold]]) > _HOPELESS * n
        ):
            unsold &= shelf.unsold_share > np.partition(rivals, -_HOPELESS * n)[-_HOPELESS * n]
        items = np.flatnonzero(barred[: shelf.sold]), shelf.sold + np.flatnonzero(unsold)
        return cls(n, checked_flag("repeats", repeats), by == "lift", *items)


def checked_flag(name: str, value: object) -> bool:
    """True or False, and nothing that merely converts to one."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def named(shelf: Shelf, ids: Any, option: str) -> Bools:
    """Which items an option names."""
    position = positions(shelf.labels, wanted := ids_in(shelf, ids))
    say_unknown([wanted[at] for at in np.flatnonzero(position < 0)], f"given as {option!r}")
    named = np.zeros(len(shelf), bool)
    named[position[position >= 0]] = True
    return named


def ids_in(shelf: Shelf, ids: Any) -> list[Any]:
    """The ids in an argument: one id, many, or a table or file of them."""
    if isinstance(ids, os.PathLike) or hasattr(ids, "columns"):
        return _in_table(shelf, ids)
    if isinstance(ids, str):
        return as_ids(shelf, [ids]) or []
    return list(ids) if isinstance(ids, Iterable) else [ids]


def say_unknown(ids: list[Any], where: str) -> None:
    """Notify of any ids that matched nothing."""
    if unknown := list(dict.fromkeys(map(_plain, ids))):
        fact = (
            f"The model does not know {counted(len(unknown), 'item')} {where}: {listed(unknown)}."
        )
        notify(Notice("items-unknown", fact, items=len(unknown)))


def is_file(word: str) -> bool:
    """A mistyped file name must not pass for an unknown item, so its ending is enough."""
    return Path(word).suffix.lower() in _ENDINGS or os.path.isfile(word)  # noqa: PTH113


def _plain(value: Any) -> Any:
    return (
        value.item()
        if isinstance(value, np.generic)
        else str(value)
        if isinstance(value, list | dict | set)
        else value
    )


def positions(items: Labels, ids: list[Any]) -> Ints:
    """Each id's item or -1, matched as a history's are. A spreadsheet's 7.0 is item 7."""
    position = items.find(ids)
    if len(lost := np.flatnonzero(position < 0)):
        again = (ids[at] for at in lost)
        texts = [f"{i:.0f}" if isinstance(i, float) and i % 1 == 0 else str(i) for i in again]
        labels, codes = Labels.encode(pl.Series(texts))
        position[lost] = items.match(labels)[codes]
    return position


def as_ids(shelf: Shelf, words: list[str] | None) -> list[Any] | None:
    """Words, as on a command line: each an item's id or else a file of ids."""
    if words is None:
        return None
    ids: list[Any] = []
    for word, position in zip(words, shelf.labels.find(words), strict=True):
        ids += _in_table(shelf, Path(word)) if position < 0 and is_file(word) else [word]
    return ids


def _in_table(shelf: Shelf, source: object) -> list[Any]:
    """The column of items. A bare list has no heading, so its first line is an item too."""
    if isinstance(source, os.PathLike) and (lines := _bare_list(shelf, Path(source))):
        return lines
    table, heading = side_table(source), shelf.estimate.source.options.get("item")
    return table.frame[item_column(table, heading)].drop_nulls().to_list()


def _bare_list(shelf: Shelf, path: Path) -> list[str]:
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeError):
        return []
    return lines if shelf.labels.find(lines[:1]).max(initial=-1) >= 0 else []
