"""A log larger than memory as `Purchases`, by an external sort.

Pieces of the log are cleaned and set aside. Once everybody is known, the lines are dealt into runs
of whole people, and each run is then sorted, and its returns settled, as a small log would be.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of
from tastemix.data import Labels, Purchases
from tastemix.errors import AmbiguousError, InputError, counted
from tastemix.readers.columns.ids import encode_items
from tastemix.readers.columns.sorting import sort_keys
from tastemix.readers.purchases.lines import Coded, Lines
from tastemix.readers.purchases.logs import clean_lines, log_source
from tastemix.readers.tables import folders
from tastemix.readers.tables.names import spell
from tastemix.readers.tables.table import Cells, Table
from tastemix.store import Span, Store

_Spans = dict[str, Span]


@dataclass
class _Log:
    """What the pieces seen so far add up to."""

    scratch: Store
    first: Table | None = None  # emptied of its rows
    pieces: list[_Spans] = field(default_factory=list)
    people: pl.DataFrame | None = None  # a row each: id, lines, weight, and columns that held still
    items: pl.DataFrame | None = None  # id, lines
    notes: list[str] = field(default_factory=list)

    def add(self, table: Table) -> None:
        lines, about = clean_lines(table, whole=False)
        self.notes += table.notes
        if not len(about["people"]):
            return
        people = _tally(about["people"], lines.person).with_columns(weight=about["weight"])
        if about["columns"] is not None:
            people = people.hstack(about["columns"].select(pl.all().name.prefix(".")))
        self.people = _merged(self.people, people)
        if "weight" not in self.people:
            raise InputError(
                f"{table.name} gives somebody another weight than an earlier part of the log. "
                f"Give each person one weight, or ignore the column with {spell('weight', '')}."
            )
        if len(lines.item):
            self._set_aside(table, lines, about["people"])

    def _set_aside(self, table: Table, lines: Lines, people: Labels) -> None:
        self.first = self.first or replace(
            table, frame=table.frame.clear(), _cells={}, unanswered=None
        )
        arrays = {"person": lines.person, "item": lines.item}
        for name, column in (("quantity", lines.quantity), ("time", lines.time)):
            if column:
                arrays[name] = column.values[column.codes]
        number = len(self.pieces)
        self.pieces.append({n: self.scratch.append(f"{number}.{n}", a) for n, a in arrays.items()})
        times = {piece["time"].dtype if "time" in piece else None for piece in self.pieces}
        if len(times) > 1:
            raise InputError(
                f"{self.first.name} and {table.name} do not give times in the same way. "
                f"Mend that, or do without times: {spell('time', '')}."
            )
        for name, labels in (("people", people), ("items", lines.items)):
            pl.DataFrame({"id": labels.values}).write_ipc(self.scratch.folder / f"{number}.{name}")
        self.items = _merged(self.items, _tally(lines.items, lines.item))

    def positions(self, number: int, of: str, among: pl.Series) -> Ints:
        """Where a piece's own people or items stand among everybody's, which are sorted."""
        ids = pl.read_ipc(self.scratch.folder / f"{number}.{of}")["id"].cast(among.dtype)
        return among.search_sorted(ids).to_numpy().astype(np.int32)


def purchases_from_pieces(
    tables: Callable[[], Iterable[Table]], name: str, parent: Any
) -> Purchases:
    """`tables` may be called twice. The lines stay on disk if many, or if `parent` is given."""
    log = _gather(tables, Store(parent))
    if log.first is None or log.people is None or log.items is None:
        notes = " ".join(_summed(log.notes))
        raise InputError(f"There are no purchases to read in {name}. {notes}")
    table, people, spellings = log.first, log.people.sort("id"), log.items.sort("id")
    table.notes = log.notes
    # A spelling's share of these rows is its share of the lines, which decides how variants merge.
    rows = np.ceil(spellings["lines"].to_numpy() * min(folders.ROWS / people["lines"].sum(), 1))
    starts = bounds_of(rows.astype(np.int64))
    codes = np.repeat(np.arange(len(spellings), dtype=np.int32), np.diff(starts))
    items, item = encode_items(table, Cells(spellings["id"], codes))
    reach = bounds_of(people["lines"].to_numpy())
    cuts = np.unique(reach.searchsorted(np.arange(0, reach[-1], folders.ROWS)))
    cuts = np.append(cuts[reach[cuts] < reach[-1]], len(people))
    runs = _deal(log, people["id"], spellings["id"], item[starts[:-1]], cuts)

    units = table.options["count"] == "units"
    fields = _settle(runs, cuts, items, units, log.notes, Store(parent))
    if parent is None and reach[-1] <= folders.LARGE * folders.ROWS:
        fields |= {name: np.array(v) for name, v in fields.items() if isinstance(v, np.ndarray)}
        fields["store"] = None
    columns = people.select(pl.selectors.starts_with(".")).rename(lambda name: name[1:])
    table.name, table.notes = name, _summed(log.notes)
    return Purchases(
        people=Labels(people["id"]),
        weight=people["weight"].to_numpy(writable=True),
        columns=columns if columns.width else None,
        source=log_source(table),
        **fields,
    )


def _gather(tables: Callable[[], Iterable[Table]], scratch: Store) -> _Log:
    """Pieces whose dates have two readings wait until another piece settles the matter."""
    log, settled, waiting = _Log(scratch), dict[str, Any](), set[int]()
    for number, table in enumerate(tables()):
        table.options = settled | table.options
        try:
            log.add(table)
        except AmbiguousError as error:
            if error.option not in ("dates", "decimal"):
                raise
            waiting.add(number)
        settled |= {k: table.options[k] for k in ("dates", "decimal") if k in table.options}
    for number, table in zip(range(max(waiting, default=-1) + 1), tables(), strict=False):
        if number in waiting:
            table.options = settled | table.options
            log.add(table)
    if log.first:
        log.first.options |= settled
    return log


def _tally(labels: Labels, codes: Ints) -> pl.DataFrame:
    return pl.DataFrame({"id": labels.values, "lines": np.bincount(codes, minlength=len(labels))})


def _merged(known: pl.DataFrame | None, more: pl.DataFrame) -> pl.DataFrame:
    """Sum the lines of each id, and keep the other columns that have one value for each."""
    if known is None:
        return more
    shared = [column for column in known.columns if column in more]
    both = pl.concat([known[shared], more[shared]], how="vertical_relaxed").sort("id")
    if (both["lines"] == 0).any():  # a line with no item speaks only for one who has no other
        both = both.sort("id", "lines", descending=[False, True])
        both = both.filter((pl.col("lines") > 0) | pl.col("id").is_first_distinct())
    again = both["id"] == both["id"].shift()
    steady = [c for c in shared[2:] if not (again & both[c].ne_missing(both[c].shift())).any()]
    return both.group_by("id", maintain_order=True).agg(pl.sum("lines"), *map(pl.first, steady))


def _deal(
    log: _Log, people: pl.Series, spellings: pl.Series, item: Ints, cuts: Ints
) -> list[_Spans]:
    """For each run of people, its lines from every piece, under everybody's codes."""
    runs: list[_Spans] = [{} for _ in cuts[1:]]
    for number, piece in enumerate(log.pieces):
        arrays = {name: _taken(span) for name, span in piece.items()}
        if "quantity" not in piece and any("quantity" in other for other in log.pieces):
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
    runs: list[_Spans], cuts: Ints, items: Labels, units: bool, notes: list[str], store: Store
) -> dict[str, Any]:
    """The fields of `Purchases` that describe its lines, mapped from `store`."""
    sizes, sold, ends, codes = [], np.zeros(len(items), bool), dict[str, Span](), list[Span]()
    for run, first, stop in zip(runs, cuts, cuts[1:], strict=False):
        person, item = _taken(run.pop("person")) - np.int32(first), _taken(run.pop("item"))
        coded = {n: Coded(_taken(s), np.arange(len(item), dtype=np.int32)) for n, s in run.items()}
        fields = Lines(int(stop - first), person, items, item, **coded).fields(units, notes)
        position = items.values.search_sorted(fields["items"].values).to_numpy().astype(np.int32)
        sold[position] = True
        sizes.append(np.diff(fields["line_bounds"]))
        codes.append(store.append("codes", position[fields["item"]]))
        ends |= {n: store.append(n, fields[n]) for n in ("count", "time") if fields[n] is not None}
    renumbered = np.cumsum(sold, dtype=np.int32) - np.int32(1)  # items that all came back are gone
    for span in codes:
        ends["item"] = store.append("item", renumbered[span.read()])
    codes[0].path.unlink()
    mapped = {name: span._replace(start=0).open() for name, span in ends.items()}
    bounds, items = bounds_of(np.concatenate(sizes)), Labels(items.values.filter(sold))
    return mapped | {"items": items, "line_bounds": bounds, "store": store}


def _summed(notes: list[str]) -> list[str]:
    """One note for all that differ only in how many lines, rows or returns they count."""
    count = re.compile(r"(\d[\d,]*) (line|row|return|spelling)s?\b")
    totals: dict[str, Any] = defaultdict(int)
    for note in notes:
        numbers = [int(number.replace(",", "")) for number, _ in count.findall(note)]
        totals[count.sub(r"0 \2", note)] += np.array(numbers)
    sums = chain.from_iterable(totals.values())
    return [count.sub(lambda found: counted(next(sums), found[2]), note) for note in totals]
