"""What a part of a source decided about its columns, to be checked against the other parts.

The readers do not know that they see only a part. Whoever hands them one is `collecting`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple


class Variation(NamedTuple):
    """How a column varies within people and between them, in rows."""

    rows: float
    others: float  # those that are not their person's last...
    differ: float  # ...and of them, those with another value than it has
    commonest: dict[str, float]  # those of each common value


@dataclass
class Evidence:
    """By column: the decimal mark used and whether a cell showed it, and the `Variation`."""

    marks: dict[str, tuple[str, bool]] = field(default_factory=dict)
    variation: dict[str, Variation] = field(default_factory=dict)

    def used(self, column: str, mark: str, shown: bool) -> None:
        """A guess from a glance at a column does not overrule what the rest of it showed."""
        if shown or not self.marks.get(column, ("", False))[1]:
            self.marks[column] = mark, shown


COLLECTED = ContextVar[Evidence | None]("evidence", default=None)


@contextmanager
def collecting() -> Iterator[Evidence]:
    """The evidence of whatever this thread reads meanwhile."""
    token = COLLECTED.set(evidence := Evidence())
    try:
        yield evidence
    finally:
        COLLECTED.reset(token)


def pooled(parts: Sequence[Evidence], column: str) -> Variation:
    """A column's variation over all the parts, but for that between one person's parts."""
    found = [part.variation[column] for part in parts if column in part.variation]
    commonest: dict[str, float] = {}
    for value, count in (pair for one in found for pair in one.commonest.items()):
        commonest[value] = commonest.get(value, 0) + count
    rows, others = sum(one.rows for one in found), sum(one.others for one in found)
    return Variation(rows, others, sum(one.differ for one in found), commonest)
