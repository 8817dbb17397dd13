"""A loaded table, with what is needed to find its columns and to point at a cell."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.data import Source
from tastemix.data.labels import factorize, mostly_distinct, occurring, spread
from tastemix.errors import AmbiguousError, InputError, counted, listed
from tastemix.readers.tables.names import NEVER, USUAL, spell, squash


class CellError(InputError):
    """The table has the expected shape, but one of its cells cannot be used."""


def two_readings(problem: object, option: str, meanings: dict[str, str]) -> AmbiguousError:
    """A question that gives the flag for each answer, and what the data would then mean."""
    lines = (f"\n  {spell(option, answer)}: {meaning}" for answer, meaning in meanings.items())
    return AmbiguousError(f"{problem}:{''.join(lines)}", option=option, answers=meanings)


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
    """One reading of one table. `options` start as the caller's and end as those that were used."""

    frame: pl.DataFrame
    name: str
    typed: bool = False  # whether the cells came with types, as opposed to text
    first_row: int = 1  # the number under which the user sees the first row of `frame`
    titles: dict[str, str] = field(default_factory=dict)  # question texts, by column
    separator: str = ""
    kind: str = "items"
    scoring: bool = False  # whether a fitted model is reading it, with options it remembered
    options: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)  # the columns in use, by role
    unanswered: "tuple[Table, Bools] | None" = None  # the table before, and the rows that went
    _rows: Ints | None = None
    _cells: dict[str, Cells] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.frame.height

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

    def note(self, things: Bools | np.bool_ | int, text: str, unit: str) -> None:
        """Count things in a note such as "Dropped {} with no item.", if there are any."""
        if number := int(np.sum(things)):
            self.notes.append(text.format(counted(number, unit)))

    def drop(self, rows: Bools, note: str = "", unit: str = "row") -> None:
        """Leave rows out, and `note` them."""
        if not rows.any():
            return
        self.note(rows if note else 0, note, unit)
        kept = np.flatnonzero(~rows)
        self.frame = self.frame.filter(pl.Series(~rows))
        self._rows = kept if self._rows is None else self._rows[kept]
        self._cells = {name: Cells(c.values, c.codes[kept]) for name, c in self._cells.items()}

    def drop_unanswered(self, columns: Iterable[str], note: str, unit: str = "row") -> None:
        """Drop the rows that are empty in all these columns, but remember whose they were."""
        if (rows := np.logical_and.reduce([self.empty(column) for column in columns])).any():
            self.unanswered = copy(self), rows
            self.drop(rows, note, unit)

    def repeated(self, times: int, frame: pl.DataFrame) -> "Table":
        """A table with `times` rows for each of these, and the same options and notes."""
        rows = np.arange(len(self)) if self._rows is None else self._rows
        return replace(self, frame=frame, _rows=rows.repeat(times), _cells={})

    def matches(self, name: object) -> list[str]:
        """The columns that go by this name: exactly, or else in any case and punctuation."""
        if str(name) in self.frame:
            return [str(name)]
        return self._spellings.get(squash(name), [])

    def column(self, name: object, option: str) -> str:
        """The column that the user named for an option."""
        found = self.matches(name)
        if not found:
            close = get_close_matches(str(name), self.frame.columns, 1)
            hint = f"Did you mean {close[0]!r}?" if close else self.contents()
            raise InputError(f"{self.name} has no column {name!r} for {spell(option)}. {hint}")
        return self._only(found, option)

    def usual(self, role: str) -> str | None:
        """The column that a role would get, without giving it the role."""
        if role in self.roles:
            return self.roles[role]
        if (given := self.options.get(role)) is not None:
            return self.column(given, role) if given != "" else None
        taken = {*self.roles.values(), *self._named}
        for name in USUAL[self.kind].get(role, ()):
            free = (column for column in self._spellings.get(name, ()) if column not in taken)
            if found := [column for column in free if not self._is_a_question(column, role)]:
                return self._only(found, role)
        return None

    def find(self, role: str) -> str | None:
        """Give a role to the column named for it, or else to one with a usual name."""
        column = self.usual(role)
        if column is not None:
            for other, taken in self.roles.items():
                if taken == column and other != role and {role, other} != {"person", "task"}:
                    raise InputError(
                        f"{self.name}: column {column!r} is both the {other} and the {role}. "
                        f"Name another with {spell(role)}."
                    )
            self.roles[role] = self.options[role] = column
        return column

    def need(self, role: str) -> str:
        """Like `find`, for a column that must be there."""
        column = self.find(role)
        if column is None:
            raise InputError(
                f"{self.name} has no column with a usual name for the {role!r}. "
                f"Name it with {spell(role)}. {self.contents()}"
            )
        return column

    def others(self, used: Iterable[str] = ()) -> list[str]:
        """The columns of plain values that have no role."""
        taken = {*self.roles.values(), *used}
        return [
            n for n, dtype in self.frame.schema.items() if n not in taken and not dtype.is_nested()
        ]

    def contents(self) -> str:
        names = listed((name[:60] for name in self.frame.columns), 15)
        return f"Its columns are {names}." if names else "It has no columns."

    def row(self, position: int | np.integer[Any]) -> int:
        """The number of a row as the user sees it."""
        return self.first_row + int(position if self._rows is None else self._rows[position])

    def error(self, row: int | np.integer[Any], column: str | None, problem: str) -> CellError:
        place = f"{self.name}, row {self.row(row)}" + " (counting from 0)" * (self.first_row == 0)
        return CellError(place + (f", column {column!r}" if column else "") + f": {problem}")

    def refuse(self, rows: Bools, column: str, problem: str) -> None:
        """Stop at the first of these rows, if any. `{}` in the problem stands for its cell."""
        if rows.any():
            row = int(rows.argmax())
            value = self.frame[column][row]
            shown = "an empty cell" if value is None else repr(str(value)[:60])
            raise self.error(row, column, problem.replace("{}", shown))

    def source(self, shape: str) -> Source:
        roles = ", ".join(f"{role} from {column!r}" for role, column in self.roles.items())
        layout = f"{shape}, with {roles}." if roles else f"{shape}."
        return Source(self.name, layout, self.options, tuple(dict.fromkeys(self.notes)))

    def _is_a_question(self, column: str, role: str) -> bool:
        """Whether a survey only happens to ask "Member?" or "Frequency", to go by the answers."""
        if role not in NEVER or self.frame[column].dtype not in (pl.String, pl.Boolean):
            return False
        answers = self.frame[column].head(1_000).drop_nulls().cast(pl.String)
        return len(answers) > 0 and answers.str.contains(NEVER[role]).all()

    def _only(self, columns: list[str], role: str) -> str:
        if len(columns) > 1:
            raise AmbiguousError(
                f"{self.name} has the columns {listed(columns)}, and each could be the {role}. "
                f"Name one, as in {spell(role, columns[0])}.",
                option=role,
                answers=tuple(columns),
            )
        return columns[0]

    @property
    def _named(self) -> list[str]:
        """The columns that options name, which no other role may claim by its usual name."""
        names = [self.options.get(role) for role in USUAL[self.kind]]
        names += [*self.options.get("attributes", ()), *self.options.get("columns", ())]
        return [column for name in names if name for column in self.matches(name)]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for column in self.frame.columns:
            for spelling in {squash(column), squash(self.title(column))} - {""}:
                spellings.setdefault(spelling, []).append(column)
        return spellings
