"""Text files: bytes to UTF-8, and delimited text to a table."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl

from tastemix.errors import InputError
from tastemix.readers import limits
from tastemix.readers.header import SAMPLE, find_header
from tastemix.readers.table import Table, trimmed

_HEAD = 2**20  # bytes in which to look for the separator and the header


def read_text(path: Path) -> bytes:
    """A file's text as UTF-8, with lines that end in LF or CRLF."""
    limits.check(path.name, path.stat().st_size, limits.FILE_BYTES, "bytes")
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _unpack(data, path.name)
    if not data.isascii() or b"\0" in data[:_HEAD]:
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
        data = b"\0" if match is None else str(match).lstrip("\ufeff").encode()
    if b"\0" in data[:_HEAD]:
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252, nor Excel, Parquet or "
            "SPSS. Save it as CSV in UTF-8."
        )
    if re.search(rb"\r[^\n]", data[:_HEAD]):
        data = re.sub(rb"\r*\n|\r", b"\n", data)
    return data.removesuffix(b"\x1a")


def _unpack(packed: bytes, name: str) -> bytes:
    most = min(limits.FILE_BYTES, max(limits.PACKED_BYTES, limits.PACKING * len(packed)))
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as file:
            while block := file.read(2**24):
                unpacked.write(block)
                limits.check(f"{name}, unpacked,", unpacked.tell(), most, "bytes")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Fetch it again.") from None
    return unpacked.getvalue()


def delimited_table(data: bytes, name: str) -> Table:
    """The table in delimited text, with every cell as text."""
    head = data[:_HEAD].decode(errors="ignore")
    separator = max("\t;,|", key=lambda candidate: _regularity(head, candidate))
    sample, lines = _sample(head, separator)
    limits.check(name, max(map(len, sample), default=0), limits.COLUMNS, "columns")
    header = find_header(sample)
    if header is None:
        raise InputError(f"{name} is empty.")
    width = len(header.names)
    if width > 50:  # short rows are padded, so a small file could ask for any amount of memory
        limits.check(name, width * data.count(b"\n"), limits.CELLS, "cells")
    frame = None
    if f'{separator} "' not in head:
        frame = _parse_fast(data, separator, lines[header.end - 1], header.names)
    if frame is None:
        rows = islice(_parse_with_care(data, name, separator, header.end, width), header.end, None)
        frame = pl.DataFrame(list(rows), dict.fromkeys(header.names, pl.String), orient="row")
    return Table(frame, name, first_row=header.end + 1, titles=header.titles, separator=separator)


def _sample(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows, lines = [], []
    with suppress(csv.Error):  # the full parse reports it, with the row
        for row in islice(reader, SAMPLE):
            rows.append(row)
            lines.append(reader.line_num)
    return rows, lines


def _regularity(head: str, separator: str) -> tuple[int, bool]:
    """How many rows a separator splits, counting twice those that it splits alike."""
    rows = _sample(head, separator)[0] if separator in head else []
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.total() + max(widths.values(), default=0), not widths and separator == ","


def _parse_fast(data: bytes, separator: str, skip: int, names: list[str]) -> pl.DataFrame | None:
    """The rows below the header, or None if the text is not strictly CSV of that width."""
    beyond = "\0"
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=skip,
            schema=dict.fromkeys([*names, beyond], pl.String),
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None
    return frame.drop(beyond) if trimmed(frame[beyond].drop_nulls()).count() == 0 else None


def _parse_with_care(
    data: bytes, name: str, separator: str, header_rows: int, width: int
) -> Iterator[list[str | None]]:
    """Every row. Unlike Polars, this allows an inch mark in a cell, and knows where it failed."""
    text = re.sub(rf'" +(?=[{separator}\r\n])', '"', data.decode(errors="replace"))
    lines = io.StringIO(text, newline="")
    number = 0
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        for number, row in enumerate(rows, 1):
            if number > header_rows and "".join(row[width:]).strip():
                raise InputError(
                    f"{name}, row {number}: there are {len(row)} cells under a header of {width}. "
                    f"Put double quotes around any value that contains {separator!r}."
                )
            yield [cell or None for cell in row[:width]] + [None] * (width - len(row))
    except csv.Error:
        raise InputError(
            f"{name}, row {number + 1}: a double quote is not closed where its cell ends. "
            'Close it, and write a quote inside a quoted cell as "".'
        ) from None
