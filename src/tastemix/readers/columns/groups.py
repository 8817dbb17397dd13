"""Columns that belong together by their headings: the parts of one question."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from tastemix.readers.columns.ranks import ORDINALS
from tastemix.readers.tables.table import Table

RANK_WORDS = re.compile(
    r"(?i)rank|rang|choice|pref|place|platz|position|priorit|wahl|choix|finish|pick"
    r"|(?<![a-z])(pos|top|order)(?![a-z])"
)

_BREAK = re.compile(r" ?\[| ?[-:\u2013] ?|[_.]")  # what may stand between a question and its part
_REMARK = re.compile(r" ?\([^)]*\)")
_ORDINAL = re.compile(
    rf"(?i)(\d{{1,6}})(st|nd|rd|th)?(?!\d)|(?<![a-z])({'|'.join(ORDINALS)})(?![a-z])"
)


_NUMBERED_PLACE = re.compile(r"(rank|choice|preference)[ _#]?\0|\0 (choice|preference).* rank$")
_PART_CODES = (  # of "Q1[2]. Order these [Rank 2]" and "Q1_2: Rank 2", whose wording says it again
    re.compile(r"^(\w+)\[(\w+)\](\W.*\[.*\])$"),
    re.compile(r"^([Qq]\w*)_(\d+)(\W.*(?<!\d)\2(?!\d).*)$"),
)


class Group(NamedTuple):
    name: str  # the question's wording
    code: str  # its short name, such as Q7, if it has one
    columns: list[str]
    labels: list[str]  # what each column's heading adds


def wording(table: Table, column: str) -> str:
    """A column's title, without a code that would hide what its question's columns share."""
    title = table.title(column)
    for code in _PART_CODES if len(title) < 1_000 else ():
        title = code.sub(r"\1\3", title)
    return title


def by_stem(table: Table, columns: list[str]) -> Iterator[Group]:
    """Columns that start alike: "Q1_1", "Q1_2", or "Rank these [Tea]", "Rank these [Milk]"."""
    stems: dict[str, list[str]] = {}
    for column in columns:
        for heading in dict.fromkeys([column, wording(table, column)]):
            for found in list(_BREAK.finditer(heading, 1))[:20]:
                stems.setdefault(heading[: found.end()].lower(), []).append(column)
    seen = set()
    for stem, members in stems.items():
        members = list(dict.fromkeys(members))
        if len(members) > 1 and tuple(members) not in seen:
            seen.add(tuple(members))
            start = members[0][: len(stem)]
            code = start.rstrip("_.-:[ ") if start.lower() == stem else ""
            name, labels = parts([wording(table, column) for column in members])
            if len(set(labels)) == len(labels):
                yield Group(name or code, code, members, labels)


def parts(titles: list[str]) -> tuple[str, list[str]]:
    """What all headings start with, and what is left of each."""
    first, letters = titles[0], zip(*(title.lower() for title in titles), strict=False)
    shared = len([*takewhile(lambda alike: len({*alike}) == 1, letters)])
    breaks = [
        found
        for found in _BREAK.finditer(first[:shared], 1)
        if " " in found[0] or "[" in found[0] or _is_question(first[: found.start()], found[0])
    ]
    if not breaks:
        return "", titles
    cut = next((found for found in breaks if "[" in found[0]), breaks[-1])
    labels = [title[cut.end() :].strip() for title in titles]
    if "[" in cut[0]:
        labels = [label.removesuffix("]").strip() for label in labels]
    return first[: cut.start()], labels


def _is_question(stem: str, sign: str) -> bool:
    """Whether the stem of "rank_tea" is a question, as that of "ice_tea" is not."""
    worded = sign == "-" and " " in stem
    return worded or bool(RANK_WORDS.search(stem) or re.fullmatch(r"[Qq]\d+[a-z]?", stem))


def is_grid(table: Table, group: Group) -> bool:
    """Whether columns are one question's, as opposed to items that happen to start alike."""
    first = group.columns[0]
    coded = first in table.titles or "[" in first or re.match(r"[Qq]\d", first)
    return bool(coded or len(group.name.split()) > 2 or RANK_WORDS.search(group.name))


def by_number(table: Table, columns: list[str]) -> Iterator[Group]:
    """Columns that differ only in a number that counts up, in its order. Labels are headings."""
    families: dict[tuple[str, str], list[tuple[int, str]]] = {}
    for column in columns:
        title = re.sub(r"(?<=\S) \(\d+\)$", "", wording(table, column))  # a system's own id
        for found in list(_ORDINAL.finditer(title))[-5:]:
            number = int(found[1]) if found[1] else ORDINALS.index(found[3].casefold()) + 1
            before, after = title[: found.start()], title[found.end() :]
            after = _REMARK.sub("", after) + (" rank" if found[2] else "")
            families.setdefault((before.lower(), after.lower()), []).append((number, column))
    # Beside "Ward 1 Rank 1" and "Ward 1 Rank 2", "Ward 2 Rank 1" is no second place.
    surest = {
        key
        for key, family in families.items()
        if _NUMBERED_PLACE.search("\0".join(key)) and family[1:]
    }
    placed = {column for key in surest for _, column in families[key]}
    for (before, after), family in families.items():
        if (before, after) not in surest and placed.issuperset(column for _, column in family):
            continue
        runs = _runs(table, family)
        lone = runs[:1] if RANK_WORDS.search(before + after) else []
        runs = [run for run in runs if len(run) > 1] or lone
        for run in runs:
            titles = [wording(table, column) for column in run]
            name, labels = parts(titles)
            name = name or _contest(titles[0], len(before)) or titles[0]
            yield Group(run[0] if len(runs) > 1 else name, "", run, labels)


def _contest(title: str, at: int) -> str:
    """A heading without the place that stands `at`: "Mayor Choice 1 of 5 Bronx (0243)"."""
    start = title[:at].strip("_.-:[# ")
    rest = re.match(r"(?i)\d+(?: of \d+)? ([^(]*)", title[at:])
    return f"{start} {rest[1]}".strip() if start and rest else start


def _runs(table: Table, family: list[tuple[int, str]]) -> list[list[str]]:
    """The columns in runs that count up. A number that comes again is another contest's.

    A column joins the run with its remark, as in "Rank 2 (Mayor)". Failing that it joins the
    latest run, or the first if the contests alternate.
    """
    usual = 0 if len(family) > 1 and family[0][0] == family[1][0] else -1
    runs: list[dict[int, str]] = []
    remarked: dict[str, dict[int, str]] = {}
    for number, column in family:
        remark = "".join(_REMARK.findall(column + table.title(column))).lower()
        run = remarked.get(remark, runs[usual] if runs else {})
        if not run or number in run:
            run = remarked[remark] = {}
            runs.append(run)
        run[number] = column
    counting = (run for run in runs if min(run) <= 1 and max(run) - min(run) < len(run))
    return [[run[number] for number in sorted(run)] for run in counting]


def names_items(group: Group) -> bool:
    """Whether numbered headings are a question's items: "Rank these - Plan 1", but not "Plan 1"."""
    label = group.labels[0]
    named = re.fullmatch(r"(?i)(?!op[tcz]|answer|response)[^\W\d]{3,}.* \d+", label)
    return bool(named) and not label.startswith(group.name)


def names_places(table: Table, group: Group) -> bool:
    """Whether numbered headings say that they are places: "Rank 1" or "1st", but not "Q1_1"."""
    first = wording(table, group.columns[0])
    part = group.labels[0] if re.search(r"[^\W\d]", group.labels[0]) else first
    if " " in group.name and part is first and group.labels[0] != first:
        return False  # "Rank these - 1" may be about item 1
    ordinal = r"(?i)(?<!\d)1st|first($|\W*(best|most|fav))|first[^\w ]"
    return bool(RANK_WORDS.search(part) or re.search(ordinal, part))
