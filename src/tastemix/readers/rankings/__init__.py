"""The layouts of rankings and ballots."""

from tastemix.readers.rankings import (
    blt,
    dominion,
    joined,
    lists,
    long,
    marks,
    matrix,
    one_cell,
    places,
    preflib,
    ranks,
    votekit,
)
from tastemix.readers.tables.names import OF_TASKS, names

USUAL = OF_TASKS | {
    "person": [*names("rctabcvrid idresponseid"), *OF_TASKS["person"]],
    "rank": names("rank ranking place position preference order rang platz"),
}

LAYOUTS = (
    matrix.LAYOUT,
    lists.LAYOUT,
    dominion.LAYOUT,
    votekit.LAYOUT,
    blt.LAYOUT,
    preflib.LAYOUT,
    long.LAYOUT,
    ranks.LAYOUT,
    places.LAYOUT,
    marks.LAYOUT,
    one_cell.LAYOUT,
)

FORMATS = (joined.load,)
