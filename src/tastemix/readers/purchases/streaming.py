"""A log in many files, or larger than memory, as `Purchases`, by an external sort.

Pieces of the log are cleaned and set aside. Once everybody is known, the lines are dealt into runs
of whole people, and each run is then sorted, and its returns settled, as a small log would be.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of
from tastemix.data import Labels, Purchases
from tastemix.errors import AmbiguousError, InputError
from tastemix.messages import Notice
from tastemix.readers.columns.ids import encode_items
from tastemix.readers.columns.sorting import sort_keys
from tastemix.readers.framework import UNUSED, Draft, Layout, Reading, Request
from tastemix.readers.purchases import baskets, logs, orders
from tastemix.readers.purchases.lines import Coded, Lines
from tastemix.readers.purchases.pieces import Log, Spans
from tastemix.readers.tables import folders
from tastemix.readers.tables.joined import Joined
from tastemix.readers.tables.load import side_table
from tastemix.readers.tables.notices import summed
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.table import Cells, Table
from tastemix.store import Span, Store

_SETTLED = ("dates", "decimal")  # what one piece may leave open and another settle


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    """The reading of the first piece, if the files are a log."""
    if not origin.files and not (
        origin.path and folders.is_large(origin.path, "store" in request.given)
    ):
        return
    tables = _batches(origin, request)
    first = next(tables, None)
    if first is None or not Draft(first, request).usual("item"):
        return
    listed = chain(baskets.detect_cell(first, request), baskets.detect_columns(first, request))
    if "layout" not in request.given and any(listed):
        return
    origin.show(first)
    try:
        reading = next(logs.detect(first, request))
    except AmbiguousError as question:
        if question.option != "dates":
            raise
        reading = _settled_later(origin, request, first, question)
    roles = dict.fromkeys(first.columns, UNUSED) | dict(reading.roles)
    details = {"first": reading, "tables": chain([first], tables), "request": request}
    yield replace(reading, roles=roles, details=details)


def _settled_later(origin: Origin, request: Request, first: Table, asked: Exception) -> Reading:
    """Dates with two readings in the first piece may have only one in another."""
    for table in _batches(origin, request):
        try:
            if order := next(logs.detect(table, request)).options.get("dates"):
                return next(
                    logs.detect(first, replace(request, given={**request.given, "dates": order}))
                )
        except AmbiguousError:
            continue
    raise asked


def _batches(origin: Origin, request: Request) -> Iterator[Table]:
    """The pieces, with small neighbours of one layout joined, as each costs a fixed time."""
    if "orders" in request.given:
        side = side_table(request.given["orders"])
        yield from (orders.with_orders(table, side, request) for table in _joined(origin))
    elif orders.are_a_shop(origin) and (table := orders.paired(origin.pieces(), request)):
        yield table
    else:
        yield from _joined(origin)


def _joined(origin: Origin) -> Iterator[Table]:
    def form(table: Table) -> object:
        return table.frame.schema if table.typed else table.columns, table.separator

    batch: list[Table] = []
    rows = 0
    for table in origin.pieces():
        if batch and (form(table) != form(batch[0]) or rows + len(table) > folders.ROWS):
            yield Joined.of(batch, batch[0].name) if batch[1:] else batch[0]
            batch, rows = [], 0
        batch.append(table)
        rows += len(table)
    if batch:
        yield Joined.of(batch, batch[0].name) if batch[1:] else batch[0]


def build(origin: Origin, reading: Reading) -> Purchases:
    """The lines stay on disk if they are many, or if `store` was given."""
    request, tables = reading.details["request"], reading.details["tables"]
    parent, first, second = request.given.get("store"), next(tables), next(tables, None)
    if second is None and parent is None:
        data = logs.build(first, reading.details["first"])
        origin.notes += first.notes
        return data
    log = Log(Store(parent), origin.notes)
    log.add(first, reading.details["first"])
    # The other pieces are read as the first was, as far as they have its columns.
    given = {**request.given, **{k: reading.options[k] for k in _SETTLED if k in reading.options}}
    remembered = {name: value for name, value in reading.options.items() if name != "roles"}
    request = replace(request, given=given, remembered=remembered)
    tables = chain([] if second is None else [second], tables)
    del first, second
    for table in tables:
        orders.carry_over(log.last, table, reading)
        its = next(logs.detect(table, request))
        given |= {name: its.options[name] for name in _SETTLED if name in its.options}
        log.add(table, its)
    return _sorted(log, origin.name, reading.options["count"] == "units", parent)


LAYOUT = Layout("log", detect, build, takes="origin")


def _sorted(log: Log, name: str, units: bool, parent: Any) -> Purchases:
    if not log.pieces:
        raise InputError(f"There are no purchases to read in {name}. {' '.join(summed(log.notes))}")
    people, spellings = log.people.total(), log.items.total()
    # A spelling's share of these rows is its share of the lines, which decides how variants merge.
    rows = np.ceil(spellings["lines"].to_numpy() * min(folders.ROWS / people["lines"].sum(), 1))
    starts = bounds_of(rows.astype(np.int64))
    codes = np.repeat(np.arange(len(spellings), dtype=np.int32), np.diff(starts))
    table = Table(pl.DataFrame(), name, log.typed, notes=log.notes)
    items, item = encode_items(table, Cells(spellings["id"], codes))
    reach = bounds_of(people["lines"].to_numpy())
    cuts = np.unique(reach.searchsorted(np.arange(0, reach[-1], folders.ROWS)))
    cuts = np.append(cuts[reach[cuts] < reach[-1]], len(people))
    runs = _deal(log, people["id"], spellings["id"], item[starts[:-1]], cuts)

    fields = _settle(runs, cuts, items, units, log.notes, Store(parent))
    if parent is None and reach[-1] <= folders.LARGE * folders.ROWS:
        fields |= {name: np.array(v) for name, v in fields.items() if isinstance(v, np.ndarray)}
        fields["store"] = None
    columns = people.select(pl.selectors.starts_with(".")).rename(lambda name: name[1:])
    return Purchases(
        people=Labels(people["id"]),
        weight=people["weight"].to_numpy(writable=True),
        columns=columns if columns.width else None,
        catalogue=logs.catalogue({r: pl.concat(f) for r, f in log.names.items()}, fields["items"]),
        **fields,
    )


def _deal(log: Log, people: pl.Series, spellings: pl.Series, item: Ints, cuts: Ints) -> list[Spans]:
    """For each run of people, its lines from every piece, under everybody's codes."""
    runs: list[Spans] = [{} for _ in cuts[1:]]
    everywhere = set.intersection(*map(set, log.pieces))
    counted = any("quantity" in piece for piece in log.pieces)
    for number, piece in enumerate(log.pieces):
        arrays = {n: _taken(span) for n, span in piece.items() if n in {*everywhere, "quantity"}}
        if counted and "quantity" not in piece:
            arrays["quantity"] = np.ones(len(arrays["item"]))
        person = log.positions(number, "people", people)
        run = (cuts.searchsorted(person, "right") - 1).astype(np.int32)[arrays["person"]]
        arrays["person"] = person[arrays["person"]]
        arrays["item"] = item[log.positions(number, "items", spellings)][arrays["item"]]
        bounds, order = sort_keys(run, np.arange(len(run), dtype=np.int32), groups=len(runs))
        for at in np.flatnonzero(np.diff(bounds)):
            lines = order[bounds[at] : bounds[at + 1]]
            runs[at] = {n: log.scratch.append(f"run{at}.{n}", a[lines]) for n, a in arrays.items()}
    return runs


def _taken(last: Span) -> Any:
    """The whole file that ends with this span, which leaves the disk."""
    array = last._replace(start=0).read()
    last.path.unlink()
    return array


def _settle(
    runs: list[Spans], cuts: Ints, items: Labels, units: bool, notes: list[Notice], store: Store
) -> dict[str, Any]:
    """The fields of `Purchases` that describe its lines, mapped from `store`."""
    sizes, sold, ends, codes = [], np.zeros(len(items), bool), dict[str, Span](), list[Span]()
    orders_before = 0
    for run, first, stop in zip(runs, cuts, cuts[1:], strict=False):
        person, item = _taken(run.pop("person")) - np.int32(first), _taken(run.pop("item"))
        more = {name: _taken(span) for name, span in run.items()}
        for name in more.keys() & {"quantity", "time"}:
            more[name] = Coded(more[name], np.arange(len(item), dtype=np.int32))
        if "order" in more:  # numbered on from run to run, modulo what int32 holds
            keys, number = np.unique(more["order"], return_inverse=True)
            more["order"] = ((number + orders_before) % 2**31).astype(np.int32)
            orders_before += len(keys)
        fields = Lines(int(stop - first), person, items, item, **more).fields(units, notes)
        position = items.values.search_sorted(fields["items"].values).to_numpy().astype(np.int32)
        sold[position] = True
        sizes.append(np.diff(fields["line_bounds"]))
        codes.append(store.append("codes", position[fields["item"]]))
        kept = (name for name in ("count", "time", "order", "amount") if fields[name] is not None)
        ends |= {name: store.append(name, fields[name]) for name in kept}
    renumbered = np.cumsum(sold, dtype=np.int32) - np.int32(1)  # items that all came back are gone
    for span in codes:
        ends["item"] = store.append("item", renumbered[span.read()])
    codes[0].path.unlink()
    mapped = {name: span._replace(start=0).open() for name, span in ends.items()}
    bounds, items = bounds_of(np.concatenate(sizes)), Labels(items.values.filter(sold))
    return mapped | {"items": items, "line_bounds": bounds, "store": store}
