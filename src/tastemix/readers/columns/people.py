"""Who is in a table: their ids, their weights, and whatever else it says about them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Bools, Floats, Ints
from tastemix.data import Labels
from tastemix.data.labels import fold, occurring
from tastemix.messages import Notice, Option
from tastemix.readers.columns.ids import encode, person_cells
from tastemix.readers.framework import ABOUT, Reading
from tastemix.readers.tables.evidence import COLLECTED, Variation
from tastemix.readers.tables.table import Table, trimmed
from tastemix.readers.tables.values import are_whole, is_missing, numbers, parse_numbers

_MOVERS = 0.1  # of rows may differ from their person's last in a column about people
_GLANCE = 5_000  # rows that expose most columns as varying, before all rows are compared


class People(NamedTuple):
    labels: Labels
    person: Ints  # (rows,) positions in `labels`
    whole: tuple[Table, Ints] | None = None  # the rows and `person` with those who gave no answer

    def come_again(self) -> bool:
        """Whether anybody has several rows."""
        return len(self.labels) < len(self.whole[1] if self.whole else self.person)

    def fields(
        self, table: Table, reading: Reading, times: Callable[[], NDArray[Any]] | None = None
    ) -> dict[str, Any]:
        """The `people`, `weight`, `copies` and `columns` of a population.

        Of one who moved, a column has the value in their last row, or at the latest of `times()`.
        """
        if weights := reading.column("weight"):
            problem = "the weight {} is negative. Weights are 0 or more."
            table.refuse(numbers(table, weights) < 0, weights, problem)
        answered, (table, person) = table, self.whole or (table, self.person)
        spare, about = table.others(reading.roles), reading.columns(ABOUT)
        row = np.zeros(len(self.labels), np.int32)  # each person's last row
        if spare or about or weights:
            row[person] = np.arange(len(person), dtype=np.int32)
        answering = occurring(self.person, len(row)) if self.whole else None
        columns = []
        for column in (column for column in table.columns if column in {*spare, *about}):
            values = table.frame[column].gather(row)
            if evidence := COLLECTED.get():
                evidence.variation[column] = _variation(table.frame[column], person, row)
            if not is_constant(table, column, person, row):
                if column not in about and not _few_moved(table, column, person, row):
                    continue
                if times:
                    order = np.argsort(times(), kind="stable")
                    latest = np.full(len(row), -1)
                    latest[self.person[order]] = order
                    there = np.flatnonzero(latest >= 0)
                    values = values.scatter(there, answered.frame[column].gather(latest[there]))
                table.notes.append(kept_latest(column))
            columns.append(_typed_as(table, values, answering))
        return {
            "people": self.labels,
            "weight": _weights(table, weights, person, row) if weights else np.ones(len(row)),
            "copies": bool(reading.details.get("copies")),
            "columns": pl.DataFrame(columns) if columns else None,
        }


def _weights(table: Table, column: str, person: Ints, row: Ints) -> Floats:
    """Those who answered have valid weights by now. Anybody else without one gets 0."""
    values, codes = table.cells(column)
    weights = parse_numbers(table, values).fill_null(0).clip(0).to_numpy().take(codes)
    problem = (
        "the weight {} differs from that in the same person's other rows. Give each person "
        "one weight, or ignore the column with "
    )
    table.refuse(weights != weights[row][person], column, problem, Option("weight", ""), ".")
    return weights[row]


def find_people(table: Table, column: str | None) -> People:
    """The people in a column. Without one, each row is a person, numbered from 1."""
    if column is None:
        return People(Labels.numbered(len(table), 1), np.arange(len(table), dtype=np.int32))
    labels, person = encode(table, person_cells(table, column))
    table.refuse(person < 0, column, "{} does not say who this is. Fill it in or delete the row.")
    ids = labels.values
    if ids.dtype == pl.String and not (lower := ids.str.to_lowercase()).equals(ids):
        note = "Kept apart {person_ids} that only case tells from another."
        table.note(len(ids) - lower.n_unique(), "ids-differ-in-case", note)
    return _with_the_silent(table, column, labels) or People(labels, person)


def _with_the_silent(table: Table, column: str, labels: Labels) -> People | None:
    """One whose every row was empty is still a person. A footnote, unlike the ids, is not."""
    if table.unanswered is None:
        return None
    whole, empty = table.unanswered
    values, codes = person_cells(whole, column)
    named = values.is_not_null()
    for form in (r"^\S+$", r"\d", r"^-?\d+([.,]0)?$") if values.dtype == pl.String else ():
        if labels.values.cast(pl.String).str.contains(form).all():
            named &= values.str.contains(form)
    silent = named.to_numpy() & ~occurring(codes[~empty], len(values))
    if not len(rows := np.flatnonzero(silent[codes])):
        return None
    spare = empty.copy()
    spare[rows[np.unique(codes[rows], return_index=True)[1]]] = False
    whole.drop(spare)
    labels, person = encode(whole, person_cells(whole, column))
    return People(labels, person[~empty[~spare]], (whole, person))


def is_constant(table: Table, column: str, group: Ints, row: Ints, folded: bool = False) -> bool:
    """Whether a column has one value in each group. `row` is one of each group's rows."""
    values = table.frame[column]
    for length in (_GLANCE, len(group)) if len(row) < len(group) else ():
        own, theirs = values.head(length), values.gather(row[group[:length]])
        differ = own.ne_missing(theirs)
        own, theirs = trimmed(own.filter(differ)), trimmed(theirs.filter(differ))
        if folded and own.dtype == pl.String:
            own, theirs = fold(own), fold(theirs)
        if not own.eq_missing(theirs).all():
            return False
    return True


def _few_moved(table: Table, column: str, person: Ints, row: Ints) -> bool:
    """Whether a column describes people though a few have two values, as when one moves house.

    One that is nearly always the same for everybody, such as a rare discount, does not.
    """
    values = table.frame[column]
    if len(person) <= _GLANCE:  # one mover may be many of a small log's rows
        moved = np.unique(person[values.ne_missing(values.gather(row[person])).to_numpy()])
        steady = np.setdiff1d(np.flatnonzero(np.bincount(person) > 1), moved)
        if len(moved) == 1 and len(steady) > 3 and values.gather(row[steady]).n_unique() > 1:
            return True
    for length in (_GLANCE, len(person)):
        own = values.head(length)
        differ = own.ne_missing(values.gather(row[person[:length]])).to_numpy()
        others = (row[person[:length]] != np.arange(len(own))).sum()
        shares = own.value_counts(name="\0", normalize=True)["\0"].to_numpy()
        if differ.sum() > most_moved(shares) * others * (1 if length == len(person) else 3):
            return False
    return True


def most_moved(shares: Floats) -> float:
    """The share of rows that may differ: at most a quarter of what chance would give."""
    return min(_MOVERS, float(1 - shares @ shares) / 4)


def kept_latest(column: str) -> Notice:
    """The notice for a column about people in which some moved."""
    return Notice("latest-value", f"Kept each person's latest {column!r}, as some have two.")


def _variation(values: pl.Series, person: Ints, row: Ints) -> Variation:
    """Estimated from a sample of the rows, if they are many."""
    size = min(len(person), 4 * _GLANCE)
    some = np.random.default_rng(0).choice(len(person), size, replace=False)
    own, scale = values.gather(some), len(person) / max(size, 1)
    differ = own.ne_missing(values.gather(row[person[some]])).sum()
    counts = own.alias("value").value_counts().sort("count", "value").tail(20)
    commonest = {str(value): count * scale for value, count in counts.iter_rows()}
    return Variation(len(person), len(person) - len(row), float(differ) * scale, commonest)


def _typed_as(table: Table, values: pl.Series, answering: Bools | None) -> pl.Series:
    """Where those who answered give numbers, another's "screened out" is an empty cell."""
    if answering is not None and _typed(table, values.filter(answering)).dtype.is_numeric():
        values = values.set(parse_numbers(table, trimmed(values), ask=False).is_null(), None)
    return _typed(table, values)


def _typed(table: Table, values: pl.Series) -> pl.Series:
    """Text as numbers where it is all numbers. Codes such as 01234 stay text."""
    if values.dtype in (pl.Categorical, pl.Enum):
        return values.cast(pl.String)
    if table.typed:
        return values
    if values.dtype.is_integer():
        return values.cast(pl.Int64)
    values = trimmed(values)
    for part in (values.head(100), values):
        parsed = parse_numbers(table, part, ask=False)
        if (parsed.is_null() & ~is_missing(part)).any() or part.str.contains(r"^0\d|^\d{16}").any():
            return values
    return values if not parsed.count() else parsed.cast(pl.Int64) if are_whole(parsed) else parsed
