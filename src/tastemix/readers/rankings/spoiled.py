"""The one policy for spoiled ballots, whatever layout they came in.

An overvote ends the ranking, unless the user chooses otherwise. A skipped rank is closed up. An
item's first mention counts. A write-in with no name and a withdrawn candidate are passed over.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints, bounds_of, group_sums, keep_elements, owners, take_groups
from tastemix.data import Labels
from tastemix.data.labels import spread
from tastemix.data.rankings import places
from tastemix.messages import Notice, Option, Part
from tastemix.readers.columns.sorting import sort_keys
from tastemix.readers.framework import Reading
from tastemix.readers.rankings.orders import Orders
from tastemix.readers.tables.notices import counting
from tastemix.readers.tables.values import words

SKIPPED, OVERVOTE, WRITE_IN, WITHDRAWN = -1, -2, -3, -4  # what a mark holds in place of an item

_WORDS = {
    SKIPPED: r"^(under[ _-]*voted?|skipped|blank|no selection|not ranked)$",
    OVERVOTE: r"^over[ _-]*voted?( ?[(\[:].*)?$",
    WRITE_IN: r"^(uwi|((undeclared|unresolved|uncertified) )?write[- ]?ins?([- ]\(?\d+\)?)?)$",
}
_FACTS = {
    "overvotes-stopped": "Ended {rankings} at an overvote.",
    "overvotes-skipped": "Passed over an overvote in {rankings}.",
    "overvotes-tied": "Read an overvote as a tie in {rankings}.",
    "write-ins": "Passed over a write-in in {rankings}.",
    "withdrawn": "Passed over a withdrawn candidate in {rankings}.",
    "ranks-skipped": "Closed up the skipped ranks in {rankings}.",
    "items-repeated": "Kept only the first mention of a repeated item in {rankings}.",
}


def spoiling_words(values: pl.Series) -> Ints:
    """Which values are an election's word for a spoiled place, else 0. An empty cell is SKIPPED."""
    text, marks = words(values), np.zeros(len(values), np.int32)
    for mark, pattern in _WORDS.items():
        marks[text.str.contains(pattern).fill_null(mark == SKIPPED).to_numpy()] = mark
    return marks


class Ballots(NamedTuple):
    """What each voter marked, in order of place. An empty place has no mark."""

    items: Labels
    bounds: Ints  # (ballots + 1,) into the marks
    item: Ints  # (marks,) positions in `items`, or OVERVOTE, WRITE_IN or WITHDRAWN
    place: Ints  # (marks,) from 1

    def without(self, marks: Ints | None = None) -> "Ballots":
        """Turn items into marks: as `marks` says where it is negative, or else by their names."""
        marks = spoiling_words(self.items.values) if marks is None else marks
        if not marks.any():
            return self
        item = np.where(marks < 0, marks, np.cumsum(marks == 0, dtype=np.int32) - 1)[self.item]
        items, kept = Labels(self.items.values.filter(marks == 0)), item != SKIPPED
        return Ballots(items, keep_elements(self.bounds, kept), item[kept], self.place[kept])

    def cleaned(self, reading: Reading, notes: list[Notice], default: str = "stop") -> Orders:
        """Apply the policy, and count in `notes` the ballots that each of its rules changed.

        Several marks for one place "stop" the ranking, make it "skip" that place, or are a "tie".
        The `default` is "tie" in layouts that have ties of their own. An overvote that does not say
        who was marked cannot be a tie, so it then stops the ranking.
        """
        overvote, chosen = reading.options.get("overvote", default), "overvote" in reading.options
        _, bounds, item, place = self
        step = _steps(bounds, place)
        if tied := not step.all():  # The same mark twice, as on two write-in lines, is one mark.
            item = sort_keys(owners(bounds), place, item - WITHDRAWN)[2] + WITHDRAWN
            once = (step > 0) | (np.diff(item, prepend=item[:1]) != 0)
            bounds = keep_elements(bounds, once)
            item, place, step = item[once], place[once], step[once]

        def note(code: str, marks: Bools, *advice: Part) -> None:
            if marks.any():
                count = np.count_nonzero(group_sums(bounds, marks))
                notes.append(counting(code, _FACTS[code], *advice, rankings=int(count)))

        shared = (step == 0) | np.roll(step == 0, -1)
        over = (item == OVERVOTE) | shared if overvote != "tie" else item == OVERVOTE
        live = ~over
        if overvote == "skip":
            note("overvotes-skipped", over)
        elif over.any():
            before = bounds_of(over)
            live = before[1:] == np.repeat(before[bounds[:-1]], np.diff(bounds))
            advice = "To go on to the next place, give ", Option("overvote", "skip"), "."
            note("overvotes-stopped", over, *(() if chosen else advice))
        if chosen:
            note("overvotes-tied", live & shared)
        note("write-ins", live & (item == WRITE_IN))
        note("withdrawn", live & (item == WITHDRAWN))
        if (gap := live & (step > 1)).any():  # but 1, 1, 3 skips nothing
            note("ranks-skipped", gap & (place > places(bounds)) if tied else gap)
        if not (keep := live & (item >= 0)).all():
            bounds = keep_elements(bounds, keep)
            item, place = item[keep], place[keep]
        again = np.zeros(len(item), bool)
        again[_mentioned_before(bounds, item, len(self.items))] = True
        if again.any():
            note("items-repeated", again)
            bounds, item, place = keep_elements(bounds, ~again), item[~again], place[~again]
        rank = places(bounds, place if tied else None)
        return Orders(self.items, bounds, np.require(item, np.int32, ["C", "W"]), rank)


def with_overvotes(orders: Orders, reading: Reading, notes: list[Notice]) -> Orders:
    """Rankings that may have ties, under the policy if they are ballots or the user asks for it."""
    if reading.details.get("election"):
        return Ballots(*orders).without().cleaned(reading, notes, "tie")
    return Ballots(*orders).cleaned(reading, notes) if "overvote" in reading.options else orders


def _steps(bounds: Ints, place: Ints) -> Ints:
    """How many places each mark lies after the one before it on its ballot, or after the start."""
    step, firsts = np.diff(place, prepend=place[:1]), bounds[:-1][np.diff(bounds) > 0]
    step[firsts] = place[firsts]
    return step


def _mentioned_before(bounds: Ints, item: Ints, items: int) -> Ints:
    """The positions of the marks whose item has an earlier mark on the same ballot."""
    suspects = np.flatnonzero((sizes := np.diff(bounds)) > 1)
    if items <= 64:  # A ballot's items are bits, whose sum shows a repeat without any sorting.
        bit = (1 << np.arange(items, dtype=np.uint64)).astype(np.min_scalar_type(2**items - 1))
        suspects = np.flatnonzero(np.bitwise_count(group_sums(bounds, spread(bit, item))) < sizes)
    within, marks = take_groups(bounds, suspects)
    ballot, item, marks = sort_keys(owners(within), item[marks], marks)
    return marks[1:][(np.diff(ballot) == 0) & (np.diff(item) == 0)]
