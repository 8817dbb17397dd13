"""The report, whole or for a subgroup, and the other files to download."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from tastemix.analysis import breakdowns
from tastemix.api import inputs
from tastemix.arrays import Ints
from tastemix.data import Data
from tastemix.errors import InputError
from tastemix.fitted.export import write
from tastemix.web.recipes import Model, Reading
from tastemix.web.work.fitting import chosen
from tastemix.web.work.reading import data_of
from tastemix.web.worker import tell

_MOST_COLUMNS = 60  # about people, in the menu of subgroups
_MOST_GROUPS = 30  # in a column; one with more is a name or a comment


def new_file(name: str) -> Path:
    """A place for a result. A worker's temporary folder is the app's own."""
    return Path(tempfile.mkdtemp()) / name


def subgroups(reading: Reading) -> dict[str, list[tuple[str, int]]]:
    """For each column about people, its groups and their sizes."""
    if (data := data_of(reading)) is None or data.columns is None:
        return {}
    found = {
        column: [(label, int(data.head_count[who].sum())) for label, who in _groups(data, column)]
        for column in data.columns.columns[:_MOST_COLUMNS]
    }
    return {column: groups for column, groups in found.items() if 1 < len(groups) <= _MOST_GROUPS}


def _groups(data: Data, column: str) -> Iterator[tuple[str, Ints]]:
    try:
        for (value,), people in breakdowns.groups(data, [column]):
            yield "(blank)" if value is None else str(value), people
    except InputError:  # too many to be groups
        return


def report(model: Model, name: str, title: str, group: tuple[str, str] | None = None) -> Path:
    """The page or the workbook. A subgroup's shows the same segments among its people."""
    fit, data, path = chosen(model), data_of(model.reading), new_file(name)
    tell("Checking the segments and drawing the charts")
    if group:
        everybody, (column, label) = inputs.people(fit, data), group
        if (people := dict(_groups(everybody, column)).get(label)) is None:
            raise InputError(f"Nobody has {label!r} for {column!r}.")
        data, title = (
            everybody.take(people),
            f"{title} ({column}: {label})" if title else f"{column}: {label}",
        )
    fit.report(path, data, title=title or None)
    return path


def people(model: Model, name: str) -> Path:
    fit, path = chosen(model), new_file(name)
    write(fit.assign_parts(inputs.people(fit, data_of(model.reading))), path)
    return path


def saved(model: Model, name: str) -> Path:
    chosen(model).save(path := new_file(name))
    return path
