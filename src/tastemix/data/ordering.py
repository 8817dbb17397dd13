"""The order in which a reader expects labels: "Under $25k", "$25-50k", "$100k+", "Refused"."""

import re
from collections.abc import Iterable

import polars as pl

_BELOW = re.compile(
    r"[<≤]=?|\b(under|below|(less|fewer|younger) than|up to|at most|unter|moins de|menos de)\b"
    r"|^bis\b|\b(or|and) (less|fewer|younger)\b"
)
_ABOVE = re.compile(
    r"[>≥]=?|\b(over|above|(more|greater|older) than|at least|über|plus de|más de)\b|^ab\b"
)
_CURRENCY = re.compile(r"\b(us|ca?|au?|nz|hk|r)\$|[$€£¥₹]|\b(usd|eur|gbp|chf)\b")
_THOUSANDS = re.compile(r"(?<=\d)([,'\u2019\s](?=\d{3}(?!\d))|\.(?=(000|999)(?!\d)))")
_NUMBER = r"(\d+(?:\.\d+)?)"
_END = rf"{_NUMBER}\s*([^\W\d]*)"  # of a band, with its unit
_BAND = re.compile(rf"(^-)?{_END}(?:\s*(?:[-\u2013\u2014]|to|bis)\s*{_END})?")
_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 365 / 12, "year": 365}
_MULTIPLES = {"k": 1e3, "million": 1e6}
_OF_MONEY = {"m": 1e6, "mm": 1e6, "b": 1e9, "bn": 1e9}  # elsewhere "m" may be metres


def natural_order(labels: Iterable[str]) -> list[str]:
    """Sort labels by their words, with numbers taken as numbers and bands by their lower ends."""
    labels = sorted(labels)
    # A unit of time counts only beside another, so that "18-24" stays below "65 years or more".
    times = {unit for unit in _DAYS for label in labels if unit in label.casefold()}
    units = _MULTIPLES | (_DAYS if len(times) > 1 else {})
    return sorted(labels, key=lambda label: _key(label, units))


def sortable(column: pl.Series) -> pl.Series:
    """Text as an Enum, which sorts in natural order. Any other column as it is."""
    if column.dtype != pl.String:
        return column
    return column.cast(pl.Enum(natural_order(column.drop_nulls().unique())))


def _key(label: str, units: dict[str, float]) -> tuple[str, float, int, list[str | float]]:
    """The words before the first number, its amount, which side of it is meant, and the rest."""
    text = _THOUSANDS.sub("", label.casefold())
    rest = [float(x) if at % 2 else x for at, x in enumerate(re.split(_NUMBER, text))]
    bare, money = _CURRENCY.subn("", text)
    bare, below = _BELOW.subn("", bare)
    bare, above = _ABOVE.subn("", bare)
    if not (band := _BAND.search(bare := bare.strip())):
        return text, -float("inf"), 0, rest
    minus, low, unit, high, last_unit = band.groups("")
    units = units | _OF_MONEY if money else units
    unit, last_unit = unit.removesuffix("s"), last_unit.removesuffix("s")
    if unit not in units and high and float(low) <= float(high):  # "25-50k", but not "500-1k"
        unit = last_unit
    amount = float(minus + low) * units.get(unit, 1)
    return bare[: band.start()].strip(), amount, above - below, rest
