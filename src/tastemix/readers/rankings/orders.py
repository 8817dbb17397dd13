"""What every layout of rankings ends with: places, the reading of short rankings, and the data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints, owners, take_groups
from tastemix.data import Labels, Rankings
from tastemix.errors import AmbiguousError, counted, listed
from tastemix.messages import Option
from tastemix.readers.columns.sorting import first_repeat, sort_keys
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.columns.terms import with_terms
from tastemix.readers.framework import Reading
from tastemix.readers.tables import limits
from tastemix.readers.tables.notices import counting
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table

OPTIONS = ("unranked", "overvote")  # those that apply to any source of rankings


class Orders(NamedTuple):
    """Rankings that are nobody's yet."""

    items: Labels
    bounds: Ints
    item: Ints
    rank: Ints

    def take(self, rankings: Ints) -> "Orders":
        bounds, entries = take_groups(self.bounds, rankings)
        return Orders(self.items, bounds, self.item.take(entries), self.rank.take(entries))

    def repeated_item(self) -> tuple[int, Any] | None:
        """The first ranking that has an item twice, and that item."""
        at = first_repeat(ranking := owners(self.bounds), self.item)
        return None if at is None else (int(ranking[at]), self.items.values[int(self.item[at])])

    def with_ties_sorted(self) -> "Orders":
        return self._replace(item=sort_keys(owners(self.bounds), self.rank, self.item)[2])

    def one_each(self, origin: Origin, reading: Reading, first: int, **fields: Any) -> Rankings:
        """The data of a person for each ranking, numbered from `first` unless `fields` say who."""
        count = len(self.bounds) - 1
        agenda = Agenda(np.arange(count + 1), pl.Series("task", np.ones(count, np.int64)))
        people = {"people": Labels.numbered(count, first), "weight": np.ones(count)}
        tasks = agenda.fields(np.diff(self.bounds), origin.notes)
        return self.rankings(origin, reading, people | tasks | fields)

    def rankings(
        self, source: Table | Origin, reading: Reading, fields: dict[str, Any]
    ) -> Rankings:
        """The data, given the `fields` of its people and tasks."""
        unranked = fields.get("unranked") or self._unranked(source, reading)
        fields = fields | {"unranked": unranked}
        data = Rankings(items=self.items, item=self.item, rank=self.rank, **fields)
        asked = reading.options.keys() & {"interactions", "base"}
        return with_terms(data, reading) if asked else data

    def _unranked(self, source: Table | Origin, reading: Reading) -> str | None:
        """What the items that a ranking leaves out are: as given, as on a ballot, or a question."""
        sizes, unranked = np.diff(self.bounds), reading.options.get("unranked")
        limits.check(source.name, sizes.max(initial=0), limits.RANKING, "items in one ranking")
        short = (sizes > 0) & (sizes < len(self.items))
        count, implied = int(short.sum()), reading.details.get("unranked_implied")
        if not count:
            return None if implied else unranked
        if unranked is None:
            entries = slice(*self.bounds[short.argmax() :][:2])
            rest = self.items.take(np.setdiff1d(np.arange(len(self.items)), self.item[entries]))
            example = in_words(self.items, self.item[entries], self.rank[entries])
            raise unranked_question(source.name, count, example, rest.to_list())
        if implied:
            fact = "These are ballots, so the candidates left out of {rankings} count as worse."
            advice = "If they were not on offer, give ", Option("unranked", "unseen"), "."
            source.notes.append(counting("unranked-worse", fact, *advice, rankings=count))
        return str(unranked)


def of_ballots(shape: str, options: Mapping[str, Any], **details: Any) -> Reading:
    """The reading of an election's own format. Every candidate was on offer to every voter."""
    details["unranked_implied"] = "unranked" not in options
    return Reading(shape, options={"unranked": "worse", **options}, details=details)


def in_words(items: Labels, item: Ints, rank: Ints, most: int = 12) -> str:
    """Write "A > B = C"."""
    names = [str(name)[:60] for name in items.take(item[:most])]
    signs = ["", *(" = " if tied else " > " for tied in np.diff(rank[:most]) == 0)]
    text = "".join(sign + name for sign, name in zip(signs, names, strict=False))
    return text + (f" and {len(item) - most:,} more" if len(item) > most else "")


def unranked_question(name: str, short: int, example: str, rest: list[Any]) -> AmbiguousError:
    problem = (
        f"Some items are unranked in {counted(short, 'ranking')} of {name}. "
        f"One is {example}, without {listed(rest)}. That has two readings"
    )
    worse = f"{example} > the rest, as on a ballot or in a top 3"
    unseen = f"{example}, and the rest were not on offer"
    return question(problem, "unranked", {"worse": worse, "unseen": unseen})
