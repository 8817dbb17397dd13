"""A column of marks for each item and place, as Clear Ballot and Dominion write their tables."""

import numpy as np

from tastemix.readers.columns.ids import named_items
from tastemix.readers.columns.sorting import sort_keys
from tastemix.readers.framework import Reading
from tastemix.readers.rankings.orders import Orders
from tastemix.readers.rankings.spoiled import Ballots
from tastemix.readers.rankings.survey import Question
from tastemix.readers.rankings.wide import wide_layout
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import flags


def from_marks(table: Table, reading: Reading, question: Question) -> Orders:
    assert question.contest
    items, position = named_items(table, question.labels)
    rows = [np.flatnonzero(flags(table, column)) for column in question.columns]
    place, label = np.array([*question.contest.columns.values()], np.int32).T
    sizes = [*map(len, rows)]
    marks = np.concatenate(rows), np.repeat(place + 1, sizes), np.repeat(position[label], sizes)
    bounds, place, item = sort_keys(*marks, groups=len(table))
    return Ballots(items, bounds, item, place).without().cleaned(reading, table.notes)


LAYOUT = wide_layout("marks", "a column of marks for each item and place", from_marks)
