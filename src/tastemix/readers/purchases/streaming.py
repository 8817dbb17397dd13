"""A log in many files, or larger than memory, as `Purchases`, by an external sort.

Jobs clean their own files side by side (`pieces`). The lines are then shuffled into runs of whole
people (`settling`). The steps are the same whether this process takes them or Dask's workers do.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from tastemix.data import Purchases
from tastemix.data.parts import in_memory
from tastemix.errors import AmbiguousError, InputError
from tastemix.messages import Notice
from tastemix.readers.framework import UNUSED, Draft, Layout, Reading, Request
from tastemix.readers.purchases import baskets, logs, orders
from tastemix.readers.purchases.pieces import Cleaned, Job, Log, clean, order_of_dates, runs_on
from tastemix.readers.purchases.settling import settled
from tastemix.readers.tables import folders
from tastemix.readers.tables.notices import summed
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.table import Table
from tastemix.store import Store
from tastemix.workers import Workers

Jobs = list[list[folders.File]]


class _Opening(NamedTuple):
    reading: Reading
    table: Table  # the first piece if there is no other, and else its first rows
    whole: bool
    notes: list[Notice]


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    """The reading of the first piece, if the files are a log."""
    if not (origin.files or origin.is_large):
        return
    log = Log(request, origin.options, "orders" not in request.given and orders.are_a_shop(origin))
    jobs = [origin.located] if log.shop else folders.in_jobs(origin.located)
    if opening := origin.workers.call(partial(_opened, log, origin.is_large), jobs):
        origin.show(opening.table)
        reading = opening.reading
        roles = dict.fromkeys(opening.table.columns, UNUSED) | dict(reading.roles)
        yield replace(reading, roles=roles, details={"log": log, "jobs": jobs, "opening": opening})


def _opened(log: Log, large: bool, jobs: Jobs) -> _Opening | None:
    request, notes = log.request, list[Notice]()
    tables = chain.from_iterable(log.tables(files, notes) for files in jobs)
    first = next(tables, None)
    if first is None or not Draft(first, request).usual("item"):
        return None
    listed = chain(baskets.detect_cell(first, request), baskets.detect_columns(first, request))
    if "layout" not in request.given and any(listed):
        return None
    try:
        reading = next(logs.detect(first, request))
    except AmbiguousError as question:
        if question.option != "dates" or not (order := order_of_dates(tables, request)):
            raise
        told = replace(request, given={**request.given, "dates": order})
        reading, whole = next(logs.detect(first, told)), False
    else:
        whole = not large and len(jobs) == 1 and next(tables, None) is None
    return _Opening(reading, first if whole else first.head(20), whole, notes)


def build(origin: Origin, reading: Reading) -> Purchases:
    """The lines stay on disk if they are many, or if a store or a client was given."""
    log, opening, workers = reading.details["log"], reading.details["opening"], origin.workers
    if opening.whole:
        data = logs.build(opening.table, opening.reading)
        origin.notes += opening.notes + opening.table.notes
        return data
    with Store(log.request.given.get("store")) as waiting:
        work = partial(clean, log, opening.reading, waiting)
        done = _cleaned(work, reading.details["jobs"], opening.reading, workers)
        pieces = [piece for job in done for piece in job.pieces]
        origin.notes += [note for job in done for note in job.notes]
        if not (lines := sum(piece.size for piece in pieces)):
            notes = " ".join(summed(origin.notes))
            raise InputError(f"There are no purchases to read in {origin.name}. {notes}")
        data = settled(pieces, waiting, opening.reading, workers, origin.notes)
    few = lines <= folders.LARGE * folders.ROWS
    return in_memory(data) if few and not origin.stays else data


LAYOUT = Layout("log", detect, build, takes="origin")


def _cleaned(work: Any, files: Jobs, reading: Reading, workers: Workers) -> list[Cleaned]:
    """Do every job, and then again the few that needed something from another.

    That is how to read dates, or the customer of an order cut between two files.
    """
    known = reading.options.get("dates")
    jobs, done = [Job(number, some, known) for number, some in enumerate(files)], {}
    waiting = list(jobs)
    while waiting:
        for job, result in zip(waiting, workers.map(work, waiting), strict=True):
            jobs[job.number], done[job.number] = job, result
            known = known or result.dates
            if result.error and not _may_be_settled(job, result, done, reading):
                raise result.error
        waiting = []
        for job in jobs:
            own, before = done[job.number], _before(job, done)
            last = before.last if before and runs_on(before, own, reading) else None
            moved = last is not None and (job.last is None or not job.last.equals(last))
            if moved or ((own.dates not in (None, known) or own.error) and job.dates != known):
                waiting.append(job._replace(dates=known, last=last))
    for result in done.values():
        if result.error:
            raise result.error
    return list(done.values())


def _before(job: Job, done: dict[int, Cleaned]) -> Cleaned | None:
    """The nearest earlier job that had any rows."""
    earlier = (done[number] for number in reversed(range(job.number)))
    return next((result for result in earlier if result.first is not None), None)


def _may_be_settled(job: Job, result: Cleaned, done: dict[int, Cleaned], reading: Reading) -> bool:
    """Any other error is raised at once, and not after the rest of a long log."""
    before = _before(job, done)
    if job.last is None and before and runs_on(before, result, reading):
        return True
    return isinstance(result.error, AmbiguousError) and result.error.option == "dates"
