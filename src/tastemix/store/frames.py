"""Polars columns that stay on disk until their values are needed.

Polars cannot map a file. These subclasses give their length, their type, a slice or some rows
without reading the rest, and any other use reads them whole, once. Polars keeps an object's values
under `_s` or `_df`, which is where the reading happens.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints, run_bounds
from tastemix.store.arrays import for_a_worker
from tastemix.store.folder import Store


def detached(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy of some of a table's rows, which does not keep the other rows' text in memory."""
    return pl.read_ipc(rows.write_ipc(None).getvalue())


class Rows(NamedTuple):
    """A stretch of the rows of some tables, laid end to end."""

    store: Store  # which lasts as long as these do
    name: str  # table i is the file "{name}.{i}"
    bounds: Ints
    empty: pl.DataFrame  # with the tables' columns
    start: int
    stop: int

    def read(self) -> pl.DataFrame:
        first, last = self.bounds.searchsorted([self.start, self.stop - 1], "right") - 1
        parts = [self._stretch(table, self.start, self.stop) for table in range(first, last + 1)]
        return pl.concat([self.empty, *parts], rechunk=True)

    def cut(self, offset: int, length: int) -> "Rows":
        return self._replace(start=self.start + offset, stop=self.start + offset + length)

    def gather(self, positions: Ints) -> pl.DataFrame:
        """These rows, holding one table at a time."""
        order = np.argsort(positions, kind="stable")
        rows, parts = positions[order].astype(np.int64) + self.start, [self.empty]
        table = self.bounds.searchsorted(rows, "right") - 1
        for some in np.split(rows, run_bounds(table)[1:-1]) if len(rows) else ():
            at = self.bounds.searchsorted(some[0], "right") - 1
            found = self._stretch(int(at), int(some[0]), int(some[-1]) + 1)[some - some[0]]
            parts.append(detached(found))
        return pl.concat(parts, rechunk=True)[np.argsort(order)]

    def _stretch(self, table: int, start: int, stop: int) -> pl.DataFrame:
        first = int(self.bounds[table])
        scan = self.store.scan(f"{self.name}.{table}")
        return scan.slice(max(start - first, 0), max(stop - max(start, first), 0)).collect()


def _are_positions(key: object) -> bool:
    plain = isinstance(key, np.ndarray) and key.ndim == 1 and key.dtype.kind in "iu"
    return plain and bool(np.min(key, initial=0) >= 0)  # type: ignore[call-overload]


def _same(value: Any) -> Any:
    return value


def _is_within(offset: int, length: int | None, count: int) -> bool:
    return length is not None and 0 <= offset <= offset + length <= count


class SeriesOnDisk(pl.Series):
    """The one column of `rows`."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    @cached_property
    def _s(self) -> Any:  # type: ignore[override]
        return self._rows.read().to_series()._s

    @classmethod
    def _from_pyseries(cls, pyseries: Any) -> Any:
        return pl.Series._from_pyseries(pyseries)

    def __reduce__(self) -> tuple[Any, ...]:
        return (SeriesOnDisk, (self._rows,)) if for_a_worker.get() else (_same, (self.clone(),))

    def __len__(self) -> int:
        return self._rows.stop - self._rows.start

    def slice(self, offset: int, length: int | None = None) -> pl.Series:
        if _is_within(offset, length, len(self)):
            return SeriesOnDisk(self._rows.cut(offset, length or 0))
        return super().slice(offset, length)

    def gather(self, indices: Any, **options: Any) -> pl.Series:
        if "_s" not in vars(self) and not options and _are_positions(indices):
            return self._rows.gather(indices).to_series()
        return super().gather(indices, **options)


class FrameOnDisk(pl.DataFrame):
    """The columns of `rows`."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    @cached_property
    def _df(self) -> Any:  # type: ignore[override]
        return self._rows.read()._df

    @classmethod
    def _from_pydf(cls, py_df: Any) -> Any:
        return pl.DataFrame._from_pydf(py_df)

    def __reduce__(self) -> tuple[Any, ...]:
        return (FrameOnDisk, (self._rows,)) if for_a_worker.get() else (_same, (self.clone(),))

    def __len__(self) -> int:
        return self._rows.stop - self._rows.start

    @property
    def width(self) -> int:
        return self._rows.empty.width

    @property  # type: ignore[misc]
    def columns(self) -> list[str]:
        return self._rows.empty.columns

    def slice(self, offset: int, length: int | None = None) -> pl.DataFrame:
        if _is_within(offset, length, len(self)):
            return FrameOnDisk(self._rows.cut(offset, length or 0))
        return super().slice(offset, length)

    def __getitem__(self, key: Any) -> Any:
        if "_df" not in vars(self) and _are_positions(key):
            return self._rows.gather(key)
        return super().__getitem__(key)
