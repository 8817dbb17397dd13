"""What the user has chosen, as values that the server and the workers pass between them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tastemix.messages import Part

DATA, MODEL, UNUSED = "data", "model", "unused"
# The readers' options that take a file. An upload is the only way to give one.
SIDE_FILES = {
    "design": "Design",
    "levels": "Labels of levels",
    "items": "Item table",
    "orders": "Table of orders",
}
USES = {DATA: "Answers or purchases", **SIDE_FILES, MODEL: "Saved model", UNUSED: "Not used"}
LISTED = 20  # products in a list that is looked up
FITTING = ("segments", "model", "criterion", "covariates", "constraints")  # what a page can set


class Upload(NamedTuple):
    path: Path  # under the name that it came with
    use: str  # one of USES


@dataclass(frozen=True)
class Reading:
    """The arguments of `tm.check`. With a saved model among the files, they override its own."""

    files: tuple[Upload, ...] = ()
    kind: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def paths(self, use: str) -> list[Path]:
        return [file.path for file in self.files if file.use == use]

    @property
    def name(self) -> str:
        """That of the main file."""
        return next((path.name for path in self.paths(DATA) or self.paths(MODEL)), "study")

    @property
    def side_files(self) -> dict[str, Path]:
        return {file.use: file.path for file in self.files if file.use in SIDE_FILES}

    @property
    def saved_model(self) -> Path | None:
        return next(iter(self.paths(MODEL)), None)


@dataclass(frozen=True)
class Model:
    """A model file, the data that goes with it, and what has been made of it since."""

    path: Path
    reading: Reading
    fitting: dict[str, Any] | None = None  # the arguments of `tm.fit`; None if it was uploaded
    segments: int | None = None  # the solution chosen in place of the fit's own
    names: dict[int, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        """What tells this solution from any other."""
        return f"{self.path.parent.name}/{self.path.name}/{self.segments}"


class Query(NamedTuple):
    """One of the tables, and what it is asked about."""

    table: str
    by: str = ""  # a column about people
    subject: str = ""  # a person or a product
    repeats: bool = False


class Problem(NamedTuple):
    """What stands in the way: a refusal, or a question with what each answer means."""

    parts: tuple[Part, ...]
    option: str = ""
    answers: tuple[tuple[Any, str], ...] = ()


class Control(NamedTuple):
    """How a page asks for one of a reader's options."""

    name: str
    shape: str  # "one" or "several" of `choices`; or typed: text, number, lines, pairs, mapping
    about: str
    choices: tuple[tuple[Any, str], ...] = ()  # each value with its wording
