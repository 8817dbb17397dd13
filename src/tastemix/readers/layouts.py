"""From any source to data: its parser, its sheet, and the remembered options that apply."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tastemix.data import Data
from tastemix.errors import AmbiguousError, InputError, listed, notify
from tastemix.readers.choices.long import choices_from_table
from tastemix.readers.columns.catalogue import with_catalogue
from tastemix.readers.purchases.logs import purchases_from_matrix, purchases_from_table
from tastemix.readers.purchases.streaming import purchases_from_pieces
from tastemix.readers.rankings.lists import rankings_from_lists
from tastemix.readers.rankings.long import has_ranked_rows, rankings_from_table
from tastemix.readers.rankings.preflib import is_preflib, rankings_from_preflib
from tastemix.readers.tables import folders
from tastemix.readers.tables.load import Sheets, as_path, open_source, tables_of
from tastemix.readers.tables.names import spell
from tastemix.readers.tables.options import applicable, checked
from tastemix.readers.tables.table import CellError, Table
from tastemix.readers.tables.text import Text

_PARSERS: dict[str, Callable[[Table], Data]] = {
    "rankings": rankings_from_table,
    "choices": choices_from_table,
    "purchases": purchases_from_table,
}


def read(
    kind: str, source: object, options: dict[str, Any], remembered: dict[str, Any] | None = None
) -> Data:
    """Read one kind of data and say its notes. With `remembered` options, it is for scoring."""
    options = checked(options)
    data = _parse(kind, source, options, remembered)
    if remembered is None and not len(data.item if kind == "choices" else data.items):
        notes = " ".join([*data.source.notes, f"It was read as: {data.source.layout}"])
        raise InputError(f"There are no {kind} to read in {data.source.name}. {notes}")
    kept = data.source.options
    if "items" in options and "design" not in kept:
        data = with_catalogue(data, options["items"])
    kept = {
        name: kept[name]
        for name in kept
        if name not in ("answered", "store") and (name != "items" or "design" in kept)
    }
    for note in data.source.notes:
        notify(note)
    return replace(data, source=replace(data.source, options=kept))


def _parse(
    kind: str, source: Any, options: dict[str, Any], remembered: dict[str, Any] | None
) -> Data:
    reading = {name: v for name, v in ((remembered or {}) | options).items() if name == "unranked"}
    if kind == "rankings" and isinstance(source, list | tuple | np.ndarray):
        _refuse_unused(options, "a list")
        return rankings_from_lists(source, reading)
    if kind == "purchases" and (isinstance(source, np.ndarray) or hasattr(source, "tocsr")):
        _refuse_unused(options, "a matrix")
        return purchases_from_matrix(source)
    if files := folders.files_of(source) or _in_pieces(kind, source, options):
        return _parse_files(kind, files, Path(source).name or str(source), options, remembered)
    opened, path = open_source(source, options.get("sheet")), as_path(source)
    name = path.name if path else ""
    if isinstance(opened, Text) and is_preflib(opened):
        if kind != "rankings":
            raise InputError(f"{name} is a PrefLib file, which holds rankings, not {kind}.")
        _refuse_unused(options, "a PrefLib file")
        return rankings_from_preflib(opened, reading)
    sheets = tables_of(opened)
    del opened  # the text of a large file is as big as its table
    if "sheet" not in options and (sheet := (remembered or {}).get("sheet")) in sheets:
        sheets = {sheet: sheets[sheet]}
    for sheet, table in sheets.items():
        _briefed(table, kind, options, remembered)
        if sheet and (len(sheets) > 1 or "sheet" in options):
            table.options["sheet"] = sheet
            table.name = f"{name}, sheet {sheet!r}"
    data = _the_sheet(sheets, _PARSERS[kind], name)
    return replace(data, source=replace(data.source, name=name or data.source.name))


def _briefed(
    table: Table, kind: str, options: dict[str, Any], remembered: dict[str, Any] | None
) -> Table:
    table.kind, table.scoring = kind, remembered is not None
    kept = applicable(remembered or {}, table)
    if kind == "rankings" and kept and has_ranked_rows(table):
        kept = {name: kept[name] for name in kept.keys() - {"question", "columns", "cells"}}
    table.options = kept | options
    return table


def _in_pieces(kind: str, source: object, options: dict[str, Any]) -> list[Path] | None:
    """A lone file of purchases, if it is large or was asked to be stored."""
    path = as_path(source) if kind == "purchases" else None
    return [path] if path and ("store" in options or folders.is_large(path)) else None


def _parse_files(
    kind: str,
    files: list[Path],
    name: str,
    options: dict[str, Any],
    remembered: dict[str, Any] | None,
) -> Data:
    """A log is streamed. Any other table is small enough to be put together in memory."""

    def tables() -> Iterator[Table]:
        return (_briefed(table, kind, options, remembered) for table in folders.pieces(files))

    if kind == "purchases" and any(table.usual("item") for table in islice(tables(), 1)):
        return purchases_from_pieces(tables, name, options.get("store"))
    return _PARSERS[kind](_briefed(folders.Joined.of(files, name), kind, options, remembered))


def _refuse_unused(options: dict[str, Any], source: str) -> None:
    for option in options.keys() - {"unranked", "items", "count"}:
        raise InputError(f"{spell(option)} is for tables, and this is {source}. Leave it out.")


def _the_sheet(sheets: Sheets, parse: Callable[[Table], Data], name: str) -> Data:
    """The data of the one sheet that has any."""
    results: dict[str, Data | InputError] = {}
    for sheet, table in sheets.items():
        try:
            results[sheet] = parse(table)
        except InputError as error:
            results[sheet] = error
    # A sheet that got as far as a question or a bad cell holds data too.
    fitting = [
        sheet
        for sheet, result in results.items()
        if isinstance(result, AmbiguousError | CellError) or not isinstance(result, InputError)
    ]
    if len(fitting) > 1:
        raise AmbiguousError(
            f"{name} has data on the sheets {listed(fitting, 15)}. "
            f"Choose one, as in {spell('sheet', fitting[0])}.",
            "sheet",
            tuple(fitting),
        )
    result = results[fitting[0] if fitting else max(sheets, key=lambda sheet: len(sheets[sheet]))]
    if isinstance(result, InputError):
        raise result
    return result
