"""A row for each pair of items, with how often each won: player1, player2, win1, win2.

This is how the R package BradleyTerry2 keeps paired comparisons.
"""

import re
from collections.abc import Iterator

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Choices
from tastemix.readers.choices.answers import item_grid
from tastemix.readers.choices.sets import a_task_per_row
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.tables import limits
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import numbers

_SIDE = "1|2|a|b|left|right|home|away"
_NOUN = "player|team|item|option|model|product|name|alt|"


def _sides(draft: Draft, nouns: str) -> dict[str, str]:
    """By side, the columns headed by one of these nouns with a side before or after it."""
    pattern = re.compile(f"(?:{nouns})({_SIDE})|({_SIDE})(?:{nouns})")
    matches = {column: pattern.fullmatch(squash(column)) for column in draft.others()}
    return {match[1] or match[2]: column for column, match in matches.items() if match}


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    wins, shown = _sides(draft, "wins?|won|votes"), _sides(draft, _NOUN)
    counts = draft.listed("wins") or list(wins.values())
    columns = draft.listed("shown") or [shown[side] for side in wins if side in shown]
    if len(counts) == len(columns) == 2 and not (draft.usual("chosen") or draft.usual("winner")):
        draft.give("shown", columns)
        draft.give("wins", counts)
        draft.find("person")
        yield draft.reading("A row for each pair of items, with the wins of each")


def each_win(table: Table, columns: list[str]) -> tuple[Table, Ints]:
    """A table with a row for each win that these columns count, and the column of each."""
    wins = np.stack([numbers(table, column) for column in columns], axis=1)
    for column, counts in zip(columns, wins.T, strict=True):
        problem = "{} is not a count of wins. Give a whole number from 0 up."
        table.refuse((counts < 0) | (counts % 1 != 0), column, problem)
    limits.check(table.name, wins.sum(), limits.PEOPLE, "comparisons")
    row, side = np.divmod(np.arange(wins.size).repeat(wins.ravel().astype(int)), len(columns))
    return table.derived(table.frame[row], row), side


def build(table: Table, reading: Reading) -> Choices:
    for item in (columns := reading.columns("shown")):
        table.refuse(table.empty(item), item, "{} names no item. Fill it in or delete the row.")
    each, side = each_win(table, reading.columns("wins"))
    picks = [side] if reading.details["answered"] else []
    return a_task_per_row(each, reading, *item_grid(each, columns), picks)


LAYOUT = Layout("wins", detect, build, roles=("shown", "wins"))
