"""BLAS on one thread: its own would compete with ours, and would change sums with their number.

OpenBLAS has one limit for the whole process. So among fits that overlap, on a program's own
threads, only the last to end may put it back.
"""

import os
from functools import cache
from threading import RLock
from typing import Any

from threadpoolctl import ThreadpoolController


class _Limit:
    def __init__(self) -> None:
        self._holders = 0
        self._first: Any = None  # the limiter that knows the program's own setting
        self.renew_lock()

    def renew_lock(self) -> None:
        self._lock = RLock()  # reentrant, as the collector may close a generator that holds it

    def hold(self) -> None:
        """Keep BLAS to one thread, until `release`."""
        with self._lock:
            if any(library.num_threads != 1 for library in _libraries().lib_controllers):
                limiter = _libraries().limit(limits=1)
                self._first = self._first or limiter
                _let_other_threads_set_it()
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders and (limiter := self._first):
                self._first = None
                limiter.restore_original_limits()
                _let_other_threads_set_it()


def _let_other_threads_set_it() -> None:
    """Once a thread has set a limit, threadpoolctl 3.8 ignores the rest until it ends a block."""
    with _libraries().limit(limits=None):
        pass


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


ONE_THREAD = _Limit()

if hasattr(os, "register_at_fork"):  # another of the parent's threads may have held the lock
    os.register_at_fork(after_in_child=ONE_THREAD.renew_lock)
