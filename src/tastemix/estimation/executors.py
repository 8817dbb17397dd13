"""Where passes run. Sums follow a fixed tree, so the result never depends on the workers."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, islice
from typing import Any, Protocol, Self, TypeVar

import polars as pl

from tastemix.arrays import Floats
from tastemix.estimation import blas
from tastemix.estimation.work_stealing import Team
from tastemix.likelihoods.base import Shard, Statistics, cost_of

Job = TypeVar("Job")
Result = TypeVar("Result")
_AHEAD = 2  # jobs for each worker that may be queued, since their results wait in memory
_allowed = ContextVar[int | None]("threads", default=None)  # inner work keeps to the outer count


class Pass(Protocol):
    """Work that sums over shards, such as a model's E-step."""

    def prepare(self, theta: Floats) -> Any: ...

    def expect(self, prepared: Any, shard: Shard) -> Statistics: ...


class Executor(Protocol):
    """Spreads either whole jobs, or the shards of one pass."""

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """The results in the order of the jobs."""

    def expect(self, work: Pass, theta: Floats, shards: Sequence[Shard]) -> Statistics:
        """One pass: the statistics of all shards, summed by `tree_sum`."""

    def takes_whole(self, shards: Sequence[Shard], jobs: int) -> bool:
        """Whether this many jobs on these shards are better spread whole than pass by pass."""


class Threads:
    """The calling thread and its helpers, for a `with` block. The first job runs in the caller."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or _allowed.get() or _cores()

    def __enter__(self) -> Self:
        blas.ONE_THREAD.hold()
        self._outer = _allowed.get()
        _allowed.set(self.count)
        return self

    def __exit__(self, *_: object) -> None:
        blas.ONE_THREAD.release()
        _allowed.set(self._outer)

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        if self.count == 1 or (isinstance(jobs, Sequence) and len(jobs) == 1):
            yield from map(function, jobs)
            return
        calls = (partial(function, job) for job in jobs)
        yield from _team(self.count).results(calls, _AHEAD * self.count)

    def expect(self, work: Pass, theta: Floats, shards: Sequence[Shard]) -> Statistics:
        return tree_sum(self.map(partial(work.expect, work.prepare(theta)), shards), add_into)

    def takes_whole(self, shards: Sequence[Shard], jobs: int) -> bool:
        # On tiny data a job is mostly Python, and threads would only queue for its lock.
        return jobs > 1 and is_small(shards) and cost_of(shards) > 4_000


@cache
def _team(count: int) -> Team:
    return Team(count - 1, partial(_allowed.set, count))


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_team.cache_clear)


def on_all_cores(function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """`map`, on as many threads as the caller is allowed."""
    first = list(islice(rest := iter(jobs), 2))
    if len(first) == 1:
        yield function(first[0])
        return
    with Threads() as threads:
        yield from threads.map(function, chain(first, rest))


def is_small(shards: Sequence[Shard]) -> bool:
    """Whether a pass is too quick to be worth sharing out."""
    return sum(shard.size for shard in shards) <= 300_000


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
    """As Polars counts them: within the process's affinity and its container's CPU quota."""
    return pl.thread_pool_size()
