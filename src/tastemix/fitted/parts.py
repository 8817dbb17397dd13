"""A table about people that is made a run of them at a time, and written where it is made."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from tastemix import files
from tastemix.data import Data
from tastemix.errors import notify
from tastemix.fitted import export, scoring
from tastemix.fitted.estimate import Estimate
from tastemix.store import Store
from tastemix.workers import Workers, heard

Frames = Callable[[Data], Iterable[pl.DataFrame]]


class TableParts(Iterator[pl.DataFrame]):
    """The parts of a table, in the order of its people. Iterate over them, or `write` them.

    Examples:
        >>> model = tm.uniform_geometric(5, 2, 2)
        >>> next(model.assign_parts(model.simulate(30))).height
        30
    """

    def __init__(
        self,
        estimate: Estimate,
        data: Data,
        frames: Frames,
        workers: Workers,
        rows_each: int = 0,
        if_empty: Callable[[], None] = lambda: None,
    ) -> None:
        self._by_run = partial(scoring.by_run, estimate, data.on(workers), workers, each=rows_each)
        self._frames, self._workers, self._if_empty = frames, workers, if_empty
        self._parts = self._made()

    def __next__(self) -> pl.DataFrame:
        return next(self._parts)

    def _made(self) -> Iterator[pl.DataFrame]:
        make, rows = partial(_listed, self._frames) if self._workers.remote else self._frames, 0
        for part in chain.from_iterable(self._by_run(make)):
            rows += len(part)
            yield part
        if not rows:
            self._if_empty()

    def write(self, path: str | os.PathLike[str]) -> int:
        """Write the whole table, which appears complete or not at all. On Dask, the workers do.

        Args:
            path: A .csv, .tsv, .parquet, .json or .xlsx file. A name with a star, as in
                "people/*.parquet", makes that new folder with a numbered file for each part. Many
                workers can write those at once.

        Returns:
            The number of rows.

        Raises:
            InputError: The file cannot be written, or the folder has something in it already.

        Examples:
            >>> model = tm.uniform_geometric(5, 2, 2)
            >>> model.assign_parts(model.simulate(30)).write("people.csv")
            30
        """
        path, suffix = Path(path), export.format_of(path)
        if files.is_numbered(path):
            with files.new_folder(path.parent) as folder, Store(folder.parent) as store:
                written = self._written(partial(_as_file, self._frames, store, suffix))
                for number, name in enumerate(written):
                    (store.folder / name).rename(folder / path.name.replace("*", f"{number:06}"))
        elif self._workers.remote and not files.is_device(path):
            files.check_writable(path)
            with Store(path.resolve().parent) as store:
                written = self._written(partial(_set_aside, self._frames, store))
                files.move(self._workers.call(partial(_join, store, suffix), [*written]), path)
        else:
            return export.write(self._made(), path)
        return sum(written.values())

    def _written(self, write: Callable[[Data], tuple[str, int, int]]) -> dict[str, int]:
        """The rows in each run's file. A run that was done twice left another, which is ignored."""
        done = list(self._by_run(write))
        export.say_quoted(sum(quoted for *_, quoted in done))
        if not any(rows for _, rows, _ in done):
            self._if_empty()
        return {name: rows for name, rows, _ in done}


def _listed(frames: Frames, data: Data) -> list[pl.DataFrame]:
    return list(frames(data))


def _as_file(frames: Frames, store: Store, suffix: str, data: Data) -> tuple[str, int, int]:
    """The file's name, its rows, and how many cells had to be quoted."""
    quoted: Any = 0
    with heard() as notices:
        rows = export.write(frames(data), store.folder / (name := secrets.token_hex(8) + suffix))
    for notice in notices:
        if notice.code == "formulas-quoted":
            quoted += notice.counts["cells"]
        else:
            notify(notice)
    return name, rows, quoted


def _set_aside(frames: Frames, store: Store, data: Data) -> tuple[str, int, int]:
    table = pl.concat(frames(data))
    return store.write(secrets.token_hex(8), table).name, len(table), 0


def _join(store: Store, suffix: str, names: list[str]) -> Path:
    export.write(map(store.read, names), whole := store.folder / (secrets.token_hex(8) + suffix))
    return whole
