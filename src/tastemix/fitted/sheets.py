"""A table as a worksheet that reads and prints well. Text never becomes a formula or a link."""

import io
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl

from tastemix.display import ink
from tastemix.errors import InputError, counted, notify
from tastemix.messages import Notice

# Excel's own limits. The rows are those below the heading, and characters are UTF-16 units.
MOST_ROWS, _MOST_COLUMNS, MOST_CHARACTERS, _MOST_DIGITS = 1_048_575, 16_384, 32_767, 15
_WIDEST, _WIDEST_HEADING = 90, 18  # characters, past which text wraps
_LINE, _TALLEST = 15, 409  # points


@contextmanager
def workbook(stream: IO[bytes]) -> Iterator[Any]:
    """An empty book, which is written when the block ends."""
    from xlsxwriter import Workbook

    options = {"nan_inf_to_errors": True, "remove_timezone": True, "in_memory": True}
    book = Workbook(packed := io.BytesIO(), options)
    yield book
    book.close()
    stream.write(packed.getbuffer())  # Python's own write, whose errors say what went wrong


def add_sheet(
    book: Any,
    name: str | None,
    table: pl.DataFrame,
    fills: Mapping[str, str] | None = None,
    percentages: Collection[str] = (),
) -> Any:
    """The columns in `fills` are alike: they share a format, and each heading has its colour."""
    if len(table) > MOST_ROWS or table.width > _MOST_COLUMNS:
        raise InputError(
            f"A sheet holds only {MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, and this table "
            f"has {len(table):,} and {table.width:,}. Write it as .csv or .parquet."
        )
    sheet, fills = book.add_worksheet(name), fills or {}
    sheet.add_write_handler(str, _write_text)
    sheet.freeze_panes(1, 1)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.set_header("&L&B&A&R&P / &N")
    alike = [table[heading] for heading in fills if heading in table]
    lines = np.ones(len(table) + 1, int)
    for position, column in enumerate(_cut(_exact(column)) for column in table):
        side = "right" if column.dtype.is_numeric() else "left"
        style = {"valign": "top", "align": side, "indent": 1, "text_wrap": True}
        fill = fills.get(column.name, "#1c2430")
        head = style | {"bold": True, "bg_color": fill, "font_color": ink(fill)}
        peers = pl.concat(alike) if column.name in fills else column
        style["num_format"] = _number_format(peers, column.name in percentages)
        heading = _WIDEST_HEADING if column.name in fills else min(len(column.name), _WIDEST)
        width = max(_width(column), heading) + 5
        sheet.set_column(position, position, width, cells := book.add_format(style))
        _write_text(sheet, 0, position, _cut(pl.Series([column.name]))[0], book.add_format(head))
        sheet.write_column(1, position, column.to_list(), cells)
        lines[0] = max(lines[0], _lines(pl.Series([column.name]), width)[0])
        if column.dtype == pl.String:
            np.maximum(lines[1:], _lines(column, width), out=lines[1:])
    for row in np.flatnonzero(lines > 1).tolist():  # not every program fits a row to its text
        sheet.set_row(row, min(_LINE * lines[row] + 4, _TALLEST))
    return sheet


def overlong(column: pl.Series) -> pl.Series:
    """Which cells hold more text than Excel allows."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return pl.repeat(False, len(column), eager=True)
    text = column.cast(pl.String).fill_null("").str
    return text.len_chars() + text.count_matches(r"[\x{10000}-\x{10FFFF}]") > MOST_CHARACTERS


def _cut(column: pl.Series) -> pl.Series:
    """Overlong text ends in an ellipsis, at a length that fits whatever its characters are."""
    if not (cells := int((long := overlong(column)).sum())):
        return column
    fact = f"Cut short {counted(cells, 'cell')} of over {MOST_CHARACTERS:,} characters."
    notify(Notice("cells-cut", fact, "A workbook's cell holds no more.", cells=cells))
    return (column.str.head(MOST_CHARACTERS // 2) + "…").zip_with(long, column).alias(column.name)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> int:
    """XlsxWriter takes text within <r> and </r> for its own markup, unless it comes in runs."""
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    return sheet.write_string(row, column, text, style)


def _exact(column: pl.Series) -> pl.Series:
    """As text, whatever Excel would alter: ids of over 15 digits, and dates before 1900."""
    if column.dtype.is_integer() or column.dtype.is_decimal():
        digits = column.cast(pl.String).str.replace(r"(\.\d*?)0+$", "$1").str.count_matches(r"\d")
        as_text = (digits > _MOST_DIGITS).any()
    elif column.dtype in (pl.Date, pl.Datetime):
        as_text = (column.dt.year() < 1900).any()
    else:
        as_text = column.dtype in (pl.Categorical, pl.Enum)
    return column.cast(pl.String) if as_text else column


def _number_format(column: pl.Series, percentage: bool) -> str:
    """Enough decimals to show three digits of a large value and two of the smallest."""
    if column.dtype.is_temporal():
        return "yyyy-mm-dd" if column.dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"
    if not column.dtype.is_float():
        whole = column.dtype.is_integer() or getattr(column.dtype, "scale", None) == 0
        return "0" if whole else "General"  # which would show a long id as 1.2E+14
    sizes = abs(column.filter(column.is_finite() & (column != 0)).to_numpy())
    if not percentage and (sizes == sizes.round()).all():
        return "0"
    least, large = np.log10(np.quantile(sizes, [0, 0.75])) if len(sizes) else (0, 0)
    wanted = -1 - math.floor(large) if percentage else -math.floor(min(large - 2, least - 1))
    decimals = "0" * min(max(wanted, 1), 6)
    return f"0.{decimals}%" if percentage else f"#,##0.{decimals}"


def _width(column: pl.Series) -> int:
    if column.dtype.is_float():
        largest = abs(column.filter(column.is_finite()).to_numpy()).max(initial=0)
        return min(max(len(f"{largest:,.0f}") + 4, 8), _WIDEST)
    if column.dtype == pl.String:
        return min(math.ceil(_lengths(column).list.max().to_numpy().max(initial=0)), _WIDEST)
    return len(str(column.max()))


def _lines(texts: pl.Series, width: int) -> Any:
    """How many each text takes in a column of this width."""
    wrapped = _lengths(texts).list.eval((pl.element() / (width - 2)).ceil().clip(1))
    return wrapped.list.sum().cast(pl.Int64).to_numpy()


def _lengths(texts: pl.Series) -> pl.Series:
    """Of each line, in widths of a digit. Capitals are wider, and Chinese characters far wider."""
    line = pl.element().str
    length = line.len_chars() / 2 + line.len_bytes() / 2 + line.count_matches("[A-Z]") / 5
    return texts.fill_null("").str.split("\n").list.eval(length)
