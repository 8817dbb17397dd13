"""The layouts of choices."""

from tastemix.readers.choices import (
    alternatives,
    cho,
    conjoint,
    displays,
    linked,
    long,
    marks,
    maxdiff,
    nameless,
    pairs,
    profiles,
    qualtrics,
    sets,
    wins,
)
from tastemix.readers.tables.names import OF_TASKS, id_names, names

USUAL = OF_TASKS | {
    "person": [*OF_TASKS["person"], "unitid"],
    "task": [*OF_TASKS["task"], "case"],
    "chosen": names("chosen choice pick picked selected ischosen chose response answer y bw"),
    "best": names("best most isbest mostimportant mostpreferred"),
    "worst": names("worst least isworst leastimportant leastpreferred"),
    "winner": id_names("winner won preferred"),
    "loser": id_names("loser lost rejected"),
    "available": names("available availability avail av offered shown"),
    "design_version": names("version designversion versionid questionset block"),
}

LAYOUTS = (
    nameless.LAYOUT,
    qualtrics.LAYOUT,
    linked.LAYOUT,
    maxdiff.LAYOUT,
    conjoint.LAYOUT,
    displays.LAYOUT,
    pairs.LAYOUT,
    wins.LAYOUT,
    marks.LAYOUT,
    sets.LAYOUT,
    alternatives.LAYOUT,
    profiles.LAYOUT,
    long.LAYOUT,
)

FORMATS = (cho.load,)
