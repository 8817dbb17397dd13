"""MaxDiff with a row for each person, and a design file of what each task showed.

The answers are headed MD_3_b and MD_3_w, b3 and w3, or "Q7c: Most" and "Q7c: Least".
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data import Choices, Labels
from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.readers.choices.answers import item_grid, picked_places, refuse_same
from tastemix.readers.choices.designs import Design, needs_design, refuse_unseen, task_of, turns_of
from tastemix.readers.choices.exercises import a_person_per_row, find_respondents
from tastemix.readers.choices.follow_ups import ANCHOR, find_anchors, with_anchors
from tastemix.readers.choices.headings import best_worst_answers, one_exercise
from tastemix.readers.choices.sets import shown_columns
from tastemix.readers.columns.catalogue import describe_items
from tastemix.readers.columns.ids import encode_items, named_items
from tastemix.readers.framework import Draft, Layout, Reading, Request
from tastemix.readers.tables import limits
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import missing, numbers


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    exercises = best_worst_answers(table)
    pairs = [*map(list, zip(draft.listed("best"), draft.listed("worst"), strict=False))]
    if pairs and all(pairs != [*its.values()] for its in exercises.values()):  # given by hand
        exercises = {"": dict(enumerate(pairs, 1))} if "design" in draft.asked else {}
    if not exercises or ("design" not in request.given and draft.usual("item")):
        return
    if "design" not in draft.asked:
        if draft.usual("chosen") and not draft.insisted:  # then b1 and w1 are attributes
            return
        raise needs_design(table, "best-worst answers")
    design = Design.load(draft)
    columns = shown_columns(design.columns)
    if not columns and not (design.columns.column("item") and len(design.columns.others()) < 2):
        if design.columns.column("item"):  # the design of a conjoint in the same survey
            return
        columns = design.columns.others()
    name, answers = one_exercise(draft, exercises)
    draft.give("best", [best for best, _ in answers.values()])
    draft.give("worst", [worst for _, worst in answers.values()])
    listed, shown = _shown(draft, design, columns, name, answers)
    names = _names(draft, listed, answers)
    asked = [(column, shown[task]) for task, pair in answers.items() for column in pair]
    places = iter(picked_places(draft, asked, listed, Labels(names)))
    picks = {task: [next(places), next(places)] for task in answers}
    for task, pair in answers.items():
        refuse_same(table, pair, picks[task])
    find_anchors(draft)
    find_respondents(draft)
    shape = "A row for each person, a best and a worst for each task, and a design"
    yield draft.reading(shape, listed=listed, names=names, shown=shown, picks=picks)


def _shown(
    draft: Draft, design: Design, columns: list[str], name: str, answers: dict[int, list[str]]
) -> tuple[Labels, dict[int, Ints]]:
    """The design's items, and for each task those that each person saw."""
    tasks, rows = design.tasks(one_row=bool(columns))
    if len(columns) > 1:
        items, grid = item_grid(design.table, columns)
        grid = np.where(rows < 0, -1, grid[rows[:, 0]])
    elif item := design.columns.column("item"):  # a row for each item of a task
        items, position = encode_items(design.table, design.table.cells(item))
        placed = design.columns.others()  # by a column of positions, or else as they are listed
        place = numbers(design.table, placed[0]) if placed else np.arange(len(position))
        rows = np.take_along_axis(rows, np.append(place, np.inf)[rows].argsort(axis=1), axis=1)
        grid, columns = np.append(position, -1)[rows], placed
    else:
        expected = f"Version, Set, Item1, Item2. {design.table.contents()}"
        raise InputError(f"{design.table.name} needs columns such as {expected}")
    entries = len(draft.table) * len(answers) * grid.shape[1]
    limits.check(draft.table.name, entries, limits.ENTRIES, "shown items")
    version, shown = design.seen_by(draft, name), {}
    for number, turn in turns_of(answers, tasks).items():
        task = task_of(tasks, "turn", version, turn)
        refuse_unseen(draft, design, answers[number][0], task, version)
        shown[number] = grid[task]
    design.remember(draft, columns, version)
    return items, shown


def _names(draft: Draft, listed: Labels, answers: dict[int, list[str]]) -> pl.Series:
    """A design's item numbers mean nothing outside it, so the items go by their names."""
    if "items" not in draft.asked:
        for column, _ in answers.values() if listed.values.dtype.is_integer() else ():
            worded = ~missing(draft.table, column, r"\d|^[a-h]$|left|right")
            if 2 * worded.sum() > (~missing(draft.table, column)).sum():
                problem = (
                    "{} is a label, and the design has numbers. Give the table that links them"
                )
                draft.table.refuse(worded, column, problem, " with ", Option("items"), ".")
        return listed.values
    text = listed.values.cast(pl.String)
    names = describe_items(draft.asked["items"], listed).get_column("name", default=text)
    names = names.fill_null(text)
    draft.options["items"] = {"item": text.to_list(), "name": names.to_list()}
    return names


def build(table: Table, reading: Reading) -> Choices:
    listed, names = reading.details["listed"], reading.details["names"]
    items, position = named_items(table, names.cast(pl.String).to_list())
    shown = {task: np.append(position, -1)[grid] for task, grid in reading.details["shown"].items()}
    offers, people, _ = a_person_per_row(table, reading, items, shown, reading.details["picks"])
    by_number = dict(zip(listed.values.cast(pl.String), position, strict=True))
    offers = with_anchors(offers, table, reading, people.person, numbers=by_number)
    return offers.choices(table, reading, people.fields(table, reading))


LAYOUT = Layout("maxdiff", detect, build, roles=(ANCHOR, "status"))
