"""The same steps on a Dask cluster.

Everything reaches the workers as tasks, never as scattered data, so Dask rebuilds whatever a dead
worker held. Tasks change none of their inputs, since any of them may run twice.
"""

import secrets
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastemix.errors import InputError, notify, require
from tastemix.store import Store, by_address
from tastemix.workers.local import (
    HERE,
    Deal,
    Gather,
    Job,
    Result,
    Workers,
    are_readable,
    heard,
    packed,
    unpacked,
)

_PATIENCE = 5  # seconds for a scheduler to answer; workers get six times as long to appear


class DaskWorkers(Workers):
    """Runs on a `distributed.Client`, which stays the caller's to close."""

    remote = True
    setting: Callable[[], AbstractContextManager[Any]] = nullcontext  # what each job runs inside

    def __init__(self, client: Any) -> None:
        if not isinstance(client, require("distributed", "dask").Client):
            raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
        if client.status != "running":
            raise InputError("The Dask client is closed, or has lost its scheduler. Connect again.")
        self._client = client
        self._seats = self._seats_now()

    @classmethod
    def of(cls, client: Any) -> Workers:
        """A client's workers, or this process if there is no client."""
        return HERE if client is None else cls(client)

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """The function travels once. Workers run only a little ahead, as results take memory."""
        with self._talking():
            shared, running = self._share(function), deque[Any]()
            for job in jobs:
                running.append(self._submit(partial(_run, self.setting, sealed(job)), shared))
                if len(running) > 4 * len(self._seats):
                    yield _said(running.popleft().result())
            while running:
                yield _said(running.popleft().result())

    def can_see(self, paths: Sequence[Path]) -> bool:
        with self._talking():
            return all(self._client.run(are_readable, paths, on_error="ignore").values())

    def shuffle(
        self, deal: Deal[Job], jobs: Sequence[Job], gather: Gather[Result], runs: int, near: Store
    ) -> list[Result]:
        """By Dask's peer-to-peer shuffle, which spills to each worker's own disk.

        Parcels are the cells of an array of jobs x runs, which is rechunked from rows to columns.
        If a worker dies, Dask starts the shuffle again.
        """
        from dask import array, delayed

        def task(function: Any, *arguments: Any) -> Any:
            return delayed(function, name=f"{function.func.__name__[1:]}-{secrets.token_hex(8)}")(
                *arguments
            )

        with self._talking():
            dealing, gathering, cell = self._share(deal), self._share(gather), np.empty((0, 0), "O")
            rows = (task(partial(_deal, self.setting, sealed(job), runs), dealing) for job in jobs)
            grid = array.concatenate([array.from_delayed(r, (1, runs), meta=cell) for r in rows])
            columns = grid.rechunk((-1, 1), method="p2p").to_delayed(optimize_graph=False)[0]
            gathered = [
                task(partial(_gather, self.setting, run), gathering, column)
                for run, column in enumerate(columns)
            ]
            futures = self._client.compute(gathered, optimize_graph=False)
            # All are held to the end, or the loss of one would cost a second shuffle.
            return [_said(outcome) for outcome in self._client.gather(futures)]

    def _seats_now(self) -> list[str]:
        """The address of the worker behind each thread."""
        with self._talking():
            while not (threads := self._client.nthreads()):
                self._client.wait_for_workers(1, timeout=6 * _PATIENCE)
        return [worker for worker in sorted(threads) for _ in range(threads[worker])]

    def _share(self, value: object) -> Any:
        return self._submit(partial(bytes, sealed(value)))

    def _submit(self, function: Callable[..., Any], *futures: Any, **placing: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *futures, pure=False, **placing)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, require("distributed", "dask").KilledWorker) as error:
            raise InputError(
                f"The Dask cluster could not carry the work: {error}. Check its scheduler and "
                "workers. A fit with a checkpoint then resumes where it stopped."
            ) from error


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at `address`, or None without one."""
    if address is None:
        yield None
        return
    try:
        client = require("distributed", "dask").Client(
            address, timeout=_PATIENCE, set_as_default=False
        )
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, which looks like "
            "tcp://127.0.0.1:8786, and that `dask scheduler` is running there."
        ) from error
    with client:
        yield client


def sealed(value: object) -> bytes:
    """A value in Dask's own encoding, which only the task that needs it opens.

    The scheduler then maps no file. Arrays also come out as aligned copies, where Dask would give
    views of a message, which NumPy sums another way.
    """
    from distributed.protocol.pickle import dumps

    with by_address():
        return bytes(dumps(value, protocol=4))


def opened(content: bytes) -> Any:
    """The inverse of `sealed`."""
    from distributed.protocol.pickle import pickle

    return pickle.loads(content)


def _outcome(setting: Any, work: Callable[[], Any]) -> bytes:
    """A job's result or its complaint about the input, with the notices that it gave."""
    with heard() as notices, setting():
        try:
            return sealed((work(), None, notices))
        except InputError as error:  # which Dask would log as a crash
            return sealed((None, error, notices))


def _said(outcome: bytes) -> Any:
    result, error, notices = opened(outcome)
    for notice in notices:
        notify(notice)
    if error:
        raise error
    return result


def _run(setting: Any, job: bytes, function: bytes) -> bytes:
    return _outcome(setting, lambda: opened(function)(opened(job)))


class _Cells(np.ndarray[Any, Any]):
    """An array of packed parcels, whose true size Dask must know to keep memory bounded."""

    @property
    def nbytes(self) -> int:
        return sum(len(table) for cell in self.flat if cell for table in cell.values())


def _deal(setting: Any, job: bytes, runs: int, deal: bytes) -> NDArray[Any]:
    row = np.full((1, runs), None).view(_Cells)
    with setting():
        for run, parcel in opened(deal)(opened(job)):
            row[0, run] = packed(parcel)
    return row


def _gather(setting: Any, run: int, gather: bytes, column: NDArray[Any]) -> bytes:
    parcels = {job: unpacked(cell) for job, cell in enumerate(column[:, 0]) if cell is not None}
    return _outcome(setting, lambda: opened(gather)(run, parcels))
