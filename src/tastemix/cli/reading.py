"""The flags that say how to read a file. They mirror the readers' keyword arguments."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from tastemix.errors import AmbiguousError, InputError
from tastemix.text import harmless

if TYPE_CHECKING:
    from tastemix.data import Data

_GROUP = "Reading the file"


def _flag(text: str, **settings: Any) -> Parameter:
    return Parameter(help=text, group=_GROUP, negative=(), **settings)


def _several(text: str) -> Parameter:
    return _flag(text, consume_multiple=True)


@dataclass(kw_only=True)
class _Flags:
    person: Annotated[str | None, _flag("The column of people.")] = None
    item: Annotated[str | None, _flag("The column of items.")] = None
    weight: Annotated[str | None, _flag("The column of people's weights.")] = None
    items: Annotated[Path | None, _flag("A file of the items' names and categories.")] = None
    sheet: Annotated[str | None, _flag("A workbook's sheet, by name or number.")] = None
    decimal: Annotated[
        Literal[".", ","] | None, _flag("The decimal mark, if 1,234 is unclear.")
    ] = None

    def options(self) -> dict[str, Any]:
        """The flags that were given, as keyword arguments."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(kw_only=True)
class _TaskFlags(_Flags):
    task: Annotated[str | None, _flag("The column that tells a person's tasks apart.")] = None
    question: Annotated[str | None, _flag("Which question to read, by code or wording.")] = None
    attributes: Annotated[list[str] | None, _several("The columns that describe the items.")] = None
    categorical: Annotated[list[str] | None, _several("Attributes whose numbers are levels.")] = (
        None
    )
    constants: Annotated[
        bool | None,
        Parameter(
            help="Give each item a term beside the attributes.",
            group=_GROUP,
            negative="--no-constants",
        ),
    ] = None


@dataclass(kw_only=True)
class _WideFlags(_Flags):
    columns: Annotated[
        list[str] | None, _several("The columns of answers, if a row is a person.")
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class RankingsFlags(_WideFlags, _TaskFlags):
    rank: Annotated[str | None, _flag("The column of ranks, if a row is a ranked item.")] = None
    unranked: Annotated[
        Literal["worse", "unseen"] | None, _flag("What it means that a ranking leaves an item out.")
    ] = None
    cells: Annotated[
        Literal["ranks", "items"] | None, _flag("What the numbers under numbered headings are.")
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class ChoicesFlags(_TaskFlags):
    chosen: Annotated[str | None, _flag("The column that marks or names the pick.")] = None
    best: Annotated[str | None, _flag("The column that marks the best item.")] = None
    worst: Annotated[str | None, _flag("The column that marks the worst item.")] = None
    winner: Annotated[str | None, _flag("The column of each pair's winner.")] = None
    loser: Annotated[str | None, _flag("The column of each pair's loser.")] = None
    available: Annotated[str | None, _flag("The column that says what was on offer.")] = None
    alternatives: Annotated[
        list[str] | None, _several("What choices 1, 2, 3... stand for, if a row is a task.")
    ] = None
    none: Annotated[str | None, _flag('The item that means "none of these".')] = None
    worst_from: Annotated[
        Literal["rest", "all"] | None,
        _flag("Whether the worst is picked from the rest or from all."),
    ] = None
    design: Annotated[Path | None, _flag("A file of the items shown in each MaxDiff task.")] = None
    design_version: Annotated[str | None, _flag("The column of design versions.")] = None
    answers: Annotated[
        Literal["positions", "items"] | None, _flag("What the answers to a design are.")
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class PurchasesFlags(_WideFlags):
    time: Annotated[str | None, _flag("The column of dates or times.")] = None
    quantity: Annotated[str | None, _flag("The column of quantities; a return is negative.")] = None
    count: Annotated[
        Literal["lines", "units"] | None, _flag("What counts as one purchase. Lines by default.")
    ] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None, _flag("How to read 01/02/2024.")
    ] = None
    store: Annotated[Path | None, _flag("A folder in which to keep a large log's lines.")] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class AnyFlags(PurchasesFlags, RankingsFlags, ChoicesFlags):
    pass


def read(
    kind: str, path: Path | str, options: dict[str, Any], remembered: dict[str, Any] | None = None
) -> "Data":
    """Read a file. On a terminal, a question that the file leaves open is put to the user."""
    from tastemix import readers

    for option in sorted(options.keys() - readers.arguments(kind)):
        raise InputError(f"--{option.replace('_', '-')} does not apply to {kind}.")
    while True:
        try:
            if remembered is not None:
                return readers.read_again(kind, path, remembered, **options)
            data: Data = getattr(readers, f"read_{kind}")(path, **options)
            return data
        except AmbiguousError as question:
            at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
            if not (question.answers and at_terminal):
                raise
            options = options | {question.option: _ask(question)}


def _ask(question: AmbiguousError) -> str:
    answers = {str(number): answer for number, answer in enumerate(question.answers, 1)}
    menu = "  ".join(f"[{number}] {answer or 'none'}" for number, answer in answers.items())
    _tell(f"{question}\n")
    while True:
        _tell(f"{menu}\nWhich one? ")
        if not (line := sys.stdin.readline()):
            raise question
        if (reply := line.strip()) and (reply in question.answers or reply in answers):
            return reply if reply in question.answers else answers[reply]


def _tell(text: str) -> None:
    """Write to the terminal, without the control characters that a file's cells could hold."""
    print(harmless(text), end="", file=sys.stderr, flush=True)
