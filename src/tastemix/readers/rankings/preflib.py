"""PrefLib's soc, soi, toc and toi files, with the `#` header or the one from before 2022."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, bounds_of, owners, take_groups
from tastemix.data import Labels, Rankings, Source
from tastemix.data.rankings import places
from tastemix.errors import InputError
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.rankings.orders import repeated_item, settle, sort_ties
from tastemix.readers.tables import limits
from tastemix.readers.tables.text import Text

_PLACE = r"(?:\d{1,9}|\{\d{1,9}(?:,\d{1,9})*\}|\{\})"
_ORDER = rf"^\d{{1,15}}:(?:{_PLACE}(?:,{_PLACE})*,?)?$".replace(r"\d", "[0-9]")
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
    name, text = file.name, pl.Series("text", file.whole().replace("\xa0", " ").split("\n"))
    text = text.str.strip_chars()
    lines = text.to_frame().with_row_index("line", 1).filter(pl.col("text") != "")
    old = bool(len(lines) and lines["text"][0].isdecimal())
    header, lines = (_old_header if old else _header)(lines, name)
    counts, bounds, number, rank = _orders(lines, name)
    voters = counts.sum(dtype=np.float64)
    limits.check(name, voters, limits.PEOPLE, "voters")
    limits.check(
        name, float(np.diff(bounds) @ counts.astype(float)), limits.ENTRIES, "ranked items"
    )
    notes: list[str] = []
    items, item = _items(header, number, name, notes)

    def refuse(order: int, problem: str) -> InputError:
        return InputError(f"{name}, line {lines['line'][order]}: {problem}")

    if (item < 0).any():
        entry = int(item.argmin())
        problem = f"alternative {number[entry]} is not declared. Add it to the header."
        raise refuse(int(owners(bounds)[entry]), problem)
    if repeat := repeated_item(bounds, item):
        raise refuse(
            repeat[0], f"{items.values[repeat[1]]!r} is ranked twice. Keep one of the two."
        )
    _check_counts(header, name, voters=int(voters), orders=len(lines), alternatives=len(items))
    if file.data.find(b"{", 0) >= 0:
        item = sort_ties(bounds, item, rank)
    if (counts != 1).any():
        bounds, entries = take_groups(bounds, np.repeat(np.arange(len(counts)), counts))
        item, rank = item[entries], rank[entries]
    tasks = Agenda.one_each(int(voters)).fields(np.diff(bounds), notes)
    layout = "PrefLib: a line for each order, with the number of people who gave it."
    rankings = Rankings(
        people=Labels.numbered(int(voters), 1),
        weight=np.ones(int(voters)),
        items=items,
        item=item,
        rank=rank,
        source=Source(name, layout, options, tuple(notes)),
        **tasks,
    )
    return settle(rankings)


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
    text = lines["text"].str.replace_all(r"[ \t]*([:,{}])[ \t]*", "${1}")
    if len(wrong := lines.filter(~text.str.contains(_ORDER))):
        line, found = wrong.row(0)
        problem = (
            "a brace is not closed" if found.count("{") != found.count("}") else "not an order"
        )
        raise InputError(
            f"{name}, line {line}: {problem}: {found[:60]!r}. "
            'Write a count and the alternatives, as in "12: 3,{1,4},2".'
        )
    batches = [_split(text.slice(start, _BATCH)) for start in range(0, len(text), _BATCH)]
    counts, sizes, number, opens = map(np.concatenate, zip(*batches, strict=True))
    bounds = bounds_of(sizes)
    level = None if opens.all() else np.cumsum(opens, dtype=np.int32)
    return counts, bounds, number, places(bounds, level)


def _split(text: pl.Series) -> tuple[Ints, Ints, Ints, Bools]:
    """Each line's count and length, then each alternative and whether it opens a new place."""
    counts, orders = text.str.split_exact(":", 1).struct.unnest()
    orders = orders.str.replace_all(r"\{\},?", "").str.strip_chars_end(",")
    sizes = orders.str.count_matches(",", literal=True) + (orders != "")
    pieces = orders.filter(orders != "").str.split(",").explode(empty_as_null=False)
    step = pieces.str.starts_with("{").cast(pl.Int8) - pieces.str.ends_with("}").cast(pl.Int8)
    opens = (step.cum_sum() - step == 0).to_numpy()
    number = pieces.str.strip_chars("{}").cast(pl.Int32).to_numpy()
    return counts.cast(pl.Int64).to_numpy(), sizes.to_numpy(), number, opens


def _items(header: _Header, number: Ints, name: str, notes: list[str]) -> tuple[Labels, Ints]:
    """The declared alternatives, and the position of each number among them, or -1."""
    if header.names:
        numbers = pl.Series(list(header.names), dtype=pl.Int32)
        names = pl.Series(list(header.names.values()))
        if (shared := names.is_duplicated()).any():
            names = (names + " (" + numbers.cast(pl.String) + ")").zip_with(shared, names)
            notes.append(
                f"{shared.sum():,} alternatives share a name, so their numbers were added."
            )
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
    return items, np.array([lookup.get(n, -1) for n in used.values], np.int32).take(code)


def _check_counts(header: _Header, name: str, **found: int) -> None:
    for things, number in found.items():
        declared, line = header.declared.get(things, (number, 0))
        if declared != number:
            raise InputError(
                f"{name}, line {line}: the header declares {declared:,} {things}, but the file has "
                f"{number:,}. It may be cut short. Fetch it again, or correct the header."
            )
