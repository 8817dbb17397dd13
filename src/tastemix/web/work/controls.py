"""A control for each of a reader's options, made from its signature and its docstring."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from inspect import getdoc
from typing import Any, Literal, get_args, get_origin, get_type_hints

import tastemix as tm
from tastemix.data import Choices, Data, Rankings
from tastemix.readers import registry
from tastemix.readers.checking import Check
from tastemix.readers.framework.request import PASSING
from tastemix.web.recipes import Control

_MOST_CHOICES = 500  # columns in one menu
_SELECTIONS = ("attributes", "categorical", "numeric", "columns")  # lists of columns


def settable() -> set[str]:
    """The options that a page may set. None of them can name a file."""
    return {name for kind in registry.KINDS for name in _options(kind)} | {"roles"}


def of(found: Check) -> dict[str, Control]:
    """The controls for a file's kind of data."""
    if not found.kind:
        return {}
    columns = [column.name for column in found.columns][:_MOST_CHOICES]
    described = getattr(found.data, "attributes", None)
    attributes = columns if described is None else described.columns
    controls = {}
    for name, (form, about) in _options(found.kind).items():
        choices: list[tuple[Any, str]] = []
        if name == "layout":
            shape, choices = "one", [(layout, layout) for layout in found.layouts]
        elif form is bool:
            shape, choices = "one", [(True, "yes"), (False, "no")]
        elif get_origin(form) is Literal:
            shape, choices = "one", [(value, value) for value in get_args(form)]
        elif form is str and columns and name in registry.usual(found.kind):
            shape, choices = "one", [("", "no such column"), *((c, c) for c in columns)]
        elif name in _SELECTIONS:
            among = attributes if name in ("categorical", "numeric") else columns
            shape, choices = "several", [(column, column) for column in among]
        elif get_origin(form) is Mapping:
            shape = "mapping"
        elif get_origin(form) is Sequence:
            shape = "pairs" if get_origin(get_args(form)[0]) is Sequence else "lines"
        else:
            shape = "number" if form is float else "text"
        controls[name] = Control(name, shape, about, tuple(choices))
    return controls


def amounts(data: Data | None) -> list[str]:
    """The attributes of which more may be held to be better or worse."""
    if not isinstance(data, Rankings | Choices) or data.attributes is None:
        return []
    numeric = [name for name, form in data.attributes.schema.items() if form.is_numeric()]
    return [*dict.fromkeys([*numeric, *data.amounts])]


@cache
def _options(kind: str) -> dict[str, tuple[Any, str]]:
    """Each option's type and description."""
    reader = getattr(tm, f"read_{kind}")
    about = _described(reader)
    return {
        name: (get_args(hint)[0], about.get(name, "").replace("False", "No"))
        for name, hint in get_type_hints(reader).items()
        if get_args(hint) and name not in (*PASSING, "roles")
    }


def _described(function: Callable[..., Any]) -> dict[str, str]:
    """The Args of a docstring, without the sentences that are about Python."""
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", getdoc(function) or "", re.MULTILINE)
    return {
        name: " ".join(s for s in re.split(r"(?<=\.) ", " ".join(text.split())) if "`" not in s)
        for name, text in entries
    }
