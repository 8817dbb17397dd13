"""Shards of data on disk. Workers make them, and they stay on disk and travel as addresses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np
import polars as pl

from tastemix.arrays import Floats, Ints, bounds_of, run_bounds
from tastemix.data import Data, Labels, Tasks, population
from tastemix.data.parts import from_tables, tables_of
from tastemix.likelihoods.base import Shard
from tastemix.store import Addressed, Store
from tastemix.workers import Parcel

_MOST_CACHES = 64  # in a process: a few hundred MB, at some 10 bytes an entry
Ranges: TypeAlias = Sequence[tuple[int, int]]
Written: TypeAlias = list[tuple[type[Shard], dict[str, Any]]]


def of_neighbours(
    data: Data, make: Callable[[Ranges], Iterable[Shard]], ranges: Ranges, store: Store
) -> list[Shard]:
    """The shards that `make` gives for ranges of people, a group of ranges to a job."""
    groups = _groups(ranges, data.person_bounds)
    return _opened(data.workers.map(partial(_write, make, store), groups), store)


def of_shuffled(
    data: Tasks,
    make: Callable[[Tasks, Ints, Ranges], Iterable[Shard]],
    ranges: Ranges,
    people: Ints,
    entry_bounds: Ints,
    store: Store,
) -> list[Shard]:
    """The shards of people who lie anywhere, and so are shuffled rather than fetched one by one.

    Args:
        data: On disk.
        make: Takes some people, the row of each, and the ranges of rows to make shards of.
        ranges: Those of every shard.
        people: The person in each row.
        entry_bounds: Of each row.
        store: Where the shards go.
    """
    groups, row = _groups(ranges, entry_bounds), np.full(len(data.people), -1)
    row[people] = np.arange(len(people))
    cuts = np.array([group[0][0] for group in groups])
    deal = _Deal(data, kept(store, "rows", row), cuts)
    like = _bare(data.run(range(0)), row[:0]).take(row[:0])
    gather = partial(_gather, like, make, store, groups)
    return _opened(data.workers.shuffle(deal, data.runs(), gather, len(groups), store), store)


def kept(store: Store, name: str, array: Floats | Ints) -> Any:
    """An array with a value per person, mapped from disk so that it need not be sent."""
    return store.write_arrays(name, [array])[0].open()


@dataclass(frozen=True, eq=False)
class _Deal(Addressed):
    data: Tasks
    row: Ints  # of each person, or -1 where another with the same answers stands for them
    cuts: Ints  # the first row of each group

    def __call__(self, people: range) -> Iterator[tuple[int, Parcel]]:
        row = self.row[people.start : people.stop]
        order = np.argsort(row)[np.count_nonzero(row < 0) :]
        some = _bare(self.data.run(people), row).take(order)
        group = self.cuts.searchsorted(row[order], "right") - 1
        for start, stop in pairwise(run_bounds(group).tolist()):
            yield int(group[start]), tables_of(some.run(range(start, stop)))


def _bare(data: Tasks, row: Ints) -> Tasks:
    """Only what a shard needs, with each person's row for their id."""
    tasks = pl.zeros(len(data.tasks), pl.Int8, eager=True)
    columns = pl.DataFrame(data.interacting) if data.interacting else None
    inner: dict[str, Any] = dict.fromkeys(data.nested())
    return replace(data, people=Labels(pl.Series(row)), tasks=tasks, columns=columns, **inner)


def _gather(
    like: Tasks,
    make: Callable[[Tasks, Ints, Ranges], Iterable[Shard]],
    store: Store,
    groups: list[Ranges],
    group: int,
    parcels: dict[int, Parcel],
) -> Written:
    data = from_tables(like, list(parcels.values()))
    return _write(partial(make, data, data.people.values.to_numpy()), store, groups[group])


def _groups(ranges: Ranges, entry_bounds: Ints) -> list[Ranges]:
    """Neighbouring shards, as many together as fit easily in memory."""
    group = entry_bounds[[start for start, _ in ranges]] // population.RUN
    bounds = bounds_of(np.unique(group, return_counts=True)[1]).tolist()
    return [ranges[start:stop] for start, stop in pairwise(bounds)]


def _write(make: Callable[[Ranges], Iterable[Shard]], store: Store, ranges: Ranges) -> Written:
    shards = list(make(ranges))
    states = [vars(shard) | {"cost": shard.cost} for shard in shards]  # which may walk the entries
    spans = store.write_arrays(f"shards.{ranges[0][0]}", states)
    return list(zip(map(type, shards), spans, strict=True))


def _opened(groups: Iterable[Written], store: Store) -> list[Shard]:
    shards = []
    for kind, state in (written for group in groups for written in group):
        shards.append(shard := kind.__new__(kind))
        shard.__setstate__(state | {"_store": store})  # the files last as long as a shard does
        if "derived" in state:
            vars(shard)["derived"] = _Scarce()
    return shards


class _Scarce(dict[Any, Any]):
    """A shard's cache. Only a few keep anything, or together they would grow with the data."""

    def __setitem__(self, key: Any, value: Any) -> None:
        if id(self) in _keeping or len(_keeping) < _MOST_CACHES:
            _keeping[id(self)] = self
            super().__setitem__(key, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scarce, ()


_keeping = WeakValueDictionary[int, _Scarce]()
