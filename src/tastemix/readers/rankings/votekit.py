"""A profile as VoteKit saves it: candidates with short labels, then a set of labels a place."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from tastemix.arrays import bounds_of
from tastemix.data import Rankings
from tastemix.errors import InputError
from tastemix.readers.columns.grids import set_members
from tastemix.readers.framework import Layout, Reading, Request
from tastemix.readers.rankings.orders import OPTIONS, of_ballots
from tastemix.readers.rankings.spoiled import Ballots
from tastemix.readers.rankings.tallies import Tally, declared_items
from tastemix.readers.tables.origin import Origin

_START = re.compile(r'(?im)^"?VoteKit (Rank|Preference|Score)Profile\b')
_CANDIDATE = re.compile(r"\((.*?)(?::(?:str|int))?:([^:]*)\)")


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    if origin.text and _START.search(origin.text.head[:2_000]):
        shape = "A VoteKit profile: a line for each order, with the number of voters who gave it"
        yield of_ballots(shape, request.only("a VoteKit profile", *OPTIONS))


def build(origin: Origin, reading: Reading) -> Rankings:
    rows = _rows(origin)
    labels, columns, weight = _header(origin.name, rows)
    items, positions = declared_items(origin, dict(enumerate(labels.values())))
    position = dict(zip(labels, positions.values(), strict=True))
    counts, sizes, marks = [], [], list[tuple[int, int]]()
    parsed: dict[tuple[str, ...], tuple[float, list[tuple[int, int]]]] = {}  # orders recur
    for line, row in rows:
        if (cells := tuple(row[columns[0] : weight + 1])) not in parsed:
            try:
                sets = [(place, set_members(row[at])) for place, at in enumerate(columns, 1)]
                order = [(position[label], place) for place, tie in sets for label in tie]
                parsed[cells] = _count(row[weight]), order
            except (LookupError, ValueError, ArithmeticError):
                problem = "not a weight after sets of the declared candidates. Correct the line."
                raise InputError(f"{origin.name}, line {line}: {problem}") from None
        count, order = parsed[cells]
        counts.append(count)
        sizes.append(len(order))
        marks += order
    item, place = np.array(marks, np.int32).reshape(-1, 2).T
    tally = Tally(np.array(counts), bounds_of(np.array(sizes, np.int64)), item, place)
    *ballots, weights = tally.voters(origin.name, item)
    orders = Ballots(items, *ballots).without().cleaned(reading, origin.notes, "tie")
    return orders.one_each(origin, reading, 1, weight=weights)


def _rows(origin: Origin) -> Iterator[tuple[int, list[str]]]:
    assert origin.text
    text = origin.text.data[:].decode()
    signs = Counter(re.findall(r"([,;\t|])\"?&", origin.text.head))
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t|", key=signs.__getitem__))
    try:
        yield from ((reader.line_num, row) for row in reader if "".join(row).strip())
    except csv.Error as error:
        raise InputError(f"{origin.name}, line {reader.line_num}: {error}.") from None


def _header(
    name: str, rows: Iterator[tuple[int, list[str]]]
) -> tuple[dict[str, str], list[int], int]:
    """The candidates by label, and the positions of the places' columns and of the weight's."""
    labels: dict[str, str] = {}
    above = ""
    for _, row in rows:
        cells = [cell.strip() for cell in row]
        if above == "candidates":
            pairs = ((_CANDIDATE.fullmatch(cell), cell) for cell in cells if cell)
            labels = dict((m[2], m[1]) if m else (cell, cell) for m, cell in pairs)
        headings = [cell.lower() for cell in cells]
        columns = [at for at, cell in enumerate(headings) if re.fullmatch(r"ranking_\d+", cell)]
        if any(headings[at] != f"ranking_{place}" for place, at in enumerate(columns, 1)):
            raise InputError(f"{name} must have the columns Ranking_1, Ranking_2... in order.")
        if labels and columns and "weight" in headings[columns[-1] :]:
            return labels, columns, headings.index("weight", columns[-1])
        above = headings[0]
    raise InputError(
        f"{name} is a VoteKit profile with no candidates or rankings. Save a ranked one."
    )


def _count(cell: str) -> float:
    count = float(Fraction(cell)) if "/" in cell else float(cell.replace(",", "."))
    if not 0 <= count < np.inf:
        raise ValueError(cell)
    return count


LAYOUT = Layout("votekit", detect, build, takes="origin")
