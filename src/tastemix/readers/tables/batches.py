"""The rows of a large source, set aside as they are, each with its file and its number there."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import bounds_of, run_bounds
from tastemix.messages import Notice
from tastemix.readers.tables import folders
from tastemix.readers.tables.joined import Joined, in_batches
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.notices import summed
from tastemix.readers.tables.table import Table
from tastemix.store import Store

FILE, ROW = "\0file", "\0row"  # where each row came from, which travels with it


class Batch(NamedTuple):
    """Neighbouring files of one layout, whose rows wait in a store."""

    key: str
    shell: Table  # with no rows
    names: list[str]
    size: int
    first: int = 0  # the rows before it
    aside: bool = False  # whether it shares no column with the rest, as a list of names does not

    def tables(self, frame: pl.DataFrame | None) -> list[Table]:
        """A table for each file. One stands for the batch, so that its columns are there."""
        if frame is None or frame.is_empty():
            return [replace(self.shell, name=self.names[0])]
        file, row, cells = frame[FILE].to_numpy(), frame[ROW].to_numpy(), frame.drop(FILE, ROW)
        return [
            replace(
                self.shell, frame=cells[a:b], name=self.names[file[a]], _rows=row[a:b], _cells={}
            )
            for a, b in pairwise(run_bounds(file).tolist())
        ]


def set_aside(
    store: Store, options: Any, job: tuple[int, list[folders.File]]
) -> tuple[list[Batch], list[Notice]]:
    """Write a numbered job's files to the store."""
    batches, notes = list[Batch](), list[Notice]()
    for parts in in_batches(folders.pieces(job[1], options, notes)):
        table, key = Joined.of(parts, parts[0].name), f"{job[0]}.{len(batches)}"
        file = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
        row = np.concatenate([part.row_numbers() for part in parts]) - parts[0].first_row
        store.write(key, table.frame.with_columns(pl.Series(FILE, file), pl.Series(ROW, row)))
        shell = replace(parts[0], frame=table.frame.clear(), titles=table.titles, typed=table.typed)
        shell = replace(shell, notes=[], _rows=None, _cells={})
        batches.append(Batch(key, shell, [part.name for part in parts], len(table)))
        notes += table.notes
    return batches, summed(notes)


def placed(batches: list[Batch]) -> list[Batch]:
    """Every job's batches, with their `first` rows and whether they stand `aside`."""
    headings = [{squash(column) for column in batch.shell.columns} for batch in batches]
    usual = max(headings, key=len, default=set())
    aside = [usual.isdisjoint(its) for its in headings]
    starts = bounds_of(np.array([batch.size for batch in batches], int) * np.logical_not(aside))
    return [
        b._replace(first=int(s), aside=a) for b, s, a in zip(batches, starts, aside, strict=False)
    ]
