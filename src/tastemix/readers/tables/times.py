"""Cells as moments: dates in local spellings, or plain numbers such as weeks."""

import unicodedata
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.data.labels import mostly_distinct, on_every_core
from tastemix.readers.tables.names import spell
from tastemix.readers.tables.table import Cells, Table, two_readings
from tastemix.readers.tables.values import is_missing, parse_numbers

# How the names of the months start in English, German, French, Spanish, Italian, Dutch, Portuguese
_MONTHS = (
    "jan|ene|gen feb|fev mar|mrz|maa|mrt apr|avr|abr may|mai|mag|mei jun|juin|giu jul|juil|lug "
    "aug|aou|ago sep|set oct|okt|ott|out nov dec|dez|dic"
)
_CLOCK = (
    r"(?:[t ,]+(?:at )?(?<hour>\d{1,2})[:.h](?<minute>\d\d)(?:[:.](?<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?<half>[ap])?\.?m?\.?)?"
    r" ?[a-z]{0,5} ?(?:(?<sign>[-+])(?<zone>\d{1,2}):?(?<zone_minute>\d\d)?)?$"
)
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_WORD = r"(\d{1,4}|\p{L}{3,10})"
_GAP = r"(?:st|nd|rd|th)?(?: de |[-/., ]+)"
_DATE = _WEEKDAY + _WORD + _GAP + _WORD + _GAP + r"(\d{1,4})\.?"
_ISO = {
    10: "%Y-%m-%d",
    19: "%Y-%m-%d %H:%M:%S",
    20: "%Y-%m-%d %H:%M:%SZ",
    26: "%Y-%m-%d %H:%M:%S%.f",
    8: "%Y%m%d",
    7: "%Y-%m",
}
_STAMPS = {"%Y-%m-%d %H:%M:%S": None, "%Y-%m-%dT%H:%M:%S": None, "%Y-%m-%dT%H:%M:%SZ": None} | {
    f"{date} {clock}": "day-first" if date.startswith("%d") else "month-first"
    for date in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m.%d.%Y")
    for clock in ("%H:%M", "%H:%M:%S")
}


def parse_stamps(table: Table, column: str) -> None:
    """Type a long column of timestamps that all fit one layout, which is many times quicker."""
    text = table.frame[column]
    if text.dtype != pl.String or not mostly_distinct(text):
        return

    def parsed(cells: pl.Series, layout: str) -> pl.Series | None:
        to_time = pl.first().str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        times = on_every_core(cells, to_time)
        whole = times.count() == cells.count() and (times >= datetime(1900, 1, 1)).all()
        return times if whole else None

    sample = text.gather(np.linspace(0, len(text) - 1, 200).astype(int))
    layouts = [layout for layout in _STAMPS if parsed(sample, layout) is not None]
    if len(layouts) != 1:
        return
    order = _STAMPS[layouts[0]]
    agrees = not order or table.options.get("dates", order) == order
    if agrees and (times := parsed(text, layouts[0])) is not None:
        table.frame = table.frame.with_columns(times)
        table.options |= {"dates": order} if order else {}


def could_be_times(values: pl.Series) -> bool:
    """Whether values say more than a day of the week or an hour of the day."""
    text = values.cast(pl.String, strict=False)
    return not text.str.contains(r"(?i)^(\D*|\d\d?:[\d:.]+ ?([ap]m)?)$").all()


def read_times(table: Table, column: str) -> NDArray[Any]:
    """Each row's time, as datetime64[us] or as float64."""
    cells = table.cells(column)
    values = cells.values
    if not (used := cells.used()).all():
        values = values.set(pl.Series(~used), None)
    if values.dtype == pl.String and (values.str.len_bytes() < 5).any():
        values = values.set(is_missing(values), None)
    times = _parse(table, Cells(values, cells.codes))
    table.refuse(
        cells.where(times.is_null() & values.is_not_null()),
        column,
        f"{{}} is not a date. Write it like 2024-03-31, or do without times: {spell('time', '')}.",
    )
    table.note(cells.where(times.is_null()), "Gave the earliest time to {} without one.", "line")
    return times.fill_null(strategy="min").to_numpy()


def _parse(table: Table, cells: Cells) -> pl.Series:
    values = cells.values
    if values.dtype in (pl.Date, pl.Datetime):
        return values.cast(pl.Datetime("us"))
    text = values.cast(pl.String, strict=False)
    first = next(iter(text.drop_nulls().head(1)), "")
    if (layout := _ISO.get(len(first))) and first[:2] in ("19", "20"):
        layout = layout.replace(" ", "T") if "T" in first else layout
        times = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        if times.count() == text.count():
            return times
    numbers = parse_numbers(table, values, ask=False)
    if 2 * numbers.count() <= values.count():
        return _spelled(table, Cells(text, cells.codes))
    for per_second in (1, 1000):
        if numbers.is_between(6e8 * per_second, 4e9 * per_second).all():  # Unix time, 1989 to 2096
            return (numbers * (1e6 / per_second)).cast(pl.Int64).cast(pl.Datetime("us"))
    if "date" in values.name.lower() and numbers.is_between(30_000, 70_000).all():  # Excel's days
        return ((numbers - 25_569) * 86_400e6).cast(pl.Int64).cast(pl.Datetime("us"))
    return numbers


def _spelled(table: Table, cells: Cells) -> pl.Series:
    text = cells.values.str.to_lowercase().str.replace_all(r"\s+", " ")
    parts = text.str.extract_groups(_DATE + _CLOCK).struct.unnest()
    a, b, c = (_number(parts[name]) for name in "123")
    named_a, named_b = (parts[name].str.contains(r"^\D") for name in "12")
    year_first = ~named_a & (parts["1"].str.len_chars() == 4)
    open_order = ~(year_first | named_a | named_b)
    month_first = named_a | (open_order & (_order(table, cells, a, b, open_order) == "month-first"))
    year = a.zip_with(year_first, c)
    year = (year + 2000).zip_with(year < 70, (year + 1900).zip_with(year < 100, year))
    day = c.zip_with(year_first, b.zip_with(month_first, a))
    month = a.zip_with(month_first, b)
    iso = year.cast(pl.String) + "-" + month.cast(pl.String) + "-" + day.cast(pl.String)
    date = iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    return (date + parts.select(_time_of_day()).to_series()).alias(text.name)


def _number(part: pl.Series) -> pl.Series:
    """Digits as their number, and the name of a month as its number."""
    numbers = {word: _month(word) for word in part.unique().drop_nulls()}
    return part.replace_strict(numbers, default=None, return_dtype=pl.Int64)


def _month(word: str) -> int | None:
    if word.isdecimal():
        return int(word)
    plain = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
    starts = (tuple(month.split("|")) for month in _MONTHS.split())
    return next((number for number, s in enumerate(starts, 1) if plain.startswith(s)), None)


def _time_of_day() -> pl.Expr:
    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    half, hour = pl.col("half"), part("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "p") * 12)
    zone = (part("zone") * 60 + part("zone_minute")) * pl.when(sign="-").then(-1).otherwise(1)
    seconds = (hour * 60 + part("minute") - zone) * 60 + part("second")
    valid = (hour <= 24) & (part("minute") < 60)
    return pl.when(valid).then((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))


def _order(table: Table, cells: Cells, a: pl.Series, b: pl.Series, open_order: pl.Series) -> str:
    """Whether 01/02/2024 is day-first or month-first, from the dates that can be only one."""
    doubtful = open_order & (a != b)
    if not doubtful.any():
        return "day-first"
    days, months = (cells.where(doubtful & (part > 12)).sum() for part in (a, b))
    given = table.options.get("dates")
    if (days or months) and (given is None or table.scoring):
        given = "day-first" if days >= months else "month-first"
    if given is None:
        row = int(cells.where(doubtful).argmax())
        value, x, y = (part[int(cells.codes[row])] for part in (cells.values, a, b))
        problem = f"{value!r} has two readings, and no date in the column settles it"
        meanings = {"day-first": f"day {x} of month {y}", "month-first": f"day {y} of month {x}"}
        raise two_readings(table.error(row, cells.values.name, problem), "dates", meanings)
    table.options["dates"] = given
    return str(given)
