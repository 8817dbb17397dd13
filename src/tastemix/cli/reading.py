"""The flags that say how to read a file. They mirror the readers' keyword arguments."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from tastemix.cli.spelling import as_flag
from tastemix.errors import AmbiguousError, InputError
from tastemix.messages import Option, worded
from tastemix.text import harmless

if TYPE_CHECKING:
    from tastemix.data import Data

_GROUP = "Reading the file"


def _flag(text: str, **settings: Any) -> Parameter:
    return Parameter(help=text, group=_GROUP, negative=(), **settings)


def _switch(text: str, name: str) -> Parameter:
    return Parameter(help=text, group=_GROUP, negative=f"--no-{name}")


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

    encoding: Annotated[str | None, _flag("The text's encoding, such as cp1250.")] = None
    header: Annotated[
        bool | None, _switch("Whether the first row names the columns.", "header")
    ] = None
    layout: Annotated[str | None, _flag("The layout's name, as `check` shows it.")] = None
    roles: Annotated[list[str] | None, _several("Columns' roles, each as COLUMN=ROLE.")] = None
    store: Annotated[Path | None, _flag("A folder in which to keep large data on disk.")] = None

    def options(self) -> dict[str, Any]:
        """The flags that were given, as keyword arguments."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        if "roles" in given:
            given["roles"] = dict(_pair("roles", text, "=", last=True) for text in given["roles"])
        if "base" in given:
            given["base"] = dict(_pair("base", text, "=") for text in given["base"])
        if "interactions" in given:
            given["interactions"] = [_pair("interactions", t, ":") for t in given["interactions"]]
        return given


def _pair(option: str, text: str, sign: str, last: bool = False) -> tuple[str, str]:
    before, found, after = text.rpartition(sign) if last else text.partition(sign)
    if not found:
        raise InputError(Option(option), f" takes pairs such as A{sign}B, not {text!r}.")
    return before, after


@dataclass(kw_only=True)
class _TaskFlags(_Flags):
    task: Annotated[str | None, _flag("The column that tells a person's tasks apart.")] = None
    question: Annotated[str | None, _flag("Which question to read, by code or wording.")] = None
    attributes: Annotated[list[str] | None, _several("The columns that describe the items.")] = None
    categorical: Annotated[list[str] | None, _several("Attributes whose numbers are levels.")] = (
        None
    )
    numeric: Annotated[list[str] | None, _several("Attributes that are amounts, with a slope.")] = (
        None
    )
    base: Annotated[list[str] | None, _several("Base levels, each as ATTRIBUTE=LEVEL.")] = None
    interactions: Annotated[list[str] | None, _several("Interactions, each as income:price.")] = (
        None
    )
    constants: Annotated[
        bool | None, _switch("Give each item a term beside the attributes.", "constants")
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
    overvote: Annotated[
        Literal["stop", "skip", "tie"] | None, _flag("What two marks for one place do.")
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
    design: Annotated[Path | None, _flag("A file of the items shown in each task.")] = None
    levels: Annotated[Path | None, _flag("A file of the labels of a design's level codes.")] = None
    dual_response: Annotated[str | None, _flag('The answers to "would you buy it?".')] = None
    anchor: Annotated[str | None, _flag("The direct answers of an anchored MaxDiff.")] = None
    holdout: Annotated[list[str] | None, _several("The tasks to keep out of the fit.")] = None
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
    order: Annotated[str | None, _flag("The column of orders, invoices or baskets.")] = None
    amount: Annotated[str | None, _flag("The column of the money that a line brought in.")] = None
    price: Annotated[str | None, _flag("The column of unit prices, if there is no amount.")] = None
    name: Annotated[str | None, _flag("The column of products' names.")] = None
    category: Annotated[str | None, _flag("The column of products' categories.")] = None
    status: Annotated[str | None, _flag("The column that marks cancelled orders.")] = None
    rating: Annotated[str | None, _flag("The column of ratings.")] = None
    min_rating: Annotated[float | None, _flag("The lowest rating that counts.")] = None
    orders: Annotated[Path | None, _flag("A file of the orders that the lines belong to.")] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None, _flag("How to read 01/02/2024.")
    ] = None


@Parameter(name="*")
@dataclass(kw_only=True)
class AnyFlags(PurchasesFlags, RankingsFlags, ChoicesFlags):
    pass


def read(
    kind: str, path: Path | str, options: dict[str, Any], remembered: dict[str, Any] | None = None
) -> "Data":
    """Read a file. On a terminal, a question that the file leaves open is put to the user."""
    from tastemix import readers

    readers.request_for(kind, options)  # which refuses another kind's flags
    while True:
        try:
            if remembered is not None:
                return readers.read_again(kind, path, remembered, **options)
            data: Data = getattr(readers, f"read_{kind}")(path, **options)
            return data
        except AmbiguousError as question:
            options = options | answer(question)


def answer(question: AmbiguousError) -> dict[str, Any]:
    """Put a question to the user, for the option that settles it. With no terminal, raise it."""
    at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    if not (question.answers and at_terminal):
        raise question
    answers = {str(number): answer for number, answer in enumerate(question.answers, 1)}
    shown = {n: " ".join(a) if isinstance(a, tuple) else str(a) for n, a in answers.items()}
    menu = "  ".join(f"[{number}] {text or 'none'}" for number, text in shown.items())
    if any(text.isdigit() for text in shown.values()):  # a number in brackets would be mistaken
        answers, menu = {}, "  ".join(shown.values())
    answers |= {text: question.answers[int(n) - 1] for n, text in shown.items() if text}
    _tell(f"{worded(question.parts, as_flag)}\n")
    while True:
        _tell(f"{menu}\nWhich one? ")
        if not (line := sys.stdin.readline()):
            raise question
        if line.strip() in answers:
            return {question.option: answers[line.strip()]}


def _tell(text: str) -> None:
    """Write to the terminal, without the control characters that a file's cells could hold."""
    print(harmless(text), end="", file=sys.stderr, flush=True)
