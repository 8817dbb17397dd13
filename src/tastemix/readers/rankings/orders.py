"""What every layout of rankings ends with: places, the reading of short rankings, and the data."""

from dataclasses import replace
from typing import Any

import numpy as np

from tastemix.arrays import Ints, owners
from tastemix.data import Labels, Rankings
from tastemix.errors import AmbiguousError, counted, listed
from tastemix.readers.columns.sorting import first_repeat, sort_keys
from tastemix.readers.tables import limits
from tastemix.readers.tables.names import spell


def sort_ties(bounds: Ints, item: Ints, rank: Ints) -> Ints:
    """The items of rankings that are already in order, with each tie sorted."""
    return sort_keys(owners(bounds), rank, item)[2]


def repeated_item(bounds: Ints, item: Ints) -> tuple[int, int] | None:
    """The first ranking that has an item twice, and that item."""
    ranking = owners(bounds)
    entry = first_repeat(ranking, item)
    return None if entry is None else (int(ranking[entry]), int(item[entry]))


def in_words(items: Labels, item: Ints, rank: Ints, most: int = 12) -> str:
    """Write "A > B = C"."""
    names = [str(name)[:60] for name in items.take(item[:most])]
    signs = ["", *(" = " if tied else " > " for tied in np.diff(rank[:most]) == 0)]
    text = "".join(sign + name for sign, name in zip(signs, names, strict=False))
    return text + (f" and {len(item) - most:,} more" if len(item) > most else "")


def settle(data: Rankings) -> Rankings:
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
    return AmbiguousError(
        f"Some items are unranked in {counted(short, 'ranking')} of {name}. "
        f"One is {example}, without {listed(rest)}. That has two readings:\n"
        f"  {spell('unranked', 'worse')}: {example} > the rest, as on a ballot or in a top 3\n"
        f"  {spell('unranked', 'unseen')}: {example}, and the rest were not on offer",
        "unranked",
        ("worse", "unseen"),
    )
