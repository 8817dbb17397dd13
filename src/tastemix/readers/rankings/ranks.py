"""A column for each item, with its rank in the cells. Equal ranks are a tie."""

import numpy as np

from tastemix.data.labels import spread
from tastemix.data.rankings import places
from tastemix.readers.columns.grids import compact, sorted_rows
from tastemix.readers.columns.ids import named_items
from tastemix.readers.columns.ranks import rank_cells, zero_is_first
from tastemix.readers.framework import Reading
from tastemix.readers.rankings.orders import Orders
from tastemix.readers.rankings.spoiled import with_overvotes
from tastemix.readers.rankings.survey import Question
from tastemix.readers.rankings.wide import wide_layout
from tastemix.readers.tables.table import Table


def from_ranks(table: Table, reading: Reading, question: Question) -> Orders:
    items, position = named_items(table, question.labels)
    columns = [rank_cells(table, question.columns[at], len(items)) for at in np.argsort(position)]
    ranks = np.unique(np.concatenate([*(c.values.to_numpy() for c in columns), [np.inf]]))
    unranked, width = len(ranks) - 1, len(columns).bit_length()
    dtype = np.min_scalar_type(len(ranks) << width)
    levels = [spread(ranks.searchsorted(c.values).astype(dtype), c.codes) for c in columns]
    level = np.stack(levels).T
    zero = level == 0 if ranks[0] == 0 else np.zeros(0, bool)
    if zero.any() and not zero_is_first(table, zero.sum(1), (level < unranked).sum(1)):
        level[zero] = unranked
    # With the item in the low bits, sorting each row orders it by rank, then item.
    keys = sorted_rows(level << width | np.arange(len(columns), dtype=dtype))
    bounds, keys = compact(keys < unranked << width, keys)
    level, sizes = keys >> width, np.diff(bounds)
    skips = ranks[level[bounds[1:][sizes > 0] - 1]] > sizes[sizes > 0]
    table.note(skips, "ranks-skipped", "Closed up the skipped ranks in {rankings}.")
    item = (keys & (1 << width) - 1).astype(np.int32)
    return with_overvotes(Orders(items, bounds, item, places(bounds, level)), reading, table.notes)


LAYOUT = wide_layout("ranks", "a column of ranks for each item", from_ranks)
