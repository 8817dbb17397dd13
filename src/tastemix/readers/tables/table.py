"""A loaded table, with what is needed to find its columns and to point at a cell."""

import re
from collections.abc import Container, Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data.labels import factorize, mostly_distinct, occurring, spread
from tastemix.errors import InputError, listed
from tastemix.messages import Notice, Option, Part
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.notices import counting
from tastemix.readers.tables.questions import CellError, question

SPREADSHEET_ERROR = r"^#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)$"


class Cells(NamedTuple):
    """A column as codes into few values, so that each is cleaned and parsed only once."""

    values: pl.Series  # without surrounding spaces; null is an empty cell; some may repeat
    codes: Ints  # (rows,) into `values`

    @classmethod
    def of(cls, column: pl.Series) -> "Cells":
        if column.dtype in (pl.String, pl.Datetime, pl.Float64) and mostly_distinct(column):
            return cls(trimmed(column), np.arange(len(column), dtype=np.int32))
        values, codes = factorize(column)
        return cls(trimmed(values), codes)

    def used(self) -> Bools:
        """Which values some row has."""
        return occurring(self.codes, len(self.values))

    def distinct(self) -> pl.Series:
        """The values that some row has, once each and without null."""
        return self.values.filter(self.used()).drop_nulls().unique(maintain_order=True)

    def where(self, test: pl.Series | Bools) -> Bools:
        """Spread a test of the values over the rows."""
        passed = test.fill_null(False).to_numpy() if isinstance(test, pl.Series) else test
        return spread(passed, self.codes) if passed.any() else np.zeros(len(self.codes), bool)


def trimmed(values: pl.Series) -> pl.Series:
    """The values without surrounding spaces, and null where nothing is left."""
    if values.dtype.is_float():
        return values.fill_nan(None)
    if values.dtype != pl.String:
        return values
    values = values.str.strip_chars()
    empty = values == ""
    return values.set(empty.fill_null(False), None) if empty.any() else values


@dataclass(eq=False)
class Table:
    """Cells under headings, and where they came from. It knows nothing of what they mean.

    A layout's `detect` only looks at it. `build` gets a working copy, and may `drop` and `note`.
    """

    frame: pl.DataFrame
    name: str
    typed: bool = False  # whether the cells came with types, as opposed to text
    first_row: int = 1  # the number under which the user sees the first row of `frame`
    titles: dict[str, str] = field(default_factory=dict)  # question texts, by column
    separator: str = ""
    decimal: str | None = None  # the decimal mark, if the caller gave it
    notes: list[Notice] = field(default_factory=list)
    unanswered: "tuple[Table, Bools] | None" = None  # the table before, and the rows that went
    _rows: Ints | None = None
    _cells: dict[str, Cells] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.frame.height

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    def working_copy(self) -> Self:
        """The same cells, to be changed without touching this table."""
        return replace(self, notes=list(self.notes), _cells=dict(self._cells))

    def title(self, column: str) -> str:
        return self.titles.get(column, column)

    def cells(self, column: str) -> Cells:
        if column not in self._cells:
            if self.frame[column].dtype.is_nested():
                raise InputError(f"{self.name}, column {column!r}: each cell must be one value.")
            self._cells[column] = Cells.of(self.frame[column])
        return self._cells[column]

    def code(self, columns: Iterable[str]) -> None:
        """Prepare the `cells` of several columns, on every core if they are long."""
        if len(self) > 100_000:
            with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
                list(pool.map(self.cells, columns))

    def empty(self, column: str) -> Bools:
        cells = self.cells(column)
        return cells.where(cells.values.is_null())

    def repeats(self, column: str) -> bool:
        """Whether some value is in two rows of a column, as a person who comes again is."""
        values = self.frame[column]
        if (
            values.dtype.is_integer()
            and not values.has_nulls()
            and (values[1:] > values[:-1]).all()
        ):
            return False
        return bool(len(self.cells(column).distinct()) < np.sum(~self.empty(column)))

    def say(self, code: str, fact: str, *advice: Part) -> None:
        """Add a notice."""
        self.notes.append(Notice(code, fact, advice))

    def note(self, things: Bools | np.bool_ | int, code: str, text: str, *advice: Part) -> None:
        """Count things, if there are any, in a notice such as "Dropped {rows} with no item."."""
        if number := int(np.sum(things)):
            unit = text[text.index("{") + 1 : text.index("}")]
            self.notes.append(counting(code, text, *advice, **{unit: number}))

    def drop(self, rows: Bools, code: str = "", text: str = "", *advice: Part) -> None:
        """Leave rows out, and `note` them if there is a code."""
        if not rows.any():
            return
        self.note(rows if code else 0, code, text, *advice)
        kept = np.flatnonzero(~rows)
        self.frame = self.frame.filter(pl.Series(~rows))
        self._rows = kept if self._rows is None else self._rows[kept]
        self._cells = {name: Cells(c.values, c.codes[kept]) for name, c in self._cells.items()}

    def drop_unanswered(self, columns: Iterable[str], code: str, text: str) -> None:
        """Drop the rows that are empty in all these columns, but remember whose they were."""
        if (rows := np.logical_and.reduce([self.empty(column) for column in columns])).any():
            self.unanswered = copy(self), rows
            self.drop(rows, code, text)

    def replace_column(self, values: pl.Series) -> None:
        """Put other cells under one of the headings."""
        self.frame = self.frame.with_columns(values)
        self._cells = {name: cells for name, cells in self._cells.items() if name != values.name}

    def derived(self, frame: pl.DataFrame, rows: Ints | None = None) -> Self:
        """A table made from these `rows`, at which its errors point. Notes are shared."""
        if rows is None:
            return replace(self, frame=frame, _cells={})
        rows = rows if self._rows is None else self._rows[rows]
        return replace(self, frame=frame, _rows=rows, _cells={})

    def head(self, count: int) -> "Table":
        """The first rows, which hold on to none of the others."""
        frame = self.frame.head(count)
        return Table(frame, self.name, self.typed, self.first_row, self.titles, self.separator)

    def spelt(self, *squashed: str) -> list[str]:
        """The columns whose heading or title is one of these, without case and punctuation."""
        known = self._spellings
        return [
            *dict.fromkeys(c for name in filter(known.__contains__, squashed) for c in known[name])
        ]

    def matches(self, name: object) -> list[str]:
        """The columns that go by this name: exactly, or else in any case and punctuation."""
        return [str(name)] if str(name) in self.frame else self.spelt(squash(name))

    def column(self, name: object, option: str) -> str:
        """The column that the user named for an option."""
        found = self.matches(name)
        if not found:
            close = get_close_matches(str(name), self.columns, 1)
            hint = f"Did you mean {close[0]!r}?" if close else self.contents()
            raise InputError(
                f"{self.name} has no column {name!r} for ", Option(option), f". {hint}"
            )
        return self.only(found, option)

    def only(self, columns: list[str], role: str) -> str:
        """The one column for a role. Several are a question."""
        if len(columns) > 1:
            problem = f"{self.name} has the columns {listed(columns)}, and each could be the {role}"
            raise question(f"{problem}. Name one", role, dict.fromkeys(columns, ""))
        return columns[0]

    def others(self, used: Container[str | None] = ()) -> list[str]:
        """The columns of plain values, apart from those `used`."""
        schema = self.frame.schema.items()
        return [name for name, dtype in schema if name not in used and not dtype.is_nested()]

    def contents(self) -> str:
        names = listed((name[:60] for name in self.columns), 15)
        return f"Its columns are {names}." if names else "It has no columns."

    def row(self, position: int | np.integer[Any]) -> int:
        """The number of a row as the user sees it."""
        return self.first_row + int(position if self._rows is None else self._rows[position])

    def row_numbers(self) -> Ints:
        """`row`, for them all."""
        rows = np.arange(len(self)) if self._rows is None else self._rows
        return rows.astype(np.int64) + self.first_row

    def error(self, row: int | np.integer[Any], column: str | None, *problem: Part) -> CellError:
        place = f"{self.name}, row {self.row(row)}" + " (counting from 0)" * (self.first_row == 0)
        return CellError(place + (f", column {column!r}" if column else "") + ": ", *problem)

    def refuse(self, rows: Bools, column: str, problem: str, *more: Part) -> None:
        """Stop at the first of these rows, if any. `{}` in the problem stands for its cell."""
        if rows.any():
            row = int(rows.argmax())
            value = self.frame[column][row]
            shown = "an empty cell" if value is None else repr(str(value)[:60])
            if re.search(SPREADSHEET_ERROR, str(value)):
                shown = f"the spreadsheet error {shown}"
            raise self.error(row, column, problem.replace("{}", shown), *more)

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for column in self.columns:
            for spelling in {squash(column), squash(self.title(column))} - {""}:
                spellings.setdefault(spelling, []).append(column)
        return spellings
