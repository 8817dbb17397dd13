"""Data as plain tables, which can be shuffled, and as parts on disk, which can be joined.

Any kind of data is a few *levels* (people, tasks, entries), and each of its long fields has a row
for everything at one level. That is all that this module knows of it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of
from tastemix.data.labels import Labels
from tastemix.data.population import Population
from tastemix.store import FrameOnDisk, Rows, SeriesOnDisk, Span, Store
from tastemix.workers import Parcel, Workers

Some = TypeVar("Some", bound=Population)
_NOBODY = np.zeros(0, np.int64)


class _Field(NamedTuple):
    name: str  # such as "rank", or "holdout.pick"
    value: Any
    level: str  # what it has a row for
    below: str | None = None  # for bounds, the level that they point into


def _fields(data: Population, prefix: str = "") -> Iterator[_Field]:
    levels = ["0", *(f"{prefix}{number}" for number in range(1, len(data.levels) + 1))]
    for number, (names, bounds) in enumerate(data.levels):
        for name in names:
            value = getattr(data, name)
            if value is not None and getattr(value, "width", True):
                yield _Field(prefix + name, value, levels[number])
        if bounds:
            yield _Field(prefix + bounds, getattr(data, bounds), *levels[number : number + 2])
    for name, inner in data.nested().items():
        yield from _fields(inner, f"{name}.")


def _with(data: Some, values: Mapping[str, Any], prefix: str = "") -> Some:
    """The data with other values in its long fields."""
    own = {name: values[prefix + name] for name in vars(data) if prefix + name in values}
    inner = {name: _with(one, values, f"{name}.") for name, one in data.nested().items()}
    return replace(data, **own, **inner)


def _table(field: _Field) -> pl.DataFrame:
    value = field.value.values if isinstance(field.value, Labels) else field.value
    if isinstance(value, np.ndarray):
        value = pl.Series(np.diff(value) if field.below else value)
    return value.to_frame() if isinstance(value, pl.Series) else value.clone()


def _like(value: Any, column: pl.Series) -> Any:
    return Labels(column) if isinstance(value, Labels) else column


def tables_of(data: Population) -> dict[str, pl.DataFrame]:
    """A table for each long field. Bounds become sizes, so that tables can be laid end to end."""
    return {field.name: _table(field) for field in _fields(data)}


def from_tables(like: Some, parcels: Sequence[Parcel]) -> Some:
    """The people of several `tables_of` in turn, in memory. All else is as it is in `like`."""
    values: dict[str, Any] = {}
    for name, value, _, below in _fields(like):
        table = pl.concat([parcel[name] for parcel in parcels], rechunk=True)
        if isinstance(value, np.ndarray):
            array = table.to_series().to_numpy(writable=True)
            values[name] = bounds_of(array) if below else array
        else:
            whole = isinstance(value, pl.DataFrame)
            values[name] = table if whole else _like(value, table.to_series())
    return replace(_with(like, values), store=None)


class Part(NamedTuple, Generic[Some]):
    """Some people who wait in a store, over items of their own."""

    store: Store
    name: str
    like: Some  # with no people and no items
    sizes: dict[str, int]  # of each level

    @classmethod
    def of(cls, data: Some, store: Store, name: str) -> "Part[Some]":
        sizes = {}
        for field in _fields(data):
            sizes[field.level] = len(table := _table(field))
            store.write(f"{name}.{field.name}", table)
        entries = pl.Series("entries", np.bincount(data.item, minlength=len(data.items)))
        store.write(f"{name}.items", data.items.values.to_frame())
        store.write(f"{name}.entries", entries.to_frame())
        if data.catalogue is not None:
            store.write(f"{name}.catalogue", data.catalogue)
        catalogue = None if data.catalogue is None else data.catalogue.clear()
        like = _over(data.take(_NOBODY), Labels(data.items.values.clear()), catalogue)
        return Part(store, name, like, sizes)

    def table(self, field: str) -> pl.DataFrame:
        """One of `tables_of`, the "items", how many "entries" each has, or their "catalogue"."""
        return self.store.read(f"{self.name}.{field}")

    def load(self) -> Some:
        """The data that it was made of."""
        tables = {field.name: self.table(field.name) for field in _fields(self.like)}
        catalogue = None if self.like.catalogue is None else self.table("catalogue")
        items = Labels(self.table("items").to_series())
        return _over(from_tables(self.like, [tables]), items, catalogue)


def _over(data: Some, items: Labels, catalogue: pl.DataFrame | None) -> Some:
    inner: dict[str, Any] = {n: _over(one, items, None) for n, one in data.nested().items()}
    return replace(data, items=items, catalogue=catalogue, **inner)


def joined(
    parts: Sequence[Part[Some]], conform: Callable[[int, Some], Some], workers: Workers
) -> Some:
    """The parts' people in turn, as one data set on disk. The parts' own store is deleted.

    Args:
        parts: In the order of their people's ids.
        conform: Given a part's number, puts its data over the items and types that all share.
        workers: They write each part at its place in the whole, so none of it passes through here.
    """
    store = parts[0].store.beside()
    levels = {level for part in parts for level in part.sizes}
    starts = {n: bounds_of(np.array([part.sizes.get(n, 0) for part in parts])) for n in levels}
    like, *_ = workers.map(partial(_write, conform, store, starts), enumerate(parts))
    parts[0].store.discard()
    assert like is not None
    values: dict[str, Any] = {}
    for field in _fields(like):
        bounds, path = starts[field.level], store.folder / field.name
        if isinstance(field.value, np.ndarray):
            length = int(bounds[-1]) + bool(field.below)
            values[field.name] = Span(path, field.value.dtype, (length,)).open(store)
        else:
            rows = Rows(store, field.name, bounds, _table(field), 0, int(bounds[-1]))
            whole = isinstance(field.value, pl.DataFrame)
            on_disk = FrameOnDisk(rows) if whole else _like(field.value, SeriesOnDisk(rows))
            values[field.name] = on_disk
    whole_data = _with(like, values)
    inner: dict[str, Any] = {n: replace(d, store=store) for n, d in whole_data.nested().items()}
    return replace(whole_data, store=store, **inner)


def _write(
    conform: Callable[[int, Some], Some],
    store: Store,
    starts: dict[str, Ints],
    job: tuple[int, Part[Some]],
) -> Some | None:
    """The first part returns its data without people, which is what the whole is like."""
    number, part = job
    data = conform(number, part.load())
    for field in _fields(data):
        if isinstance(field.value, np.ndarray):
            array = field.value + starts[field.below][number] if field.below else field.value
            store.write_at(field.name, int(starts[field.level][number]), array)
        else:
            store.write(f"{field.name}.{number}", _table(field))
    return None if number else data.take(_NOBODY)


def in_memory(data: Some) -> Some:
    """Data on disk, read whole."""
    return from_tables(data, [tables_of(data)])
