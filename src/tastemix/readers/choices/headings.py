"""Columns whose headings differ only in the task that they count: Q7a and Q7b, C1 and C2."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from tastemix.readers.framework import Draft
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table

Exercise = TypeVar("Exercise")

_COUNTER = re.compile(r"(?i)\d{1,6}|(?:(?<=\d)|(?<![^\W_]))[a-z](?![^\W_])")
_WORD = re.compile(r"(?i)(best|most|worst|least)")
_LETTER = re.compile(r"(?i)(?<![a-z])([bw])(?![a-z])")


def series_of(headings: Iterable[str]) -> dict[str, dict[int, str]]:
    """Headings by what they share, and then by their counter, in which a letter's a is 1.

    Of several counters in a heading, the last one counts that tells it from another heading.
    """
    ways = {
        heading: [
            (f"{heading[: at.start()]}\0{heading[at.end() :]}", at[0].lower())
            for at in _COUNTER.finditer(heading)
        ]
        for heading in headings
    }
    sizes = Counter(stem.lower() for found in ways.values() for stem, _ in found)
    series: dict[str, dict[int, str]] = {}
    names: dict[str, str] = {}
    for heading, found in ways.items():
        shared = [way for way in found if sizes[way[0].lower()] > 1]
        for stem, counter in (shared or [way for way in found if way[1].isdigit()])[-1:]:
            name = names.setdefault(
                stem.lower(), re.sub(r"[\W_]*\0[\W_]*", " ", stem).strip(" _.:-")
            )
            number = int(counter) if counter.isdigit() else ord(counter) - ord("a") + 1
            series.setdefault(name, {})[number] = heading
    return {name: dict(sorted(columns.items())) for name, columns in series.items()}


def best_worst_answers(table: Table) -> dict[str, dict[int, list[str]]]:
    """By exercise and task, the columns of the best and of the worst."""
    for heading in (str, table.title):
        ends: dict[str, dict[bool, str]] = {}
        for column in table.columns:
            text = heading(column)
            for end in ([*_WORD.finditer(text)] or [*_LETTER.finditer(text)])[-1:]:
                task = f"{text[: end.start()]} {text[end.end() :]}"
                ends.setdefault(task, {})[end[0][0] in "bBmM"] = column
        pairs = {task: [its[True], its[False]] for task, its in ends.items() if len(its) == 2}
        if found := series_of(pairs):
            return {
                name: {n: pairs[task] for n, task in its.items()} for name, its in found.items()
            }
    return {}


def one_exercise(draft: Draft, exercises: Mapping[str, Exercise]) -> tuple[str, Exercise]:
    """The exercise that `question` names, or the only one."""
    wanted = squash(draft.asked.get("question", ""))
    names = [name for name in exercises if name == draft.asked.get("question")]
    names = names or [name for name in exercises if wanted and squash(name) == wanted]
    names = names or [name for name in exercises if wanted in squash(name)]
    if len(names) != 1:
        problem = f"{draft.table.name} has the answers to these exercises. Choose one"
        raise question(problem, "question", dict.fromkeys(exercises, ""))
    if len(exercises) > 1:
        draft.options["question"] = names[0]
    return names[0], exercises[names[0]]
