"""Text files: bytes to UTF-8, and delimited text to a table."""

import codecs
import csv
import gzip
import io
import mmap
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.data.labels import in_blocks
from tastemix.errors import InputError
from tastemix.readers.tables import limits
from tastemix.readers.tables.header import SAMPLE, find_header
from tastemix.readers.tables.table import Table

GZIP = b"\x1f\x8b"
_HEAD = 2**20  # bytes in which to look for the separator and the header

Schema = dict[str, type[pl.DataType]]


class Text(NamedTuple):
    """A file's text as UTF-8, with lines that end in LF or CRLF."""

    name: str
    data: bytes | mmap.mmap
    path: Path | None = None  # if the file is just that already, so that it need not be copied

    @property
    def head(self) -> str:
        return self.data[:_HEAD].decode(errors="ignore")


def read_text(path: Path, encoding: str | None = None) -> Text:
    limits.check(path.name, size := path.stat().st_size, limits.FILE_BYTES, "bytes")
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size > _HEAD else file.read()
    text = decoded(path.name, _unpack(data[:], path.name) if data[:2] == GZIP else data)
    return text._replace(path=path) if text.data is data and size > _HEAD else text


def decoded(name: str, data: bytes | mmap.mmap) -> Text:
    if b"\0" in data[:_HEAD] or not _is_utf8(data):
        from charset_normalizer import from_bytes

        match = from_bytes(data[:], cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
        data = b"\0" if match is None else str(match).encode()
    if b"\0" in data[:_HEAD]:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252, nor Excel, Parquet or "
            "SPSS. Save it as CSV in UTF-8."
        )
    if re.search(rb"\r[^\n]", data[:_HEAD]) or data[-1:] == b"\x1a":
        data = re.sub(rb"\r?\r\n|\r|\x1a$", b"\n", data)
    return Text(name, data[3:] if data[:3] == codecs.BOM_UTF8 else data)


def _is_utf8(data: bytes | mmap.mmap) -> bool:
    """What is valid UTF-8 is not put to a guess, which a few symbols could mislead."""
    with suppress(UnicodeDecodeError):
        return bool(np.frombuffer(data, np.uint8).max(initial=0) < 128 or str(data, "utf-8"))
    return False


def _unpack(packed: bytes, name: str) -> bytes:
    most = min(limits.FILE_BYTES, max(limits.PACKED_BYTES, limits.PACKING * len(packed)))
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as file:
            while unpacked.write(file.read(2**24)):
                limits.check(f"{name}, unpacked,", unpacked.tell(), most, "bytes")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Fetch it again.") from None
    return unpacked.getvalue()


def delimited_table(text: Text) -> Table:
    """The table in delimited text. Cells are text, or whole numbers where that loses nothing."""
    name, head = text.name, text.head
    separator = max("\t;,|", key=lambda candidate: _regularity(head, candidate))
    sample, lines = _sample(head, separator)
    if _is_one_column(sample):
        separator = "\x1f"
        sample, lines = _sample(head, separator)
    limits.check(name, max(map(len, sample), default=0), limits.COLUMNS, "columns")
    header = find_header(sample)
    if header is None:
        raise InputError(f"{name} is empty.")
    width, frame = len(header.names), None
    if width > 50:  # short rows are padded, so a small file could ask for any amount of memory
        limits.check(name, width * text.data[:].count(b"\n"), limits.CELLS, "cells")
    plain: Schema = dict.fromkeys(header.names, pl.String)
    cut_in_quotes = text.data[-1_000:].rstrip().endswith((f'{separator}"'.encode(), b'\n"'))
    if f'{separator} "' not in head and not cut_in_quotes:
        whole = _whole_numbers(text, separator, header.names, sample[header.end :])
        for schema in [plain | whole, plain] if whole else [plain]:
            if (frame := _parse_fast(text, separator, lines[header.end - 1], schema)) is not None:
                break
    if frame is None:
        rows = islice(_parse_with_care(text, separator, header.end, width), header.end, None)
        frame = pl.DataFrame(list(rows), plain, orient="row")
    return header.over(frame, name, separator)


def _whole_numbers(text: Text, separator: str, names: list[str], rows: list[list[str]]) -> Schema:
    """The columns to parse as integers, which is far quicker, unless any cell is like 007 or +7."""
    schema: Schema = {}
    for name, cells in zip(names, zip_longest(*rows, fillvalue=""), strict=False):
        longest = max(map(len, cells))
        if 0 < longest < 18 and all(cell.removeprefix("-").isdigit() for cell in cells if cell):
            schema[name] = pl.Int32 if longest < 9 else pl.Int64
    return {} if not schema or _has_padded_number(text, separator) else schema


def _has_padded_number(text: Text, separator: str) -> bool:
    """Whether a cell may be like 007 or +7. Dates and times, as in 01/02 08:30 +0100, are not."""
    data, found = np.frombuffer(text.data, np.uint8), set()

    def look(part: slice) -> None:
        if True in found:
            return
        block = data[part.start : part.stop + 3]
        if part.stop + 3 > len(data):
            block = np.pad(block, (0, 1))
        before, first, second, third = block[:-3], block[1:-2], block[2:-1], block[3:]
        opens = before <= ord(",")  # among them a space, a tab, a line end and a quote
        if separator > ",":
            opens |= before == ord(separator)
        if (zero := opens & (first == ord("0")) & (second - ord("0") < 10)).any():
            found.add((zero & (third - ord("-") > 2) & (third != ord(":"))).any())  # not - . / :
        if (plus := opens & (first == ord("+"))).any():
            found.add((plus & ((before != ord(" ")) | (second - ord("0") > 1))).any())

    in_blocks(len(data), look)
    return any(found)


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


def _is_one_column(rows: list[list[str]]) -> bool:
    """Whether a lone heading stands over lists such as A;B;C, as opposed to over a header."""
    if len(rows) < 3 or len(rows[0]) != 1:
        return False
    first, below = {*rows[1]} - {""}, {cell for row in rows[2:] for cell in row}
    return len(first) > 1 and first <= below and not any(map(str.isdigit, first))


def _parse_fast(text: Text, separator: str, skip: int, schema: Schema) -> pl.DataFrame | None:
    """The rows below the header, or None if the text is not strictly CSV of that schema."""
    beyond = "\0"  # a column for cells past the header, of the type that costs least
    try:
        frame = pl.read_csv(
            text.path or text.data[:],
            glob=False,
            has_header=False,
            separator=separator,
            skip_lines=skip,
            schema=schema | {beyond: pl.Boolean},
            missing_columns="insert",
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    return frame.drop(beyond) if frame[beyond].count() == 0 else None


def _parse_with_care(
    text: Text, separator: str, header_rows: int, width: int
) -> Iterator[list[str | None]]:
    """Every row. Unlike Polars, this allows an inch mark in a cell, and knows where it failed."""
    whole, name, number = text.data[:].decode(), text.name, 0
    lines = io.StringIO(re.sub(rf'" +(?=[{separator}\r\n])', '"', whole), newline="")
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
