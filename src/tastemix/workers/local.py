"""The steps that large data goes through, as this process takes them: one job at a time."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import polars as pl

from tastemix.errors import logger
from tastemix.messages import Notice
from tastemix.store import Store

Job = TypeVar("Job")
Result = TypeVar("Result")
Parcel: TypeAlias = Mapping[str, pl.DataFrame]  # what one job of a shuffle has for one run
Deal: TypeAlias = Callable[[Job], Iterable[tuple[int, Parcel]]]
Gather: TypeAlias = Callable[[int, dict[int, Parcel]], Result]


class Workers:
    """Runs jobs that each fit in memory. Results come in the jobs' order, wherever they ran."""

    remote = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Whatever is sent to a worker does its work there."""
        return _here, ()

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """The function's result for each job."""
        return map(function, jobs)

    def call(self, function: Callable[[Job], Result], job: Job) -> Result:
        """`map`, for a single job."""
        return next(self.map(function, [job]))

    def can_see(self, paths: Sequence[Path]) -> bool:
        """Whether every worker can open these files and folders."""
        return are_readable(paths)

    def shuffle(
        self, deal: Deal[Job], jobs: Sequence[Job], gather: Gather[Result], runs: int, near: Store
    ) -> list[Result]:
        """Regroup data that no one process can hold.

        Args:
            deal: Cuts a job's data into parcels, each with the number of its run.
            jobs: What to deal.
            gather: Takes a run's number, and its parcels by the number of their job, in order.
            runs: How many there are.
            near: A store, beside which parcels may wait.

        Returns:
            What `gather` made of each run.
        """
        waiting, sizes = near.beside(), [dict[int, dict[str, int]]() for _ in range(runs)]
        for number, job in enumerate(jobs):
            for run, parcel in deal(job):
                with waiting.opened(str(run)) as stream:
                    stream.seek(0, os.SEEK_END)
                    sizes[run][number] = {n: stream.write(b) for n, b in packed(parcel).items()}

        def parcels(run: int) -> dict[int, Parcel]:
            (path := waiting.folder / str(run)).touch()
            with path.open("rb") as stream:
                found = {
                    number: unpacked({name: stream.read(size) for name, size in its.items()})
                    for number, its in sizes[run].items()
                }
            path.unlink()
            return found

        with waiting:
            return [gather(run, parcels(run)) for run in range(runs)]


HERE = Workers()


def _here() -> Workers:
    return HERE


def are_readable(paths: Sequence[Path]) -> bool:
    """By this process."""
    return all(os.access(path, os.R_OK) for path in paths)


def packed(parcel: Parcel) -> dict[str, bytes]:
    """A parcel's tables in Arrow's format."""
    return {name: frame.write_ipc(None).getvalue() for name, frame in parcel.items()}


def unpacked(parcel: Mapping[str, bytes]) -> Parcel:
    """The inverse of `packed`."""
    return {name: pl.read_ipc(content) for name, content in parcel.items()}


@contextmanager
def heard() -> Iterator[list[Notice]]:
    """Collect the notices that this thread gives in the block, for another to say."""
    notices, thread = list[Notice](), threading.get_ident()

    def passes(record: logging.LogRecord) -> bool:
        if mine := record.thread == thread and isinstance(record.msg, Notice):
            notices.append(record.msg)
        return not mine

    with _listening:  # a new list, as another thread may be walking the old one
        logger.filters = [passes, *logger.filters]
    try:
        yield notices
    finally:
        with _listening:
            logger.filters = [other for other in logger.filters if other is not passes]


_listening = threading.Lock()
