"""Items as a user names them in a request for a table."""

from typing import Any

import numpy as np

from tastemix.arrays import Ints
from tastemix.errors import InputError, listed, notify
from tastemix.fitted.estimate import Estimate
from tastemix.messages import Notice


def positions(estimate: Estimate, items: list[Any]) -> Ints:
    """Where each item is in the model, by id or else by name."""
    found = estimate.items.find(items)
    for lost in np.flatnonzero(found < 0):
        named = [at for at, name in enumerate(estimate.item_names) if name == str(items[lost])]
        if len(named) > 1:
            raise InputError(
                f"Several items are called {items[lost]!r}. Give one of their ids: "
                f"{listed(estimate.items.values[named], 12)}."
            )
        found[lost] = named[0] if named else -1
    if unknown := [item for item, place in zip(items, found, strict=True) if place < 0]:
        raise InputError(
            f"The model does not know {listed(unknown)}. "
            f"Its items are {listed(estimate.items.values, 12)}."
        )
    return found


def note_means(estimate: Estimate) -> None:
    """Say so when a table of items rests on their mean attributes."""
    if not estimate.utility.by_item:
        fact = "Each item is taken at the mean of the attributes that it had in the study."
        notify(Notice("items-at-means", fact))
