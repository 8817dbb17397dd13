"""Rankings as Python lists, best first, with a set for a tie."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import iconcat
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import bounds_of
from tastemix.data import Labels, Rankings
from tastemix.data.rankings import places
from tastemix.errors import InputError
from tastemix.messages import Notice, Option
from tastemix.readers.framework import Layout, Reading, Request
from tastemix.readers.rankings.matrix import as_numbers, could_be_ranks
from tastemix.readers.rankings.orders import OPTIONS, Orders
from tastemix.readers.rankings.spoiled import with_overvotes
from tastemix.readers.rankings.survey import SAMPLE
from tastemix.readers.tables.origin import Origin


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    if not isinstance(origin.value, list | tuple | np.ndarray) or origin.files:
        return
    options, notes = request.only("a list", "cells", *OPTIONS), []
    if request.given.get("cells") == "ranks":
        problem = " needs lists of numbers that are equally long, with None for an unranked item."
        raise InputError(Option("cells", "ranks"), problem)
    options.pop("cells", None)
    sample = as_numbers(origin.value[:SAMPLE]) if isinstance(origin.value, list | tuple) else None
    if sample is not None and not request.later and could_be_ranks(sample) and sample.min() == 1:
        advice = "If they are the ranks of items 0, 1, 2..., give ", Option("cells", "ranks"), "."
        notes = [Notice("lists-of-items", "The numbers were read as items, best first.", advice)]
    yield Reading("A list for each person, best first", options=options, notes=tuple(notes))


def build(origin: Origin, reading: Reading) -> Rankings:
    lists = origin.value.tolist() if isinstance(origin.value, np.ndarray) else origin.value
    kinds = set(map(type, lists)) if isinstance(lists, list | tuple) else {type(lists)}
    if not all(issubclass(kind, list | tuple | range | np.ndarray) for kind in kinds):
        raise InputError('Each ranking must be a list, best first, as in [["A", "B"], ["B", "A"]].')
    bounds = bounds_of(np.fromiter(map(len, lists), np.int64, len(lists)))
    flat, rank = reduce(iconcat, lists, list[Any]()), places(bounds)
    ids = _as_ids(flat)
    if tied := ids is None:
        groups = [group if isinstance(group, set | frozenset) else (group,) for group in flat]
        sizes = np.fromiter(map(len, groups), np.int64, len(groups))
        bounds, flat = bounds_of(sizes)[bounds], reduce(iconcat, groups, list[Any]())
        ids, rank = _as_ids(flat), places(bounds, np.repeat(rank, sizes))
    if ids is None:
        types = " and ".join(sorted({type(value).__name__ for value in flat}))
        raise InputError(
            "The items in a list must be all text or all whole numbers of up to 18 digits, with a "
            f"set for a tie and no padding. This one holds {types}."
        )
    items, item = Labels.encode(ids)
    orders = Orders(items, bounds, item, rank)
    if repeat := orders.repeated_item():
        problem = f"Ranking {repeat[0]} (counting from 0) has {repeat[1]!r} twice."
        raise InputError(f"{problem} Keep one of the two.")
    orders = with_overvotes(orders.with_ties_sorted(), reading, origin.notes) if tied else orders
    return orders.one_each(origin, reading, 0)


def _as_ids(flat: list[Any]) -> pl.Series | None:
    """None unless all are of one type. Each conversion stops at the first that is not."""
    with suppress(struct.error, TypeError):
        return pl.Series(np.frombuffer(struct.Struct(f"{len(flat)}q").pack(*flat), np.int64))
    with suppress(TypeError, UnicodeError):
        "".join(flat).encode()  # the quickest test that all are text
        return pl.Series(flat, dtype=pl.String)
    if all(isinstance(value, float) for value in flat) and np.isfinite(flat).all():
        return pl.Series(flat, dtype=pl.Float64)
    return None


LAYOUT = Layout("lists", detect, build, takes="origin")
