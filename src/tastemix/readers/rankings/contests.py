"""Finding the contests in headings that cross items and places, with a mark under each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools
from tastemix.readers.columns.groups import parts
from tastemix.readers.columns.ranks import ORDINALS
from tastemix.readers.rankings.spoiled import spoiling_words
from tastemix.readers.tables.table import Table

_PLACE = r"(?:rank|rang|choice|pref[a-z]*|place|position)"
_CLEAR_BALLOT = re.compile(  # contest, place, seats, candidate, party
    r"(?i)^Choice_\w+:(.+?):(\d+):(?:(?:Number of \w+|Vote For) \d+:)?([^:]+)(:[^:]*)?$"
)
_NUMBERS = [  # where a heading has its place, and whether that says that it is one
    (re.compile(r"(.*\S)\((\d{1,3})\)(\]?)"), True),
    *(  # in "Rank 1 - Choice 2", the choice is the item
        (re.compile(rf"(?i)(.*)(?<![a-z]){word}[ _#]?(\d{{1,3}})(?!\d)(.*)"), True)
        for word in ("ran[kg]", _PLACE)
    ),
    *(  # in "1st - 21st Amendment", the place is the ordinal that no name follows
        (re.compile(rf"(?i)(.*)(?<!\d)(\d{{1,3}})(?:st|nd|rd|th){after}(.*)"), True)
        for after in (rf"[ _]?{_PLACE}", r"(?![ -]?[^\W\d_])", "")
    ),
    (re.compile(r"(.*?)\(?(?<!\d)(\d{1,3})\)?(\D*)"), False),
]
_ORDINAL = re.compile(rf"(?ai)(?<![a-z])({'|'.join(ORDINALS)})(?=[ _]?{_PLACE})")
_GAPS = " _.:-[]\u2013"


class Contest(NamedTuple):
    name: str
    items: list[str]
    columns: dict[str, tuple[int, int]]  # each one's place and item, from 0; some may be absent
    worded: bool

    def grid(self, marked: list[Bools]) -> Bools:
        """The marks of its columns as (places, items, rows)."""
        places = max(place for place, _ in self.columns.values()) + 1
        grid = np.zeros((places, len(self.items), len(marked[0])), bool)
        for cell, column in zip(self.columns.values(), marked, strict=True):
            grid[cell] |= column
        return grid


def contests(table: Table, columns: list[str], ticks: set[str]) -> list[Contest]:
    """Headings such as "Tea(1)", "Rank 1 - Tea" or "Drink [Tea(1)]" that cross items and places.

    Most of a contest's columns are `ticks`. An item's others stay with it, to be refused.
    """
    for sides in ((1, 3), (3, 1)) if ticks else ():
        found = _contests(table, columns, ticks, *sides)
        if kept := [c for c in found if 4 * len(c.columns.keys() - ticks) <= len(c.columns)]:
            return kept
    return []


def _bare(part: str) -> str:
    """A part of a heading without the signs around it. The stop after "Jr" is the name's own."""
    bare = part.strip(_GAPS)
    return bare + "." if f"{bare}." in part and re.search(r" (?i:[js]r|[a-z])$", bare) else bare


def _contests(
    table: Table, columns: list[str], ticks: set[str], first: int, last: int
) -> Iterator[Contest]:
    """With words on both sides of the place, the contest is `first` and the item `last`."""
    found: dict[tuple[str, bool], dict[str, dict[str, int]]] = {}
    spelt: dict[str, str] = {}  # each item's first spelling
    for column in columns:
        heading = _CLEAR_BALLOT.sub(r"\1 [\3(\2)]", table.title(column)[:500])
        heading = _ORDINAL.sub(lambda word: f"{ORDINALS.index(word[1].casefold()) + 1}th", heading)
        matches = ((form.fullmatch(heading), worded) for form, worded in _NUMBERS)
        match, worded = next(((m, worded) for m, worded in matches if m), (None, False))
        if match and int(match[2]) > 0:
            name, item = _bare(match[first]), _bare(match[last])
            if not (name and item):
                name, item = ["", *re.split(r" ?\[|: ?", name or item, maxsplit=1)][-2:]
            item = spelt.setdefault(item.casefold(), item)
            found.setdefault((name, worded), {}).setdefault(item, {})[column] = int(match[2]) - 1
    for (name, worded), items in found.items():
        items = {item: at for item, at in items.items() if item and (worded or len(at) > 1)}
        items = {item: at for item, at in items.items() if not ticks.isdisjoint(at)}
        cells = {c: (at[c], n) for n, at in enumerate(items.values()) for c in at}
        places = {place for place, _ in cells.values()}
        if 1 < len(items) < len(cells) and 1 < len(places) == max(places) + 1:
            name, labels = (name, [*items]) if name else parts([*items])
            if not spoiling_words(
                pl.Series(labels)
            ).all():  # else flags of another ranking's places
                yield Contest(name, labels, cells, worded)
