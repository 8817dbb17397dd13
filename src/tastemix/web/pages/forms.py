"""Options as a form shows them, and a form's fields as options."""

import json
from collections.abc import Container
from typing import Any

from starlette.datastructures import FormData

from tastemix.messages import Notice, Part
from tastemix.web.recipes import USES, Control

_LABELS = {
    **USES,
    "kind": "Kind of data",
    "roles": "Columns' roles",
    "unranked": "Unranked items",
    "overvote": "Two marks for one place",
    "cells": "Numbers in the cells",
    "categorical": "Attributes with levels",
    "numeric": "Attributes that are amounts",
    "base": "Base levels",
    "constants": "A term for each item",
    "none": "“None of these”",
    "worst_from": "Worst is picked from",
    "min_rating": "Lowest rating",
    "header": "Headings in the first row",
    "decimal": "Decimal mark",
    "segments": "Number of segments",
    "model": "Model",
    "covariates": "What predicts a segment",
    "constraints": "Directions",
    "by": "Split by",
}


def label(option: str) -> str:
    """What a page calls an option."""
    return _LABELS.get(option, option.replace("_", " ").capitalize())


def parts(notice: str, offered: Container[str]) -> tuple[Part, ...]:
    """A notice, with its advice only if the app has the controls to follow it."""
    if not isinstance(notice, Notice):
        return (notice,)
    usable = all(isinstance(part, str) or part.name in offered for part in notice.advice)
    return (notice.fact, " ", *notice.advice) if usable else (notice.fact,)


def shown(value: Any) -> str:
    """An option's value in words."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        value = [f"{key} = {its}" for key, its in value.items()]
    if isinstance(value, list | tuple):
        return ", ".join(" = ".join(v) if isinstance(v, tuple) else str(v) for v in value) or "none"
    return str(value) or "none"


def typed(value: Any) -> str:
    """An option's value as it is typed into its box, which `option_of` reads back."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list):
        return "\n".join(" = ".join(v) if isinstance(v, list | tuple) else str(v) for v in value)
    return "" if value is None else str(value)


def text(form: FormData, name: str) -> str:
    value = form.get(name, "")
    return value.strip() if isinstance(value, str) else ""


def option_of(control: Control, form: FormData, field: str) -> Any:
    """The value that a form gives an option, or None to leave it to the reader."""
    if not (given := text(form, field)):
        return None
    if control.shape == "several":
        return [json.loads(str(value)) for value in form.getlist(field)]
    if control.shape in ("one", "number"):
        return float(given) if control.shape == "number" else json.loads(given)
    lines = [line.strip() for line in given.splitlines() if line.strip()]
    pairs = [(a.strip(), b.strip()) for a, _, b in (line.partition("=") for line in lines)]
    values = {"text": given, "lines": lines, "pairs": pairs, "mapping": dict(pairs)}
    return values[control.shape]
