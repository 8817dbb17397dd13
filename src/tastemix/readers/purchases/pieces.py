"""What the pieces of a large log add up to, while their lines wait on disk."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Ints
from tastemix.data import Labels
from tastemix.errors import InputError
from tastemix.messages import Notice, Option
from tastemix.readers.columns.people import MOVERS
from tastemix.readers.framework import Reading
from tastemix.readers.purchases import logs
from tastemix.readers.purchases.lines import Lines
from tastemix.readers.purchases.orders import fill_down
from tastemix.readers.tables.table import Table, trimmed
from tastemix.store import Span, Store

Spans = dict[str, Span]


@dataclass
class Tally:
    """A row for each id, with its `lines` and what else the pieces agree on.

    Parts wait until they outweigh what is merged, so that the work grows no faster than the rows.
    """

    parts: list[pl.DataFrame] = field(default_factory=list)

    def add(self, labels: Labels, codes: Ints, *more: pl.Series) -> None:
        lines = np.bincount(codes, minlength=len(labels))
        self.parts.append(pl.DataFrame({"id": labels.values, "lines": lines}).hstack([*more]))
        if sum(map(len, self.parts)) > 2 * len(self.parts[0]):
            self.total()

    def total(self) -> pl.DataFrame:
        """In the order of the ids. Of a column in which a few people moved, the latest value."""
        shared = [c for c in self.parts[0].columns if all(c in part for part in self.parts)]
        rows = pl.concat([part[shared] for part in self.parts], how="vertical_relaxed")
        rows = rows.sort("id", pl.col("lines") > 0, pl.col("^latest$"), maintain_order=True)
        # A line with no item speaks only for one who has no other.
        rows = rows.filter((pl.col("lines") > 0) | pl.col("id").is_last_distinct())
        again = (rows["id"] == rows["id"].shift()).fill_null(False)
        moves = {c: (again & rows[c].ne_missing(rows[c].shift())).sum() for c in shared[2:]}
        if moves.get("weight"):
            raise InputError(
                "Two parts of the log give somebody different weights. Give each person one ",
                *("weight, or ignore the column with ", Option("weight", ""), "."),
            )
        steady = [c for c in moves if c == "latest" or moves[c] <= MOVERS * int(again.sum())]
        merged = rows.group_by("id", maintain_order=True).agg(
            pl.sum("lines"), *map(pl.last, steady)
        )
        self.parts = [merged]
        return merged


@dataclass
class Log:
    """The pieces seen so far."""

    scratch: Store
    notes: list[Notice]
    pieces: list[Spans] = field(default_factory=list)
    people: Tally = field(default_factory=Tally)  # with `weight`, and columns as ".age"
    items: Tally = field(default_factory=Tally)
    names: dict[str, list[pl.DataFrame]] = field(default_factory=dict)
    typed: bool = False
    last: pl.DataFrame = field(default_factory=pl.DataFrame)  # for `orders.carry_over`

    def add(self, table: Table, reading: Reading) -> None:
        table.code(reading.columns(*logs.CODED))
        filled = fill_down(table, reading)
        self.last = table.frame.tail(1).select(
            dict.fromkeys(reading.columns("order") + filled).keys()
        )
        lines, about = logs.clean_lines(table, reading, whole=False)
        self.notes += table.notes
        if not len(people := about["people"]):
            return
        more = [pl.Series("weight", about["weight"])]
        if about["columns"] is not None:
            more += about["columns"].select(pl.all().name.prefix(".")).get_columns()
            if lines.time and len(lines.item):
                latest = np.full(len(people), -np.inf)
                np.maximum.at(latest, lines.person, lines.time.each().astype(np.float64))
                more.append(pl.Series("latest", latest))
        self.people.add(people, lines.person, *more)
        if len(lines.item):
            self._set_aside(table, reading, lines, people)

    def _set_aside(self, table: Table, reading: Reading, lines: Lines, people: Labels) -> None:
        arrays: dict[str, NDArray[Any]] = {"person": lines.person, "item": lines.item}
        coded = {"quantity": lines.quantity, "time": lines.time}
        arrays |= {name: column.each() for name, column in coded.items() if column}
        arrays |= {} if lines.amount is None else {"amount": lines.amount}
        number = len(self.pieces)
        if column := reading.options.get("order"):
            arrays["order"] = _order_keys(table.frame[column], number)
        self.pieces.append({n: self.scratch.append(f"{number}.{n}", a) for n, a in arrays.items()})
        first, last = (piece.get("time") for piece in (self.pieces[0], self.pieces[-1]))
        if str(first and first.dtype) != str(last and last.dtype):
            problem = f"{table.name} does not give times as the files before it do. Mend that, "
            raise InputError(problem, "or do without times: ", Option("time", ""), ".")
        for name, labels in (("people", people), ("items", lines.items)):
            pl.DataFrame({"id": labels.values}).write_ipc(self.scratch.folder / f"{number}.{name}")
        self.items.add(lines.items, lines.item)
        self.typed = table.typed
        for role, counts in logs.names(table, reading, lines).items():
            both = pl.concat([*self.names.get(role, ()), counts])
            self.names[role] = [both.group_by("id", "label").sum()]

    def positions(self, number: int, of: str, among: pl.Series) -> Ints:
        """Where a piece's own people or items stand among everybody's, which are sorted."""
        ids = pl.read_ipc(self.scratch.folder / f"{number}.{of}")["id"].cast(among.dtype)
        return among.search_sorted(ids).to_numpy().astype(np.int32)


def _order_keys(ids: pl.Series, piece: int) -> Ints:
    """A number that is the same for an order in every piece: its own, or a hash of its id."""
    text = trimmed(ids).cast(pl.String).str.replace(r"\.0$", "")
    alone = f"\0{piece}:" + pl.int_range(len(ids), eager=True).cast(pl.String)
    hashed = text.fill_null(alone).hash().reinterpret(signed=True)
    return text.cast(pl.Int64, strict=False).fill_null(hashed).to_numpy()
