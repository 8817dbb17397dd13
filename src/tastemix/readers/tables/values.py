"""Cells as numbers and as yes or no."""

import re

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats
from tastemix.readers.tables.evidence import COLLECTED
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Cells, Table

MISSING = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "--", ".", "?"]

_YES = ["yes", "y", "true", "t", "x", "chosen", "selected", "checked", "ja", "oui", "wahr", "vrai"]
_NO = ["no", "n", "false", "f", "not chosen", "not selected", "unchecked", "nein", "non", "falsch"]
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}(?:\{}\d{{3}})+(?:\{}\d*)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234 depend on where one lives


def words(values: pl.Series) -> pl.Series:
    """Any values as lower-case text."""
    return values.cast(pl.String, strict=False).str.normalize("NFKC").str.to_lowercase()


def is_missing(values: pl.Series) -> pl.Series:
    """Which values are empty, or a program's way of writing so."""
    if values.dtype != pl.String:
        return values.is_null()
    return words(values).is_in(MISSING).fill_null(True)


def says(table: Table, column: str, pattern: str) -> Bools:
    """Which rows match a pattern, in lower case."""
    cells = table.cells(column)
    return cells.where(words(cells.values).str.contains(pattern))


def missing(table: Table, column: str, also: str = "") -> Bools:
    """Which rows have no value, or one that matches the pattern `also`."""
    cells = table.cells(column)
    nothing = is_missing(cells.values)
    return cells.where(nothing | words(cells.values).str.contains(also) if also else nothing)


def are_whole(values: pl.Series) -> bool:
    return bool(((values == values.round()) & (values.abs() < 2**53)).all())


def has_digits(text: pl.Series) -> bool:
    """Whether any value could hold a number. Most columns show that at the start, in ASCII."""
    start = "".join(filter(None, text.head(100).to_list()))
    if re.search(r"\d", start):
        return True
    return not (len(text) <= 100 and start.isascii()) and text.str.contains(r"\p{N}").any()


def parse_numbers(table: Table, values: pl.Series, ask: bool = True) -> pl.Series:
    """Distinct values as Float64, and null where one is not a finite number."""
    if values.dtype == pl.String and has_digits(values):
        numbers = _from_text(table, values, ask)
    elif values.dtype.is_numeric() or values.dtype == pl.Boolean:
        numbers = values.cast(pl.Float64)
    else:
        return pl.Series(values.name, dtype=pl.Float64).clear(len(values))
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _from_text(table: Table, text: pl.Series, ask: bool) -> pl.Series:
    plain = text.cast(pl.Float64, strict=False)
    points_are_decimal = table.separator != ";" and table.decimal != ","
    if points_are_decimal and plain.null_count() == text.null_count():
        return _witnessed(table, text, ".", plain)
    text = (
        text.str.normalize("NFKC")
        .str.replace_all(r"[\p{Sc}%'\u2019]", "")
        .str.replace_all(r"(\d)\s(\d{3})", "${1}${2}")
        .str.strip_chars()
        .str.replace(r"^\((.*)\)$|^(.*)-$|^[\u2212\u2013](.*)$", "-${1}${2}${3}")
    )
    decimal = table.decimal or _decimal_mark(table, text, ask)
    thousands = "." if decimal == "," else ","
    grouped = text.str.contains(_GROUPED.format(thousands, decimal)).fill_null(False)
    bare = text.str.replace_all(thousands, "", literal=True).zip_with(grouped, text)
    parsed = bare.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return _witnessed(table, text, decimal, parsed)


def _witnessed(table: Table, text: pl.Series, decimal: str, parsed: pl.Series) -> pl.Series:
    """The numbers. In a part of a source, a mark on which any of them depends is evidence."""
    if (evidence := COLLECTED.get()) and not table.decimal:
        marked = text.filter(text.str.contains("[.,]") & parsed.is_not_null())
        if len(marked):
            evidence.used(text.name, decimal, shown=not marked.str.contains(_EITHER).all())
    return parsed


def _decimal_mark(table: Table, text: pl.Series, ask: bool) -> str:
    either = text.str.contains(_EITHER)
    clear = text.filter(~either)
    comma = clear.str.contains(r"^[-+]?[\d.]*,\d+$|^[-+]?\d+(\.\d{3}){2,}$").any()
    point = clear.str.contains(r"^[-+]?[\d,]*\.\d+$|^[-+]?\d+(,\d{3}){2,}$").any()
    if point or comma:
        return "." if point else ","
    doubtful = text.filter(either & (text.str.contains(",") | (table.separator == ";")))
    if ask and len(doubtful):
        problem = f"{table.name}, column {text.name!r}: {doubtful[0]!r} has two readings"
        marks = {",": "the decimal mark is a comma", ".": "the decimal mark is a point"}
        raise question(problem, "decimal", marks)
    return "," if table.separator == ";" else "."


def number_cells(table: Table, column: str, allow_empty: bool = False) -> Cells:
    """A column that must hold numbers, with null for the empty cells if those are allowed."""
    cells = table.cells(column)
    numbers = parse_numbers(table, cells.values)
    wrong = numbers.is_null() & ~(is_missing(cells.values) & allow_empty)
    problem = "{} is not a finite number. Correct it or delete the row."
    table.refuse(cells.where(wrong), column, problem)
    return Cells(numbers, cells.codes)


def numbers(table: Table, column: str, allow_empty: bool = False) -> Floats:
    """A number for each row, and NaN for the empty cells if those are allowed."""
    values, codes = number_cells(table, column, allow_empty)
    return values.to_numpy().take(codes)


def parse_marks(values: pl.Series) -> Floats:
    """Distinct values as numbers: 1 for yes or best, -1 for worst, 0 for no or empty, else NaN."""
    text = words(values)
    marks = (
        text.str.replace_many([",", "\u2212"], [".", "-"])
        .cast(pl.Float64, strict=False)
        .to_numpy()
        .copy()
    )
    marks[text.is_in([*_YES, "best", "most"]).fill_null(False).to_numpy()] = 1
    marks[text.is_in(["worst", "least"]).fill_null(False).to_numpy()] = -1
    marks[(text.is_in([*_NO, "faux"]) | is_missing(values)).to_numpy()] = 0
    return marks


def flags(table: Table, column: str) -> Bools:
    """A column that must hold yes or no."""
    cells = table.cells(column)
    marks = parse_marks(cells.values)
    table.refuse(cells.where(~np.isin(marks, (0, 1))), column, "{} is neither 1 (yes) nor 0 (no).")
    return cells.where(marks == 1)
