"""Finding the header among a sheet's first rows: below any title, and one to three rows deep."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

import polars as pl

from tastemix.messages import Notice
from tastemix.readers.tables.names import OF_TASKS, squash
from tastemix.readers.tables.table import Table

SAMPLE = 100  # rows that are enough to tell

Row = Sequence[str]

_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_UNIT = re.compile(r"(?i)[-\u2013#%$€£]?|[(\[]\D*[)\]]|[dmy]{2,4}[-/.][dmy]{2}\D*")
_PEOPLE = set(OF_TASKS["person"])


class Header(NamedTuple):
    names: list[str]  # distinct, one for every column
    titles: dict[str, str]  # the fuller wording, where there is one
    end: int  # how many rows lie above the data
    notes: list[Notice]

    def over(self, frame: pl.DataFrame, name: str, separator: str = "") -> Table:
        """The table of the rows below it."""
        return Table(frame, name, False, self.end + 1, self.titles, separator, notes=[*self.notes])


def find_header(
    sample: Sequence[Sequence[str | None]], headed: bool | None = None
) -> Header | None:
    """The header of a sheet that starts with these rows, or None if they are empty."""
    width = max(map(len, sample), default=0)
    padded = ([_plain(cell or "") for cell in row] + [""] * (width - len(row)) for row in sample)
    filled = {number: row for number, row in enumerate(padded) if any(row)}
    if not filled:
        return None
    # A model remembers that its own file had no header, but a later one may.
    if headed is False and _PEOPLE.isdisjoint(map(squash, next(iter(filled.values())))):
        return Header(distinct_names([""] * max(map(_extent, filled.values()))), {}, 0, [])
    numbers, rows = list(filled), list(filled.values())
    top = _below_title(rows)
    names, below = rows[top], rows[top + 1 :]
    titles, depth = names, 1
    if len(below) > 1 and _heads_contests(names, below[0]):
        deep = not any(map(_NUMBER.fullmatch, below[1]))  # a row of parties
        names = titles = [
            f"{name} [{part}]" if part else name or last
            for name, part, last in zip(names, *below[:2], strict=True)
        ]
        depth = 2 + deep
    elif below and _spans(names, below[0]):
        names = titles = _join(names, below[0])
        depth = 2
    elif len(below) > 1 and any("ImportId" in cell for cell in below[1]):
        titles, depth = below[0], 3
    elif below and _describes(names, below[0], below[1:]):
        titles, depth = below[0], 2
    units = len(below) > depth and _are_units(below[depth - 1], below[depth:])
    names = list(names[: max(_extent(names), _usual_extent(below))])
    distinct = distinct_names(names)
    fuller = {n: title for n, title in zip(distinct, titles, strict=False) if title and title != n}
    end = numbers[top + depth + units - 1] + 1
    notes = [Notice("units-row", f"Passed over the units in row {end}.")] * units
    return Header(distinct, fuller, end, notes)


def distinct_names(names: Row) -> list[str]:
    """Name the nameless by position, and number the repeats."""
    wanted = [name or f"column {position}" for position, name in enumerate(names, 1)]
    repeats, taken, distinct = Counter(wanted), set(wanted), []
    seen: Counter[str] = Counter()
    for name in wanted:
        numbered = name
        while repeats[name] > 1 and numbered in taken:
            seen[name] += 1
            numbered = f"{name} ({seen[name]})"
        taken.add(numbered)
        distinct.append(numbered)
    return distinct


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _extent(row: Row) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _usual_extent(rows: Sequence[Row]) -> int:
    return median_high([_extent(row) for row in rows if _filled(row) > 1] or [1])


def _below_title(rows: Sequence[Row]) -> int:
    """The first row that is not a title: one that has few cells and stops short of the data."""
    width = _usual_extent(rows)
    for top, row in enumerate(rows[:-1]):
        short = _extent(row) < width and _filled(row) <= max(2, width // 2)
        lone = _filled(row) == 1 < width and not (width == 2 and row[1])
        below = rows[top + 1 : top + 3]
        heads = _spans(row, below[0]) and not _heads_contests(below[0], below[-1])
        if heads or not (short or lone or _labels_groups(row[:width], below[0][:width])):
            return top
    return 0


def _labels_groups(upper: Row, lower: Row) -> bool:
    """Whether `upper` only labels groups of columns, over a header that names the person."""
    above, below = (any(squash(cell) in _PEOPLE for cell in row) for row in (upper, lower))
    return bool(upper[0]) and not all(upper) and all(lower) and below and not above


def _are_units(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row names nobody and says only "kg", "(years)" or "-", as no row below it does."""
    for cell, *column in zip(row, *body, strict=True):
        numeric = any(column) and all(_NUMBER.fullmatch(value) for value in column if value)
        unit = _UNIT.fullmatch(cell) or (numeric and re.fullmatch(r"\D{1,12}", cell))
        alike = cell in column or (cell[:1] in ("(", "[") and cell[0] in (v[:1] for v in column))
        if cell and (not unit or alike or cell.lower() in ("na", "n/a", "nan", "null")):
            return False
    return bool(_UNIT.fullmatch(row[0]))


def _spans(upper: Row, lower: Row) -> bool:
    """Whether `upper` names each question over its first column, and `lower` the parts."""
    first = next(position for position, cell in enumerate(upper) if cell)
    parts = [part for name, part in zip(upper[first:], lower[first:], strict=True) if not name]
    worded = any(part and not _NUMBER.fullmatch(part) for part in parts)
    return _filled(upper) > 1 and not lower[first] and worded


def _heads_contests(upper: Row, lower: Row) -> bool:
    """Whether `upper` repeats each contest over its candidates, as election systems do."""
    over = [name for name, part in zip(upper, lower, strict=True) if part]
    worded = not any(map(_NUMBER.fullmatch, lower))
    return not lower[0] and worded and all(over) and 0 < 2 * len(set(over)) <= len(over)


def _join(upper: Row, lower: Row) -> list[str]:
    names, question = [], ""
    for name, part in zip(upper, lower, strict=True):
        question = name or question
        alone = not part or (name and part.endswith("Response"))
        names.append(name if alone else f"{question} [{part}]")
    return names


def _describes(names: Row, row: Row, body: Sequence[Row]) -> bool:
    """Whether a row is a second header: it echoes the names, or has words above numbers."""
    echoes = sum(len(a) > 4 and squash(a) == squash(b) for a, b in zip(names, row, strict=True))
    above_numbers = [
        cell
        for cell, *column in zip(row, *body, strict=True)
        if any(column) and all(_NUMBER.fullmatch(value) for value in column if value)
    ]
    worded = all(re.search(r"[^\W\d]{4}", cell) for cell in above_numbers)
    return worded and (len(set(above_numbers)) > 2 or (echoes > 1 and sorted(names) != sorted(row)))
