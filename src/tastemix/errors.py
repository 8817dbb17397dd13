"""How tastemix speaks to its user: one error, notices, and the wording they share."""

import logging
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

logger = logging.getLogger("tastemix")


class InputError(ValueError):
    """The data or the options cannot be used. The message says where, and what to do."""


class AmbiguousError(InputError):
    """The data has several readings. Passing `option` as one of `answers` settles it."""

    def __init__(self, message: str, option: str = "", answers: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.answers = answers


def notify(message: str) -> None:
    """Say something that is not an error. It reaches standard error unless logging is set up."""
    logger.warning(message)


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
