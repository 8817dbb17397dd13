"""Rankings and choices larger than memory, in whatever layout of table.

The files' rows are set aside as they are. A sample of whole people settles the reading. The rows
are then shuffled into runs of whole people, and each run is read as a small folder would be, by the
ordinary reader. So no layout knows of streaming, and errors still name a file and a row.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.data import Data, Labels, Source, Tasks
from tastemix.errors import InputError
from tastemix.readers import registry
from tastemix.readers.columns.ids import encode, person_cells
from tastemix.readers.columns.runs import by_run, cuts_of, marks, run_of
from tastemix.readers.framework import ABOUT, UNUSED, Draft, Request
from tastemix.readers.merging import Run, merged
from tastemix.readers.tables import folders
from tastemix.readers.tables.batches import FILE, ROW, Batch, placed, set_aside
from tastemix.readers.tables.evidence import Evidence, collecting
from tastemix.readers.tables.joined import Joined
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.table import Table
from tastemix.store import Store
from tastemix.workers import Parcel, Workers

Reader = Callable[[Origin, Request], Data]
_NARROW = 3  # columns, up to which a run has as many rows as a piece; wider tables get fewer
_LONGEST_TASK = 1_000  # rows on average; a column with fewer values numbers rounds or contests
_SAMPLED = 4  # times fewer rows than a run's settle the reading


@dataclass(eq=False)
class _Tables(Origin):
    """Some rows of every file."""

    tables: list[Table] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.name, self.files, self.path = self.value, [Path(self.value)], None

    def pieces(self) -> Iterator[Table]:
        return (table.working_copy() for table in self.tables)


def suits(origin: Origin, request: Request) -> bool:
    """Whether the source is large, and made of tables. A CSV may be VoteKit's, or a BLT."""
    if not (origin.is_large and all(map(folders.is_plain_table, origin.paths))):
        return False
    opening = origin.opening()
    return not (opening and registry.detect(opening, request))


def read(origin: Origin, request: Request, reader: Reader) -> Data | None:
    """The data on disk, or None if rows belong together with no column to say so.

    `reader` reads tables that fit in memory.
    """
    with Store(request.given.get("store")) as store, store.beside() as parts:
        return _read(origin, request, reader, store, parts)


def _read(
    origin: Origin, request: Request, reader: Reader, store: Store, parts: Store
) -> Data | None:
    """Raw rows wait in `store`, and the runs that are read from them in `parts`."""
    workers = origin.workers
    jobs = enumerate(folders.in_jobs(origin.located))
    found = list(workers.map(partial(set_aside, store, origin.options), jobs))
    batches = placed([batch for some, _ in found for batch in some])
    if not batches:
        raise InputError(f"The files in {origin.name} have no rows below their headers.")
    widest = max(batches, key=lambda batch: batch.shell.frame.width)
    rows = max(folders.ROWS * _NARROW // max(widest.shell.frame.width, _NARROW), 1)
    source = _Source(origin.name, request, reader, store, batches, rows)
    source = _keyed(source, workers.call(source.likely_key, widest), workers)
    assert source.sample is not None
    if not source.sample.separable:
        return None
    origin.preview = source.sample.preview
    runs, like = _read_runs(source, parts, workers)
    store.discard()  # before the runs are joined, which takes as much room again
    notes = [*origin.notes, *(note for _, said in found for note in said)]
    like = replace(like, source=replace(like.source, name=origin.name))
    return merged(runs, like, not source.key, notes, workers)


class _Sample(NamedTuple):
    like: Tasks  # with no people
    key: str | None  # the column that turned out to name them
    separable: bool  # whether there is one, or else about a person for each row
    lists_none: bool  # whether "none" has rows of its own
    preview: Table | None
    lacks: InputError | None  # what it says of a `base` or `holdout` that it was read without


@dataclass(frozen=True)
class _Source:
    """The rows that wait, and how they are dealt into runs and read."""

    name: str
    request: Request
    reader: Reader
    store: Store
    batches: list[Batch]
    rows: int  # in a run
    key: str | None = None  # the column of people. With none, each row is a person
    cuts: pl.Series = field(default_factory=pl.Series)
    sample: _Sample | None = None
    sampled: tuple[int, ...] = ()  # runs that are in the sample whole
    widened: int = 1  # times the usual share of people, if that held nobody

    @property
    def size(self) -> int:
        return sum(batch.size for batch in self.batches if not batch.aside)

    @property
    def runs(self) -> int:
        return len(self.cuts) + 1 if self.key else -(-self.size // self.rows)

    @property
    def share(self) -> float:
        """The share of people in the sample."""
        return min(self.widened * self.rows / _SAMPLED / self.size, 1)

    def likely_key(self, batch: Batch) -> str | None:
        """The column of people by its heading, or else that of tasks if each may be a person."""
        table = replace(batch.shell, frame=self.store.read(batch.key).drop(FILE, ROW), _cells={})
        draft = Draft(table, self.request)
        if (person := draft.usual("person")) or not (task := draft.usual("task")):
            return person
        return task if table.frame[task].n_unique() * _LONGEST_TASK > len(table) else None

    def draw(self, batch: Batch) -> pl.DataFrame | None:
        """Keep a batch's part of the sample: by a hash of ids, so that people come whole."""
        frame, part = self.store.read(batch.key), self.share
        if found := self._people(batch, frame):
            ids, person = found
            hashes = ids.values.cast(pl.String).hash().to_numpy()
            taken = np.append(hashes / 2**64 < part, False)[person]
            counts = np.bincount(person + 1, minlength=len(ids) + 1)[1:]
        else:
            taken = np.random.default_rng(batch.first).random(len(frame)) < part * (not self.key)
        if self.sampled:
            taken |= np.isin(self._run_of_rows(batch, frame), self.sampled)
        self.store.write(f"{batch.key}.sample", frame.filter(taken))
        return marks(ids.values, counts) if found and len(ids) else None

    def settle(self, name: str) -> _Sample | None:
        """Read the sample as a user's own small folder would be read. None if it is too small."""
        frames = [self.store.read(f"{batch.key}.sample") for batch in self.batches]
        if not any(map(len, frames)):  # a few people with very many rows
            if self.share < 1:
                return None
            frames[0] = self.store.read(self.batches[0].key)
        origin, request, lacks = self._origin(name, dict(enumerate(frames))), self.request, None
        try:
            data = self.reader(origin, request)
        except InputError as error:  # a run may yet have the level or the task, and join the sample
            given = {k: v for k, v in request.given.items() if k not in ("base", "holdout")}
            if len(given) == len(request.given):
                raise
            data, lacks = self.reader(origin, replace(request, given=given)), error
        assert isinstance(data, Tasks)
        key = next((c for c in data.source.reading["roles"] if c == data.people.values.name), None)
        separable = bool(key) or 2 * len(data.people) > sum(map(len, frames))
        listed = _lists_none(frames, data.source)
        return _Sample(
            data.take(np.zeros(0, np.int64)), key, separable, listed, origin.preview, lacks
        )

    def deal(self, batch: Batch) -> Iterator[tuple[int, Parcel]]:
        """Each run's share of a batch's rows."""
        if batch.aside:
            return
        frame = self.store.read(batch.key)
        bounds, order = by_run(self._run_of_rows(batch, frame), self.runs)
        for at in np.flatnonzero(np.diff(bounds)).tolist():
            yield at, {"rows": frame[order[bounds[at] : bounds[at + 1]]]}

    def gather(self, parts: Store, run: int, parcels: dict[int, Parcel]) -> Run | None:
        """A run that reads otherwise than the sample did is read as a model reads a later file."""
        if not parcels:
            return None
        assert self.sample is not None
        frames = {at: parcel["rows"] for at, parcel in parcels.items()}
        usual, request = self.sample.like.source, self.request
        if self.sample.lists_none and not _lists_none(frames.values(), usual):
            request = replace(request, given={**request.given, "none": ""})  # it was not on offer
        try:
            data, evidence = self._read_run(frames, request)
        except InputError:
            data = None
        missed = set() if data is None else _found(data.source) - _found(usual)
        if later := data is None or _meaning(data.source) != _meaning(usual):
            remembered = {**(request.remembered or {}), **usual.options}
            remembered["layout"] = usual.reading["layout"]
            request = replace(request, remembered=remembered)
            data, evidence = self._read_run(frames, request)
        assert isinstance(data, Tasks)
        return Run.of(data, later, missed, evidence, parts, str(run))

    def _read_run(self, frames: dict[int, pl.DataFrame], request: Request) -> tuple[Data, Evidence]:
        with collecting() as evidence:
            return self.reader(self._origin(self.name, frames), request), evidence

    def _run_of_rows(self, batch: Batch, frame: pl.DataFrame) -> Ints:
        """Rows that name nobody go to the first run, whose reader drops or refuses them."""
        if found := self._people(batch, frame):
            run: Ints = np.append(run_of(found[0].values, self.cuts), np.int32(0))[found[1]]
            return run
        return (batch.first + np.arange(len(frame))) * self.runs // self.size * (not self.key)

    def _people(self, batch: Batch, frame: pl.DataFrame) -> tuple[Labels, Ints] | None:
        if not self.key or not (found := batch.shell.matches(self.key)):
            return None
        table = Joined.of(batch.tables(frame[[found[0], FILE, ROW]]), self.name)
        return encode(table, person_cells(table, found[0]))

    def _origin(self, name: str, frames: dict[int, pl.DataFrame]) -> Origin:
        tables = []
        for number, batch in enumerate(self.batches):
            frame = self.store.read(batch.key) if batch.aside else frames.get(number)
            tables += batch.tables(frame)
        return _Tables(name, tables=tables)


def _keyed(source: _Source, guess: str | None, workers: Workers) -> _Source:
    """Sample by the column that looks like people's. If the reader finds another, start again."""
    for _ in range(2):
        source = replace(source, key=guess)
        sample, few = _sampled(source, workers)
        if sample.key in (source.key, None):
            break
        guess = sample.key
    cuts = cuts_of(few, source.rows) if few else source.cuts
    return replace(source, key=sample.key, cuts=cuts, sample=sample)


def _sampled(source: _Source, workers: Workers) -> tuple[_Sample, list[pl.DataFrame]]:
    """The reading of a sample, and each batch's `marks`."""
    few = [some for some in workers.map(source.draw, source.batches) if some is not None]
    if sample := workers.call(source.settle, f"a sample of {source.name}"):
        return sample, few
    return _sampled(replace(source, widened=2 * source.widened), workers)


def _read_runs(source: _Source, parts: Store, workers: Workers) -> tuple[list[Run], Tasks]:
    """The runs, and the sample that they were read like.

    A few people may be alone in having a promotion, a "none" or a short ballot. A run that finds
    more than the sample did joins the sample. If that changes the reading, all are read again.
    """
    while True:
        assert source.sample is not None
        like, gather = source.sample.like, partial(source.gather, parts)
        runs = workers.shuffle(source.deal, source.batches, gather, source.runs, source.store)
        odd = {name: at for at, run in enumerate(runs) if run for name in run.missed}
        if more := sorted({*odd.values()} - {*source.sampled}):
            source = replace(source, sampled=(*source.sampled, *more))
            source = replace(source, sample=(wider := _sampled(source, workers)[0]))
            if _found(wider.like.source) > _found(like.source):
                continue
        assert source.sample is not None
        if source.sample.lacks:
            raise source.sample.lacks
        return list(filter(None, runs)), like


def _lists_none(frames: Iterable[pl.DataFrame], source: Source) -> bool:
    """Whether the item "none" has a row. Where it has not, none="none" adds one to every task."""
    if source.options.get("none") != "none":
        return False
    item = squash(source.options.get("item"))
    columns = (column for frame in frames for column in frame if squash(column.name) == item)
    return any(squash(value) == "none" for column in columns for value in column.unique())


def _meaning(source: Source) -> object:
    """A reading, apart from which columns were found to describe people."""
    return source.options, source.reading["layout"], _used(source)


def _found(source: Source) -> set[str]:
    """The columns that a reading uses, and the options that it sets."""
    return {*_used(source), *source.options}


def _used(source: Source) -> dict[str, str]:
    return {c: role for c, role in source.reading["roles"].items() if role not in (ABOUT, UNUSED)}
