"""A folder or a pattern of files as a run of tables, none of them too large for memory."""

import glob
import gzip
import os
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from tastemix.errors import InputError, listed
from tastemix.messages import Notice
from tastemix.readers.tables import limits, load
from tastemix.readers.tables.delimited import Dialect, dialect_of, parsed
from tastemix.readers.tables.names import OF_TASKS
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.text import decoded
from tastemix.readers.tables.tidy import tidy

ROWS = 4_000_000  # of a Parquet file, at a time
BYTES = 128 * 2**20  # of a text file, at a time
LARGE = 4  # pieces, past which data is streamed and stays on disk
# Roughly how much smaller than text a file is. A wrong guess only makes a job longer or shorter.
_PACKING = {".gz": 5, ".zsav": 5, ".xlsx": 2, ".parquet": 8, ".pq": 8}

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".sav", ".zsav", *_WORKBOOKS)
# How tastemix's own tables of people start, and what only they hold.
_OUTPUTS = re.compile(
    r"person,rank,item,(name,)?(category,)?score|order,rank,item,(name,)?(category,)?score"
    r"|item,(name,)?rank,person,score|person,attribute,level,utility"
    r"|person,(.*,)?segment,(name,|segment_name,)?(p1|probability)(,|$)"
)


def _is_table(path: PurePath) -> bool:
    """Tools leave files like _SUCCESS, .crc and Excel's ~$book.xlsx beside the data."""
    return path.suffix.lower() in _TABLES and not any(part[0] in "._~" for part in path.parts)


def is_plain_table(path: Path) -> bool:
    """Whether a file's ending says that it is a table, and no format such as PrefLib's."""
    return path.suffix.lower() in _TABLES


def _is_pattern(name: str) -> bool:
    return not os.path.exists(name) and any(mark in name for mark in "*?[")  # noqa: PTH110


def files_of(source: object, notes: list[Notice] | None = None) -> list[Path] | None:
    """The files that a folder, a pattern or a list of paths stands for. None for anything else."""
    if isinstance(source, list | tuple) and source and all(map(_names_a_file, source)):
        return [path for name in source for path in files_of(name) or [Path(name)]]
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.path.expanduser(source)  # noqa: PTH111 (Path's own raises on an unknown user)
    if os.path.isdir(name):  # noqa: PTH112
        inside = [path.relative_to(name) for path in Path(name).rglob("*")]
        found = [name / path for path in inside if _is_table(path)]
        found = found or [name / path for path in inside if path.suffix.lower() == ".json"]
        unread = [str(path) for path in inside if path.suffix.lower() in (".zip", ".jsonl", ".dta")]
        if unread and notes is not None:
            notes.append(Notice("files-unread", f"Did not read {listed(unread)} in the folder."))
    elif _is_pattern(name):
        found = [Path(path) for path in glob.glob(name, recursive=True)]  # noqa: PTH207
    else:
        return None
    if not (files := sorted(path for path in found if path.is_file())):
        raise InputError(f"There is no CSV, Excel, Parquet or SPSS file in {name[:200]!r}.")
    return files


def _names_a_file(value: object) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.isfile(value))  # noqa: PTH113


class File(NamedTuple):
    """A file to read, or some rows of a Parquet file, with what the other files say of it."""

    path: Path
    name: str  # within the folder
    partition: dict[str, int | str | None]  # the columns that its folders give it
    text: frozenset[str]  # those of them that are not all numbers
    alone: bool
    rows: slice = slice(None)


def is_large(paths: list[Path], most: int) -> bool:
    """Whether files hold more than so many pieces."""
    if len(paths) > 1:
        return sum(map(_bytes_as_text, paths)) > most * BYTES
    if (size := _bytes_as_text(paths[0])) < BYTES // 100:  # which spares a small file a look
        return False
    if (form := load.form_of(paths[0])) == "Parquet":
        return load.scan_parquet(paths[0])[1] > most * ROWS
    return form in ("text", "gzip") and size > most * BYTES


def _bytes_as_text(path: Path) -> int:
    """Roughly, without opening the file."""
    with load.damage(path.name, "a file"):
        return path.stat().st_size * _PACKING.get(path.suffix.lower(), 1)


def located(paths: list[Path]) -> list[File]:
    """The files under names that any process can open."""
    resolved = [path.resolve() for path in paths]
    root = len(Path(os.path.commonpath({path.parent for path in resolved})).parts)
    found, whole = list(map(_partition, resolved)), re.compile(r"0?|-?[1-9][0-9]{0,17}")
    text = frozenset(k for its in found for k, value in its.items() if not whole.fullmatch(value))
    return [
        File(
            path,
            os.sep.join(path.parts[root:]),  # noqa: PTH118 (a Path for each takes longer)
            {k: None if not v else v if k in text else int(v) for k, v in its.items()},
            text,
            len(paths) == 1,
        )
        for path, its in zip(resolved, found, strict=True)
    ]


def _partition(path: Path) -> dict[str, str]:
    """The columns that folders such as sku=007 hold."""
    folders = takewhile(lambda folder: "=" in folder[1:], path.parts[-2::-1])
    pairs = (f.removesuffix("__HIVE_DEFAULT_PARTITION__").split("=", 1) for f in folders)
    return {unquote(key): unquote(value) for key, value in pairs}


def in_jobs(files: list[File]) -> list[list[File]]:
    """Neighbours that make up about a piece. A long Parquet file is cut, as text cannot be."""
    jobs, room = list[list[File]](), -1
    for file in files:
        size = _bytes_as_text(file.path)
        if (file.alone or size > BYTES) and load.form_of(file.path) == "Parquet":
            starts = range(0, load.scan_parquet(file.path)[1], ROWS)
            jobs += [[file._replace(rows=slice(start, start + ROWS))] for start in starts]
            room = -1
        elif size <= room:
            jobs[-1].append(file)
            room -= size
        else:
            jobs.append([file])
            room = BYTES - size
    return jobs or [files]


def pieces(files: list[File], options: Mapping[str, Any], notes: list[Notice]) -> Iterator[Table]:
    """Each piece knows its file's name and its rows' numbers there."""
    dialects: list[Dialect] = []  # the latest, which a folder's next file most often has too
    for file in files:
        for table in _pieces_of(file.path, file.rows, options, dialects):
            if not file.alone and _is_an_output(table):
                notes.append(Notice("own-output", f"Left out {file.name}, which tastemix wrote."))
                break
            table.name, table.decimal = file.name, options.get("decimal")
            if absent := [key for key in file.partition if key not in table.frame]:
                table.frame = table.frame.with_columns(
                    pl.lit(file.partition[key], pl.String if key in file.text else pl.Int64).alias(
                        key
                    )
                    for key in absent
                )
            yield table


def _is_an_output(table: Table) -> bool:
    by_segment = table.columns[0] == "segment" and not table.spelt(*OF_TASKS["person"])
    return by_segment or bool(_OUTPUTS.match(",".join(table.columns)))


def _pieces_of(
    path: Path, wanted: slice, options: Mapping[str, Any], dialects: list[Dialect]
) -> Iterator[Table]:
    with load.damage(path.name, form := load.form_of(path)):
        if form == "Parquet":
            scan, rows = load.scan_parquet(path)
            for first in range(rows)[wanted][::ROWS]:
                yield tidy(Table(scan.slice(first, ROWS).collect(), path.name, True, first + 1))
        elif form in ("text", "gzip"):
            with (gzip.open if form == "gzip" else open)(path, "rb") as stream:
                yield from _text_pieces(stream, path.name, options, dialects)
        else:
            sheets = list(load.tables_of(path, options).values())
            # Beside the sheets of data there may be one of notes. An output shows itself first.
            main = {*max(sheets, key=len).columns}
            kept = (sheet for sheet in sheets if main & {*sheet.columns} or _is_an_output(sheet))
            yield from sorted(kept, key=_is_an_output, reverse=True)


def _text_pieces(
    stream: Any, name: str, options: Mapping[str, Any], dialects: list[Dialect]
) -> Iterator[Table]:
    """Blocks that end between rows, each read under the file's own header."""
    done, encoding = 0, options.get("encoding")
    for number, block in enumerate(_blocks(stream)):
        text = decoded(name, block, encoding)
        encoding = text.encoding or encoding
        if number:
            text = text._replace(data=dialects[0].heading + text.data[:])
        elif not (dialects and dialects[0].fits(text)):
            dialects[:] = [dialect_of(text, options.get("header"))]
        table = parsed(text, dialects[0])
        table.first_row, done = table.first_row + done, done + len(table)
        if len(table):
            yield tidy(table)


def _blocks(stream: Any) -> Iterator[bytes]:
    while block := stream.read(BYTES):
        if b"\0" in block[:100]:  # UTF-16 cannot be cut at a byte
            block += stream.read(limits.FILE_BYTES)
        end = b"\r" if b"\r" in block[: 2**20] and b"\r\n" not in block[: 2**20] else b"\n"
        lines = [block, _line(stream, end)]
        quotes = sum(line.count(b'"') for line in lines if b'"' in line)  # `in` is far quicker
        while quotes % 2 and len(lines) < 1_000:  # the line break was inside a quoted cell
            lines.append(_line(stream, end))
            quotes += lines[-1].count(b'"')
        yield b"".join(lines)


def _line(stream: Any, end: bytes) -> bytes:
    """The rest of a line. Excel for the Mac may end one with a lone carriage return."""
    if end == b"\n":
        return bytes(stream.readline(BYTES))
    line = bytearray()
    while line[-1:] not in (end, b"\n") and (byte := stream.read(1)):
        line += byte
    return bytes(line)
