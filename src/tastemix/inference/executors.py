"""Where passes run. Sums follow a fixed tree, so the result never depends on the workers."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Protocol, Self, TypeVar

from threadpoolctl import ThreadpoolController

from tastemix.arrays import Floats
from tastemix.likelihoods.base import Shard, Statistics
from tastemix.models.base import Model

Job = TypeVar("Job")
Result = TypeVar("Result")


class Executor(Protocol):
    """Spreads either whole jobs, or the shards of one pass."""

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """The results in the order of the jobs."""

    def expect(self, model: Model, theta: Floats, shards: Sequence[Shard]) -> Statistics:
        """One pass: the statistics of all shards, summed by `tree_sum`."""


class Threads:
    """A pool of threads, for use in a `with` block. With one thread, work runs where it is called."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or _cores()
        self._pool = ThreadPoolExecutor(self.count, "tastemix") if self.count > 1 else None

    def __enter__(self) -> Self:
        # BLAS's own threads would compete with these, and would change sums with their number.
        self._blas = _libraries().limit(limits=1, user_api="blas")
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._blas.restore_original_limits()

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        if self._pool is None or (isinstance(jobs, Sequence) and len(jobs) == 1):
            yield from map(function, jobs)
            return
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(self._pool.submit(function, job))
            if len(running) > 2 * self.count:  # results wait in memory until their turn
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def expect(self, model: Model, theta: Floats, shards: Sequence[Shard]) -> Statistics:
        return tree_sum(self.map(partial(model.expect, model.prepare(theta)), shards), add_into)


def add_into(left: Statistics, right: Statistics) -> Statistics:
    """Sum two shards' statistics, overwriting the first."""
    for total, part in zip(left, right, strict=True):
        total += part
    return left


def tree_sum(parts: Iterable[Result], add: Callable[[Result, Result], Result]) -> Result:
    """Add neighbours, then neighbouring sums, and so on, holding log(n) sums at a time."""
    sums: list[Result] = []
    for count, part in enumerate(parts, 1):
        sums.append(part)
        for _ in range((count & -count).bit_length() - 1):
            sums[-2:] = [add(*sums[-2:])]
    while len(sums) > 1:
        sums[-2:] = [add(*sums[-2:])]
    return sums[0]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _libraries() -> Any:
    return ThreadpoolController()
