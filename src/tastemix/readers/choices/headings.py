"""Columns whose headings differ only in the task that they count: Q7a and Q7b, C1 and C2."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from tastemix.readers.framework import Draft
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.questions import question

Exercise = TypeVar("Exercise")

_COUNTER = re.compile(r"(?i)\d{1,6}|(?:(?<=\d)|(?<![^\W_]))[a-z](?![^\W_])")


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
