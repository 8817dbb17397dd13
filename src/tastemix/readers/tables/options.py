"""The readers' keyword arguments: checking them, and applying remembered ones to a later file."""

from collections.abc import Iterable
from typing import Any

from tastemix.errors import InputError, listed
from tastemix.readers.tables.names import USUAL, spell, squash
from tastemix.readers.tables.table import Table

_VALUES = {
    "unranked": ("worse", "unseen"),
    "cells": ("ranks", "items"),
    "count": ("lines", "units"),
    "dates": ("day-first", "month-first"),
    "decimal": (".", ","),
    "worst_from": ("rest", "all"),
    "answers": ("positions", "items"),
}
_LISTS = ("attributes", "categorical", "columns", "alternatives")


def checked(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, with every list as a list of text."""
    given = {name: v for name, v in options.items() if v is not None and name != "source"}
    for name, values in _VALUES.items():
        if name in given and given[name] not in values:
            allowed = listed(values).replace(" and ", " or ")
            raise InputError(f"{spell(name)} must be {allowed}, not {given[name]!r}.")
    for name in given.keys() & _LISTS:
        many = isinstance(given[name], Iterable) and not isinstance(given[name], str)
        given[name] = [str(value) for value in given[name]] if many else [str(given[name])]
    if len(given.get("alternatives", ())) == 1:
        given["alternatives"] = given["alternatives"][0].split(",")
    if hasattr(given.get("none"), "item"):  # a NumPy scalar
        given["none"] = given["none"].item()
    return given


def applicable(remembered: dict[str, Any], table: Table) -> dict[str, Any]:
    """The remembered options, without those that name what this table does not have."""
    roles = {role: remembered[role] for role in USUAL[table.kind].keys() & remembered.keys()}
    absent = {r for r, name in roles.items() if name not in ("", "1") and not table.matches(name)}
    if any(squash(roles.get("available")) in squash(column) for column in table.frame.columns):
        absent.discard("available")  # it may be part of each alternative's heading
    options = {name: remembered[name] for name in remembered.keys() - absent - {"sheet"}}
    if "columns" in options:
        options["columns"] = [name for name in options["columns"] if table.matches(name)]
        if len(options["columns"]) < min(2, len(remembered["columns"])):
            del options["columns"]
    return options
