"""Cells as moments: dates in local spellings, or plain numbers such as weeks."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Ints
from tastemix.data.labels import on_every_core
from tastemix.messages import Option
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table, trimmed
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
_OPEN = r"^(?:\p{L}+\.?,? )?(\d\d?)[-/., ]+(\d\d?)[-/., ]+\d"  # day and month, in either order
_STRICT = r"^(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})(?:([T ])\d\d?:\d\d(:\d\d(?:\.\d+)?)?)?"
_STRICT += r"(Z| UTC| ?[-+]\d\d:?\d\d)?$"
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[-+]\d\d:\d\d)?)?")
_EPOCH, _UTC_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_EXCEL_DAYS = 30_000, 70_000  # from 1982 to 2091


def could_be_times(values: pl.Series) -> bool:
    """Whether values say more than a day of the week or an hour of the day."""
    text = values.cast(pl.String, strict=False)
    return not text.str.contains(r"(?i)^(\D*|\d\d?:[\d:.]+ ?([ap]m)?)$").all()


def are_clocks(values: pl.Series) -> bool:
    """Whether values are times of day."""
    return values.cast(pl.String).str.contains(r"(?i)^\d\d?:\d\d(:\d\d[.\d]*)? ?([ap]m)?$").all()


def are_dates(table: Table, values: pl.Series) -> bool:
    """Whether values are dates, in one order of day and month or the other."""
    readings = (_parse(table, values, order) for order in ("day-first", "month-first"))
    return any(times.dtype == pl.Datetime and 0 < times.count() == len(times) for times in readings)


def date_order(table: Table, column: str, given: str | None, later: bool) -> str | None:
    """Whether 01/02/2024 is day-first or month-first, or None if the column has no such date.

    Dates that can be only one settle it, unless it is `given`. A `later` file may overrule that.
    """
    values = table.frame[column]
    if values.dtype != pl.String or (given and not later):
        return given
    for part in (values.gather_every(len(values) // 2_000 + 1), values):
        a, b = trimmed(part).str.extract_groups(_OPEN).struct.unnest().cast(pl.Int32)
        days, months = (a > 12).sum(), (b > 12).sum()
        if days or months:
            return "day-first" if days >= months else "month-first"
        if not a.count():
            return given
    if given or not (doubtful := (a != b).fill_null(False)).any():
        return given
    raise _which_order(table, column, int(doubtful.to_numpy().argmax()))


def _which_order(table: Table, column: str, row: int) -> Exception:
    cell = trimmed(table.frame[column][row : row + 1])
    x, y = map(int, cell.str.extract_groups(_OPEN).struct.unnest().row(0))
    problem = f"{cell[0]!r} has two readings, and no date in the column settles it"
    meanings = {"day-first": f"day {x} of month {y}", "month-first": f"day {y} of month {x}"}
    return question(table.error(row, column, problem), "dates", meanings)


def read_times(
    table: Table, column: str, order: str | None, clock: str | None = None
) -> tuple[NDArray[Any], Ints]:
    """Times as datetime64[us] or float64, and each row's among them. `clock` has the hour."""
    cells = table.cells(column)
    values = cells.values
    if not (used := cells.used()).all():
        values = values.set(pl.Series(~used), None)
    times = _parse(table, values, order)
    if order is None and values.dtype == pl.String and times.dtype == pl.Datetime:
        doubtful = values.filter(times.is_null()).str.contains(_OPEN)
        if doubtful.any():  # too rare for `date_order` to have met one
            raise _which_order(table, column, int(cells.where(values.str.contains(_OPEN)).argmax()))
    if times.has_nulls():
        problem = "{} is not a date. Write it like 2024-03-31, or do without times: "
        wrong = cells.where(times.is_null() & ~is_missing(values))
        table.refuse(wrong, column, problem, Option("time", ""), ".")
        fact = "Gave the earliest time to {lines} without one."
        table.note(cells.where(times.is_null()), "no-time", fact)
        times = times.fill_null(strategy="min")
    if not clock or times.dtype != pl.Datetime:
        return times.to_numpy(), cells.codes
    hours = table.cells(clock)
    since = _spelled("1970-01-01 " + hours.values.cast(pl.String), None).cast(pl.Int64).fill_null(0)
    days = times.dt.truncate("1d").to_numpy()[cells.codes]
    return days + since.to_numpy().astype("m8[us]")[hours.codes], np.arange(len(table))


def plain_times(cells: Sequence[Any]) -> NDArray[Any] | None:
    """What `read_times` gives for a few cells, if all are ISO dates or all are small numbers."""
    if not all(issubclass(form, str | int | float | date) for form in set(map(type, cells))):
        return None
    distinct = set(cells)
    if all(type(cell) in (int, float) and abs(cell) < _EXCEL_DAYS[0] for cell in distinct):
        return np.array(cells, np.float64)
    micro = {}
    for cell in distinct:
        if not _ISO.fullmatch(text := str(cell)):
            return None
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return None
        micro[cell] = (moment - (_UTC_EPOCH if moment.tzinfo else _EPOCH)) // _MICROSECOND
    return np.fromiter(map(micro.get, cells), np.int64, len(cells)).view("M8[us]")


def _parse(table: Table, values: pl.Series, order: str | None) -> pl.Series:
    """Null where a value is no time."""
    if values.dtype in (pl.Date, pl.Datetime):
        return values.cast(pl.Datetime("us"))
    if values.dtype == pl.String and (layout := _layout(values, order)):
        # Polars reads the cells that are spelt as the first is, many times quicker.
        parse = pl.first().str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        times = on_every_core(values, parse.dt.replace_time_zone(None))
        rest = (times.is_null() | (times.dt.year() < 1000)) & values.is_not_null()
        if rest.any():
            times = times.scatter(rest.arg_true(), _spelled(values.filter(rest), order))
        return times
    text = values.cast(pl.String, strict=False)
    numbers = parse_numbers(table, values, ask=False)
    if text.str.contains(r"^(19|20)\d\d-?(0[1-9]|1[012])[0-3]\d$|^\d{4}-\d\d$").all():
        days = text.str.replace(r"^(\d{4})-?(\d\d)", "${1}-${2}-").str.replace("-$", "-01")
        return _spelled(days, order)
    if 2 * numbers.count() <= (~is_missing(values)).sum():
        return _spelled(text, order)
    for per_second in (1, 1000):
        if numbers.is_between(6e8 * per_second, 4e9 * per_second).all():  # Unix time, 1989 to 2096
            return (numbers * (1e6 / per_second)).cast(pl.Int64).cast(pl.Datetime("us"))
    if "date" in values.name.lower() and numbers.is_between(*_EXCEL_DAYS).all():
        return ((numbers - 25_569) * 86_400e6).cast(pl.Int64).cast(pl.Datetime("us"))
    return numbers.set((numbers.abs() > 1e19).fill_null(False), None)  # past nanoseconds since 1970


def _layout(values: pl.Series, order: str | None) -> str | None:
    """The `strptime` layout of the first value, if it has a plain one."""
    first = next((value for value in values.head(100) if value), "")
    if not (match := re.match(_STRICT, first)):
        return None
    day, gap, seconds, zone = match.groups()
    if day[4:5] == "-":
        layout = "%Y-%m-%d"
    elif order:
        layout = day[-5].join(["%d", "%m", "%Y"] if order == "day-first" else ["%m", "%d", "%Y"])
    else:
        return None
    layout += f"{gap}%H:%M" if gap else ""
    layout += ":%S" + "%.f" * ("." in seconds) if seconds else ""
    return layout + re.sub(r"[-+].*", "%#z", zone or "") if gap or not zone else None


def _spelled(text: pl.Series, order: str | None) -> pl.Series:
    """Dates in any common spelling. Without an `order`, 01/02/2024 is null."""
    plain = text.str.to_lowercase().str.replace_all(r"\s+", " ")
    parts = plain.str.extract_groups(_DATE + _CLOCK).struct.unnest()
    a, b, c = (_number(parts[name]) for name in "123")
    named_a, named_b = (parts[name].str.contains(r"^\D") for name in "12")
    year_first = ~named_a & (parts["1"].str.len_chars() == 4)
    open_order = ~(year_first | named_a | named_b)
    month_first = named_a | (open_order & (order == "month-first"))
    year = a.zip_with(year_first, c)
    year = (year + 2000).zip_with(year < 70, (year + 1900).zip_with(year < 100, year))
    year = year.set((open_order & (a != b) & (order is None)).fill_null(False), None)
    day = c.zip_with(year_first, b.zip_with(month_first, a))
    month = a.zip_with(month_first, b)
    iso = year.cast(pl.String) + "-" + month.cast(pl.String) + "-" + day.cast(pl.String)
    midnight = iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    return (midnight + parts.select(_time_of_day()).to_series()).alias(text.name)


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
