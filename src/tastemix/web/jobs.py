"""Calls into `web.work`, made in other processes and remembered by their arguments."""

import asyncio
import multiprocessing
import secrets
import time
from concurrent.futures import Future
from pathlib import Path
from threading import Lock, Semaphore, Thread
from typing import Any

from tastemix.web import worker
from tastemix.web.recipes import Problem

_AT_ONCE = 4  # so that a fit, a download and two tabs need not wait for each other
_KEPT_IDLE = 2  # each holds its last data in memory
_CANCELLED = Problem(("You stopped this before it was done. Nothing else was lost.",))
_DIED = Problem(
    ("The work ended suddenly, most often for lack of memory. Close other programs and try again.",)
)


class Worker:
    """A process that has the library loaded."""

    def __init__(self, folder: Path) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit the server's threads
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=worker.serve, args=(theirs, folder), daemon=True)
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Job:
    """One call. Once `done`, it has a `value` or a `problem`, and the notices that it gave."""

    def __init__(self, call: tuple[Any, ...]) -> None:
        self.id, self.call, self.status = secrets.token_hex(8), call, ""
        self.outcome = worker.Outcome()
        self.cancelled = False
        self.worker: Worker | None = None
        self._began = time.monotonic()
        self._ended: Future[None] = Future()

    @property
    def done(self) -> bool:
        return self._ended.done()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._began)

    def finish(self, outcome: worker.Outcome) -> None:
        if not self.done:
            self.outcome, self.worker = outcome, None
            self._ended.set_result(None)

    async def wait(self, seconds: float | None) -> bool:
        """Whether it is done after at most this long."""
        if not self.done:
            await asyncio.wait([asyncio.wrap_future(self._ended)], timeout=seconds)
        return self.done


class Jobs:
    """The workers, and every job that they were given."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock, self._turns = folder, Lock(), Semaphore(_AT_ONCE)
        self._idle = [Worker(folder)]  # which loads the library while the user looks for a file
        self._by_call: dict[str, Job] = {}
        self.by_id: dict[str, Job] = {}

    def get(self, function: str, *arguments: Any) -> Job:
        """The job that calls a function of `web.work`, such as "reading.read", begun if new."""
        call = (function, *arguments)
        if (job := self._by_call.get(repr(call))) is None:
            job = Job(call)
            self._by_call[repr(call)] = self.by_id[job.id] = job
            Thread(target=self._run, args=(job,), daemon=True).start()
        return job

    def forget(self, job: Job) -> None:
        """Let the same call be made again."""
        if job.done and self._by_call.get(repr(job.call)) is job:
            del self._by_call[repr(job.call)]

    def cancel(self, job: Job) -> None:
        """Kill its process, as a compiled kernel heeds nothing less."""
        with self._lock:
            if job.done:
                return
            job.cancelled = True
            if job.worker:
                job.worker.process.kill()
            job.finish(worker.Outcome(problem=_CANCELLED))

    def close(self) -> None:
        for job in list(self.by_id.values()):
            self.cancel(job)
        while self._idle:
            self._idle.pop().end()

    def _run(self, job: Job) -> None:
        with self._turns:
            outcome, mine = worker.Outcome(problem=_DIED), None
            try:
                with self._lock:
                    if job.done:
                        return
                    mine = job.worker = self._free_worker()
                mine.pipe.send(job.call)
                while isinstance(message := mine.pipe.recv(), str):
                    job.status = message
                outcome = message
            except (EOFError, OSError):
                pass
            with self._lock:
                job.finish(outcome)
                sound = outcome.problem is not _DIED and not job.cancelled
                if mine and sound:
                    self._idle.append(mine)  # to be taken first, as it has the data at hand
                    mine = self._idle.pop(0) if len(self._idle) > _KEPT_IDLE else None
            if mine:
                mine.end()

    def _free_worker(self) -> Worker:
        self._idle = [idle for idle in self._idle if idle.process.is_alive()]
        return self._idle.pop() if self._idle else Worker(self._folder)
