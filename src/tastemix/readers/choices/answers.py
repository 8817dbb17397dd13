"""The columns that hold picks, and what a cell in them picks."""

from dataclasses import replace

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Labels
from tastemix.data.choices import BEST, WORST
from tastemix.readers.columns.grids import has_repeat, stack
from tastemix.readers.columns.ids import encode_items, find_items
from tastemix.readers.framework import Draft
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Cells, Table
from tastemix.readers.tables.values import missing, words

Asked = list[tuple[str, Ints]]  # columns of answers, each with the items shown as (rows, places)


def noting(draft: Draft) -> Table:
    """The draft's table, as a copy whose notices are said only if this reading is taken."""
    return replace(draft.table, notes=draft.notes)


def find_answers(draft: Draft) -> dict[int, str]:
    """Give roles to the columns of the best and the worst pick. Tasks to predict have none."""
    if not draft.answered:
        for role in ("chosen", "best", "worst"):
            draft.find(role)  # so that they are not taken for attributes
        return {}
    if "chosen" in draft.options or not (draft.usual("best") or draft.usual("worst")):
        best = draft.find("chosen") or draft.find("winner") or draft.need("chosen")
        worst = draft.find("worst") if "worst" in draft.options else None
    else:
        best, worst = draft.need("best"), draft.find("worst")
    return {BEST: best, WORST: worst} if worst else {BEST: best}


def item_grid(table: Table, columns: list[str]) -> tuple[Labels, Ints]:
    """The items in these columns as (rows, columns), with -1 for an empty cell."""
    values, grid = stack([table.cells(column) for column in columns])
    items, shown = encode_items(table, Cells(values, grid), np.arange(len(grid))[:, None])
    if (twice := has_repeat(shown, shown >= 0)).any():
        row = shown[twice.argmax()].tolist()
        place = next(at for at, item in enumerate(row) if item >= 0 and item in row[:at])
        problem = "{} comes twice in one task. Correct it or delete the row."
        table.refuse(twice, columns[place], problem)
    return items, shown


def refuse_same(table: Table, columns: list[str], picks: list[Ints]) -> None:
    if len(picks) == 2:
        same = (picks[0] == picks[1]) & (picks[0] >= 0)
        table.refuse(same, columns[1], "{} is both the best and the worst. Correct one of them.")


def picked_places(draft: Draft, asked: Asked, *names: Labels) -> list[Ints]:
    """For each column of answers, the place of each row's pick, or -1.

    An answer is an item, under any of its `names`, or its position on the screen. Usually only one
    of the two can be true. Each of `names` has the items in the same order.
    """
    table = draft.table
    readings = {
        "items": [_as_item(table, column, names, shown) for column, shown in asked],
        "positions": [as_position(table, column, shown) for column, shown in asked],
    }
    given = [~missing(table, column, r"^(0|-99|draw|tie( \(.*)?)$") for column, _ in asked]
    misfits = {name: int(np.sum((np.array(at) < 0) & given)) for name, at in readings.items()}
    reading = draft.asked.get("answers")
    if (
        "answers" not in draft.request.given
        and reading
        and misfits[reading] > min(misfits.values())
    ):
        reading = None  # the model's file had numbers, and this one has labels
    if reading is None and not any(misfits.values()):
        _ask_if_different(table, names[-1], asked, readings)
    reading = reading or min(misfits, key=misfits.__getitem__)
    if misfits["items"] != misfits["positions"]:
        draft.options["answers"] = reading
    for (column, _), said, place in zip(asked, given, readings[reading], strict=True):
        problem = f"{{}} is not among the {reading} of this task."
        table.refuse(said & (place < 0), column, f"{problem} Check the answer and what was shown.")
    return readings[reading]


def _as_item(table: Table, column: str, names: tuple[Labels, ...], shown: Ints) -> Ints:
    item = find_items(table, column, names[0])
    for other in names[1:]:
        item = np.where(item < 0, find_items(table, column, other), item)
    hits = (shown == item[:, None]) & (shown >= 0)
    return np.where(hits.any(axis=1), hits.argmax(axis=1), -1)


def as_position(table: Table, column: str, shown: Ints) -> Ints:
    """The place that each row's answer gives, as 2, "B", "Option 2" or "right". Else -1."""
    spellings = {"left": 0, "right": 1} | {letter: at for at, letter in enumerate("abcdefgh")}
    spellings |= {str(at + 1): at for at in range(shown.shape[1])}
    cells = table.cells(column)
    noun = "item|option|alternative|alt|model|player|concept|choice|profile|package|product"
    text = words(cells.values).str.replace(rf"[.,]0$|^({noun})[ _.#]*", "")
    place = np.array([spellings.get(value, -1) for value in text], np.int32)[cells.codes]
    place[place >= shown.shape[1]] = -1
    return np.where(shown[np.arange(len(shown)), place] >= 0, place, -1)


def _ask_if_different(
    table: Table, items: Labels, asked: Asked, readings: dict[str, list[Ints]]
) -> None:
    for (column, shown), named, placed in zip(asked, *readings.values(), strict=True):
        if (differs := (named != placed) & (placed >= 0)).any():
            row = int(differs.argmax())
            offer = items.take(np.maximum(shown[row], 0)).to_list()
            problem = f"the answer to a task of {', '.join(map(str, offer))} has two readings"
            picked = {"positions": offer[placed[row]], "items": offer[named[row]]}
            meanings = {answer: f"{item} was picked" for answer, item in picked.items()}
            raise question(table.error(row, column, problem), "answers", meanings)
