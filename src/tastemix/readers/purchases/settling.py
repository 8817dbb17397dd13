"""The second step with a large log: its lines are shuffled into runs of whole people.

Each run is then sorted, and its returns settled, as a small log would be.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Ints, bounds_of
from tastemix.data import Labels, Purchases
from tastemix.data.parts import Part, joined
from tastemix.errors import InputError
from tastemix.messages import Notice, Option
from tastemix.readers.columns.agreement import (
    few_moved_overall,
    refuse_lost_columns,
    require_one_mark,
)
from tastemix.readers.columns.people import kept_latest
from tastemix.readers.columns.runs import by_run, cuts_of, merged_spellings, run_of
from tastemix.readers.framework import ABOUT, UNUSED, Reading
from tastemix.readers.purchases import logs
from tastemix.readers.purchases.lines import Coded, Lines
from tastemix.readers.purchases.pieces import Piece, order_keys
from tastemix.readers.purchases.sales import share_totals
from tastemix.readers.tables import folders
from tastemix.readers.tables.evidence import pooled
from tastemix.readers.tables.notices import counting, summed
from tastemix.store import Store
from tastemix.workers import Parcel, Workers


def settled(
    pieces: list[Piece], waiting: Store, reading: Reading, workers: Workers, notes: list[Notice]
) -> Purchases:
    """The pieces as one log on disk. Those `waiting` are deleted."""
    items, said = workers.call(partial(_code_items, waiting), pieces)
    cuts = cuts_of([piece.marks for piece in pieces], folders.ROWS)
    about, columns = _columns(pieces, notes)
    times = [piece.earliest for piece in pieces if piece.earliest is not None]
    earliest = pl.concat(times).min() if times else None
    shuffle = _Shuffle(waiting, waiting.beside(), cuts, items, reading, about, columns, earliest)
    runs = workers.shuffle(shuffle.deal, pieces, shuffle.gather, len(cuts) + 1, waiting)
    notes += [*said, *(note for run in runs for note in run.notes)]
    runs = [run for run in runs if run.part]
    parts = [run.part for run in runs if run.part]
    sold, catalogue = workers.call(partial(_sold, waiting, pieces), parts)
    waiting.discard()
    steady = _steady(pieces, runs, reading, notes)
    evidence = [piece.evidence for piece in pieces]
    spare = {column: UNUSED for part in evidence for column in part.variation}
    require_one_mark(evidence, spare | dict(reading.roles), steady)
    orders = bounds_of(np.array([run.orders for run in runs]))
    data = joined(parts, partial(_conform, sold, steady, orders), workers)
    return replace(data, catalogue=catalogue)


def _steady(
    pieces: list[Piece], runs: list["_Run"], reading: Reading, notes: list[Notice]
) -> list[str]:
    """The columns about people, judged on their moves both within pieces and between them."""
    evidence, again = [piece.evidence for piece in pieces], sum(run.again for run in runs)
    refuse_lost_columns(evidence, runs[0].moves)
    steady = []
    for column in runs[0].moves:
        moves, within = sum(run.moves[column] for run in runs), pooled(evidence, column)
        whole = within._replace(others=within.others + again, differ=within.differ + moves)
        if not moves or reading.roles.get(column) == ABOUT or few_moved_overall(whole):
            steady.append(column)
            notes += [kept_latest(column)] if moves else []
    dropped = {kept_latest(c) for part in evidence for c in part.variation if c not in steady}
    notes[:] = [note for note in notes if note not in dropped]
    return steady


def _columns(pieces: list[Piece], notes: list[Notice]) -> tuple[pl.Schema, list[str]]:
    """What every piece says of its people, and what any says of its lines."""
    lined = [(piece.name, piece.lines) for piece in pieces if piece.lines is not None]
    timed = [(name, lines.schema["time"]) for name, lines in lined if "time" in lines]
    for name, kind in timed:
        if kind != timed[0][1]:
            problem = f"{name} does not give times as the files before it do. Mend that, "
            raise InputError(problem, "or do without times: ", Option("time", ""), ".")
    if timed and (untimed := sum(piece.size for piece in pieces if not piece.timed)):
        fact = "Gave the earliest time to {lines} without one."
        notes.append(counting("no-time", fact, lines=untimed))
    shared = [c for c in pieces[0].people.columns if all(c in piece.people for piece in pieces)]
    people = pl.concat([piece.people[shared] for piece in pieces], how="vertical_relaxed").schema
    columns = list(dict.fromkeys(column for _, lines in lined for column in lines.columns))
    unpriced = sum(p.size for p in pieces if p.lines is not None and "amount" not in p.lines)
    if unpriced and "amount" in columns:
        fact = "Gave no money to {lines} in files that have no prices."
        notes.append(counting("no-amount", fact, lines=unpriced))
    return people, columns


def _tally(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Sum `lines` by the other columns. Tables wait until they outweigh what is summed already."""

    def total(parts: list[pl.DataFrame]) -> pl.DataFrame:
        rows = pl.concat(parts, how="vertical_relaxed").cast({"lines": pl.Int64})
        return rows.group_by(pl.exclude("lines")).sum()

    parts = list[pl.DataFrame]()
    for table in tables:
        parts.append(table)
        if sum(map(len, parts)) > 2 * len(parts[0]):
            parts = [total(parts)]
    return total(parts).sort(pl.exclude("lines"))


def _code_items(store: Store, pieces: list[Piece]) -> tuple[Labels, list[Notice]]:
    """The items, and in the store the item that each spelling stands for."""
    lined, notes = [piece for piece in pieces if piece.lines is not None], list[Notice]()
    spellings = _tally(store.read(f"{piece.key}.items") for piece in lined)
    items, item = merged_spellings(spellings, lined[-1].typed, notes)
    store.write("spellings", spellings.with_columns(item=item))
    return items, notes


class _Run(NamedTuple):
    part: Part[Purchases] | None
    notes: list[Notice]
    orders: int
    again: int  # how often a person came again in another piece...
    moves: dict[str, int]  # ...and for each column about people, the lines with an earlier value


@dataclass(frozen=True)
class _Shuffle:
    pieces: Store
    parts: Store
    cuts: pl.Series
    items: Labels
    reading: Reading
    about: pl.Schema
    columns: list[str]
    earliest: Any  # the log's first time

    def deal(self, piece: Piece) -> Iterator[tuple[int, Parcel]]:
        """Each run's people, and their lines with everybody's codes for items."""
        people = self.pieces.read(f"{piece.key}.people")[list(self.about)].cast(self.about)
        run, runs = run_of(people["id"], self.cuts), len(self.cuts) + 1
        ends, order = by_run(run, runs)
        place = np.empty(len(order), np.int32)  # of each person within their parcel
        place[order] = np.arange(len(order)) - ends[run[order]]
        people, lines, bounds = people[order], pl.DataFrame(), np.zeros_like(ends)
        if piece.lines is not None:
            lines, spellings = self.pieces.read(f"{piece.key}.lines"), self.pieces.read("spellings")
            own = self.pieces.read(f"{piece.key}.items")["id"].cast(spellings["id"].dtype)
            item = spellings["item"].gather(spellings["id"].search_sorted(own))
            bounds, order = by_run(run[person := lines["person"].to_numpy()], runs)
            lines = lines.with_columns(person=place[person], item=item.gather(lines["item"]))
            lines = self._completed(lines, piece.key)[order]
        for at in np.flatnonzero(np.diff(ends)).tolist():
            start, stop = bounds[at], bounds[at + 1]
            some = {"lines": lines[start:stop]} if stop > start else {}
            yield at, {"people": people[ends[at] : ends[at + 1]], **some}

    def gather(self, run: int, parcels: dict[int, Parcel]) -> _Run:
        if not parcels:
            return _Run(None, [], 0, 0, {})
        rows = pl.concat([parcel["people"] for parcel in parcels.values()], rechunk=True)
        labels, code = Labels.encode(rows["id"])
        people, again, moves = _one_row_each(rows.with_columns(id=code))
        starts = bounds_of(np.array([len(parcel["people"]) for parcel in parcels.values()]))
        found = [
            parcel["lines"].with_columns(person=code[start:][parcel["lines"]["person"].to_numpy()])
            for start, parcel in zip(starts, parcels.values(), strict=False)
            if "lines" in parcel
        ]
        lines = pl.concat(found) if found else self._no_lines()
        parcels.clear()
        more: dict[str, Any] = {column.name: column.to_numpy(writable=True) for column in lines}
        del found, lines
        for name in more.keys() & {"quantity", "time"}:
            more[name] = Coded(more[name], np.arange(len(more["item"]), dtype=np.int32))
        keys, notes = np.zeros(0), list[Notice]()
        if "order" in more:
            keys, number = np.unique(more["order"], return_inverse=True)
            more["order"] = number.astype(np.int32)
        coded = share_totals(Lines(len(labels), items=self.items, **more), self.reading, notes)
        fields = coded.fields(self.reading.options["count"] == "units", notes)
        columns = people.select(pl.selectors.starts_with(".")).rename(lambda name: name[1:])
        weight = people["weight"].to_numpy(writable=True)
        data = Purchases(people=labels, weight=weight, columns=columns, **fields)
        return _Run(Part.of(data, self.parts, str(run)), summed(notes), len(keys), again, moves)

    def _no_lines(self) -> pl.DataFrame:
        some = self.pieces.read(next(self.pieces.folder.glob("*.lines")).name).clear()
        return self._completed(some, "")

    def _completed(self, lines: pl.DataFrame, piece: str) -> pl.DataFrame:
        """A line that does not say otherwise is one unit, for no money, in an order by itself."""
        if "time" in lines:
            lines = lines.with_columns(pl.col("time").fill_null(self.earliest))
        elif "time" in self.columns:
            lines = lines.with_columns(time=pl.lit(self.earliest))
        lines = lines.with_columns(
            quantity=pl.col("quantity").cast(pl.Float64) if "quantity" in lines else 1.0,
            amount=pl.col("amount") if "amount" in lines else 0.0,
        )
        if "order" in self.columns and "order" not in lines:
            lines = lines.with_columns(order=order_keys(lines["item"].clear(len(lines)), piece))
        return lines[self.columns]


def _one_row_each(rows: pl.DataFrame) -> tuple[pl.DataFrame, int, dict[str, int]]:
    """Of a column in which a person moved, their latest value. Also the lines with another."""
    rows = rows.sort("id", pl.col("lines") > 0, pl.col("^latest$"), maintain_order=True)
    # A line with no item speaks only for one who has no other.
    last = (pl.col("id") != pl.col("id").shift(-1)).fill_null(True)
    rows = rows.filter((pl.col("lines") > 0) | last)
    again = (rows["id"] == rows["id"].shift()).fill_null(False)
    latest = rows.filter(last)[(~again).cum_sum() - 1]
    moves = {
        c.name: int(rows["lines"].filter(c.ne_missing(latest[c.name])).sum())
        for c in rows.drop("id", "lines")
    }
    if moves["weight"]:
        raise InputError(
            "Two parts of the log give somebody different weights. Give each person one ",
            *("weight, or ignore the column with ", Option("weight", ""), "."),
        )
    about = {name[1:]: count for name, count in moves.items() if name.startswith(".")}
    return rows.filter(last), int(again.sum()), about


def _sold(
    store: Store, pieces: list[Piece], parts: list[Part[Purchases]]
) -> tuple[Labels, pl.DataFrame | None]:
    """The items of which something was kept, and their names and categories."""
    ids = _tally(part.table("items").with_columns(lines=1) for part in parts).to_series()
    labels = {
        role: _tally(store.read(f"{p.key}.{role}") for p in pieces if role in p.labels)
        for role in dict.fromkeys(role for piece in pieces for role in piece.labels)
    }
    return Labels(ids), logs.catalogue(labels, Labels(ids))


def _conform(
    items: Labels, steady: list[str], orders: Ints, number: int, data: Purchases
) -> Purchases:
    """Orders are numbered on from run to run, modulo what int32 holds."""
    position = items.values.search_sorted(data.items.values).to_numpy().astype(np.int32)
    order = None if data.order is None else ((data.order + orders[number]) % 2**31).astype(np.int32)
    columns = data.columns.select(steady) if steady and data.columns is not None else None
    return replace(data, items=items, item=position[data.item], order=order, columns=columns)
