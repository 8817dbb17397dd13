"""The uploads as data, and what the page shows of how they were read."""

from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar

import tastemix as tm
from tastemix.data import Data
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.checking import Check, check_again
from tastemix.web.recipes import DATA, SIDE_FILES, USES, Reading
from tastemix.web.work import controls
from tastemix.web.worker import problem_of, tell

Recipe = TypeVar("Recipe")
Made = TypeVar("Made")


def keeping_the_last(make: Callable[[Recipe], Made]) -> Callable[[Recipe], Made]:
    """`lru_cache(1)` for recipes, which hold dicts. The old value goes before a new is made."""
    last: dict[str, Made] = {}

    @wraps(make)
    def kept(recipe: Recipe) -> Made:
        if repr(recipe) not in last:
            last.clear()
            last[repr(recipe)] = make(recipe)
        return last[repr(recipe)]

    return kept


@lru_cache(1)
def opened(path: Path) -> tm.Fit:
    """A model file, whose errors name it as the user does."""
    try:
        return tm.load(path)
    except InputError as error:
        parts = (p.replace(str(path), path.name) if isinstance(p, str) else p for p in error.parts)
        raise InputError(*parts) from error


@keeping_the_last
def checked(reading: Reading) -> Check:
    if unknown := reading.options.keys() - controls.settable():
        raise InputError(f"The app has no setting {listed(sorted(unknown))}.")
    for use in SIDE_FILES:
        if len(paths := reading.paths(use)) > 1:
            names = listed(path.name for path in paths)
            raise InputError(f"Only one of {names} can be the {USES[use].lower()}.")
    fit = opened(reading.saved_model) if reading.saved_model else None
    if not (paths := reading.paths(DATA)):
        raise InputError("Add the people's answers to go on. ", Option(DATA))
    tell(f"Reading {paths[0].name}")
    source, options = paths if paths[1:] else paths[0], reading.options | reading.side_files
    if fit:
        return check_again(fit.kind, source, fit.estimate.source.options, **options)
    return tm.check(source, reading.kind, **options)  # type: ignore[arg-type]


def data_of(reading: Reading) -> Data | None:
    """None for a saved model that came alone."""
    if reading.saved_model and not reading.paths(DATA):
        return None
    if (found := checked(reading)).problem:
        raise found.problem
    return found.data


def read(reading: Reading) -> dict[str, Any]:
    """What `tm.check` found, and the controls that can change it."""
    try:
        found = checked(reading)
    except InputError as error:
        found = Check("", reading.kind or "", problem=error)
    data, layouts = found.data, found.layouts if found.kind else {}
    everything = [role for roles in layouts.values() for role in roles]
    return {
        "kind": found.kind,
        "problem": found.problem and problem_of(found.problem),
        "columns": [column._asdict() for column in found.columns],
        "roles": layouts.get(found.reading.get("layout", "")) or [*dict.fromkeys(everything)],
        "controls": controls.of(found),
        "summary": data.describe() if data else "",
        "layout": data.source.layout if data else "",
        "notes": data.source.notes if data else (),
        "about": data.columns.columns if data and data.columns is not None else [],
        "amounts": controls.amounts(data),
        "examples": found.examples,
    }
