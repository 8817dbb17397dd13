"""What the exports with a row for each person share."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data import Labels
from tastemix.readers.choices.offers import Offers
from tastemix.readers.columns.people import People, find_people
from tastemix.readers.columns.sorting import first_repeat
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.columns.weights import find_weights
from tastemix.readers.framework import UNUSED, Draft, Reading
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import says


def find_respondents(draft: Draft) -> None:
    """Give the roles of person and weight, and set aside what Lighthouse Studio logs."""
    draft.find("person")
    if not draft.listed("status"):
        draft.give(
            "status", [c for c in draft.table.spelt("sysrespstatus") if c not in draft.roles]
        )
    draft.give("status", draft.listed("status"))
    logged = [c for c in draft.others(draft.by_hand) if c.lower().startswith("sys_")]
    draft.give(UNUSED, logged)
    find_weights(draft)


def a_person_per_row(
    table: Table,
    reading: Reading,
    items: Labels,
    shown: Mapping[int, Ints],
    picks: Mapping[int, Sequence[Ints]],
) -> tuple[Offers, People, Ints]:
    """The offers, the people, and the position in the agenda of each (task, row).

    By task, `shown` has the items as (rows, places), and `picks` the places of the best and of the
    worst. Somebody who left the survey keeps what they answered.
    """
    column, ids, kept = reading.column("person"), sorted(shown), _qualified(table, reading)
    people = find_people(table, column)
    if (row := first_repeat(people.person)) is not None:
        raise table.error(row, column, "this person has an earlier row too. Delete one of them.")
    bounds = np.arange(len(table) + 1) * len(ids)
    agenda = Agenda(bounds, pl.Series("task", np.tile(ids, len(table))))
    task = people.person * len(ids) + np.arange(len(ids))[:, None]
    grid = np.full((len(ids), len(table), max(s.shape[1] for s in shown.values())), -1, np.int32)
    for at, number in enumerate(ids):
        grid[at, :, : shown[number].shape[1]] = shown[number][kept]
    ends = [
        np.concatenate([end[kept] for end in e]) for e in zip(*map(picks.get, ids), strict=True)
    ]
    ends = ends if reading.details["answered"] else []
    flat = grid.reshape(task.size, grid.shape[2])
    return Offers.of_grid(table, agenda, items, task.ravel(), flat, *ends), people, task


def _qualified(table: Table, reading: Reading) -> Ints:
    """Drop those whom the survey screened out, and give the rows that are left.

    Lighthouse Studio's status is 5 for a complete record, 4 for a disqualified one, and 2 for one
    that was left unfinished.
    """
    if not (column := reading.column("status")):
        return np.arange(len(table))
    out = says(table, column, r"^4([.,]0)?$|disqualified|terminate")
    done = says(table, column, r"^5([.,]0)?$|\bcomplete")
    table.note(~out & ~done, "incomplete", "Kept what was answered in {records} left unfinished.")
    table.drop(out, "disqualified", "Dropped {records} that the survey disqualified.")
    return np.flatnonzero(~out)
