"""Conjoint from Qualtrics, with a row for each person that also holds the levels they saw.

Qualtrics' own conjoint heads a level feature.task.profile_CBCONJOINT, and the answers C1, C2...
The Conjoint Survey Design Tool (Strezhnev and others) heads it F-task-profile-feature. Where the
features come in another order for each person, further columns name them.
"""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from tastemix.data import Labels
from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.readers.choices.concepts import build, read_concepts
from tastemix.readers.choices.conjoint import answer_series
from tastemix.readers.choices.follow_ups import DUAL
from tastemix.readers.choices.headings import one_exercise
from tastemix.readers.framework import UNUSED, Draft, Layout, Reading, Request
from tastemix.readers.tables.table import Table, trimmed

_LEVEL = (
    re.compile(r"(?i)(?P<feature>.+)\.(?P<task>\d+)\.(?P<profile>\d+)_CBCONJOINT"),
    re.compile(r"(?i)F[-.](?P<task>\d+)[-.](?P<profile>\d+)[-.](?P<feature>\d+)"),
)

Levels = dict[tuple[int, int], dict[str, str]]  # the columns, by task and profile and then feature


def level_columns(table: Table) -> Levels:
    levels: Levels = {}
    for column in table.columns:
        if match := _LEVEL[0].fullmatch(column) or _LEVEL[1].fullmatch(column):
            place = int(match["task"]), int(match["profile"])
            levels.setdefault(place, {})[match["feature"]] = column
    return dict(sorted(levels.items()))


def detect(table: Table, request: Request) -> Iterator[Reading]:
    if len(levels := level_columns(table)) < 2 or "design" in request.given:
        return
    draft = Draft(table, request)
    draft.give("level", [column for features in levels.values() for column in features.values()])
    tasks = list(dict.fromkeys(task for task, _ in levels))
    profiles = np.array([profile for _, profile in levels])
    frame = _profiles(draft, levels)
    draft.give(
        UNUSED, [c for c in draft.others(draft.by_hand) if c.upper().endswith("_CBCONJOINT")]
    )
    exercises = answer_series(draft, len(tasks), len(set(profiles)))
    if not (exercises := {name: its for name, its in exercises.items() if len(its) == len(tasks)}):
        problem = (
            f"{table.name} has the levels of {len(tasks)} tasks, but not as many answers such "
        )
        raise InputError(
            problem, "as C1, C2. Give those the role 'answer' in ", Option("roles"), "."
        )
    answers = dict(zip(tasks, one_exercise(draft, exercises)[1].values(), strict=True))
    rows = np.arange(frame.height).reshape(len(levels), len(table))
    rows[frame.select(pl.all_horizontal(pl.all().is_null())).to_numpy().reshape(rows.shape)] = -1
    shown = {task: rows[[task == its for its, _ in levels]].T for task in tasks}
    labels, concept = Labels.encode(pl.Series(profiles))
    described = table.derived(frame, np.tile(np.arange(len(table)), len(levels)))
    shape = "A row for each person, with the levels of each profile and the one picked"
    concepts = labels, concept.repeat(len(table))
    yield read_concepts(draft, shape, answers, shown, described, frame.columns, concepts)


def _profiles(draft: Draft, levels: Levels) -> pl.DataFrame:
    """A column for each attribute, and a row for each task, profile and person, in that order."""
    table, frames = draft.table, []
    features = list(dict.fromkeys(feature for its in levels.values() for feature in its))
    for (task, _), columns in levels.items():
        cells: dict[str, pl.Series] = {}
        for feature, column in columns.items():
            level = trimmed(table.frame[column].cast(pl.String))
            naming = table.matches(f"{feature}.DISPLAY_NAME") or [
                c for c in (f"F-{task}-{feature}", f"F.{task}.{feature}") if c in table.frame
            ]
            draft.give("attribute name", naming)
            if not naming:
                cells[_title(table, feature) or f"feature {features.index(feature) + 1}"] = level
                continue
            names = trimmed(table.frame[naming[0]].cast(pl.String))
            for name in names.drop_nulls().unique().sort():
                here = level.set((names != name).fill_null(True), None)
                cells[name] = here.fill_null(cells[name]) if name in cells else here
        frames.append(pl.DataFrame(cells))
    return pl.concat(frames, how="diagonal")


def _title(table: Table, feature: str) -> str:
    """A feature's name. One that goes by a random id is named before it in a question's text."""
    if not re.fullmatch(r"(?i)X?[\da-f]{8}[-.][\da-f.-]{27}", feature):
        return feature
    before = re.compile(rf"(?:^|[\]\n\t])([^\]\n\t]{{1,40}}?)[\s:]*\[Field-{re.escape(feature)}\.")
    found = (match[1].strip() for title in table.titles.values() if (match := before.search(title)))
    return next(found, "")


LAYOUT = Layout("qualtrics", detect, build, roles=("answer", "level", "attribute name", DUAL))
