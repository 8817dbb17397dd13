"""Several files as one table."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Self

import numpy as np
import polars as pl

from tastemix.errors import InputError, listed
from tastemix.messages import Part
from tastemix.readers.tables import folders
from tastemix.readers.tables.questions import CellError
from tastemix.readers.tables.table import Table


@dataclass(eq=False)
class Joined(Table):
    """Pieces end to end, whose errors still name the piece's own file and row."""

    parts: list[Table] = field(default_factory=list)

    @classmethod
    def of(cls, parts: list[Table], name: str, alike: bool = True) -> Self:
        """Join tables, which must have the same columns if they are to be `alike`."""
        if not parts:
            raise InputError(f"The files in {name} have no rows below their headers.")
        for part in parts if alike else ():
            if odd := set(part.frame.columns) ^ set(parts[0].frame.columns):
                raise InputError(
                    f"{parts[0].name} and {part.name} differ in the columns {listed(sorted(odd))}. "
                    "Read files of one layout together."
                )
        frame = pl.concat([part.frame for part in parts], how="diagonal_relaxed")
        notes = [note for part in parts for note in part.notes]
        typed, first = all(part.typed for part in parts), parts[0]
        titles = {column: title for part in parts[::-1] for column, title in part.titles.items()}
        return cls(
            frame, name, typed, 0, titles, first.separator, first.decimal, notes, parts=parts
        )

    def row(self, position: int | np.integer[Any]) -> int:
        part, row = self._source(position)
        return part.row(row)

    def error(self, row: int | np.integer[Any], column: str | None, *problem: Part) -> CellError:
        part, row = self._source(row)
        return part.error(row, column, *problem)

    def _source(self, position: int | np.integer[Any]) -> tuple[Table, int]:
        starts, row = [0, *accumulate(map(len, self.parts))], super().row(position)
        part = bisect_right(starts, row) - 1
        return self.parts[part], row - starts[part]


def in_batches(pieces: Iterable[Table]) -> Iterator[list[Table]]:
    """Small neighbours of one layout together, as each table costs a fixed time."""

    def form(table: Table) -> object:
        return table.frame.schema if table.typed else table.columns, table.separator

    batch, rows, usual = list[Table](), 0, None
    for table in pieces:
        if batch and (form(table) != usual or rows + len(table) > folders.ROWS):
            yield batch
            batch, rows = [], 0
        usual = usual if batch else form(table)
        batch.append(table)
        rows += len(table)
        if rows + len(table) > folders.ROWS:  # another like it would not fit, so none is read yet
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch
