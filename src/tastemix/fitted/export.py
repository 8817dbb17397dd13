"""Tables as files. Text that a spreadsheet would run as a formula is written as plain text."""

import codecs
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TypeAlias

import polars as pl

from tastemix.errors import InputError, counted, notify
from tastemix.files import replacing
from tastemix.fitted.sheets import MOST_CHARACTERS, MOST_ROWS, add_sheet, overlong, workbook
from tastemix.messages import Notice
from tastemix.store import Store

Parts: TypeAlias = pl.DataFrame | Iterable[pl.DataFrame]  # one table, whole or in pieces

_ROWS_AT_ONCE = 100_000
_BYTES_AT_ONCE = 2**22
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"


def format_of(path: str | os.PathLike[str]) -> str:
    """A table file's ending. Those that promise a format which is not written are refused."""
    suffix = Path(path).suffix.lower()
    if suffix in (".soc", ".soi", ".toc", ".toi", ".xls", ".sav", ".gz", ".zip", ".tmx"):
        raise InputError(
            f"Cannot write a table as {suffix}. Use .csv, .tsv, .parquet, .json or .xlsx."
        )
    return suffix


def write(table: Parts, path: str | os.PathLike[str]) -> int:
    """Returns the number of rows. The ending picks the format, and anything unknown is CSV."""
    suffix = format_of(path)
    sizes = []

    def parts() -> Iterator[pl.DataFrame]:
        for part in parts_of(table):
            sizes.append(len(part))
            if suffix == ".xlsx" and sum(sizes) > MOST_ROWS:
                raise InputError(f"A sheet holds only {MOST_ROWS:,} rows. Write .csv or .parquet.")
            yield part

    with replacing(path) as stream:
        if suffix == ".parquet":
            _write_parquet(parts(), stream, Path(path).parent)
        elif suffix == ".json":
            write_json(parts(), stream)
        elif suffix == ".xlsx":
            _write_workbook(pl.concat(parts()), stream)
        else:
            plain = write_csv(parts(), stream, "\t" if suffix == ".tsv" else ",")
            # Without the mark, Excel takes UTF-8 for the local code page. ASCII needs none, and a
            # pipe (which cannot be read back) leads to a program that may not expect one.
            if not plain and stream.readable():
                _prepend(codecs.BOM_UTF8, stream)
    return sum(sizes)


def parts_of(table: Parts) -> Iterable[pl.DataFrame]:
    return [table] if isinstance(table, pl.DataFrame) else table


def write_json(parts: Iterable[pl.DataFrame], stream: IO[bytes]) -> None:
    """One array of objects."""
    before = b"["
    for part in filter(len, parts):
        stream.write(before + part.write_json()[1:-1].encode())
        before = b","
    stream.write(b"]\n" if before == b"," else b"[]\n")


def _write_workbook(table: pl.DataFrame, stream: IO[bytes]) -> None:
    """A table is data, so a cell that does not fit is refused, where a report would cut it."""
    for column in table:
        if overlong(column).any() or overlong(pl.Series([column.name])).any():
            raise InputError(
                f"The column {column.name[:80]!r} has text of over {MOST_CHARACTERS:,} characters, "
                "which is all that a workbook's cell holds. Write .csv or .parquet."
            )
    with workbook(stream) as book:
        add_sheet(book, None, table)


def _write_parquet(parts: Iterable[pl.DataFrame], stream: IO[bytes], beside: Path) -> None:
    """Polars cannot append to Parquet, so the parts wait on disk."""
    with Store(beside) as waiting:
        for number, part in enumerate(parts):
            packed = part.write_ipc(None, compression="lz4")
            (waiting.folder / f"{number:09}").write_bytes(packed.getbuffer())
        try:
            pl.scan_ipc(sorted(waiting.folder.iterdir()), glob=False).sink_parquet(stream)
        except pl.exceptions.ComputeError as error:
            raise OSError(str(error)) from error


def _prepend(mark: bytes, stream: IO[bytes]) -> None:
    """Move a file's bytes along, from the end backwards, and put `mark` before them."""
    size = stream.tell()
    for start in reversed(range(0, size, _BYTES_AT_ONCE)):
        stream.seek(start)
        block = stream.read(min(_BYTES_AT_ONCE, size - start))
        stream.seek(start + len(mark))
        stream.write(block)
    stream.seek(0)
    stream.write(mark)


def write_csv(parts: Iterable[pl.DataFrame], stream: IO[bytes], separator: str = ",") -> bool:
    """Write one table that arrives in parts, as UTF-8. Returns whether it was all ASCII."""
    quoted, plain = 0, True
    for number, part in enumerate(parts):
        header = _defused(pl.Series(part.columns))
        texts = part.select(pl.col(pl.String))
        defused = [_defused(column) for column in texts]
        quoted += sum(int((old != new).sum()) for old, new in zip(texts, defused, strict=True))
        part = part.with_columns(defused).rename(dict(zip(part.columns, header, strict=True)))
        for first in range(0, max(len(part), 1), _ROWS_AT_ONCE):
            rows = part.slice(first, _ROWS_AT_ONCE)
            text = rows.write_csv(include_header=number == first == 0, separator=separator)
            stream.write(text.encode())  # Python's own write, whose errors say what went wrong
            plain &= text.isascii()
    say_quoted(quoted)
    return plain


def say_quoted(quoted: int) -> None:
    """Tell of any cells that `write_csv` changed."""
    if quoted:
        fact = (
            f"Put an apostrophe before {counted(quoted, 'cell')} that a spreadsheet would run as a "
            "formula."
        )
        advice = "Parquet, JSON and Excel files keep such labels as they are."
        notify(Notice("formulas-quoted", fact, advice, cells=quoted))


def _defused(texts: pl.Series) -> pl.Series:
    risky = texts.str.contains(_FORMULA)
    if not risky.any():
        return texts
    risky &= texts.cast(pl.Float64, strict=False).is_null()
    return ("'" + texts).zip_with(risky, texts).alias(texts.name)
