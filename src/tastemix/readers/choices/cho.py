"""Sawtooth Software's .cho file, as a table with a row for each concept.

After "CHO File Format" in the Lighthouse Studio manual, each respondent has these lines:

    id, number of extra variables, of attributes, of tasks, and none (0 no, 1 yes, 2 dual response)
    the extra variables
    and for each task:
        number of concepts, depth of preference
        for each concept, the level of each attribute
        the concept picked (0 for no answer), seconds, and in a dual response 1 to buy or 2 not to
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from tastemix.errors import InputError
from tastemix.readers.framework import Request
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.table import Table


class _Lines:
    """The lines that are not blank, each as its numbers."""

    def __init__(self, name: str, text: str) -> None:
        spaced = text.translate(str.maketrans(",;\ufeff\x1a", "    ")).splitlines()
        self.name, self.number = name, 0
        self.rest = [(at, line) for at, line in enumerate(spaced, 1) if line.strip()][::-1]

    def take(self, what: str, fewest: int, most: int | None = None, kind: type = int) -> list[Any]:
        """The next line, which must hold `what` as so many numbers."""
        if not self.rest:
            raise InputError(
                f"{self.name} ends after line {self.number}, before {what}. Export it again."
            )
        self.number, line = self.rest.pop()
        try:
            values = [kind(word) for word in line.split()]
        except ValueError:
            values = []
        if not fewest <= len(values) <= (most or fewest):
            raise self.error(f"{line.strip()[:60]!r} is not {what}, which is {fewest} numbers")
        return values

    def error(self, problem: str) -> InputError:
        return InputError(
            f"{self.name}, line {self.number}: {problem}. Correct it or export again."
        )


def is_cho(origin: Origin) -> bool:
    """Whether a file is called .cho."""
    return origin.path is not None and ".cho" in (end.lower() for end in origin.path.suffixes)


def load(origin: Origin, request: Request) -> Table | None:
    if not is_cho(origin) or origin.text is None:
        return None
    lines = _Lines(origin.name, origin.text.data[:].decode())
    rows = [*_respondent(lines)]
    while lines.rest:
        rows += _respondent(lines)
    frame = pl.DataFrame(rows or {"line": []}, infer_schema_length=None)
    table = Table(frame.drop("line"), origin.name, typed=True)
    return table.derived(table.frame, np.asarray(frame["line"], np.int64) - 1)


def _respondent(lines: _Lines) -> Iterator[dict[str, Any]]:
    person, extras, width, tasks, none = lines.take("a respondent's first line", 5)
    extra = lines.take("the extra variables", extras, kind=float) if extras else []
    about = {f"extra {at}": value for at, value in enumerate(extra, 1)}
    for task in range(1, tasks + 1):
        count, _ = lines.take("a task's number of concepts and depth", 2)
        shown = [(lines.take("a concept's levels", width), lines.number) for _ in range(count)]
        pick, _, *dual = [*lines.take("a task's answer", 3 if none == 2 else 1, 4, float), 0]
        if pick not in range(count + 1 + (none == 1)):
            raise lines.error(f"concept {pick:g} is picked, and the task has {count}")
        if none == 1:
            shown.append(([0] * width, lines.number))
        for concept, (levels, line) in enumerate(shown, 1):
            yield {
                "line": line,
                "person": person,
                "task": task,
                "concept": ("none" if concept > count else str(concept)) if none == 1 else concept,
                **{f"Att {at}": level for at, level in enumerate(levels, 1)},
                "chosen": int(concept == pick) if pick else None,
                **({"dual response": int(dual[0]) or None} if none == 2 else {}),
                **about,
            }
