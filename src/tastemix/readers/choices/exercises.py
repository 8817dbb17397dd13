"""What the best-worst exports with a row for each person share."""

from typing import TypeVar

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data import Choices, Labels
from tastemix.errors import AmbiguousError, listed
from tastemix.readers.choices.offers import Offers
from tastemix.readers.columns.people import find_people
from tastemix.readers.columns.sorting import first_repeat
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.tables.names import spell, squash
from tastemix.readers.tables.table import Table

Exercise = TypeVar("Exercise")


def one_exercise(table: Table, exercises: dict[str, Exercise]) -> tuple[str, Exercise]:
    wanted = squash(table.options.get("question", ""))
    names = [name for name in exercises if wanted and squash(name) == wanted]
    names = names or [name for name in exercises if wanted in squash(name)]
    if len(names) != 1:
        raise AmbiguousError(
            f"The best-worst exercises in {table.name} are {listed(exercises, 10)}. "
            f"Choose one with {spell('question')}.",
            option="question",
            answers=tuple(exercises),
        )
    if len(exercises) > 1:
        table.options["question"] = names[0]
    return names[0], exercises[names[0]]


def a_person_per_row(
    table: Table,
    items: Labels,
    shown: dict[int, Ints],
    picks: dict[int, list[Ints]],
    used: list[str],
    shape: str,
) -> Choices:
    """By task: the items `shown` (rows, places), and the places of the best and of the worst."""
    column, ids = table.find("person"), sorted(shown)
    people = find_people(table, column)
    if (row := first_repeat(people.person)) is not None:
        raise table.error(row, column, "this person has an earlier row too. Delete one of them.")
    agenda = Agenda(
        np.arange(len(table) + 1) * len(ids), pl.Series("task", np.tile(ids, len(table)))
    )
    task = np.concatenate([people.person * len(ids) + at for at in range(len(ids))])
    grid = np.full((len(ids), len(table), max(s.shape[1] for s in shown.values())), -1, np.int32)
    for at, number in enumerate(ids):
        grid[at, :, : shown[number].shape[1]] = shown[number]
    ends = np.concatenate([picks[number] for number in ids], axis=1)
    offers = Offers.of_grid(table, agenda, items, task, grid.reshape(len(task), -1), *ends)
    return offers.choices(table, people.fields(table, used), shape)
