"""The layouts of choices."""

from tastemix.readers.framework import Layout
from tastemix.readers.tables.names import OF_TASKS, id_names, names

USUAL = OF_TASKS | {
    "chosen": names("chosen choice pick picked selected ischosen chose response answer"),
    "best": names("best most isbest mostimportant mostpreferred"),
    "worst": names("worst least isworst leastimportant leastpreferred"),
    "winner": id_names("winner won preferred"),
    "loser": id_names("loser lost rejected"),
    "available": names("available availability avail av offered shown"),
    "design_version": names("version designversion block"),
}

LAYOUTS: tuple[Layout, ...] = ()
