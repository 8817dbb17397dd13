"""The terms that a user asks of the attributes: interactions, and base levels."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from tastemix.data.tasks import Tasks
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.framework import Reading
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.questions import not_found

Data = TypeVar("Data", bound=Tasks)


def with_terms(data: Data, reading: Reading) -> Data:
    """The data with the `interactions` and `base` that were asked for, spelled as it spells them.

    A model that reads a later file has its terms already, and that file need not have every level.
    """
    pairs, base = reading.options.get("interactions", ()), reading.options.get("base", {})
    attributes = [] if data.attributes is None else data.attributes.columns
    about = [] if data.columns is None else data.columns.columns
    # The column of items may go by its heading, and an attribute by its own.
    names = {name: name for name in about} | dict.fromkeys(reading.columns("item"), "item")
    names |= {a.column: a.name for a in reading.details.get("attributes", ())}
    names |= {name: name for name in ("item", *attributes)}
    if reading.details["later"]:
        known = tuple((_spelled(a, names) or a, _spelled(b, names) or b) for a, b in pairs)
        return replace(data, interactions=known)
    interactions: dict[frozenset[str], tuple[str, str]] = {}
    for pair in pairs:
        first, second = (_side(name, names, attributes, about) for name in pair)
        if first == second or not {first, second} & {"item", *attributes}:
            raise InputError(
                f"{first!r} by {second!r} cannot be among ",
                Option("interactions"),
                '. The two must differ, and one must be an attribute or "item".',
            )
        interactions.setdefault(frozenset((first, second)), (first, second))
    levels = dict(_base(data, names, name, level) for name, level in base.items())
    return replace(data, interactions=tuple(interactions.values()), base=levels)


def _spelled(name: str, names: Mapping[str, str]) -> str | None:
    return names.get(name) or {squash(key): its for key, its in names.items()}.get(squash(name))


def _side(name: str, names: Mapping[str, str], attributes: list[str], about: list[str]) -> str:
    if found := _spelled(name, names):
        return found
    raise InputError(
        f"{name!r} in ",
        Option("interactions"),
        f' is not "item", an attribute ({listed(attributes, 15) or "there is none"}) or a column '
        f"with one value for each person ({listed(about, 15) or 'there is none'}).",
    )


def _base(data: Tasks, names: Mapping[str, str], name: str, level: str) -> tuple[str, str]:
    schema: Mapping[str, Any] = {} if data.attributes is None else data.attributes.schema
    levels: dict[str, Collection[str]] = {
        column: kind.categories for column, kind in schema.items() if isinstance(kind, pl.Enum)
    }
    if data.constants or data.attributes is None:
        levels["item"] = data.items.values.cast(pl.String)
    if (attribute := _spelled(name, names) or "") not in levels:
        known = f"Those with levels are {listed(levels, 15)}." if levels else "None has levels."
        raise InputError(f"{name!r} in ", Option("base"), f" is no attribute with levels. {known}")
    labels = list(levels[attribute])
    amounts = zip(data.amounts.get(attribute, ()), labels, strict=False)
    spellings = {form: label for n, label in amounts for form in (f"{n:g}", str(n))}
    if found := spellings.get(level) or _spelled(level, {label: label for label in labels}):
        return attribute, found
    raise not_found(repr(attribute), "level", level, "base", labels)
