"""A layout: one way in which a kind of data is laid out in a file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from tastemix.data import Data
from tastemix.readers.framework.reading import Reading
from tastemix.readers.framework.request import Request


@dataclass(frozen=True)
class Layout:
    """A row of the registry.

    Attributes:
        name: What `layout=` calls it.
        detect: Offers the readings that a table allows, and none if it has another layout. It is
            pure. It raises where the table has this layout but leaves something open or missing.
        build: Makes the data from a reading, and guesses nothing. It works on a copy of the table,
            from which it may drop rows, and whose `notes` it adds to.
        takes: "table", or "origin" for what is no table: a format of its own, a list, a matrix.
            The two functions then get the `Origin` in place of a `Table`.
        roles: The roles that it gives to columns, besides those with usual names.
    """

    name: str
    detect: Callable[[Any, Request], Iterable[Reading]]
    build: Callable[[Any, Reading], Data]
    takes: Literal["table", "origin"] = "table"
    roles: tuple[str, ...] = ()
