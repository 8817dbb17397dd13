"""Best-worst exports with a row for each person.

What a task showed is in a design file, beside answers such as MD_3_b and MD_3_w, or in a column of
display orders, beside a column for each task and item.
"""

import re
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Floats, Ints, owners, take_groups
from tastemix.data import Choices, Labels
from tastemix.errors import AmbiguousError, InputError, listed
from tastemix.readers.choices.offers import Offers
from tastemix.readers.choices.sets import item_grid, picked_places, refuse_same, shown_columns
from tastemix.readers.columns.catalogue import describe_items
from tastemix.readers.columns.grids import split_lists, stack
from tastemix.readers.columns.groups import Group, by_stem
from tastemix.readers.columns.ids import named_items
from tastemix.readers.columns.people import find_people
from tastemix.readers.columns.sorting import first_repeat
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.tables import limits
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.names import spell, squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import is_missing, numbers, words

Exercise = TypeVar("Exercise")

_ANSWER = re.compile(r"(?i)(.*?)[_ .]?(\d{1,6})[_ .]?(b|w|best|worst|most|least)")
_DISPLAY_ORDER = re.compile(r"(?i)DO-Q-(.+)|(.+)_DO")


class _Task(NamedTuple):
    id: int
    shown: Ints  # (rows, places) items, or -1
    picks: list[Ints]  # the places of the best and the worst, or -1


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
    name, answers = _one_exercise(table, exercises)
    items, shown = _shown_by_design(table, name, answers)
    asked = [(column, shown[task]) for task, pair in answers.items() for column in pair]
    places = iter(picked_places(table, items, asked))
    tasks = [_Task(task, shown[task], [next(places), next(places)]) for task in answers]
    for task in tasks:
        refuse_same(table, answers[task.id], task.picks)
    if "items" in table.options:
        items, position = _by_name(table, items)
        tasks = [task._replace(shown=np.append(position, -1)[task.shown]) for task in tasks]
    shape = "A row for each person, a best and a worst for each task, and a design"
    return _a_person_per_row(table, items, tasks, [column for column, _ in asked], shape)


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
    limits.check(
        table.name, len(table) * len(answers) * len(columns), limits.ENTRIES, "shown items"
    )
    items, grid = item_grid(design, columns)
    sets = numbers(design, set_column)
    versions = numbers(design, version_column) if version_column else np.ones(len(design))
    rows = {key: row for row, key in enumerate(zip(versions, sets, strict=True))}
    if len(rows) < len(design):
        twice = np.array(
            [rows[key] != row for row, key in enumerate(zip(versions, sets, strict=True))]
        )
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
    table.options["design"] = _as_json(
        design.frame.select(filter(None, [version_column, set_column, *columns]))
    )
    return items, shown


def _as_json(frame: pl.DataFrame) -> dict[str, list[object]]:
    """A small table in a form that a model file can remember, and a reader take back."""
    return {
        column.name: (column if column.dtype.is_numeric() else column.cast(pl.String)).to_list()
        for column in frame
    }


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
    names = about.get_column("name", default=numbers).zip_with(
        about.to_series().is_not_null(), numbers
    )
    table.options["items"] = {"item": numbers.to_list(), "name": names.to_list()}
    return named_items(table, names.to_list())


def display_orders(table: Table) -> dict[str, list[tuple[Group, str]]]:
    """By wording, the questions that have a best and a worst, each with its display order."""
    orders = {
        squash(m[1] or m[2]): c for c in table.frame.columns if (m := _DISPLAY_ORDER.fullmatch(c))
    }
    found: dict[str, list[tuple[Group, str]]] = {}
    for group in by_stem(table, table.others(orders.values())) if orders else ():
        if squash(group.code) in orders and (_marks(table, group) != 0).sum(axis=1).max() in (
            0,
            1,
            2,
        ):
            wording = re.sub(r"\W*\d+( of \d+)?\W*", " ", group.name).strip() or group.name
            found.setdefault(wording, []).append((group, orders[squash(group.code)]))
    return found


def _marks(table: Table, group: Group) -> Ints:
    """2 for the best, 1 for the worst, 0 for neither, and -1 for any other answer."""
    values, grid = stack([table.cells(column) for column in group.columns])
    text = words(values).str.replace(r"\.0$", "").fill_null("")
    best, worst = ("1", "2") if table.options.get("best") == "1" else ("2", "1")
    marks = np.full(len(values), -1)
    marks[(is_missing(values) | text.is_in(["0", "-99"])).to_numpy()] = 0
    marks[text.str.contains(f"^{worst}$|worst|least").fill_null(False).to_numpy()] = 1
    marks[text.str.contains(f"^{best}$|best|most").fill_null(False).to_numpy()] = 2
    if (text == "2").to_numpy()[grid].any():
        other = f" If it is the other way round, give {spell('best', '1')}." if best == "2" else ""
        table.notes.append(f"Read {best} as the best and {worst} as the worst.{other}")
    return marks[grid]


def choices_from_display_orders(table: Table) -> Choices:
    _, questions = _one_exercise(table, display_orders(table))
    labels = list(dict.fromkeys(label for group, _ in questions for label in group.labels))
    items, position = named_items(table, labels)
    tasks = []
    for number, (group, order) in enumerate(questions, 1):
        marks, seen = _marks(table, group), _displayed(table, group, order)
        for place, column in enumerate(group.columns):
            mark = marks[:, place]
            table.refuse(mark < 0, column, "{} is neither a best nor a worst. Correct or empty it.")
            table.refuse(
                (mark > 0) & ~seen[:, place], column, f"{order!r} says this was not shown."
            )
            twice = (mark > 0) & (marks[:, :place] == mark[:, None]).any(axis=1)
            table.refuse(twice, column, "this task has {} twice. Empty one of the two cells.")
        shown = np.where(seen, position[[labels.index(label) for label in group.labels]], -1)
        picks = [np.where((marks == end).any(1), (marks == end).argmax(1), -1) for end in (2, 1)]
        tasks.append(_Task(number, shown, picks))
    used = [column for group, order in questions for column in (*group.columns, order)]
    shape = "A row for each person, a column for each task and item, and display orders"
    return _a_person_per_row(table, items, tasks, used, shape)


def _displayed(table: Table, group: Group, order: str) -> Bools:
    """Which of a question's columns each row saw. An order lists their numbers or their labels."""
    cells = table.cells(order)
    bounds, names, _ = split_lists(cells.values, "|")
    places = {column[len(group.code) + 1 :]: at for at, column in enumerate(group.columns)}
    places |= {label: at for at, label in enumerate(group.labels)}
    bounds, entries = take_groups(bounds, cells.codes)
    place = np.array([places.get(name, -1) for name in names], np.int32)[entries]
    seen = np.zeros((len(table), len(group.columns) + 1), bool)
    seen[owners(bounds), place] = True
    table.refuse(seen[:, -1], order, f"{{}} lists an item that {group.code!r} has no column for.")
    return seen[:, :-1]


def _one_exercise(table: Table, exercises: dict[str, Exercise]) -> tuple[str, Exercise]:
    wanted = squash(table.options.get("question", ""))
    names = [name for name in exercises if wanted and squash(name) == wanted]
    names = names or [name for name in exercises if wanted in squash(name)]
    if len(names) != 1:
        raise AmbiguousError(
            f"The best-worst exercises in {table.name} are {listed(exercises, 10)}. "
            f"Choose one with {spell('question')}.",
            "question",
            tuple(exercises),
        )
    if len(exercises) > 1:
        table.options["question"] = names[0]
    return names[0], exercises[names[0]]


def _a_person_per_row(
    table: Table, items: Labels, tasks: list[_Task], used: list[str], shape: str
) -> Choices:
    column = table.find("person")
    people = find_people(table, column)
    if (row := first_repeat(people.person)) is not None:
        raise table.error(row, column, "this person has an earlier row too. Delete one of them.")
    tasks = sorted(tasks, key=lambda task: task.id)
    ids = pl.Series("task", np.tile([task.id for task in tasks], len(table)))
    agenda = Agenda(np.arange(len(table) + 1) * len(tasks), ids)
    task = np.concatenate([people.person * len(tasks) + at for at in range(len(tasks))])
    width = max(task.shown.shape[1] for task in tasks)
    shown = np.concatenate(
        [
            np.pad(t.shown, ((0, 0), (0, width - t.shown.shape[1])), constant_values=-1)
            for t in tasks
        ]
    )
    picks = [np.concatenate([task.picks[end] for task in tasks]) for end in (0, 1)]
    offers = Offers.of_grid(table, agenda, items, task, shown.astype(np.int32), *picks)
    return offers.choices(table, people.fields(table, used), shape)
