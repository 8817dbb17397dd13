"""Best-worst answers such as MD_3_b and MD_3_w, with a design file of what each task showed."""

import re

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints
from tastemix.data import Choices, Labels
from tastemix.errors import InputError
from tastemix.readers.choices.exercises import a_person_per_row, one_exercise
from tastemix.readers.choices.sets import item_grid, picked_places, refuse_same, shown_columns
from tastemix.readers.columns.catalogue import describe_items
from tastemix.readers.columns.ids import named_items
from tastemix.readers.tables import limits
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.names import spell, squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import numbers

_ANSWER = re.compile(r"(?i)(.*?)[_ .]?(\d{1,6})[_ .]?(b|w|best|worst|most|least)")


def design_answers(table: Table) -> dict[str, dict[int, list[str]]]:
    """By exercise and task, the columns of the best and of the worst."""
    found: dict[str, dict[int, list[str]]] = {}
    for column in table.frame.columns:
        if match := _ANSWER.fullmatch(column):
            pair = found.setdefault(match[1], {}).setdefault(int(match[2]), [])
            pair.insert(0 if match[3][0] in "bBmM" else len(pair), column)
    return {name: tasks for name, tasks in found.items() if {*map(len, tasks.values())} == {2}}


def choices_from_design(table: Table) -> Choices:
    exercises = design_answers(table)
    if not exercises:
        raise InputError(
            f"{table.name} has no answers such as MD_1_b and MD_1_w. {table.contents()}"
        )
    if "design" not in table.options:
        raise InputError(
            f"{table.name} holds best-worst answers, but not what each task showed. Name the "
            f"design file, which has a row for each version and set, with {spell('design')}."
        )
    name, answers = one_exercise(table, exercises)
    items, shown = _shown_by_design(table, name, answers)
    asked = [(column, shown[task]) for task, pair in answers.items() for column in pair]
    places = iter(picked_places(table, items, asked))
    picks = {task: [next(places), next(places)] for task in answers}
    for task, pair in answers.items():
        refuse_same(table, pair, picks[task])
    if "items" in table.options:
        items, position = _by_name(table, items)
        shown = {task: np.append(position, -1)[shown[task]] for task in shown}
    shape = "A row for each person, a best and a worst for each task, and a design"
    return a_person_per_row(table, items, shown, picks, [column for column, _ in asked], shape)


def _shown_by_design(
    table: Table, exercise: str, answers: dict[int, list[str]]
) -> tuple[Labels, dict[int, Ints]]:
    """The design's items, and for each task those that each person saw."""
    design = side_table(table.options["design"], "choices")
    set_column, version_column = design.usual("task"), design.usual("design_version")
    if not (columns := shown_columns(design)) or not set_column:
        raise InputError(
            f"{design.name} needs columns such as Version, Set, Item1, Item2. {design.contents()}"
        )
    entries = len(table) * len(answers) * len(columns)
    limits.check(table.name, entries, limits.ENTRIES, "shown items")
    items, grid = item_grid(design, columns)
    sets = numbers(design, set_column)
    versions = numbers(design, version_column) if version_column else np.ones(len(design))
    keys = list(zip(versions, sets, strict=True))
    rows = {key: row for row, key in enumerate(keys)}
    twice = np.array([rows[key] != row for row, key in enumerate(keys)])
    design.refuse(twice, set_column, "set {} comes again in this version. Delete one of them.")
    seen, version = np.unique(_versions(table, exercise, np.unique(versions)), return_inverse=True)
    shown = {}
    for task, pair in answers.items():
        row = np.array([rows.get((number, task), -1) for number in seen])[version]
        problem = (
            f"{design.name} has no set {task} for this person's version. Check the design file."
        )
        table.refuse((row < 0) & ~table.empty(pair[0]), pair[0], problem)
        shown[task] = np.where(row[:, None] < 0, -1, grid[row])
    used = design.frame.select(filter(None, [version_column, set_column, *columns]))
    as_json = used.with_columns((~pl.selectors.numeric()).cast(pl.String)).to_dict(as_series=False)
    table.options["design"] = as_json  # so that a model file can remember it
    return items, shown


def _versions(table: Table, exercise: str, known: Floats) -> Floats:
    columns = [column for column in table.others() if "version" in squash(column)]
    columns = [c for c in columns if squash(c).endswith(squash(exercise))] or columns
    if len(columns) == 1:
        table.options.setdefault("design_version", columns[0])
    if len(known) == 1 and not table.usual("design_version"):
        return known.repeat(len(table))
    return numbers(table, table.need("design_version"), allow_empty=True)


def _by_name(table: Table, items: Labels) -> tuple[Labels, Ints]:
    """A design's item numbers mean nothing outside it, so the items go by their names."""
    numbers = items.values.cast(pl.String)
    about = describe_items(table.options["items"], items)
    names = about.get_column("name", default=numbers).fill_null(numbers)
    table.options["items"] = {"item": numbers.to_list(), "name": names.to_list()}
    return named_items(table, names.to_list())
