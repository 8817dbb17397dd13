"""A reading in the making, which gives columns their roles by the options and by usual names."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from tastemix.errors import InputError
from tastemix.messages import Notice, Option, Part
from tastemix.readers.framework.reading import ABOUT, SURE, UNUSED, Reading
from tastemix.readers.framework.request import PASSING, Request
from tastemix.readers.tables.names import NEVER, squash
from tastemix.readers.tables.table import Table


class Draft:
    """What one call of a layout's `detect` works on. It changes neither the table nor the request.

    Attributes:
        asked: The options as they were given or remembered, for this table.
        options: Those to remember. They start as `asked`, and `detect` adds what it settles.
        by_hand: The roles that the caller gave to columns.
        roles: The roles that `detect` has given so far, by column.
        details: What `build` needs besides.
    """

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        self.asked = request.options_for(table)
        self.by_hand = {table.column(c, "roles"): r for c, r in self.asked.get("roles", {}).items()}
        for role in request.usual:
            if len(columns := self.listed(role)) == 1 and not request.given.get(role):
                self.asked[role] = columns[0]
        for name in self.asked.keys() & {"attributes", "categorical", "numeric", "columns"}:
            self.asked[name] = [c for c in self.asked[name] if self.by_hand.get(c) not in _ASIDE]
        self.options = {name: value for name, value in self.asked.items() if name not in PASSING}
        self.roles = {column: role for column, role in self.by_hand.items() if role in _ASIDE}
        self.details: dict[str, Any] = {}
        self.notes: list[Notice] = []

    @property
    def later(self) -> bool:
        """Whether a fitted model reads the table, which may then hold a single answer."""
        return self.request.later

    @property
    def answered(self) -> bool:
        """False for tasks to predict."""
        return bool(self.asked.get("answered", True))

    @property
    def insisted(self) -> bool:
        """Whether the caller named the layout, so that it needs no evidence."""
        return "layout" in self.request.given

    def column(self, role: str) -> str | None:
        """The column that has a role already."""
        return next((column for column, its in self.roles.items() if its == role), None)

    def listed(self, role: str, option: str = "") -> list[str]:
        """The columns that the caller gave a role, or else named in the list `option`."""
        named = (self.table.column(name, option) for name in self.asked.get(option, ()))
        return [c for c, its in self.by_hand.items() if its == role] or list(dict.fromkeys(named))

    def usual(self, role: str) -> str | None:
        """The column that a role would get, without giving it the role."""
        if column := self.column(role):
            return column
        if (given := self.options.get(role)) is not None:
            return self.table.column(given, role) if given != "" else None
        if not (found := self.candidates(role)):
            return None
        spellings = (squash(found[0]), squash(self.table.title(found[0])))
        alike = self.table.spelt(next(filter(spellings.__contains__, self.request.usual[role])))
        return self.table.only([column for column in alike if column in found], role)

    def candidates(self, role: str) -> list[str]:
        """Every free column with a usual name for a role, the likeliest first."""
        spelt = self.table.spelt(*self.request.usual.get(role, ()))
        taken = {*self.roles, *self._named()} if spelt else ()
        return [c for c in spelt if c not in taken and not self._is_a_question(c, role)]

    def find(self, role: str) -> str | None:
        """Give a role to the column named for it, or else to one with a usual name."""
        column = self.usual(role)
        if column is None:
            return None
        other = self.roles.setdefault(column, role)
        if other != role and {role, other} not in ({"person", "task"}, {"person", "order"}):
            problem = f"{self.table.name}: column {column!r} is both the {other} and the {role}."
            raise InputError(f"{problem} Name another with ", Option(role), ".")
        self.options[role] = column
        return column

    def need(self, role: str) -> str:
        """Like `find`, for a column that must be there."""
        column = self.find(role)
        if column is None:
            raise InputError(
                f"{self.table.name} has no column with a usual name for the {role!r}. ",
                *("Name it with ", Option(role), f". {self.table.contents()}"),
            )
        return column

    def give(self, role: str, columns: Iterable[str]) -> None:
        """Give a role to columns that were found in some other way than by a usual name."""
        self.roles |= dict.fromkeys(columns, role)

    def others(self, used: Iterable[str | None] = ()) -> list[str]:
        """The columns of plain values that have no role yet, and are not among `used`."""
        return self.table.others({*self.roles, *used})

    def note(self, code: str, fact: str, *advice: Part) -> None:
        """Say what was inferred. It is said only if this reading is taken."""
        self.notes.append(Notice(code, fact, advice))

    def reading(self, shape: str, evidence: int = SURE, **details: Any) -> Reading:
        """The reading as it stands."""
        details = self.details | {"answered": self.answered, "later": self.later} | details
        return Reading(shape, self.roles, self.options, evidence, details, tuple(self.notes))

    def _is_a_question(self, column: str, role: str) -> bool:
        """Whether a survey only happens to ask "Member?" or "Frequency", to go by the answers."""
        values = self.table.frame[column]
        if role not in NEVER or values.dtype not in (pl.String, pl.Boolean):
            return False
        answers = values.head(1_000).drop_nulls().cast(pl.String)
        return len(answers) > 0 and answers.str.contains(NEVER[role]).all()

    def _named(self) -> list[str]:
        """The columns that options name, which no other role may claim by its usual name."""
        names = [self.options.get(role) for role in self.request.usual]
        names += [*self.options.get("attributes", ()), *self.options.get("columns", ())]
        return [*self.by_hand, *(c for name in names if name for c in self.table.matches(name))]


_ASIDE = (ABOUT, UNUSED)
