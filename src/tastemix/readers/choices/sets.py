"""Choices whose offered items are listed in cells: pairs, and a row for each offered set."""

import re
from collections.abc import Sequence

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Choices, Labels
from tastemix.readers.choices.offers import Offers
from tastemix.readers.columns.grids import repeats, stack
from tastemix.readers.columns.ids import encode_items, find_items
from tastemix.readers.columns.tasks import group_wide
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Cells, Table, two_readings
from tastemix.readers.tables.values import missing, words

_SHOWN = re.compile(
    r"(item|option|alt|alternative|concept|shown|player|team|model|product)(\d+|[a-h])"
    r"|(left|right)(item|option)?|(item|option)(left|right)"
)


def shown_columns(table: Table) -> list[str]:
    """Columns such as item1, item2, item3 or left, right."""
    columns = [column for column in table.others() if _SHOWN.fullmatch(squash(column))]
    columns.sort(key=lambda name: (len(name) * name[-1].isdigit(), squash(name)))
    return columns if len(columns) > 1 else []


def item_grid(table: Table, columns: list[str]) -> tuple[Labels, Ints]:
    """The items in these columns as (rows, columns), with -1 for an empty cell."""
    values, grid = stack([table.cells(column) for column in columns])
    items, shown = encode_items(table, Cells(values, grid), np.arange(len(grid))[:, None])
    for column, again in zip(columns, repeats(shown, shown >= 0).T, strict=True):
        table.refuse(again, column, "{} comes twice in one task. Correct it or delete the row.")
    return items, shown


def choices_from_pairs(table: Table) -> Choices:
    columns = [table.need("winner"), table.need("loser")]
    table.drop_unanswered(columns, "Dropped {} with no pair.")
    for column in columns:
        table.refuse(table.empty(column), column, "{} names no item. Fill it in or delete the row.")
    items, shown = item_grid(table, columns)
    picks = [np.zeros(len(table), np.int32)] if table.options.get("answered", True) else []
    return _a_task_per_row(table, items, shown, picks, columns, "A row for each pair")


def choices_from_sets(table: Table, columns: list[str], answers: list[str]) -> Choices:
    items, shown = item_grid(table, columns)
    picks = picked_places(table, items, [(column, shown) for column in answers])
    refuse_same(table, answers, picks)
    shape = "A row for each task and a column for each item in it"
    return _a_task_per_row(table, items, shown, picks, columns, shape)


def _a_task_per_row(
    table: Table, items: Labels, shown: Ints, picks: Sequence[Ints], columns: list[str], shape: str
) -> Choices:
    grouped = group_wide(table, columns)
    offers = Offers.of_grid(table, grouped.agenda, items, grouped.task, shown, *picks)
    return offers.choices(table, grouped.people.fields(table, columns), shape)


def refuse_same(table: Table, columns: list[str], picks: list[Ints]) -> None:
    if len(picks) == 2:
        same = (picks[0] == picks[1]) & (picks[0] >= 0)
        table.refuse(same, columns[1], "{} is both the best and the worst. Correct one of them.")


def picked_places(table: Table, items: Labels, asked: list[tuple[str, Ints]]) -> list[Ints]:
    """For each column of answers and the items shown for it, the place of each row's pick, or -1.

    An answer is an item, or its position on the screen. Usually only one of the two can be true.
    """
    readings = {
        "items": [_as_item(table, column, items, shown) for column, shown in asked],
        "positions": [_as_position(table, column, shown) for column, shown in asked],
    }
    given = [~missing(table, column, r"^(0|draw|tie( \(.*)?)$") for column, _ in asked]
    misfits = {name: int(np.sum((np.array(at) < 0) & given)) for name, at in readings.items()}
    reading = table.options.get("answers")
    if reading is None and not any(misfits.values()):
        _refuse_if_different(table, items, asked, readings)
    reading = reading or min(misfits, key=misfits.__getitem__)
    if misfits["items"] != misfits["positions"]:
        table.options["answers"] = reading
    for (column, _), said, place in zip(asked, given, readings[reading], strict=True):
        problem = f"{{}} is not among the {reading} of this task."
        table.refuse(said & (place < 0), column, f"{problem} Check the answer and what was shown.")
    return readings[reading]


def _as_item(table: Table, column: str, items: Labels, shown: Ints) -> Ints:
    hits = (shown == find_items(table, column, items)[:, None]) & (shown >= 0)
    return np.where(hits.any(axis=1), hits.argmax(axis=1), -1)


def _as_position(table: Table, column: str, shown: Ints) -> Ints:
    spellings = {"left": 0, "right": 1} | {letter: at for at, letter in enumerate("abcdefgh")}
    spellings |= {str(at + 1): at for at in range(shown.shape[1])}
    cells = table.cells(column)
    text = words(cells.values).str.replace(r"[.,]0$|^(item|option|alt|model|player)[ _]?", "")
    place = np.array([spellings.get(value, -1) for value in text], np.int32)[cells.codes]
    place[place >= shown.shape[1]] = -1
    return np.where(shown[np.arange(len(shown)), place] >= 0, place, -1)


def _refuse_if_different(
    table: Table, items: Labels, asked: list[tuple[str, Ints]], readings: dict[str, list[Ints]]
) -> None:
    for (column, shown), named, placed in zip(asked, *readings.values(), strict=True):
        if (differs := (named != placed) & (placed >= 0)).any():
            row = int(differs.argmax())
            offer = items.take(np.maximum(shown[row], 0)).to_list()
            problem = f"the answer to a task of {', '.join(map(str, offer))} has two readings"
            picked = {"positions": offer[placed[row]], "items": offer[named[row]]}
            meanings = {answer: f"{item} was picked" for answer, item in picked.items()}
            raise two_readings(table.error(row, column, problem), "answers", meanings)
