"""Threads that share jobs, and the jobs within those jobs (Blumofe and Leiserson 1999).

A thread that would wait for a result runs a job on which that result depends. So nested work uses
every thread and no more, and a pass does not wait for a sleeping thread to wake.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Condition
from typing import Any, TypeVar

Result = TypeVar("Result")
_lineage = ContextVar[tuple[object, ...]]("lineage", default=())


@dataclass(eq=False)
class _Job:
    run: Callable[[], Any]
    lineage: tuple[object, ...]  # the batch that it is in, after those that this batch is within
    outcome: Future[Any] = field(default_factory=Future)


class Team:
    """Whichever thread calls, and some helpers. These start on first need, with `start`."""

    def __init__(self, helpers: int, start: Callable[[], object]) -> None:
        self._helpers = ThreadPoolExecutor(helpers, "tastemix", start)
        self._offered, self._changed = list[_Job](), Condition()

    def results(self, calls: Iterable[Callable[[], Result]], ahead: int) -> Iterator[Result]:
        """In order, with up to `ahead` calls begun. The calling thread makes the first itself."""
        queue, lineage = deque[_Job](), (*_lineage.get(), batch := object())
        own = None
        try:
            for number, call in enumerate(calls):
                queue.append(job := _Job(call, lineage))
                if number:
                    self._offer(job)
                else:
                    own = job
                if len(queue) > ahead:
                    yield self._result(queue.popleft(), own)
            while queue:
                yield self._result(queue.popleft(), own)
        finally:
            with self._changed:
                self._offered[:] = [job for job in self._offered if job.lineage[-1] is not batch]

    def _offer(self, job: _Job) -> None:
        with self._changed:
            self._offered.append(job)
            self._changed.notify_all()
        self._helpers.submit(self._help)

    def _help(self) -> None:
        with self._changed:
            job = self._take(self._offered)
        if job:
            self._run(job)

    def _result(self, wanted: _Job, own: _Job | None) -> Any:
        if wanted is own:
            self._run(wanted)
        while not wanted.outcome.done():
            with self._changed:
                job = self._take(one for one in self._offered if wanted.lineage[-1] in one.lineage)
                if not job and not wanted.outcome.done():
                    self._changed.wait()
            if job:
                self._run(job)
        outcome, wanted.outcome = wanted.outcome, Future()  # which frees the result with its user
        return outcome.result()

    def _take(self, jobs: Iterable[_Job]) -> _Job | None:
        if job := next(iter(jobs), None):
            self._offered.remove(job)
        return job

    def _run(self, job: _Job) -> None:
        """An error waits for its turn, as a result does. Ctrl-C does not."""
        outer = _lineage.set(job.lineage)
        try:
            job.outcome.set_result(job.run())
        except BaseException as error:
            job.outcome.set_exception(error)
            if not isinstance(error, Exception):
                raise
        finally:
            _lineage.reset(outer)
            with self._changed:
                self._changed.notify_all()
