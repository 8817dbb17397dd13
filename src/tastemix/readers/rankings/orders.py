"""What every layout of rankings ends with: places, the reading of short rankings, and the data."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints, owners, take_groups
from tastemix.data import Labels, Rankings, Source
from tastemix.errors import AmbiguousError, counted, listed
from tastemix.readers.columns.sorting import first_repeat, sort_keys
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.tables import limits
from tastemix.readers.tables.table import two_readings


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

    def one_each(self, first: int, source: Source) -> Rankings:
        """The data of a person for each ranking, numbered from `first`."""
        count, notes = len(self.bounds) - 1, list(source.notes)
        agenda = Agenda(np.arange(count + 1), pl.Series("task", np.ones(count, np.int64)))
        fields = agenda.fields(np.diff(self.bounds), notes)
        fields |= {"people": Labels.numbered(count, first), "weight": np.ones(count)}
        return self.rankings(fields, replace(source, notes=tuple(notes)))

    def rankings(self, fields: dict[str, Any], source: Source) -> Rankings:
        """The data, given the `fields` of its people and tasks."""
        data = Rankings(items=self.items, item=self.item, rank=self.rank, source=source, **fields)
        return data if data.unranked else _settled(data)


def in_words(items: Labels, item: Ints, rank: Ints, most: int = 12) -> str:
    """Write "A > B = C"."""
    names = [str(name)[:60] for name in items.take(item[:most])]
    signs = ["", *(" = " if tied else " > " for tied in np.diff(rank[:most]) == 0)]
    text = "".join(sign + name for sign, name in zip(signs, names, strict=False))
    return text + (f" and {len(item) - most:,} more" if len(item) > most else "")


def _settled(data: Rankings) -> Rankings:
    """Give rankings the reading of unranked items that was asked for, or ask for one."""
    options: dict[str, Any] = data.source.options
    sizes = np.diff(data.entry_bounds)
    limits.check(data.source.name, sizes.max(initial=0), limits.RANKING, "items in one ranking")
    short = sizes < len(data.items)
    if "unranked" not in options and short.any():
        task = int(short.argmax())
        entries = slice(*data.entry_bounds[task : task + 2])
        rest = np.setdiff1d(np.arange(len(data.items)), data.item[entries])
        raise unranked_question(
            data.source.name,
            int(short.sum()),
            in_words(data.items, data.item[entries], data.rank[entries]),
            data.items.take(rest).to_list(),
        )
    return replace(data, unranked=options.get("unranked"))


def unranked_question(name: str, short: int, example: str, rest: list[Any]) -> AmbiguousError:
    problem = (
        f"Some items are unranked in {counted(short, 'ranking')} of {name}. "
        f"One is {example}, without {listed(rest)}. That has two readings"
    )
    worse = f"{example} > the rest, as on a ballot or in a top 3"
    unseen = f"{example}, and the rest were not on offer"
    return two_readings(problem, "unranked", {"worse": worse, "unseen": unseen})
