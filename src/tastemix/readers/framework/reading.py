"""One way to read a table: a layout, a role for each column, and the options that settle it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from tastemix.messages import Notice

# How much speaks for a reading. One that is only possible is offered, and never taken unasked.
SURE, LIKELY, POSSIBLE = 2, 1, 0

ABOUT = "about"  # the role of a column that describes people, such as age
UNUSED = "unused"


@dataclass(frozen=True)
class Reading:
    """Everything that a layout needs in order to build data without a guess.

    Attributes:
        shape: The layout in words, such as "A row for each ranked item".
        roles: Each column's role. In a finished reading, no column is missing.
        options: Keyword arguments, as JSON values, that read a later file in the same way. They
            go into the model file, so they hold nobody's id.
        evidence: SURE, LIKELY or POSSIBLE.
        details: What `detect` worked out for `build`, such as a loaded design. It is not saved.
        notes: What was inferred that a user should know.
        layout: The layout's name, which the registry fills in.
    """

    shape: str
    roles: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    evidence: int = SURE
    details: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    notes: tuple[Notice, ...] = ()
    layout: str = ""

    def __post_init__(self) -> None:
        for name in ("roles", "options", "details"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))

    def __reduce__(self) -> tuple[Any, ...]:
        values = (dict(v) if isinstance(v, Mapping) else v for v in vars(self).values())
        return Reading, tuple(values)

    def columns(self, *roles: str) -> list[str]:
        """The columns with any of these roles, in the order in which they were given them."""
        return [column for column, role in self.roles.items() if role in roles]

    def column(self, role: str) -> str | None:
        """The column with a role that only one can have, or None."""
        return next(iter(self.columns(role)), None)

    def __getitem__(self, role: str) -> str:
        """The column with a role that the layout always has."""
        return self.columns(role)[0]

    def to_json(self) -> dict[str, Any]:
        """The reading as keyword arguments, which give it in full to any of the readers."""
        stated = {"layout", "roles"} | {
            r for c, r in self.roles.items() if self.options.get(r) == c
        }
        options = {name: value for name, value in self.options.items() if name not in stated}
        return {"layout": self.layout, "roles": dict(self.roles), **options}
