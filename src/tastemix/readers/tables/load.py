"""The one loader: a file or a frame becomes tables, one for each sheet."""

import os
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tastemix.errors import InputError, listed, require
from tastemix.messages import Option
from tastemix.readers.tables import limits
from tastemix.readers.tables.header import SAMPLE, distinct_names, find_header
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.text import GZIP, Text, delimited_table, read_text
from tastemix.readers.tables.tidy import tidy

Sheets = dict[str, Table]  # a source without sheets has one table, under ""

_FORMATS = {
    b"PAR1": "Parquet",
    b"PK\x03\x04": "Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"$FL2": "SPSS",
    b"$FL3": "SPSS",
}


def as_path(source: object) -> Path | None:
    """The file that a source names, or None if it is data in memory."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises on an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (Path's own raises on a very long name)
        raise InputError(f"{path} is a folder. Name a file in it.")
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"There is no file {str(path)[:200]!r}.")
    return path


def form_of(path: Path) -> str:
    """The format that a file starts with."""
    if not path.is_file():  # a pipe can be read only once
        return "text"
    with damage(path.name, "a file"), path.open("rb") as file:
        start = file.read(4)
    return "gzip" if start.startswith(GZIP) else _FORMATS.get(start, "text")


def tables_of(source: object, options: Mapping[str, Any]) -> Sheets:
    """The tables in a text, a file or a frame, given the options of `sheet`, `encoding` and so on."""
    sheets = _untidy(source, options)
    for table in sheets.values():
        table.decimal = options.get("decimal")
    return {sheet: tidy(table) for sheet, table in sheets.items()}


def _untidy(source: object, options: Mapping[str, Any]) -> Sheets:
    if isinstance(source, Text):
        return {"": delimited_table(source)}
    if (path := as_path(source)) is None:
        return {"": Table(_as_frame(source), "the frame", typed=True, first_row=0)}
    with damage(path.name, form := form_of(path)):
        if form in ("text", "gzip"):
            return _untidy(read_text(path, options.get("encoding")), options)
        if form == "Excel":
            return _workbook(path, options.get("sheet"))
        return {"": _parquet(path) if form == "Parquet" else _spss(path)}


def side_table(source: object) -> Table:
    """A table that goes with the data, such as a list of items. Of a workbook, the first sheet."""
    return next(iter(tables_of(source, {}).values()))


@contextmanager
def damage(name: str, form: str) -> Iterator[None]:
    """Parsers of binary formats fail in many ways, Rust panics among them. All mean one thing."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name} cannot be read: {error.strerror}.") from None
        cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
        raise InputError(
            f"{name} cannot be read as {form} ({cause}). It may be damaged, protected by a "
            "password or an archive. Export it again, or save it as CSV."
        ) from None


def _as_frame(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        return _from_pandas(source)
    if isinstance(source, dict):
        try:
            return pl.DataFrame(source, strict=False)
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise InputError(f"The dict is not a table of columns: {error}") from None
    raise InputError(f"Expected a path, or a Polars or pandas frame, not {type(source).__name__}.")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert by column, as Polars' own conversion needs pyarrow. An index of ids is kept."""
    named = any(name is not None and name not in frame for name in frame.index.names)
    if named or (frame.index.dtype.kind == "O" and frame.index.names == [None]):
        frame = frame.reset_index(allow_duplicates=True, names=None if named else "column 1")
    columns = []
    for name, (_, column) in zip(distinct_names([*map(str, frame)]), frame.items(), strict=True):
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_convert(None)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
            values = column.to_numpy("datetime64[us]" if column.dtype.kind == "M" else None)
            columns.append(pl.Series(name, values, nan_to_null=True))
        else:
            values = column.astype(object).where(column.notna(), None).tolist()
            types = set(map(type, values)) - {type(None)}
            mixed = len(types) > 1 and types != {int, float}
            columns.append(pl.Series(name, values, pl.Object if mixed else None, strict=False))
    return pl.DataFrame(columns)


def scan_parquet(path: Path, folders: bool = False) -> tuple[pl.LazyFrame, int]:
    """A file and how many rows it has. `folders` named like date=2024-01-31 hold a column of it."""
    with damage(path.name, "Parquet"):
        hive = folders and "=" in path.parent.name
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=hive)
        return scan, scan.select(pl.len()).collect().item()


def _parquet(path: Path) -> Table:
    scan, rows = scan_parquet(path)
    limits.check(path.name, rows * len(scan.collect_schema()), limits.CELLS, "cells")
    return Table(scan.collect(), path.name, typed=True)


def _spss(path: Path) -> Table:
    """Cells become their value labels, and variable labels the columns' titles."""
    pyreadstat = require("pyreadstat", "spss")
    about = pyreadstat.read_sav(str(path), metadataonly=True, output_format="dict")[1]
    limits.check(path.name, (about.number_rows or 0) * about.number_columns, limits.CELLS, "cells")
    columns, about = pyreadstat.read_sav(str(path), output_format="dict")
    labels = about.variable_value_labels
    frame = pl.DataFrame(_labelled(name, columns[name], labels.get(name, {})) for name in columns)
    titles = {name: title for name, title in about.column_names_to_labels.items() if title}
    return Table(frame, path.name, titles=titles)


def _labelled(name: str, values: Any, labels: dict[Any, str]) -> pl.Series:
    present = [None if value != value else value for value in values]
    plain = {v: f"{v:.15g}" if isinstance(v, float) else str(v) for v in set(present) - {None}}
    words = plain | labels if _say_more(labels, plain.keys()) else plain
    return pl.Series(name, [words.get(value) for value in present], pl.String)


def _say_more(labels: dict[Any, str], codes: Set[Any]) -> bool:
    """Whether labels name things, as opposed to the ends of a scale or the places of a ranking."""
    known = codes & labels.keys()
    if 2 * len(known) <= len(codes) or any(min(known) < c < max(known) for c in codes - known):
        return False
    second = r"(?i)(second|2nd|zweite[rs]?|deuxième|segund[oa])($| most| best)"
    return not re.match(second, labels.get(2, ""))


def _workbook(path: Path, sheet: str | int | None) -> Sheets:
    import fastexcel

    if zipfile.is_zipfile(path):
        _check_workbook(path)
    book = fastexcel.read_excel(path.read_bytes())
    names = book.sheet_names
    if sheet is not None:
        chosen = [name for name in names if name == sheet]
        chosen += [name for name in names if squash(name) == squash(sheet)]
        chosen += [name for at, name in enumerate(names, 1) if str(at) == str(sheet)]
        if not chosen:
            raise InputError(
                f"{path.name} has no sheet {sheet!r} for ",
                *(Option("sheet"), f". Its sheets are {listed(names, 15)}."),
            )
        names = chosen[:1]
    sheets = {}
    for name in names:
        cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        header = find_header(cells.head(SAMPLE).rows())
        if header and cells.height > header.end:
            frame = cells[header.end :, : len(header.names)]
            frame.columns = header.names
            sheets[name] = header.over(frame, path.name)
    if not sheets:
        raise InputError(f"{path.name} has no sheet with rows below a header.")
    return sheets


def _check_workbook(path: Path) -> None:
    """A sheet is unpacked into a full rectangle, so two far-apart cells can end memory."""
    with zipfile.ZipFile(path) as archive:
        most = max(limits.PACKED_BYTES, limits.PACKING * path.stat().st_size)
        size = sum(part.file_size for part in archive.infolist())
        limits.check(f"{path.name}, unpacked,", size, min(most, limits.WORKBOOK_BYTES), "bytes")
        for part in archive.namelist():
            if "worksheets/" in part and part.endswith(".xml"):
                xml = archive.read(part)
                letters = set(re.findall(rb' r="([A-Z]{2,})\d', xml)) or {b"Z"}
                last = max(letters, key=lambda word: (len(word), word))[:4]
                width = sum((letter - 64) * 26**at for at, letter in enumerate(last[::-1]))
                height = max(map(int, re.findall(rb'row r="(\d{1,12})', xml)), default=0)
                limits.check(path.name, width * height, limits.WORKBOOK_CELLS, "cells in a sheet")
