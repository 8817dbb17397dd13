"""Rankings as Python lists, best first, with a set for a tie."""

from array import array
from collections.abc import Sequence
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of
from tastemix.data import Labels, Rankings, Source
from tastemix.data.rankings import places
from tastemix.errors import InputError
from tastemix.readers.columns.tasks import Agenda
from tastemix.readers.rankings.orders import repeated_item, settle, sort_ties

_TIES = (set, frozenset)


def rankings_from_lists(lists: Sequence[Any] | Ints, options: dict[str, Any]) -> Rankings:
    if isinstance(lists, np.ndarray):
        lists = lists.tolist()
    if not all(issubclass(t, list | tuple | range | np.ndarray) for t in set(map(type, lists))):
        raise InputError('Each ranking must be a list, best first, as in [["A", "B"], ["B", "A"]].')
    bounds = bounds_of(np.fromiter(map(len, lists), np.int64, len(lists)))
    flat = list(chain.from_iterable(lists))
    types, rank = set(map(type, flat)), places(bounds)
    tied = not types.isdisjoint(_TIES)
    if tied:
        groups = [group if isinstance(group, _TIES) else (group,) for group in flat]
        sizes = np.fromiter(map(len, groups), np.int64, len(groups))
        bounds, flat = bounds_of(sizes)[bounds], list(chain.from_iterable(groups))
        types, rank = set(map(type, flat)), places(bounds, np.repeat(rank, sizes))
    items, item = Labels.encode(_as_series(flat, types))
    if repeat := repeated_item(bounds, item):
        raise InputError(
            f"Ranking {repeat[0]} (counting from 0) has {items.values[repeat[1]]!r} twice. "
            "Keep one of the two."
        )
    notes: list[str] = []
    tasks = Agenda.one_each(len(lists)).fields(np.diff(bounds), notes)
    rankings = Rankings(
        people=Labels.numbered(len(lists)),
        weight=np.ones(len(lists)),
        items=items,
        item=sort_ties(bounds, item, rank) if tied else item,
        rank=rank,
        source=Source("the list", "A list for each person, best first.", options, tuple(notes)),
        **tasks,
    )
    return settle(rankings)


def _as_series(flat: list[Any], types: set[type]) -> pl.Series:
    try:
        if all(issubclass(kind, Integral) for kind in types):
            return pl.Series(np.frombuffer(array("q", flat), np.int64))
        if all(issubclass(kind, str) for kind in types):
            return pl.Series(flat, dtype=pl.String)
    except (OverflowError, UnicodeError) as error:
        raise InputError(f"An item in the list cannot be used as an id: {error}.") from None
    if all(issubclass(kind, float) for kind in types) and np.isfinite(flat).all():
        return pl.Series(flat, dtype=pl.Float64)
    raise InputError(
        "The items in a list must be all text or all whole numbers, with a set for a tie and no "
        f"padding. This one holds {' and '.join(sorted(kind.__name__ for kind in types))}."
    )
