"""The executor for a Dask cluster: each worker keeps its shards, and only statistics travel."""

import copy
import ctypes
import platform
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from tastemix.arrays import Floats
from tastemix.estimation.executors import Pass, Threads, is_small, tree_sum
from tastemix.likelihoods.base import Shard, Statistics
from tastemix.workers.remote import DaskWorkers, opened, sealed

_GLANCE = 1  # seconds between looks at whether every worker is still there


class Cluster(DaskWorkers):
    """Dask's workers, which also run passes. Each job keeps to the one thread that Dask gave it."""

    setting = staticmethod(partial(Threads, 1))

    def __init__(self, client: Any) -> None:
        super().__init__(client)
        self._held = dict[tuple[Shard, ...], Any]()

    def expect(self, work: Pass, theta: Floats, shards: Sequence[Shard]) -> Statistics:
        """A pass that loses a worker is begun again, since Dask may wait for that one for ever."""
        with self._talking():
            while True:
                if (seats := self._seats_now()) != self._seats:
                    self._seats, self._held = seats, {}
                total = self._pass(work, theta, shards, seats)
                while set(seats) <= set(self._seats_now()):
                    with suppress(TimeoutError):
                        return copy.deepcopy(total.result(_GLANCE))  # aligned, out of the message

    def _pass(self, work: Pass, theta: Floats, shards: Sequence[Shard], seats: list[str]) -> Any:
        # A block of 2^n shards is a whole branch of the tree, so the sum ignores the block size.
        size = 1 << max(len(shards) // (4 * len(seats)), 1).bit_length() - 1
        blocks = [tuple(shards[first : first + size]) for first in range(0, len(shards), size)]
        question, parts, held = self._share((work, theta)), [], self._held
        for number, block in enumerate(blocks):
            near = {
                "workers": [seats[number * len(seats) // len(blocks)]],
                "allow_other_workers": True,
            }
            if block not in held:
                held[block] = self._submit(partial(_Block, sealed(block)), **near)
            parts.append(self._submit(_expect, question, held[block], **near))
        return tree_sum(parts, partial(self._submit, _add))

    def takes_whole(self, shards: Sequence[Shard], jobs: int) -> bool:
        return is_small(shards)


class _Block:
    """Shards on a worker. They are sealed again if Dask moves them to another."""

    def __init__(self, content: bytes) -> None:
        self.shards = opened(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Block, (sealed(self.shards),)


def _expect(question: bytes, block: _Block) -> Statistics:
    _reuse_freed_memory()
    work, theta = opened(question)
    return Threads(1).expect(work, theta, block.shards)


@cache
def _reuse_freed_memory() -> None:
    """Dask has glibc hand back each freed array, and mapping it again slows a pass by a third."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 128 * 2**20)


def _add(left: Statistics, right: Statistics) -> Statistics:
    return tuple(a + b for a, b in zip(left, right, strict=True))
