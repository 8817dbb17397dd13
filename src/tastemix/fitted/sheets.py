"""A table as a worksheet that reads and prints well. Text never becomes a formula or a link."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl

from tastemix.display import ink

MOST_ROWS = 1_048_575
_WIDEST, _WIDEST_HEADING = 90, 18  # characters, past which text wraps
_LINE, _TALLEST = 15, 409  # points


@contextmanager
def workbook(stream: IO[bytes]) -> Iterator[Any]:
    """An empty book, which is written when the block ends."""
    from xlsxwriter import Workbook

    options = {"nan_inf_to_errors": True, "remove_timezone": True, "in_memory": True}
    with Workbook(stream, options) as book:
        yield book


def add_sheet(
    book: Any,
    name: str | None,
    table: pl.DataFrame,
    fills: Mapping[str, str] | None = None,
    percentages: Collection[str] = (),
) -> Any:
    """The columns in `fills` are alike: they share a format, and each heading has its colour."""
    sheet, fills = book.add_worksheet(name), fills or {}
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    sheet.freeze_panes(1, 1)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.set_header("&L&B&A&R&P / &N")
    alike = [table[heading] for heading in fills if heading in table]
    lines = np.ones(len(table) + 1, int)
    for position, column in enumerate(map(_exact, table)):
        side = "right" if column.dtype.is_numeric() else "left"
        style = {"valign": "top", "align": side, "indent": 1, "text_wrap": True}
        fill = fills.get(column.name, "#1c2430")
        head = style | {"bold": True, "bg_color": fill, "font_color": ink(fill)}
        peers = pl.concat(alike) if column.name in fills else column
        style["num_format"] = _number_format(peers, column.name in percentages)
        heading = _WIDEST_HEADING if column.name in fills else min(len(column.name), _WIDEST)
        width = max(_width(column), heading) + 5
        sheet.set_column(position, position, width, cells := book.add_format(style))
        sheet.write_string(0, position, column.name, book.add_format(head))
        sheet.write_column(1, position, column.to_list(), cells)
        lines[0] = max(lines[0], _lines(pl.Series([column.name]), width)[0])
        if column.dtype == pl.String:
            np.maximum(lines[1:], _lines(column, width), out=lines[1:])
    for row in np.flatnonzero(lines > 1).tolist():  # not every program fits a row to its text
        sheet.set_row(row, min(_LINE * lines[row] + 4, _TALLEST))
    return sheet


def _exact(column: pl.Series) -> pl.Series:
    """Long ids as text, since Excel keeps only 15 digits of a number."""
    too_long = column.dtype.is_integer() and (column.abs() >= 10**15).any()
    return column.cast(pl.String) if too_long else column


def _number_format(column: pl.Series, percentage: bool) -> str:
    """Enough decimals to show three digits of a large value and two of the smallest."""
    if column.dtype.is_temporal():
        return "yyyy-mm-dd" if column.dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"
    if not column.dtype.is_float():
        return "0" if column.dtype.is_integer() else "General"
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
