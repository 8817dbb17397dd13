"""Delimited text as a table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import NamedTuple

import polars as pl

from tastemix.errors import InputError
from tastemix.readers.tables import limits
from tastemix.readers.tables.header import SAMPLE, Header, find_header
from tastemix.readers.tables.names import OF_TASKS, squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.text import Text

_WHOLE = re.compile(r"0?|-?[1-9][0-9]{0,16}")
_NO_IDS = {"chosen", "best", "worst", "rank", "task", "quantity", "qty", "price"}
_IDS = {*OF_TASKS["person"], *OF_TASKS["item"]}


class Dialect(NamedTuple):
    """How a file is written."""

    separator: str
    header: Header
    heading: bytes  # the lines above the data
    whole: dict[str, type[pl.DataType]]  # the columns that start with plain whole numbers
    grid: set[str]  # those of them that hold no ids, by their headings or as a block of ranks

    def fits(self, text: Text) -> bool:
        return bool(self.heading) and text.data[: len(self.heading)] == self.heading


def separator_of(head: str) -> str:
    """The sign that parts the cells of the first rows most regularly."""
    if re.fullmatch(r"\s*(-?[\d.]+ +)+[-\d. \r\n]+", head[:5_000]):
        return " "
    return max("\t;,|", key=lambda candidate: _regularity(head, candidate))


def dialect_of(text: Text, headed: bool | None = None) -> Dialect:
    """Find the separator and the header. `headed` is False for a file that has none."""
    head = text.head
    separator = separator_of(head)
    sample, lines = _sample(head, separator)
    if _is_one_column(sample):
        separator = "\x1f"
        sample, lines = _sample(head, separator)
    limits.check(text.name, max(map(len, sample), default=0), limits.COLUMNS, "columns")
    if (header := find_header(sample, headed)) is None:
        raise InputError(f"{text.name} is empty.")
    above = head.split("\n", skip := lines[header.end - 1] if header.end else 0)[:skip]
    whole: dict[str, type[pl.DataType]] = {}
    small = set()
    columns = zip_longest(*sample[header.end :], fillvalue="")
    for name, cells in zip(header.names, columns, strict=False):
        if any(cells) and all(map(_WHOLE.fullmatch, cells)):
            whole[name] = pl.Int32 if max(map(len, cells)) < 9 else pl.Int64
            small |= {name} if max(map(len, cells)) < 3 else set()
    small = {name for name in small - {header.names[0]} if squash(name) not in _IDS}
    heading = "".join(f"{line}\n" for line in above).encode()
    grid = {name for name in whole if squash(name) in _NO_IDS or (name in small and len(small) > 3)}
    return Dialect(separator, header, heading, whole, grid)


def parsed(text: Text, dialect: Dialect) -> Table:
    """The table. Cells are text, or whole numbers where that loses nothing."""
    separator, header, _, whole, _ = dialect
    width, frame = len(header.names), None
    if width > 50:  # short rows are padded, so a small file could ask for any amount of memory
        limits.check(text.name, width * text.data[:].count(b"\n"), limits.CELLS, "cells")
    cut_in_quotes = text.data[-1_000:].rstrip().endswith((f'{separator}"'.encode(), b'\n"'))
    if f'{separator} "' not in text.head and not cut_in_quotes:
        frame = _parse_fast(text, dialect)
        if frame is None and whole:
            frame = _parse_fast(text, dialect._replace(whole={}, grid=set()))
    if frame is None:
        rows = islice(_parse_with_care(text, separator, header.end, width), header.end, None)
        frame = pl.DataFrame(list(rows), dict.fromkeys(header.names, pl.String), orient="row")
    table = header.over(frame, text.name, separator)
    table.notes += text.notes
    return table


def _parse_fast(text: Text, dialect: Dialect) -> pl.DataFrame | None:
    """The rows below the header, or None if the text is not strictly CSV of that dialect."""
    names = dialect.header.names
    cells = [pl.nth(at) for at in range(len(names) + 1)]  # the last is for any past the header
    schema: list[type[pl.DataType]] = [*(pl.String for _ in names), pl.Boolean]
    padded = [pl.lit(False)]
    for at, name in enumerate(names):
        if name in dialect.grid:
            schema[at] = dialect.whole[name]
        elif name in dialect.whole:  # 007 and +7 are not the id 7
            written, cells[at] = cells[at], cells[at].cast(dialect.whole[name])
            padded.append((written < "1") & (cells[at] > 0))
    try:
        rows = pl.scan_csv(
            text.path or text.data[:],
            glob=False,
            has_header=False,
            separator=dialect.separator,
            skip_lines=dialect.heading.count(b"\n"),
            schema={str(at): dtype for at, dtype in enumerate(schema)},
            missing_columns="insert",
        )
        wrong = pl.any_horizontal(*padded, cells.pop().is_not_null())
        frame = rows.select(*cells, wrong=wrong).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    if frame.drop_in_place("wrong").any():
        return None
    frame.columns = names
    return frame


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
