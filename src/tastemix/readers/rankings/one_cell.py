"""The whole ranking in one cell: "Tea;Milk;", "Tea > Milk = Cola", or a frame's own list."""

import numpy as np

from tastemix.arrays import owners, take_groups
from tastemix.data.rankings import places
from tastemix.readers.columns.grids import split_lists
from tastemix.readers.columns.ids import encode_items
from tastemix.readers.framework import Reading
from tastemix.readers.rankings.orders import Orders
from tastemix.readers.rankings.spoiled import with_overvotes
from tastemix.readers.rankings.survey import Question
from tastemix.readers.rankings.wide import wide_layout
from tastemix.readers.tables import limits
from tastemix.readers.tables.table import Cells, Table


def from_one_cell(table: Table, reading: Reading, question: Question) -> Orders:
    column = question.columns[0]
    if question.separator:
        values, codes = table.cells(column)
    else:  # a frame's own lists
        values, codes = table.frame[column], np.arange(len(table))
    bounds, names, level = split_lists(values, question.separator)
    limits.check(table.name, np.diff(bounds).max(initial=0), limits.RANKING, "items in one ranking")
    bounds, entries = take_groups(bounds, codes)
    pieces = Cells.of(names)
    items, item = encode_items(table, Cells(pieces.values, pieces.codes[entries]), owners(bounds))
    orders = Orders(items, bounds, item, places(bounds, level[entries]))
    if not reading.details["election"] and (repeat := orders.repeated_item()):
        raise table.error(repeat[0], column, f"{repeat[1]!r} comes twice. Keep one of the two.")
    return with_overvotes(orders.with_ties_sorted(), reading, table.notes)


LAYOUT = wide_layout("cell", "the whole list in one cell", from_one_cell)
