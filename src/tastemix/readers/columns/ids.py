"""Cells as the ids of people, tasks and items."""

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data import Labels
from tastemix.data.labels import fold, recode, spread
from tastemix.errors import InputError
from tastemix.readers.tables.table import SPREADSHEET_ERROR, Cells, Table, trimmed
from tastemix.readers.tables.values import are_whole, is_missing


def tidy_ids(table: Table, values: pl.Series) -> pl.Series:
    """Undo what a spreadsheet does to whole numbers, and type text that is nothing but those."""
    parsed = values.dtype.is_integer() and not table.typed
    if parsed or (values.dtype.is_float() and are_whole(values)):
        return values.cast(pl.Int64)
    if values.dtype == pl.Null:
        return values.cast(pl.String)
    if values.dtype != pl.String or table.typed:  # a frame's text is as its owner wants it
        return values
    if values.str.contains(r"^(\d+[.,]|#|\dE\+)").any():
        _refuse_damaged(table, values)
        if not values.str.contains(r"^\d+[.,]0*[1-9]\d*$").any():
            values = values.str.replace(r"^(\d+)[.,]0{1,2}$", "${1}")
    return _as_integers(values)


def _as_integers(text: pl.Series) -> pl.Series:
    integers = text.cast(pl.Int64, strict=False)
    exact = integers.count() == text.count() and integers.cast(pl.String).equals(text)
    return integers if exact else text


def _refuse_damaged(table: Table, values: pl.Series) -> None:
    problems = {
        r"^\d([.,]\d{1,5})?[eE]\+[1-9]\d$": "{} is an id that a spreadsheet has rounded, so "
        "different ids may now look the same. Export the column again as text.",
        SPREADSHEET_ERROR: "{} names nothing. Correct it or delete the row.",
    }
    for pattern, problem in problems.items():
        if values.name in table.frame and values.str.contains(pattern).any():
            cells = table.cells(values.name)
            table.refuse(cells.where(cells.values.str.contains(pattern)), values.name, problem)


def encode(table: Table, cells: Cells) -> tuple[Labels, Ints]:
    """The ids that are in use, and the position of each row among them, or -1 if it is empty."""
    used = np.flatnonzero(cells.used() & cells.values.is_not_null().to_numpy())
    ids = tidy_ids(table, cells.values.gather(used))
    if ids.dtype == pl.String and len(ids) < cells.codes.size:  # in order, they need no hashing
        used, ids = used[order := ids.arg_sort()], ids.gather(order)
    lookup = np.full(len(cells.values), -1, np.int32)
    labels, lookup[used] = Labels.encode(ids)
    return labels, recode(cells.codes, lookup)


def find_items(table: Table, column: str, items: Labels) -> Ints:
    """The position among `items` of the one that each row names, or -1."""
    named, code = encode(table, table.cells(column))
    return np.append(items.match(named), -1)[code]


def person_cells(table: Table, column: str) -> Cells:
    """A column of people. Among ids that all have a digit, NA or NULL is nobody."""
    values, codes = table.cells(column)
    if values.dtype == pl.String:
        if values.str.starts_with('="').any():  # how exports keep a spreadsheet's hands off an id
            values = trimmed(values.str.replace(r'^="(.*)"$', "${1}"))
        wordy = values.filter(~values.str.contains(r"\d"))
        missing = wordy.filter(is_missing(wordy) | wordy.str.contains(r"(?i)^(guest|unknown)$"))
        sure = missing.str.contains(r"(?i)^(null|nan|#?n/a|\\n)$")
        nobody = missing if len(wordy) == len(missing) else missing.filter(sure)
        if len(nobody):
            values = values.set(values.is_in(nobody.to_list()).fill_null(False), None)
    return Cells(values, codes)


def encode_items(table: Table, cells: Cells, task: Ints | None = None) -> tuple[Labels, Ints]:
    """Like `encode`, but spellings that differ only in case or spacing become the commonest one.

    Spellings that meet in one task are different items, and stay so. `task` has each row's.
    """
    labels, item = encode(table, cells)
    if labels.values.dtype != pl.String:
        return labels, item
    folded = fold(labels.values)
    if folded.n_unique() == len(labels):
        return labels, item
    family = Labels.encode(folded)[1]
    rows = np.append(np.bincount(family)[family] > 1, False)[item]
    uses = pl.DataFrame({"item": item[rows], "family": family[item[rows]]})
    if task is not None:
        meet = (pl.col("item").n_unique().over("family", "task") > 1).any().over("family")
        uses = uses.with_columns(task=np.broadcast_to(task, item.shape)[rows]).filter(~meet)
    spellings = uses.group_by("family", "item").len().sort("len", "item", descending=[True, False])
    merged = spellings.select("item", into=pl.first("item").over("family"))
    merged = merged.filter(pl.col("item") != pl.col("into"))
    if merged.is_empty():
        return labels, item
    old, new = (labels.values[position] for position in merged.row(0))
    table.note(
        len(merged),
        "spellings-merged",
        "Merged {spellings} of items that differ only in case or spacing, "
        f"such as {old!r} into {new!r}.",
    )
    # Runs of a large source need the counts, to agree on which spelling is the commonest.
    families = spellings.filter(pl.len().over("family") > 1)
    tally = zip(labels.take(families["item"].to_numpy()), families["len"], strict=True)
    vars(table.notes[-1])["spellings"] = dict(tally)
    into = np.arange(len(labels))
    into[merged["item"].to_numpy()] = merged["into"].to_numpy()
    labels, position = Labels.encode(labels.values.gather(into))
    return labels, spread(np.append(position, np.int32(-1)), item)


def named_items(table: Table, names: list[str]) -> tuple[Labels, Ints]:
    """Items that are named in the header, and the position of each name among them."""
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(
            f"{table.name} has two columns for the item {twice!r}. Rename or delete one."
        )
    return Labels.encode(_as_integers(pl.Series(names, dtype=pl.String)))
