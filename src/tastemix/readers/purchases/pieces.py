"""The first step with a large log: each job cleans its files' lines, and sets them aside."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints
from tastemix.errors import AmbiguousError, InputError
from tastemix.messages import Notice, Option
from tastemix.readers.columns.runs import marks
from tastemix.readers.framework import Reading, Request
from tastemix.readers.purchases import logs, orders
from tastemix.readers.tables import folders
from tastemix.readers.tables.evidence import Evidence, collecting
from tastemix.readers.tables.joined import Joined, in_batches
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.notices import summed
from tastemix.readers.tables.table import Table, trimmed
from tastemix.readers.tables.values import missing
from tastemix.store import Store, detached


class Log(NamedTuple):
    """How to get tables from a log's files."""

    request: Request
    options: Mapping[str, Any]  # those that say how bytes become cells
    shop: bool  # whether the files may be a shop's tables of orders and of lines

    def tables(self, files: list[folders.File], notes: list[Notice]) -> Iterator[Table]:
        request = self.request
        batches = in_batches(folders.pieces(files, self.options, notes))
        tables = (Joined.of(batch, batch[0].name) if batch[1:] else batch[0] for batch in batches)
        if "orders" in request.given:
            side = side_table(request.given["orders"])
            yield from (orders.with_orders(table, side, request) for table in tables)
        elif self.shop and (
            table := orders.paired(folders.pieces(files, self.options, notes), request)
        ):
            yield table
        else:
            yield from tables


class Piece(NamedTuple):
    """A table's "lines", "people", "items" and any labels, which wait in a store under its key."""

    key: str
    name: str
    typed: bool
    lines: pl.DataFrame | None  # empty, to show the columns; None if it has only people
    people: pl.DataFrame  # the same. With `id`, `lines`, `weight`, and columns such as ".age"
    labels: list[str]
    size: int
    marks: pl.DataFrame
    earliest: pl.Series | None  # its first time, if it has any
    timed: bool  # whether it has a column for times, though that may be empty
    evidence: Evidence


class Job(NamedTuple):
    """Some files, and what reading the others has shown about them."""

    number: int
    files: list[folders.File]
    dates: str | None  # the order of day and month, which one piece may leave open
    last: pl.DataFrame | None = None  # of the job before, if an order runs on from there


@dataclass
class Cleaned:
    """What came of a job. Its `error` may yet be settled by another."""

    dates: str | None
    pieces: list[Piece] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list)
    first: pl.DataFrame | None = None  # its first row, and its last, for `orders.carry_over`
    last: pl.DataFrame = field(default_factory=pl.DataFrame)
    error: InputError | None = None


def clean(log: Log, reading: Reading, store: Store, job: Job) -> Cleaned:
    """Read a job's tables as the log's first was read, as far as they have its columns."""
    done = Cleaned(job.dates, last=pl.DataFrame() if job.last is None else job.last)
    remembered = {name: value for name, value in reading.options.items() if name != "roles"}
    tables = log.tables(job.files, done.notes)
    try:
        for number, table in enumerate(tables):
            if not number:
                done.first = detached(table.frame.head(1))
            orders.carry_over(done.last, table, reading)
            given = {**log.request.given, **({"dates": done.dates} if done.dates else {})}
            request = replace(log.request, given=given, remembered=remembered)
            its = next(logs.detect(table, request)) if job.number or number else reading
            if (dates := its.options.get("dates")) and done.dates not in (None, dates):
                raise InputError(
                    f"{table.name} has {dates} dates, and the rest of the log was read as "
                    f"{done.dates}. Write them all like 2024-03-31 or, if all are {dates}, give ",
                    *(Option("dates", dates), "."),
                )
            done.dates = dates or done.dates
            _set_aside(table, its, store, f"{job.number}.{number}", done)
    except InputError as error:
        done.error = error
        if isinstance(error, AmbiguousError) and error.option == "dates" and not done.dates:
            done.dates = order_of_dates(tables, replace(log.request, remembered=remembered))
    done.notes = summed(done.notes)
    return done


def order_of_dates(tables: Iterator[Table], request: Request) -> str | None:
    """Dates with two readings in one piece may have only one in another."""
    for table in tables:
        with suppress(AmbiguousError):
            if order := next(logs.detect(table, request)).options.get("dates"):
                return str(order)
    return None


def runs_on(before: Cleaned, after: Cleaned, reading: Reading) -> bool:
    """Whether a job's first row needs cells from the last row of the one before."""
    if after.first is None:
        return False
    orders.carry_over(before.last, table := Table(after.first, ""), reading)
    return table.frame is not after.first


def _set_aside(table: Table, reading: Reading, store: Store, key: str, done: Cleaned) -> None:
    table.code(reading.columns(*logs.CODED))
    filled = orders.fill_down(table, reading)
    filled += [column for column in done.last.columns if column in table.frame]
    of_order = reading.columns("order", "person", "time") if reading.column("order") else []
    last = table.frame.tail(1).select(dict.fromkeys(of_order + filled).keys())
    done.last = pl.DataFrame(last.rows(), last.schema, orient="row")  # which holds no other row
    with collecting() as evidence:
        lines, about = logs.clean_lines(table, reading, whole=False)
    done.notes += table.notes
    if not len(ids := about["people"].values):
        return
    counts = np.bincount(lines.person, minlength=len(ids))
    people = pl.DataFrame({"id": ids, "lines": counts, "weight": about["weight"]})
    if about["columns"] is not None:
        people = people.hstack(about["columns"].select(pl.all().name.prefix(".")))
        latest = np.full(len(ids), -np.inf)
        if lines.time and len(lines.item):
            np.maximum.at(latest, lines.person, lines.time.each().astype(np.float64))
        people = people.with_columns(latest=latest)
    tables, earliest = {"people": people}, None
    labels = logs.names(table, reading, lines) if len(lines.item) else {}
    if len(lines.item):
        arrays: dict[str, Any] = {"person": lines.person, "item": lines.item}
        coded = {"quantity": lines.quantity, "time": lines.time}
        arrays |= {name: column.each() for name, column in coded.items() if column}
        arrays |= {} if lines.amount is None else {"amount": lines.amount}
        if column := reading.options.get("order"):
            arrays["order"] = order_keys(table.frame[column], key)
        if lines.time:  # a line without one gets the earliest of the whole log
            time = pl.Series(arrays["time"])
            earliest = pl.Series([time.min()], dtype=time.dtype)
            arrays["time"] = time.set(pl.Series(missing(table, reading["time"])), None)
        sold = np.bincount(lines.item, minlength=len(lines.items))
        items = pl.DataFrame({"id": lines.items.values, "lines": sold})
        tables |= {"lines": pl.DataFrame(arrays), "items": items, **labels}
    for name, frame in tables.items():
        store.write(f"{key}.{name}", frame)
    shown = tables["lines"].clear() if "lines" in tables else None
    size, few = len(lines.item), marks(ids, counts + 1)
    facts = size, few, earliest, bool(reading.column("time")), evidence
    done.pieces.append(
        Piece(key, table.name, table.typed, shown, people.clear(), [*labels], *facts)
    )


def order_keys(ids: pl.Series, piece: str) -> Ints:
    """A number that is the same for an order in every piece: its own, or a hash of its id."""
    if ids.dtype.is_signed_integer() and not ids.has_nulls():
        return ids.cast(pl.Int64).to_numpy()
    text = trimmed(ids).cast(pl.String).str.replace(r"\.0$", "")
    alone = f"\0{piece}:" + pl.int_range(len(ids), eager=True).cast(pl.String)
    hashed = text.fill_null(alone).hash().reinterpret(signed=True)
    return text.cast(pl.Int64, strict=False).fill_null(hashed).to_numpy()
