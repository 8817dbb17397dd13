"""A row for each paired comparison: winner, loser."""

from collections.abc import Iterator

import numpy as np

from tastemix.data import Choices
from tastemix.readers.choices.answers import item_grid
from tastemix.readers.choices.follow_ups import ANCHOR, DUAL
from tastemix.readers.choices.sets import a_task_per_row, find_rest
from tastemix.readers.choices.wins import each_win
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if "loser" in draft.asked or (draft.usual("winner") and draft.usual("loser")) or draft.insisted:
        draft.need("winner")
        draft.need("loser")
        _find_wins(draft)
        find_rest(draft)
        yield draft.reading("A row for each pair")


def _find_wins(draft: Draft) -> None:
    """A judge has one weight, so counts beside judges who come again repeat their rows."""
    table, judge = draft.table, draft.usual("person")
    again = judge and table.repeats(judge)
    free = draft.others(draft.by_hand) if again and "weight" not in draft.options else []
    counts = [column for column in free if squash(column) in ("wins", "times", "votes", "n")]
    draft.give("wins", draft.listed("wins") or counts[:1])


def build(table: Table, reading: Reading) -> Choices:
    if counts := reading.columns("wins"):
        table = each_win(table, counts)[0]
    columns = [reading["winner"], reading["loser"]]
    table.drop_unanswered(columns, "no-pair", "Dropped {rows} with no pair.")
    for column in columns:
        table.refuse(table.empty(column), column, "{} names no item. Fill it in or delete the row.")
    picks = [np.zeros(len(table), np.int32)] if reading.details["answered"] else []
    return a_task_per_row(table, reading, *item_grid(table, columns), picks)


LAYOUT = Layout("pairs", detect, build, roles=("wins", DUAL, ANCHOR))
