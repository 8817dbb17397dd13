"""Telling level codes from measurements. As a slope, brand 3 would be three times brand 1."""

import re
from collections.abc import Mapping

import polars as pl

from tastemix.errors import listed
from tastemix.messages import Option
from tastemix.readers.columns.levels import attribute_name, is_numbered, is_quantity
from tastemix.readers.framework import Draft
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import are_whole, parse_numbers

_NOMINAL = re.compile(
    r"(?i)(.*[ _.-])?(brand|make|manufacturer|colou?r|flavou?r|type|style|shape|material|origin"
    r"|destination|country|provider|supplier|carrier|airline|category|packaging|marke|farbe)"
    r"([ _.-]?(id|code))?"
)


def coded_columns(
    draft: Draft, table: Table, numbers: Mapping[str, pl.Series], attributes: int, design: bool
) -> list[str]:
    """Which columns of numbers are level codes.

    A column of 1, 2, ... k is levels under a heading such as "brand" or Sawtooth's "Att 1", in a
    design, and where every attribute is numbered so. It is numbers under a heading such as "price".
    Anything else is a question, unless the caller has said what the attributes are.

    Args:
        draft: The reading.
        table: The table that has the columns.
        numbers: The distinct values of each column that nothing else has settled.
        attributes: How many attributes there are in all.
        design: Whether the table is an experiment's design.
    """
    counts = {c: k for c, values in numbers.items() if (k := _codes(table, c, values))}
    nominal = [column for column in counts if _NOMINAL.fullmatch(column)]
    said = "attributes" in draft.asked and not design
    spoken = "categorical" in draft.asked and not design
    # So few whole numbers may well be a price and a rating.
    everything = len(numbers) if design else attributes
    fewest = 2 if design else 4 if said and not nominal else 3
    if len(counts) == everything >= fewest and not spoken:
        found = list(counts)
    else:
        found = [column for column in counts if is_numbered(column)]
        rest = [c for c, k in counts.items() if c not in found and k > 2 and not spoken]
        found += [c for c in rest if c in nominal or (design and not is_quantity(c))]
        if doubtful := [c for c in rest if c not in found and not is_quantity(c)]:
            if not said and draft.answered:
                raise _levels_or_numbers(table, doubtful, found)
            fact = f"Read 1, 2, 3... in {listed(doubtful, 20)} as amounts, with a slope."
            advice = "If they are codes, give ", Option("categorical", found + doubtful), "."
            draft.note("codes-as-numbers", fact, *advice)
    if found:
        names = listed(map(attribute_name, found), 20)
        advice = "To name the levels, give ", Option("levels"), ". For a slope, give "
        fact = f"Read the numbers in {names} as codes of levels."
        draft.note("codes-as-levels", fact, *advice, Option("numeric"), ".")
    return found


def _codes(table: Table, column: str, values: pl.Series) -> int:
    """How many codes there are, if the values count up from 1 or from 0. Dummies are not codes."""
    numbers = parse_numbers(table, values, ask=False).unique().sort()
    if numbers.has_nulls() or numbers.is_empty() or not are_whole(numbers):
        return 0
    if values.dtype == pl.String and not values.str.contains(r"^[\d.,]+$").all():
        return 0
    low, high = numbers[0], numbers[-1]
    if is_numbered(column):  # a small sample need not show every level
        return len(numbers) if low >= 0 and high <= max(15, 2 * len(numbers)) else 0
    return len(numbers) if low in (0, 1) and 2 <= high == low + len(numbers) - 1 <= _MOST else 0


_MOST = 30  # levels. More whole numbers in a row are minutes or years.


def _levels_or_numbers(table: Table, doubtful: list[str], sure: list[str]) -> Exception:
    problem = (
        f"{table.name} has only 1, 2, 3... in {listed(doubtful, 20)}. List those that are codes"
    )
    meanings = {
        (*sure, *doubtful): "each number stands for a level with a worth of its own",
        (*sure,): "the numbers are amounts, and each step adds the same",
    }
    return question(f"{problem} of levels", "categorical", meanings)
