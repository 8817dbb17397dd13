"""From any source to data: its parser, its sheet, and the remembered options that apply."""

from collections.abc import Callable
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
    passing = {"answered", "store"}
    if "items" in options and "design" not in data.source.options:
        data, passing = with_catalogue(data, options["items"]), passing | {"items"}
    for note in data.source.notes:
        notify(note)
    kept = {name: value for name, value in data.source.options.items() if name not in passing}
    return replace(data, source=replace(data.source, options=kept))


def _parse(
    kind: str, source: Any, options: dict[str, Any], remembered: dict[str, Any] | None
) -> Data:
    def briefed(table: Table) -> Table:
        table.kind, table.scoring = kind, remembered is not None
        kept = applicable(remembered or {}, table)
        if kind == "rankings" and kept and has_ranked_rows(table):
            kept = {name: kept[name] for name in kept.keys() - {"question", "columns", "cells"}}
        table.options = kept | options
        return table

    def no_table(what: str) -> dict[str, Any]:
        for option in options.keys() - {"unranked", "items", "count"}:
            raise InputError(f"{spell(option)} is for tables, and this is {what}. Leave it out.")
        return {name: v for name, v in ((remembered or {}) | options).items() if name == "unranked"}

    log = kind == "purchases"
    if kind == "rankings" and isinstance(source, list | tuple | np.ndarray):
        return rankings_from_lists(source, no_table("a list"))
    if log and (isinstance(source, np.ndarray) or hasattr(source, "tocsr")):
        no_table("a matrix")
        return purchases_from_matrix(source)
    files = folders.log_files(source, "store" in options) if log else folders.files_of(source)
    name = (Path(source).name or str(source)) if files or as_path(source) else "the frame"
    if files:  # A log is streamed. Any other table is small enough to be put together in memory.
        if log and any(briefed(table).usual("item") for table in islice(folders.pieces(files), 1)):
            store = options.get("store")
            return purchases_from_pieces(lambda: map(briefed, folders.pieces(files)), name, store)
        return _PARSERS[kind](briefed(folders.Joined.of(files, name)))
    opened = open_source(source, options.get("sheet"))
    if isinstance(opened, Text) and is_preflib(opened):
        if kind != "rankings":
            raise InputError(f"{name} is a PrefLib file, which holds rankings, not {kind}.")
        return rankings_from_preflib(opened, no_table("a PrefLib file"))
    opened = tables_of(opened)  # which frees the text: that of a large file is as big as its table
    if "sheet" not in options and (sheet := (remembered or {}).get("sheet")) in opened:
        opened = {sheet: opened[sheet]}
    return _the_sheet({sheet: briefed(opened[sheet]) for sheet in opened}, _PARSERS[kind], name)


def _the_sheet(sheets: Sheets, parse: Callable[[Table], Data], name: str) -> Data:
    """The data of the one sheet that has any."""
    results: dict[str, Data | InputError] = {}
    for sheet, table in sheets.items():
        if sheet and (len(sheets) > 1 or "sheet" in table.options):
            table.name, table.options["sheet"] = f"{name}, sheet {sheet!r}", sheet
        try:
            results[sheet] = parse(table)
        except InputError as error:
            results[sheet] = error
    # A sheet that got as far as a question or a bad cell holds data too.
    fitting = [s for s in sheets if isinstance(results[s], Data | AmbiguousError | CellError)]
    if len(fitting) > 1:
        raise AmbiguousError(
            f"{name} has data on the sheets {listed(fitting, 15)}. "
            f"Choose one, as in {spell('sheet', fitting[0])}.",
            option="sheet",
            answers=tuple(fitting),
        )
    result = results[fitting[0] if fitting else max(sheets, key=lambda sheet: len(sheets[sheet]))]
    if isinstance(result, InputError):
        raise result
    return replace(result, source=replace(result.source, name=name))
