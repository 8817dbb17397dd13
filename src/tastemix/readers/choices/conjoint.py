"""Conjoint with a row for each person, and a design file with a row for each concept.

Lighthouse Studio heads the answers CBC_Random1 and CBC_Fixed1. Displayr has choice1 beside task1,
the number of that task in the design.
"""

import re
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import polars as pl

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
from tastemix.readers.columns.varying import NO_ATTRIBUTE
from tastemix.readers.framework import UNUSED, Draft, Layout, Reading, Request
from tastemix.readers.tables import limits
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import numbers

Columns = dict[int, str]  # by task
Seen = dict[int, Ints]  # by task, the position among the design's tasks of what each person saw

_LIGHTHOUSE = re.compile(r"(?i)(.*?)[_ .]?Random( b)?")
_ANSWERS = re.compile(r".*(choice|chosen|cbc|dce|conjoint|answer|response|pick).*|c")
_NOT_ANSWERS = re.compile(r".*(none|dualresponse|time|fixedb?)|sys.*")
_TASKS = ("task", "set", "choiceset", "question", "scenario")


def answer_series(draft: Draft, tasks: int, places: int) -> dict[str, Columns]:
    """The series of columns that may be the answers to so many tasks, by the best evidence."""
    table, series = draft.table, series_of(draft.others(worst_columns(draft.table).values()))
    if listed_columns := draft.listed("answer"):
        found = {n: s for n, s in series.items() if set(s.values()) <= set(listed_columns)}
        found = {name: its for name, its in found.items() if "fixed" not in name.lower()}
        return found if len(found) == 1 else {"": dict(enumerate(listed_columns, 1))}
    series = {name: s for name, s in series.items() if not _NOT_ANSWERS.fullmatch(squash(name))}
    if wanted := squash(draft.asked.get("question", "")):
        series = {name: its for name, its in series.items() if wanted in squash(name)} or series
    fitting: dict[str, Columns] = {}
    for name, its in series.items():  # Q5 to Q12 may stand among other questions
        few = {n: c for n, c in its.items() if len(table.cells(c).distinct()) <= places + 3}
        runs = [dict(run for _, run in group) for _, group in groupby(enumerate(few.items()), _gap)]
        runs = [run for run in ([few] if len(few) == tasks else runs) if len(run) == tasks]
        fitting |= {name if len(runs) == 1 else run[min(run)]: run for run in runs}
    named = {name: its for name, its in series.items() if _ANSWERS.fullmatch(squash(name))}
    return (
        {name: its for name, its in series.items() if _LIGHTHOUSE.fullmatch(name)}
        or {name: its for name, its in fitting.items() if name in named and its == named[name]}
        or {name: its for name, its in named.items() if len(its) > 1}
        or fitting
        or (series if wanted and len(series) == 1 else named)
    )


def _gap(place: tuple[int, tuple[int, str]]) -> int:
    """What stays the same along a run of consecutive numbers."""
    return place[1][0] - place[0]


def detect(table: Table, request: Request) -> Iterator[Reading]:
    draft = Draft(table, request)
    if "design" not in request.given and (draft.usual("item") or draft.usual("chosen")):
        return
    if "design" not in draft.asked:
        names = [squash(name) for name, its in series_of(table.columns).items() if len(its) > 1]
        if draft.insisted or any(name.endswith("random") or name == "choice" for name in names):
            raise needs_design(table, "the concepts that people picked")
        return
    headed = draft.listed("answer") or any(map(_is_series, series_of(table.columns).items()))
    if not (headed or "design" in request.given):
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
    limits.check(table.name, len(table) * len(answers) * rows.shape[1], limits.ENTRIES, "concepts")
    rest = draft.others([*answers.values(), *worst_columns(table).values()])
    series = {squash(stem): its for stem, its in series_of(rest).items()}
    numbered = next((series[s] for s in _TASKS if series.get(s, {}).keys() == answers.keys()), {})
    version, seen = _tasks_seen(draft, design, tasks, name, answers, numbered)
    fixed = series.get(squash(name).replace("random", "fixed"), {})
    answers, seen = _with_fixed_tasks(draft, design, tasks, answers, seen, fixed)
    columns = describing(design, rows)
    design.remember(draft, columns, version)
    shape = "A row for each person, the concept picked in each task, and a design"
    shown, concepts = {task: rows[at] for task, at in seen.items()}, _concepts(design, rows)
    yield read_concepts(draft, shape, answers, shown, design.table, columns, concepts)


def _tasks_seen(
    draft: Draft,
    design: Design,
    tasks: pl.DataFrame,
    name: str,
    answers: Columns,
    numbered: Columns,
) -> tuple[Ints, Seen]:
    """Each person's version, and the tasks that they saw: by turn, or as `numbered` columns say."""
    table, seen = draft.table, {}
    draft.give("design task", numbered.values())
    through = numbered and tasks["number"].is_unique().all()  # such numbers need no version
    version: Ints
    if through and not (draft.usual("design_version") and len(design.versions) > 1):
        tasks, version = tasks.with_columns(version=0), np.zeros(len(table), np.int32)
    else:
        version = design.seen_by(draft, its[1] if (its := _LIGHTHOUSE.fullmatch(name)) else name)
    for task, turn in turns_of(answers, tasks).items():
        if numbered:
            wanted = np.nan_to_num(numbers(table, numbered[task], allow_empty=True), nan=-1)
            seen[task] = task_of(tasks, "number", version, wanted.astype(np.int64))
        else:
            seen[task] = task_of(tasks, "turn", version, turn)
        refuse_unseen(draft, design, answers[task], seen[task], version)
    return version, seen


def _with_fixed_tasks(
    draft: Draft, design: Design, tasks: pl.DataFrame, answers: Columns, seen: Seen, fixed: Columns
) -> tuple[Columns, Seen]:
    """Number the fixed tasks after the others, and hold them out unless `holdout` names others."""
    answers, seen, held = dict(answers), dict(seen), []
    everybody = np.full(len(draft.table), design.versions.find([FIXED])[0])
    for turn, column in fixed.items():
        task, at = max(answers) + 1, task_of(tasks, "turn", everybody, turn)
        if (at >= 0).any():
            answers[task], seen[task] = column, at
            held.append(str(task))
        else:
            fact = f"{column!r} is not used, as {design.table.name} has no such task in version 0."
            draft.note("fixed-task-unknown", fact)
            draft.give(UNUSED, [column])
    by_heading = {squash(column): str(task) for task, column in answers.items()}
    named = draft.asked.get("holdout", held)
    draft.details["holdout"] = [by_heading.get(squash(task), task) for task in named]
    return answers, seen


def _is_series(series: tuple[str, Columns]) -> bool:
    return len(series[1]) > 1 or bool(_LIGHTHOUSE.fullmatch(series[0]))


def describing(design: Design, rows: Ints) -> list[str]:
    """The columns that differ within some task. Others, such as "Question", count the tasks."""
    firsts = np.broadcast_to(rows[:, :1], rows.shape)[rows >= 0]
    cells = {column: design.table.cells(column).codes for column in design.columns.others()}
    varying = [c for c, codes in cells.items() if (codes[rows[rows >= 0]] != codes[firsts]).any()]
    return [column for column in varying if not NO_ATTRIBUTE.fullmatch(squash(column))]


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
