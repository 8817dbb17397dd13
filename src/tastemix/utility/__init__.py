"""What sets an alternative's utility: its item, or its attributes."""

from typing import Any

from tastemix.arrays import Floats
from tastemix.data import Data, Tasks
from tastemix.utility.attributes import AttributeUtility
from tastemix.utility.base import Utility
from tastemix.utility.items import ItemUtility

__all__ = ["AttributeUtility", "ItemUtility", "Utility", "stored_utility", "utility_of"]


def utility_of(data: Data) -> Utility:
    """The utility that the data declares."""
    if not isinstance(data, Tasks):
        return ItemUtility(len(data.items))
    if data.attributes is None and not data.interactions:
        return ItemUtility(len(data.items), none=data.none, anchor=data.anchor)
    return AttributeUtility.of(data)


def stored_utility(values: dict[str, Any], arrays: dict[str, Floats]) -> Utility:
    """The inverse of `Utility.to_stored`."""
    if "coding" in values:
        return AttributeUtility.from_stored(values, arrays)
    return ItemUtility(**values)
