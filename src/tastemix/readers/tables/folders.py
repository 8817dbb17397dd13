"""A folder or a pattern of files as a run of tables, none of them too large for memory."""

import glob
import gzip
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tastemix.errors import InputError
from tastemix.messages import Notice
from tastemix.readers.tables import limits, load
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.text import decoded, delimited_table
from tastemix.readers.tables.tidy import tidy

ROWS = 4_000_000  # of a Parquet file, at a time
BYTES = 128 * 2**20  # of a text file, at a time
LARGE = 4  # a lone file of more pieces than this is read in pieces
_ENDINGS = (
    ".csv",
    ".tsv",
    ".txt",
    ".gz",
    ".parquet",
    ".pq",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".sav",
    ".json",
)


def files_of(source: object, notes: list[Notice] | None = None) -> list[Path] | None:
    """The files that a folder or a pattern stands for, or None if the source is neither."""
    if isinstance(source, list | tuple) and source and all(map(_names_a_file, source)):
        return [Path(path) for path in source]
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.path.expanduser(source)  # noqa: PTH111 (Path's own raises on an unknown user)
    if os.path.isdir(name):  # noqa: PTH112
        inside = [path.relative_to(name) for path in Path(name).rglob("*")]
        # Tools that write such folders leave files like _SUCCESS and .crc beside the data.
        shown = [path for path in inside if not any(part[0] in "._" for part in path.parts)]
        found = [name / path for path in shown if path.suffix.lower() in _ENDINGS]
    elif not os.path.exists(name) and any(mark in name for mark in "*?["):  # noqa: PTH110
        found = [Path(path) for path in glob.glob(name, recursive=True)]  # noqa: PTH207
    else:
        return None
    if not (files := sorted(path for path in found if path.is_file())):
        raise InputError(f"There is no CSV or Parquet file in {name[:200]!r}.")
    return files


def _names_a_file(value: object) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.isfile(value))  # noqa: PTH113


def log_files(source: object, stored: bool = False) -> list[Path] | None:
    """Like `files_of`, but a lone file counts too if it is large or is to be `stored`."""
    if (files := files_of(source)) or not (path := load.as_path(source)):
        return files
    if (form := load.form_of(path)) == "Parquet":
        size = load.scan_parquet(path)[1] / ROWS
    else:
        size = path.stat().st_size * {"text": 1, "gzip": 5}.get(form, 0) / BYTES
    return [path] if stored or size > LARGE else None


def pieces(files: list[Path], options: Mapping[str, Any]) -> Iterator[Table]:
    """Each piece knows its file's name and its rows' numbers there."""
    root = os.path.commonpath([path.resolve().parent for path in files])
    for path in files:
        for table in _pieces_of(path, options):
            table.name = str(path.resolve().relative_to(root))
            table.decimal = options.get("decimal")
            yield table


def _pieces_of(path: Path, options: Mapping[str, Any]) -> Iterator[Table]:
    with load.damage(path.name, form := load.form_of(path)):
        if form == "Parquet":
            scan, rows = load.scan_parquet(path, folders=True)
            for first in range(0, rows, ROWS):
                yield tidy(Table(scan.slice(first, ROWS).collect(), path.name, True, first + 1))
        elif form in ("text", "gzip"):
            with (gzip.open if form == "gzip" else open)(path, "rb") as stream:
                yield from _text_pieces(stream, path.name)
        else:
            yield from load.tables_of(path, options).values()


def _text_pieces(stream: Any, name: str) -> Iterator[Table]:
    """Blocks that end between rows, each read under the file's own header."""
    heading, done = b"", 0
    while block := stream.read(BYTES):
        if b"\0" in block[:100]:  # UTF-16 cannot be cut at a byte
            block += stream.read(limits.FILE_BYTES)
        lines = [block, stream.readline(BYTES)]
        quotes = block.count(b'"') + lines[1].count(b'"')
        while quotes % 2 and len(lines) < 1_000:  # the line break was inside a quoted cell
            lines.append(stream.readline(BYTES))
            quotes += lines[-1].count(b'"')
        table = delimited_table(decoded(name, b"".join([heading, *lines])))
        above = table.first_row - 1
        heading = heading or b"".join(block[: 2**20].splitlines(keepends=True)[:above])
        table.first_row, done = table.first_row + done, done + len(table)
        if len(table):
            yield tidy(table)
