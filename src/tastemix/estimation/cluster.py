"""The executor for a Dask cluster.

Shards reach the workers as tasks, not as scattered data, so Dask rebuilds whatever a dead worker
held. Tasks change none of their inputs, since any of them may run twice.
"""

import copy
import ctypes
import platform
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from tastemix.arrays import Floats
from tastemix.errors import InputError, require
from tastemix.estimation.executors import Job, Pass, Result, Threads, in_order, is_small, tree_sum
from tastemix.likelihoods.base import Shard, Statistics

_PATIENCE = 5  # seconds for a scheduler to answer; workers get six times as long to appear


class Cluster:
    """Runs on a `distributed.Client`, which stays the caller's to close."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, require("distributed", "dask").Client):
            raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
        if client.status != "running":
            raise InputError("The Dask client is closed, or has lost its scheduler. Connect again.")
        self._client, self._held = client, dict[tuple[Shard, ...], Any]()
        with self._talking():
            client.wait_for_workers(1, timeout=6 * _PATIENCE)
            threads = client.nthreads()
        self._seats = [worker for worker in sorted(threads) for _ in range(threads[worker])]

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        with self._talking():
            tasks = (partial(_call, partial(function, job)) for job in jobs)
            yield from map(_own, in_order(self._submit, tasks, len(self._seats)))

    def expect(self, work: Pass, theta: Floats, shards: Sequence[Shard]) -> Statistics:
        # A block of 2^n shards is a whole branch of the tree, so the sum ignores the block size.
        size = 1 << max(len(shards) // (4 * len(self._seats)), 1).bit_length() - 1
        blocks = [tuple(shards[first : first + size]) for first in range(0, len(shards), size)]
        with self._talking():
            question, parts = self._submit(partial(_own, (work, theta))), []
            for number, block in enumerate(blocks):
                seat = self._seats[number * len(self._seats) // len(blocks)]
                near = {"workers": [seat], "allow_other_workers": True}
                if block not in self._held:
                    self._held[block] = self._submit(partial(_own, block), **near)
                parts.append(self._submit(_expect, question, self._held[block], **near))
            total = tree_sum(parts, partial(self._submit, _add))
            return _own(total.result())

    def takes_whole(self, shards: Sequence[Shard], jobs: int) -> bool:
        return is_small(shards)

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
                f"The Dask cluster could not carry the fit: {error}. Check its scheduler and "
                "workers. With a checkpoint, the fit then resumes where it stopped."
            ) from error


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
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


def _own(value: Result) -> Result:
    """Arrays arrive as unaligned, read-only views of a message, which NumPy sums another way."""
    return copy.deepcopy(value)


def _call(job: Callable[[], Result]) -> Result:
    return _own(job)()


def _expect(question: tuple[Pass, Floats], shards: Sequence[Shard]) -> Statistics:
    _reuse_freed_memory()
    return Threads(1).expect(*_own(question), shards)


@cache
def _reuse_freed_memory() -> None:
    """Dask has glibc hand back each freed array, and mapping it again slows a pass by a third."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 128 * 2**20)


def _add(left: Statistics, right: Statistics) -> Statistics:
    return tuple(a + b for a, b in zip(left, right, strict=True))
