"""How tastemix speaks to its user: one error, notices, and the wording they share."""

import logging
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import Any

from tastemix.messages import Notice, Part, worded

logger = logging.getLogger("tastemix")


class InputError(ValueError):
    """The data or the options cannot be used. The message says where, and what to do.

    Attributes:
        parts: The message, as text and the `Option`s that it names.

    Examples:
        >>> try:
        ...     tm.read_rankings("no-such-file.csv")
        ... except tm.InputError as error:
        ...     print("no-such-file.csv" in str(error))
        True
    """

    def __init__(self, *parts: Part) -> None:
        super().__init__(*parts)
        self.parts = parts

    def __str__(self) -> str:
        return worded(self.parts)


class AmbiguousError(InputError):
    """The data has several readings. Passing `option` as one of `answers` settles it.

    Attributes:
        option: The name of the argument that answers the question.
        answers: The values to choose among.

    Examples:
        >>> try:
        ...     tm.read_rankings([["tea", "milk"], ["juice"]])
        ... except tm.AmbiguousError as question:
        ...     print(question.option, *question.answers)
        unranked worse unseen
    """

    def __init__(self, *parts: Part, option: str = "", answers: Iterable[Any] = ()) -> None:
        super().__init__(*parts)
        self.option = option
        self.answers = tuple(answers)


def notify(notice: Notice) -> None:
    """Log a notice, as the record's `msg`. It reaches standard error unless logging is set up."""
    logger.warning(notice)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the '{extra}' extra, which is not installed. "
            f'From the tastemix folder, run: pip install ".[{extra}]"'
        ) from error


def counted(number: float, one: str, many: str | None = None) -> str:
    """Write "1 person" or "1,204 people"."""
    return f"{number:,.0f} {one if number == 1 else many or one + 's'}"


def listed(values: Iterable[object], most: int = 5) -> str:
    """Write "'A', 'B' and 3 more"."""
    everything = list(values)
    names = [repr(value) for value in everything[:most]]
    if len(everything) > most:
        names.append(f"{len(everything) - most:,} more")
    return joined(names)


def joined(parts: list[str]) -> str:
    """Write "tea, milk and sugar"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
