"""Orders of items: full, cut short, or over a subset, with or without ties."""

from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from tastemix.arrays import Ints
from tastemix.data.tasks import Tasks
from tastemix.errors import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rankings(Tasks):
    """A task's entries are sorted by rank, then item, and no item comes twice.

    `unranked` is None only when every ranking lists every item. With attributes, a ranking lists
    everything that was on offer, the unranked as a last tie.
    """

    kind = "rankings"

    rank: Ints  # (entries,) int32 from 1; tied items share the first of their places
    unranked: Literal["worse", "unseen"] | None = None

    def describe(self) -> str:
        reading = f"; unranked items are {self.unranked}" if self.unranked else ""
        return (
            f"{counted(len(self.tasks), 'ranking')} of {counted(len(self.items), 'item')} "
            f"by {counted(len(self.people), 'person', 'people')}{reading}"
        )

    def _answers(self) -> list[pl.Series]:
        return [pl.Series("rank", self.rank, pl.Int64)]

    def _entries_at(self, entries: Ints) -> dict[str, Any]:
        return super()._entries_at(entries) | {"rank": self.rank[entries]}
