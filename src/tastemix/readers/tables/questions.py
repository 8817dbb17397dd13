"""What a reader says when it cannot go on: a cell that is wrong, or a question."""

from collections.abc import Mapping
from typing import Any

from tastemix.errors import AmbiguousError, InputError
from tastemix.messages import Option, Part


class CellError(InputError):
    """The table has the expected shape, but one of its cells cannot be used."""


class Question(AmbiguousError):
    """An `AmbiguousError` that also has the `problem` alone, and the `meanings` of its answers."""

    problem: str
    meanings: tuple[str, ...]


def question(problem: object, option: str, meanings: Mapping[Any, str]) -> Question:
    """Ask for an option, with what the data would mean under each answer.

    Every answer must lead to a reading, or to a question about another option.
    """
    parts: list[Part] = [f"{problem}:"]
    for answer, meaning in meanings.items():
        shown = list(answer) if isinstance(answer, tuple) else answer
        parts += ["\n  ", Option(option, shown), f": {meaning}" if meaning else ""]
    error = Question(*parts, option=option, answers=meanings)
    error.problem, error.meanings = str(problem), tuple(meanings.values())
    return error
