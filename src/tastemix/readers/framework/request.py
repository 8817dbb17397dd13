"""The readers' keyword arguments: those that were given, and those that a model remembers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table

# Options that are not remembered as they were given: other tables, and what holds for one call.
PASSING = ("items", "design", "levels", "orders", "store", "answered")

_LISTS = ("attributes", "categorical", "numeric", "columns", "alternatives", "holdout")


@dataclass(frozen=True)
class Request:
    """What to read.

    Attributes:
        kind: "rankings", "choices", "purchases", or "items" for a table that goes with the data.
        usual: For each role that one column has, the usual headings, the likeliest first.
        given: The caller's options.
        remembered: A fitted model's options, or None if the data is not read for a model.
    """

    kind: str
    usual: Mapping[str, Sequence[str]]
    given: Mapping[str, Any] = field(default_factory=dict)
    remembered: Mapping[str, Any] | None = None

    @property
    def later(self) -> bool:
        """Whether a fitted model reads the file, which may then hold a single answer."""
        return self.remembered is not None

    @property
    def options(self) -> dict[str, Any]:
        """The given options over the remembered ones."""
        return {**(self.remembered or {}), **self.given}

    def options_for(self, table: Table) -> dict[str, Any]:
        """Like `options`, without the remembered ones that name what this table does not have."""
        kept = dict(self.remembered or {})
        for role in self.usual.keys() & kept.keys():
            name = kept[role]
            # "available" may be a part of each alternative's heading, and best="1" is a code.
            part = role == "available" and any(squash(name) in squash(c) for c in table.columns)
            if name not in ("", "1") and not part and not table.matches(name):
                del kept[role]
        if wanted := kept.pop("columns", None):
            present = [name for name in wanted if table.matches(name)]
            kept |= {"columns": present} if len(present) >= min(2, len(wanted)) else {}
        if roles := kept.pop("roles", None):
            kept["roles"] = {name: role for name, role in roles.items() if table.matches(name)}
        return kept | dict(self.given)

    def only(self, what: str, *names: str) -> dict[str, Any]:
        """The options with these `names`, for a source that is no table and can use no other."""
        harmless = {*names, "items", "layout", "encoding", "answered", "store"}
        for name in sorted(self.given.keys() - harmless):
            if self.given[name] != {}:
                raise InputError(Option(name), f" is for tables, and this is {what}. Leave it out.")
        return {name: value for name, value in self.options.items() if name in names}


def checked(options: Mapping[str, Any], choices: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """The options that were given, with every list as a list of text.

    `choices` has the values that an option may take, for those that have only a few.
    """
    given = {name: v for name, v in options.items() if v is not None and name != "source"}
    for name, values in choices.items():
        if name in given and given[name] not in values:
            allowed = listed(values, 30).replace(" and ", " or ")
            raise InputError(Option(name), f" must be {allowed}, not {given[name]!r}.")
    for name in given.keys() & _LISTS:
        many = isinstance(given[name], Iterable) and not isinstance(given[name], str)
        values = given[name] if many else [given[name]]
        given[name] = [str(value) for value in values if str(value)]
    if len(given.get("alternatives", ())) == 1:
        given["alternatives"] = given["alternatives"][0].split(",")
    given |= {name: v.item() for name, v in given.items() if isinstance(v, np.generic)}
    for name in given.keys() & {"roles", "base"}:
        if not isinstance(given[name], Mapping):
            raise InputError(Option(name), " must be a dict, with columns for its keys.")
        given[name] = {str(column): str(value) for column, value in given[name].items()}
    if not isinstance(given.get("min_rating", 0), Real):
        raise InputError(Option("min_rating"), f" must be a number, not {given['min_rating']!r}.")
    if "interactions" in given:
        pairs = given["interactions"]
        pairs = list(pairs) if isinstance(pairs, Iterable) else [pairs]
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
            example = Option("interactions", [("income", "price")])
            raise InputError("Interactions are pairs of names, as in ", example, ".")
        given["interactions"] = [[str(name) for name in pair] for pair in pairs]
    return given
