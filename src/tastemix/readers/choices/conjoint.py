"""Conjoint with a row for each person, and a design file with a row for each concept.

Lighthouse Studio heads the answers CBC_Random1 and CBC_Fixed1. Displayr has choice1 beside task1,
the number of that task in the design.
"""

import re
from collections.abc import Iterator

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Labels
from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.readers.choices.concepts import build, read_concepts, worst_columns
from tastemix.readers.choices.designs import (
    FIXED,
    Design,
    needs_design,
    refuse_unseen,
    task_of,
    turns_of,
)
from tastemix.readers.choices.follow_ups import DUAL
from tastemix.readers.choices.headings import one_exercise, series_of
from tastemix.readers.columns.ids import encode
from tastemix.readers.framework import UNUSED, Draft, Layout, Reading, Request
from tastemix.readers.tables import limits
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import numbers

Series = dict[str, dict[int, str]]

_LIGHTHOUSE = re.compile(r"(?i)(.*?)[_ .]?Random( b)?")
_ANSWERS = re.compile(r".*(choice|chosen|cbc|dce|conjoint|answer|response|pick).*|c")
_NOT_ANSWERS = re.compile(r".*(none|dualresponse|time|fixedb?)|sys.*")
_TASKS = ("task", "set", "choiceset", "question", "scenario")


def answer_series(draft: Draft, tasks: int, places: int) -> Series:
    """The series of columns that may be the answers to so many tasks, by the best evidence."""
    table, series = draft.table, series_of(draft.others(worst_columns(draft.table).values()))
    if listed_columns := draft.listed("answer"):
        found = {n: s for n, s in series.items() if set(s.values()) <= set(listed_columns)}
        found = {name: its for name, its in found.items() if "fixed" not in name.lower()}
        return found if len(found) == 1 else {"": dict(enumerate(listed_columns, 1))}
    series = {name: s for name, s in series.items() if not _NOT_ANSWERS.fullmatch(squash(name))}
    if wanted := squash(draft.asked.get("question", "")):
        series = {name: its for name, its in series.items() if wanted in squash(name)} or series
    fitting = {
        name: its
        for name, its in series.items()
        if len(its) == tasks
        and all(len(table.cells(c).distinct()) <= places + 3 for c in its.values())
    }
    named = {name: its for name, its in series.items() if _ANSWERS.fullmatch(squash(name))}
    return (
        {name: its for name, its in series.items() if _LIGHTHOUSE.fullmatch(name)}
        or {name: its for name, its in named.items() if name in fitting}
        or {name: its for name, its in named.items() if len(its) > 1}
        or fitting
        or (series if wanted and len(series) == 1 else named)
    )


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if "design" not in request.given and (draft.usual("item") or draft.usual("chosen")):
        return
    if "design" not in draft.asked:
        names = [squash(name) for name, its in series_of(table.columns).items() if len(its) > 1]
        if draft.insisted or any(name.endswith("random") or name == "choice" for name in names):
            raise needs_design(table, "the concepts that people picked")
        return
    if "design" not in request.given and not any(map(_is_series, series_of(table.columns).items())):
        return
    design = Design.load(draft)
    tasks, rows = design.tasks()
    if not (exercises := answer_series(draft, tasks["turn"].n_unique(), rows.shape[1])):
        if "design" not in request.given:
            return
        raise InputError(
            f"{table.name} has no column of answers for each task in {design.table.name}, such as "
            "CBC_Random1 or choice1, or MD_1_b and MD_1_w. Give them the role 'answer' in ",
            *(Option("roles"), f". {table.contents()}"),
        )
    name, answers = one_exercise(draft, exercises)
    exercise = match[1] if (match := _LIGHTHOUSE.fullmatch(name)) else name
    limits.check(table.name, len(table) * len(answers) * rows.shape[1], limits.ENTRIES, "concepts")
    rest = draft.others([*answers.values(), *worst_columns(table).values()])
    series = {squash(stem): its for stem, its in series_of(rest).items()}
    given = next((series[s] for s in _TASKS if series.get(s, {}).keys() == answers.keys()), {})
    draft.give("design task", given.values())
    # Tasks that are numbered through all versions need no version.
    through = bool(given) and tasks["number"].is_unique().all()
    version: Ints
    if through and not (draft.usual("design_version") and len(design.versions) > 1):
        tasks, version = tasks.with_columns(version=0), np.zeros(len(table), np.int32)
    else:
        version = design.seen_by(draft, exercise)
    shown = {}
    for number, turn in turns_of(answers, tasks).items():
        if given:
            wanted = np.nan_to_num(numbers(table, given[number], allow_empty=True), nan=-1)
            task = task_of(tasks, "number", version, wanted.astype(np.int64))
        else:
            task = task_of(tasks, "turn", version, turn)
        refuse_unseen(draft, design, answers[number], task, version)
        shown[number] = rows[task]
    answers, fixed = dict(answers), []
    everybody = np.full(len(table), design.versions.find([FIXED])[0])
    for number, column in series.get(squash(name).replace("random", "fixed"), {}).items():
        task = task_of(tasks, "turn", everybody, number)
        if (task < 0).all():
            fact = f"{column!r} is not used, as {design.table.name} has no such task in version 0."
            draft.note("fixed-task-unknown", fact)
            draft.give(UNUSED, [column])
            continue
        fixed.append(max(answers) + 1)
        answers[fixed[-1]], shown[fixed[-1]] = column, rows[task]
    by_heading = {squash(column): str(task) for task, column in answers.items()}
    held = draft.asked.get("holdout", map(str, fixed))
    draft.details["holdout"] = [by_heading.get(squash(task), task) for task in held]
    counters = {*request.usual["task"], *request.usual["design_version"], "column1"}
    columns = [c for c in design.columns.others() if squash(c) not in counters]
    design.remember(draft, columns, version)
    shape = "A row for each person, the concept picked in each task, and a design"
    yield read_concepts(
        draft, shape, answers, shown, design.table, columns, _concepts(design, rows)
    )


def _is_series(series: tuple[str, dict[int, str]]) -> bool:
    return len(series[1]) > 1 or bool(_LIGHTHOUSE.fullmatch(series[0]))


def _concepts(design: Design, rows: Ints) -> tuple[Labels, Ints]:
    """The concepts' labels, and each row's. Without a column of them, they count from 1."""
    if column := design.columns.column("item"):
        labels, concept = encode(design.table, design.table.cells(column))
        design.table.refuse(concept < 0, column, "{} names no concept. Fill it in.")
        return labels, concept
    concept = np.zeros(len(design.table), np.int32)
    concept[rows[rows >= 0]] = np.nonzero(rows >= 0)[1]
    return Labels.numbered(rows.shape[1], 1), concept


LAYOUT = Layout("conjoint", detect, build, roles=("answer", "design task", DUAL, "status"))
