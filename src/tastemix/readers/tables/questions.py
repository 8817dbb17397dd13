"""What a reader says when it cannot go on: a cell that is wrong, or a question."""

from collections.abc import Iterable, Mapping
from typing import Any

from tastemix.errors import AmbiguousError, InputError, listed
from tastemix.messages import Option, Part


class CellError(InputError):
    """The table has the expected shape, but one of its cells cannot be used."""


class Question(AmbiguousError):
    """An `AmbiguousError` that also has the `problem` alone, and the `meanings` of its answers."""

    problem: str
    meanings: tuple[str, ...]


def not_found(
    source: str, thing: str, name: object, option: str, known: Iterable[Any]
) -> InputError:
    """The error for an option that names a `thing`, such as a column, that the source lacks."""
    has = f"Its {thing}s are {listed(known, 15)}." if (known := list(known)) else "It has none."
    return InputError(f"{source} has no {thing} {name!r} for ", Option(option), f". {has}")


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
