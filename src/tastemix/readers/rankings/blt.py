"""BLT, the format of single-transferable-vote programs, and its comma form.

The first line has the numbers of candidates and seats, and the next may have those withdrawn as
negative numbers. Each ballot line has a count and the candidates in order, with "=" for a tie and
0 at its end. A lone 0 ends the ballots. The names and a title follow (Hill, Wichmann and Woodall,
"Algorithm 123"). The comma form, in which Scottish wards are shared, has no zeros, and its names
are like `"Candidate 1","Name","Party"`.
"""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import keep_elements
from tastemix.data import Rankings
from tastemix.errors import InputError, listed
from tastemix.messages import Notice
from tastemix.readers.framework import Layout, Reading, Request
from tastemix.readers.rankings.orders import OPTIONS, of_ballots
from tastemix.readers.rankings.spoiled import WITHDRAWN, Ballots
from tastemix.readers.rankings.tallies import Tally, declared_items, numbered_lines
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.text import Text

_GAPS = ' \t,;|"'
_SIZES = rf"[{_GAPS}]*(\d{{1,6}})(?:\.0)?[{_GAPS}]+\d{{1,6}}(?:\.0)?[{_GAPS}]*(?:#.*)?"
_START = re.compile(rf"(?:(?![{_GAPS}]*\d+[{_GAPS}]+\d).*\n){{0,20}}?{_SIZES}\r?\n")
_FOOT = re.compile(
    rf'(?im)^(?:"?0[{_GAPS}]*(?:#.*)?\s*\n.*[^\W\d]|"*candidate 1"*[,;\t|])'.encode()
)
_BALLOT = r"(?-u)^\d{1,15}(\.\d+)?( (\d{1,9}(=\d{1,9})*|-))*$"
_PARTY = re.compile(
    r"(?i)\b(party|lab(our)?|con(servative)?|snp|ind(ependent)?|gr(ee)?n|ld|lib(eral)?|ukip)\b"
)


class _Candidate(NamedTuple):
    name: str
    party: str | None = None


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    named = request.given.get("layout") or re.search(r"(?i)\.blt(\.gz)?$", origin.name)
    if origin.text and (named or _is_blt(origin.text)):
        shape = "BLT: a line for each order, with the number of voters who gave it"
        yield of_ballots(shape, request.only("a BLT file", *OPTIONS))


def _is_blt(text: Text) -> bool:
    """Two numbers stand over longer lines. Names follow, or else the lines fit the first number."""
    if not (start := _START.match(head := text.head[:20_000])):
        return False
    lines = (line.replace("=", " ") for line in head[start.end() :].splitlines()[:200])
    ballots = [
        re.findall(r"(?<![.\d])\d{1,15}", line) for line in lines if not re.search(r"[^\W\d]", line)
    ]
    numbers = [int(number) for ballot in ballots for number in ballot[1:]]
    long, titled = any(len(ballot) > 2 for ballot in ballots), not re.match(_SIZES, head)
    if _FOOT.search(text.data[-(2**20) :]):
        return long or not titled
    return long and not titled and max(numbers) <= int(start[1])


def build(origin: Origin, reading: Reading) -> Rankings:
    assert origin.text
    name = origin.name
    size, withdrawn, lines, foot = _sections(name, numbered_lines(origin.text))
    candidates = _candidates(name, foot, size)
    items, positions = declared_items(origin, {n: c.name for n, c in enumerate(candidates, 1)})
    tally = _tally(name, lines, size)
    *marks, weight = tally.voters(name, tally.items(name, lines["line"], positions))
    gone = np.zeros(size, np.int32)
    gone[[positions[number] for number in withdrawn]] = WITHDRAWN
    if withdrawn:
        fact = f"Left out as withdrawn: {listed(items.values.filter(gone < 0))}."
        origin.notes.append(Notice("candidates-withdrawn", fact, candidates=len(withdrawn)))
    orders = Ballots(items, *marks).without(gone).cleaned(reading, origin.notes, "tie")
    by_item = sorted(positions, key=positions.__getitem__)
    parties = pl.Series("category", [candidates[n - 1].party for n in by_item]).filter(gone == 0)
    catalogue = parties.to_frame() if parties.count() else None
    return orders.one_each(origin, reading, 1, weight=weight, catalogue=catalogue)


def _sections(name: str, lines: pl.DataFrame) -> tuple[int, set[int], pl.DataFrame, list[str]]:
    """The number of candidates, those withdrawn, the ballots in one spelling, and the foot."""
    sizes = lines["text"].head(25).str.extract(f"^{_SIZES}$")
    if not sizes.count():
        raise InputError(
            f'{name} must start with the numbers of candidates and seats, as in "4 2".'
        )
    first = sizes.is_not_null().arg_true()[0]
    size, lines = int(sizes[first]), lines[first + 1 :]
    plain = pl.col("text").str.replace_all(r"^\([^)]*\)|(^|\s)#.*|\.0+\b", "")  # ids, comments, 1.0
    plain = plain.str.replace_all(f"[{_GAPS}]+", " ").str.replace_all(" ?= ?", "=")
    lines = lines.with_columns(plain=plain.str.strip_chars())
    ends = (lines["plain"] == "0").arg_true().head(1) + 1
    if ends.is_empty():  # the comma form
        ends = lines["plain"].str.contains(r"^[^\d-]").arg_true()
    end = ends[0] if len(ends) else len(lines)
    foot = [text for text in lines["text"][end:] if text.strip(_GAPS)]
    lines = lines[:end].filter(~pl.col("plain").is_in(["", "0"]))
    minus = lines["plain"].str.contains(r"^(-\d{1,9} ?)+$")
    withdrawn = {
        -int(n) for text in lines["plain"].filter(minus) for n in re.findall(r"-\d+", text)
    }
    for number in withdrawn:
        if not 0 < number <= size:
            raise InputError(f"{name} withdraws candidate {number}, but has only {size}.")
    return size, withdrawn, lines.filter(~minus), foot


def _tally(name: str, lines: pl.DataFrame, size: int) -> Tally:
    """Within a line, "-" and 0 are skipped ranks."""
    if lines.is_empty():
        raise InputError(f"{name} has no ballots.")
    text = lines["plain"]
    run_on = text.str.contains(" 0 [1-9]") & (text.str.count_matches(" ") > size + 1)
    if len(wrong := lines.filter(~text.str.contains(_BALLOT) | run_on)):
        line, found, _ = wrong.row(0)
        raise InputError(
            f"{name}, line {line}: not a ballot: {found[:60]!r}. Write one ballot on each line, "
            'as a count and the candidates, such as "12 3 1=4 2 0".'
        )
    counts = text.str.extract(r"^(\S+)").cast(pl.Float64).to_numpy()
    text = text.str.replace(r"^\S+ ?", "1:").str.replace_all(r"\d+(=\d+)+", "{$0}")
    tally = Tally.of(text.str.replace_many([" ", "=", "-"], [",", ",", "0"]))
    kept = tally.number > 0
    return Tally(counts, keep_elements(tally.bounds, kept), tally.number[kept], tally.rank[kept])


def _candidates(name: str, foot: list[str], size: int) -> list[_Candidate]:
    """The first names in the foot. The title and whatever follows it are passed over."""
    foot = [re.sub(r"(?i)^# *ALTERNATIVE NAME \d+ *: *", "", line) for line in foot]
    foot = [re.sub(r'(?<=")\s+#[^"]*$', "", line) for line in foot if not line.startswith("#")]
    if numbered := [line for line in foot if re.match(r'(?i)"*candidate \d+"*[,;\t|]+"*\w', line)]:
        rows = [[*_fields(line), "", ""][:3] for line in numbered]
        rows = [
            row[1:] for row in sorted(rows, key=lambda row: int(re.findall(r"\d{1,9}", row[0])[0]))
        ]
    elif len(foot) < min(size, 3) and all(line.startswith('"') for line in foot):  # on one line
        rows = [[name, ""] for name in re.findall(r'"([^"]+)"', " ".join(foot))][:size]
    else:
        rows = [_name_and_party(line) for line in foot[:size]]
        first, second = (sum(bool(_PARTY.search(row[at])) for row in rows) for at in (0, 1))
        if first > second and all(party for _, party in rows):
            rows = [row[::-1] for row in rows]
    if len(rows := [row for row in rows if row[0]]) != size:
        raise InputError(
            f"{name} declares {size:,} candidates, but names {len(rows):,} below its ballots. "
            "It may be cut short. Fetch it again, or add a line for each name."
        )
    bracketed = [re.search(r"\S\s*\(([^()]+)\)$", name) for name, _ in rows]
    parties = [found[1] for found in bracketed if found] if all(bracketed) else [None] * size
    return [_Candidate(row[0], row[1] or party) for row, party in zip(rows, parties, strict=True)]


def _fields(line: str) -> list[str]:
    separator = re.findall(r"[,;\t|]", line)[0]
    cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
    return [" ".join(cell.split()).strip('"') for cell in cells]


def _name_and_party(line: str) -> list[str]:
    """From `"Name"`, `"Name" "Party"` or bare words, with any commas that a spreadsheet added."""
    line = line.rstrip(",;\t| ")
    if line.startswith('"""'):  # a spreadsheet has quoted the quotes
        line = line[1:-1].replace('""', '"')
    if pair := re.fullmatch(r'"((?:[^"]|"")+)"[ \t,;|]+(?:"([^"]*)"|([^"]+))', line):
        return [pair[1].replace('""', '"').strip(), (pair[2] or pair[3] or "").strip()]
    return [re.sub(r'^"+(.*?)"+$', r"\1", line).strip(), ""]


LAYOUT = Layout("blt", detect, build, takes="origin")
