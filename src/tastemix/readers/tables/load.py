"""The one loader: a file or a frame becomes tables, one for each sheet."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tastemix.errors import InputError
from tastemix.readers.tables import limits
from tastemix.readers.tables.delimited import dialect_of, parsed
from tastemix.readers.tables.header import distinct_names
from tastemix.readers.tables.names import OF_TASKS, squash
from tastemix.readers.tables.spss import spss_table
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.text import GZIP, Text, read_text
from tastemix.readers.tables.tidy import tidy
from tastemix.readers.tables.workbooks import workbook_tables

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
    """The tables in a text, a file or a frame, given `sheet`, `encoding` and the like."""
    sheets = _untidy(source, options)
    for table in sheets.values():
        table.decimal = options.get("decimal")
    return {sheet: tidy(table) for sheet, table in sheets.items()}


def _untidy(source: object, options: Mapping[str, Any]) -> Sheets:
    if isinstance(source, Table):
        return {"": source}
    if isinstance(source, Text):
        return {"": parsed(source, dialect_of(source, options.get("header")))}
    if (path := as_path(source)) is None:
        return {"": Table(_as_frame(source), "the frame", typed=True, first_row=0)}
    with damage(path.name, form := form_of(path)):
        if form in ("text", "gzip"):
            return _untidy(read_text(path, options.get("encoding")), options)
        if form == "Excel":
            return workbook_tables(path, options.get("sheet"), options.get("header"))
        return {"": _parquet(path) if form == "Parquet" else spss_table(path)}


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
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iuf":
        return pl.DataFrame(source, distinct_names([""] * source.shape[1]), orient="row")
    if isinstance(source, list) and source and isinstance(source[0], list | tuple):
        columns = zip_longest(*source)
        source = dict(zip(distinct_names([""] * len(source[0])), columns, strict=False))
    if isinstance(source, dict):
        try:
            return pl.DataFrame(source, strict=False)
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise InputError(f"The dict is not a table of columns: {error}") from None
    raise InputError(f"Expected a path, or a Polars or pandas frame, not {type(source).__name__}.")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert by column, as Polars' own conversion needs pyarrow. An index of ids is kept."""
    named = any(name is not None and name not in frame for name in frame.index.names)
    if named or (frame.index.names == [None] and _holds_ids(frame)):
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


def _holds_ids(frame: Any) -> bool:
    """Whether an unnamed index is text, or numbers other than 0, 1, 2 where no column has ids."""
    index = frame.index
    if index.dtype.kind not in "iu":
        return bool(index.dtype.kind == "O")
    headed = {squash(name) for name in frame} & {*OF_TASKS["person"], *OF_TASKS["item"]}
    return not headed and index.is_unique and not np.array_equal(index, np.arange(len(index)))


def scan_parquet(path: Path) -> tuple[pl.LazyFrame, int]:
    """A file and how many rows it has."""
    with damage(path.name, "Parquet"):
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        return scan, scan.select(pl.len()).collect().item()


def _parquet(path: Path) -> Table:
    scan, rows = scan_parquet(path)
    limits.check(path.name, rows * len(scan.collect_schema()), limits.CELLS, "cells")
    return Table(scan.collect(), path.name, typed=True)
