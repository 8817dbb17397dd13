"""PrefLib's soc, soi, toc and toi files, with the `#` header or the one from before 2022."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from tastemix.data import Labels, Rankings
from tastemix.errors import InputError
from tastemix.readers.framework import Layout, Reading, Request
from tastemix.readers.rankings.orders import OPTIONS, Orders, of_ballots
from tastemix.readers.rankings.spoiled import with_overvotes
from tastemix.readers.rankings.tallies import Tally, declared_items, numbered_lines
from tastemix.readers.tables import limits
from tastemix.readers.tables.origin import Origin

_PLACE = r" (?:\d{1,9}|\{ (?:\d{1,9}(?: , \d{1,9})*)? \}) "
_ORDER = rf"(?-u)^\d{{1,15}} :(?:{_PLACE}(?:,{_PLACE})*,?)?$".replace(" ", "[ \t]*")


class _Header(NamedTuple):
    names: dict[int, str]
    declared: dict[str, tuple[int, int]]  # "voters" and so on: the number, and its line


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    if origin.text and (
        request.given.get("layout")
        or re.search(r"(?i)\.(soc|soi|toc|toi)(\.gz)?$", origin.name)
        or re.search(
            r"(?m)^# *(NUMBER ALTERNATIVES|ALTERNATIVE NAME \d+) *:", origin.text.head[:5_000]
        )
    ):
        shape = "PrefLib: a line for each order, with the number of people who gave it"
        options = request.only("a PrefLib file", *OPTIONS)
        election = re.search(r"(?im)^# *TITLE *:.*\belection\b", origin.text.head[:5_000])
        yield of_ballots(shape, options) if election else Reading(shape, options=options)


def build(origin: Origin, reading: Reading) -> Rankings:
    assert origin.text
    name, lines = origin.name, numbered_lines(origin.text)
    old = bool(len(lines) and lines["text"][0].isdecimal())
    header, lines = (_old_header if old else _header)(lines, name)
    tally = _tally(lines, name)
    items, positions = _items(origin, header, tally)
    orders = Orders(items, tally.bounds, tally.items(name, lines["line"], positions), tally.rank)
    if repeat := orders.repeated_item():
        problem = f"{repeat[1]!r} is ranked twice. Keep one of the two."
        raise InputError(f"{name}, line {lines['line'][repeat[0]]}: {problem}")
    if origin.text.data.find(b"{", 0) >= 0:
        orders = orders.with_ties_sorted()
    bounds, item, rank, weight = tally.voters(name, orders.item)
    _check_counts(header, name, voters=len(weight), orders=len(lines), alternatives=len(items))
    orders = with_overvotes(Orders(items, bounds, item, rank), reading, origin.notes)
    return orders.one_each(origin, reading, 1)


def _header(lines: pl.DataFrame, name: str) -> tuple[_Header, pl.DataFrame]:
    comment = lines["text"].str.starts_with("#")
    header = _Header({}, {})
    for line, text in lines.filter(comment).iter_rows():
        if found := re.match(r"# *ALTERNATIVE NAME (\d{1,9}) *:(.*)", text, re.IGNORECASE):
            header.names[int(found[1])] = found[2].strip() or found[1]
        elif found := re.match(r"# *NUMBER (?:UNIQUE )?(\w+) *: *(\d{1,99})$", text, re.IGNORECASE):
            header.declared[found[1].lower()] = int(found[2]), line
        elif re.match(r"# *DATA TYPE *: *(?!soc|soi|toc|toi)\w", text, re.IGNORECASE):
            raise InputError(f"{name}, line {line}: only soc, soi, toc and toi hold rankings.")
    return header, lines.filter(~comment)


def _old_header(lines: pl.DataFrame, name: str) -> tuple[_Header, pl.DataFrame]:
    """The number of alternatives, a line for each, and then "voters,sum of counts,orders"."""
    first, size = lines["line"][0], int(lines["text"][0][:18])
    if size + 2 > len(lines):
        raise InputError(
            f"{name}, line {first}: {size:,} alternatives are declared but not listed."
        )
    names = {}
    for line, text in lines[1 : size + 1].iter_rows():
        if not (found := re.match(r"(\d{1,9}) *,(.*)", text)):
            raise InputError(f'{name}, line {line}: expected an alternative, as in "1,Name".')
        names[int(found[1])] = found[2].strip() or found[1]
    line, text = lines.row(size + 1)
    if not (found := re.fullmatch(r"\d+,(\d{1,99}),(\d{1,99})", text.replace(" ", ""))):
        raise InputError(f'{name}, line {line}: expected "voters,sum of counts,unique orders".')
    declared = {"alternatives": (size, first), "voters": (int(found[1]), line)}
    orders = lines[size + 2 :].with_columns(pl.col("text").str.replace(",|$", ":"))
    return _Header(names, declared | {"orders": (int(found[2]), line)}), orders


def _tally(lines: pl.DataFrame, name: str) -> Tally:
    if lines.is_empty():
        raise InputError(f"{name} has no rankings.")
    text = lines["text"]
    if len(wrong := lines.filter(~text.str.contains(_ORDER))):
        line, found = wrong.row(0)
        unclosed = found.count("{") != found.count("}")
        problem = "a brace is not closed" if unclosed else "not an order"
        raise InputError(
            f"{name}, line {line}: {problem}: {found[:60]!r}. "
            'Write a count and the alternatives, as in "12: 3,{1,4},2".'
        )
    return Tally.of(text)


def _items(origin: Origin, header: _Header, tally: Tally) -> tuple[Labels, dict[int, int]]:
    """The declared alternatives, or else the numbers in use, and each number's position."""
    if header.names:
        return declared_items(origin, header.names)
    items = Labels(pl.Series(tally.number).unique().sort().cast(pl.Int64))
    if "alternatives" in header.declared:
        size = header.declared["alternatives"][0]
        limits.check(origin.name, size, limits.ITEMS, "alternatives")
        items = Labels.numbered(size, int(tally.number.min(initial=1)))  # a few count from 0
    return items, {number: at for at, number in enumerate(items.values)}


def _check_counts(header: _Header, name: str, **found: int) -> None:
    for things, number in found.items():
        declared, line = header.declared.get(things, (number, 0))
        if declared != number:
            raise InputError(
                f"{name}, line {line}: the header declares {declared:,} {things}, but the file has "
                f"{number:,}. It may be cut short. Fetch it again, or correct the header."
            )


LAYOUT = Layout("preflib", detect, build, takes="origin")
