"""PrefLib's soc, soi, toc and toi files, with the `#` header or the one from before 2022."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of, owners
from tastemix.data import Labels, Rankings, Source
from tastemix.data.labels import spread
from tastemix.data.rankings import places
from tastemix.errors import InputError
from tastemix.readers.rankings.orders import Orders
from tastemix.readers.tables import limits
from tastemix.readers.tables.text import Text

_PLACE = r" (?:\d{1,9}|\{ (?:\d{1,9}(?: , \d{1,9})*)? \}) "
_ORDER = rf"(?-u)^\d{{1,15}} :(?:{_PLACE}(?:,{_PLACE})*,?)?$".replace(" ", "[ \t]*")
_BATCH = 100_000  # lines split at a time, which bounds the memory for their pieces


class _Header(NamedTuple):
    names: dict[int, str]
    declared: dict[str, tuple[int, int]]  # "voters" and so on: the number, and its line


def is_preflib(text: Text) -> bool:
    return bool(
        re.search(r"\.(soc|soi|toc|toi)(\.gz)?$", text.name, re.IGNORECASE)
        or re.search(r"(?m)^# *(NUMBER ALTERNATIVES|ALTERNATIVE NAME \d+) *:", text.head[:5_000])
    )


def rankings_from_preflib(file: Text, options: dict[str, Any]) -> Rankings:
    name, text = file.name, pl.read_lines(file.data[:]).to_series().str.replace_all("\xa0", " ")
    lines = text.str.strip_chars().to_frame("text").with_row_index("line", 1).remove(text="")
    old = bool(len(lines) and lines["text"][0].isdecimal())
    header, lines = (_old_header if old else _header)(lines, name)
    counts, bounds, number, rank = _orders(lines, name)
    voters = counts.sum(dtype=np.float64)
    limits.check(name, voters, limits.PEOPLE, "voters")
    limits.check(name, float(np.diff(bounds) @ (counts * 1.0)), limits.ENTRIES, "ranked items")
    notes: list[str] = []
    items, item = _items(header, number, name, notes)
    if (item < 0).any():
        line = lines["line"][int(owners(bounds)[item.argmin()])]
        problem = f"alternative {number[item.argmin()]} is not declared. Add it to the header."
        raise InputError(f"{name}, line {line}: {problem}")
    orders = Orders(items, bounds, item, rank)
    if repeat := orders.repeated_item():
        problem = f"{repeat[1]!r} is ranked twice. Keep one of the two."
        raise InputError(f"{name}, line {lines['line'][repeat[0]]}: {problem}")
    _check_counts(header, name, voters=int(voters), orders=len(lines), alternatives=len(items))
    if file.data.find(b"{", 0) >= 0:
        orders = orders.with_ties_sorted()
    if (counts != 1).any():
        orders = orders.take(np.repeat(np.arange(len(counts)), counts))
    layout = "PrefLib: a line for each order, with the number of people who gave it."
    return orders.one_each(1, Source(name, layout, options, tuple(notes)))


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


def _orders(lines: pl.DataFrame, name: str) -> tuple[Ints, Ints, Ints, Ints]:
    """Each line's count, the bounds of its alternatives, their numbers and their ranks."""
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
    batches = [_split(text.slice(start, _BATCH)) for start in range(0, len(text), _BATCH)]
    counts, sizes, number, rank = map(np.concatenate, zip(*batches, strict=True))
    return counts, bounds_of(sizes), number, rank


def _split(text: pl.Series) -> tuple[Ints, Ints, Ints, Ints]:
    """Each line's count and length, then each alternative and its rank."""
    data = b"\n" + text.str.join("\n").item().encode()
    one_a_line = data.translate(bytes.maketrans(b":,", b"\n\n"), b"{} \t")
    column = pl.read_csv(one_a_line, has_header=False, schema={"number": pl.Int64})
    number, sign = column.to_series().drop_nulls().to_numpy(), np.frombuffer(data, np.uint8)
    digit = sign - ord("0") < 10
    before = np.flatnonzero(digit[1:] > digit[:-1])  # where each number is about to start
    is_count, level = sign[before] == ord("\n"), None
    if b"{" in data:  # a new place starts at each comma outside braces
        inside = np.logical_xor.accumulate((sign == ord("{")) | (sign == ord("}")))
        level = np.cumsum((sign == ord(",")) & ~inside, dtype=np.int32)[before[~is_count]]
    sizes = np.diff(np.flatnonzero(is_count), append=len(number)) - 1
    alternatives = number[~is_count].astype(np.int32)
    return number[is_count], sizes, alternatives, places(bounds_of(sizes), level)


def _items(header: _Header, number: Ints, name: str, notes: list[str]) -> tuple[Labels, Ints]:
    """The declared alternatives, and the position of each number among them, or -1."""
    if header.names:
        numbers = pl.Series(list(header.names), dtype=pl.Int32)
        names = pl.Series(list(header.names.values()))
        if (shared := names.is_duplicated()).any():
            names = (names + " (" + numbers.cast(pl.String) + ")").zip_with(shared, names)
            note = f"{shared.sum():,} alternatives share a name, so their numbers were added."
            notes.append(note)
    elif "alternatives" in header.declared:
        size = header.declared["alternatives"][0]
        limits.check(name, size, limits.ITEMS, "alternatives")
        first = int(number.min(initial=1))  # a few files count from 0
        names = numbers = pl.int_range(first, first + size, eager=True)
    else:
        names = numbers = pl.Series(number).unique().cast(pl.Int64)
    items, position = Labels.encode(names)
    used, code = Labels.encode(pl.Series(number))
    lookup = dict(zip(numbers.to_list(), position.tolist(), strict=True))
    return items, spread(np.array([lookup.get(n, -1) for n in used.values], np.int32), code)


def _check_counts(header: _Header, name: str, **found: int) -> None:
    for things, number in found.items():
        declared, line = header.declared.get(things, (number, 0))
        if declared != number:
            raise InputError(
                f"{name}, line {line}: the header declares {declared:,} {things}, but the file has "
                f"{number:,}. It may be cut short. Fetch it again, or correct the header."
            )
