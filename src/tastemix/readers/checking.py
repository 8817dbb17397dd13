"""How a source would be read, as plain data for a terminal or a page."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tastemix.data import Data
from tastemix.errors import AmbiguousError, InputError
from tastemix.messages import Notice, Option, Spelling, in_python, worded
from tastemix.readers import arguments, driver, registry, request_for
from tastemix.readers.choices.cho import is_cho
from tastemix.readers.framework import ABOUT, UNUSED, Draft
from tastemix.readers.framework.request import PASSING
from tastemix.readers.tables.names import id_names
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.questions import CellError
from tastemix.readers.tables.table import Table
from tastemix.readers.wording import examples


class Column(NamedTuple):
    name: str
    title: str  # its fuller wording, or its name again
    role: str | None  # None while the reading is open
    cells: list[str]  # the first few distinct ones


@dataclass(frozen=True, repr=False)
class Check:
    """What `check` found: the data and its reading, or what stands in the way.

    Attributes:
        name: The source's name.
        kind: "rankings", "choices" or "purchases".
        columns: Each column's name, title, role and first cells.
        data: The data, or None if there is a `problem`.
        problem: An `AmbiguousError` for a question, any other `InputError` for a refusal.
        examples: A few people's answers in words.
    """

    name: str
    kind: str
    columns: list[Column] = field(default_factory=list)
    data: Data | None = None
    problem: InputError | None = None
    examples: list[str] = field(default_factory=list)

    @property
    def reading(self) -> dict[str, Any]:
        """The keyword arguments that give this reading in full. Edit its `roles` to correct it."""
        return deepcopy(self.data.source.reading) if self.data else {}

    @property
    def layouts(self) -> dict[str, list[str]]:
        """The kind's layouts, each with the roles that its columns may be given."""
        usual = [*registry.usual(self.kind), ABOUT, UNUSED]
        return {
            row.name: [*dict.fromkeys([*row.roles, *usual])] for row in registry.layouts(self.kind)
        }

    def to_json(self, spell: Spelling = in_python) -> dict[str, Any]:
        """Everything but the data itself, as JSON values, with options in messages as `spell`ed."""
        facts: dict[str, Any] = {"file": self.name, "kind": self.kind, "layouts": self.layouts}
        facts["columns"] = [column._asdict() for column in self.columns]
        if isinstance(asked := self.problem, AmbiguousError):
            meanings = getattr(asked, "meanings", [""] * len(asked.answers))
            answers = [
                {"value": a, "meaning": m} for a, m in zip(asked.answers, meanings, strict=True)
            ]
            text = getattr(asked, "problem", worded(asked.parts, spell))
            return facts | {"question": {"text": text, "option": asked.option, "answers": answers}}
        if self.problem or not self.data:
            return facts | {"error": worded(self.problem.parts if self.problem else (), spell)}
        data, notes = self.data, self.data.source.notes
        return facts | {
            "summary": data.describe(),
            "layout": data.source.layout,
            "people": len(data.people),
            "items": len(data.items),
            "options": _without_tables(data.source.options),
            "reading": _without_tables(self.reading),
            "other_columns": [] if data.columns is None else data.columns.columns,
            "examples": self.examples,
            "notes": [n.worded(spell) if isinstance(n, Notice) else n for n in notes],
        }

    def worded(self, spell: Spelling = in_python) -> str:
        """The check as text."""
        facts = self.to_json(spell)
        if self.problem:
            return worded(self.problem.parts, spell)
        by_role: dict[str, list[str]] = {}
        for column in sorted(self.columns, key=lambda c: (c.role == UNUSED, c.role == ABOUT)):
            by_role.setdefault(column.role or UNUSED, []).append(column.name)
        named = f"{spell(Option('layout', self.reading['layout']))}"
        lines = [
            f"{self.name}: {facts['summary']}",
            f"{facts['layout'].removesuffix('.')} ({named}).",
        ]
        width = max(map(len, by_role), default=0)
        lines += [""] * bool(by_role)
        lines += [f"  {role:<{width}}  {_some(names)}" for role, names in by_role.items()]
        lines += ["", *(f"  {example}" for example in self.examples), ""]
        return "\n".join(lines + (facts["notes"] or ["Nothing was dropped or merged."]))

    def __repr__(self) -> str:
        return self.worded()


def _without_tables(options: dict[str, Any]) -> dict[str, Any]:
    """A remembered design may have many thousands of rows."""
    return {name: value for name, value in options.items() if name not in PASSING}


def _some(names: list[str], most: int = 24) -> str:
    shown = [repr(name) if "," in name else name for name in names]
    if len(names) > most:
        shown[most - 2 : -1] = [f"... {len(names) - most + 1:,} more ..."]
    return ", ".join(shown)


def check(
    source: object,
    kind: Literal["rankings", "choices", "purchases"] | None = None,
    **options: Any,
) -> Check:
    """Show how a file or a frame would be read, without fitting anything.

    A question or a refusal is part of the result, and is not raised. Answer it, or correct a
    column's role, by calling again with more options.

    Args:
        source: Anything that the readers take.
        kind: What it holds. Told from its layout if left out.
        **options: Those of `read_rankings`, `read_choices` or `read_purchases`.

    Returns:
        Each column's role, a few people's answers in words, the notices and the data.

    Raises:
        InputError: `kind` is none of the three.

    Examples:
        >>> found = tm.check("examples/orders.csv")
        >>> found.kind, found.reading["roles"]["sku"]
        ('purchases', 'item')
        >>> tm.check([["tea", "milk"], ["juice"]]).problem.answers
        ('worse', 'unseen')
    """
    if kind not in (None, *registry.KINDS):
        raise InputError(Option("kind"), f" must be rankings, choices or purchases, not {kind!r}.")
    options = {name: value for name, value in options.items() if value is not None}
    origin = Origin(source, options)
    allowed = [k for k in registry.KINDS if options.keys() <= arguments(k)] or [*registry.KINDS]
    failures: list[Check] = []
    for guess in [kind] if kind else _likeliest_first(origin, allowed):
        found = _as_kind(origin, guess, options)
        if found.data or isinstance(found.problem, AmbiguousError | CellError):
            return found
        failures.append(found)
    return failures[0]


def check_again(kind: str, source: object, remembered: dict[str, Any], **overrides: Any) -> Check:
    """`check`, for a source that is read as a model's own was. See `read_again`."""
    origin = driver.opened(source, request_for(kind, overrides, remembered))
    return _as_kind(origin, kind, overrides, remembered)


def _as_kind(
    origin: Origin, kind: str, options: dict[str, Any], remembered: dict[str, Any] | None = None
) -> Check:
    origin.notes, data, problem, name = [], None, None, "the source"
    try:
        name = origin.name
        data = driver.read(origin, request_for(kind, options, remembered))
    except InputError as error:
        problem = error
    roles = data.source.reading["roles"] if data else {}
    table = origin.preview
    columns = [] if table is None else [_column(table, c, roles.get(c)) for c in table.columns]
    return Check(name, kind, columns, data, problem, examples(data) if data else [])


def _column(table: Table, name: str, role: str | None) -> Column:
    cells = dict.fromkeys(str(cell)[:60] for cell in table.frame[name].drop_nulls().to_list())
    return Column(name, table.title(name), role, [*cells][:4])


def _likeliest_first(origin: Origin, kinds: list[str]) -> list[str]:
    """The kinds that a source's format and headings allow."""
    try:
        if is_cho(origin):
            return ["choices"]
        if len(kinds) == 1 or (table := _first_table(origin)) is None:
            return kinds
    except InputError:
        return kinds

    def has(kind: str, *roles: str) -> bool:
        draft = Draft(table, request_for(kind, {}))
        return all(map(draft.candidates, roles))

    if has("rankings", "item", "rank"):
        shop = not table.matches("rank") and has("purchases", "quantity")  # as its "Place"
        order = ["purchases"] if shop else ["rankings", "purchases"]
    elif has("choices", "best") or has("choices", "winner"):
        order = ["choices", "rankings"]
    elif has("purchases", "item") and not has("choices", "chosen"):
        order = ["purchases", "rankings"]
    elif (as_choices := _detected(table, "choices")) in ("layout", "question"):
        order = ["choices"]
    elif as_choices == "design=":  # "choice1" and "choice2" may be places too
        order = ["rankings" if _detected(table, "rankings", "places") == "layout" else "choices"]
    elif table.spelt(*id_names("invoice receipt basket transaction")):
        order = ["purchases", "rankings"]
    else:
        order = ["choices"] * has("choices", "chosen") + ["rankings", "purchases"]
    return [kind for kind in order if kind in kinds] or kinds


def _first_table(origin: Origin) -> Table | None:
    """None for a source that some kind reads in a way of its own."""
    if origin.files or origin.is_large:
        return next(origin.pieces(), None)
    if registry.detect(origin, request_for("rankings", {})):
        return None
    return max(origin.sheets().values(), key=len)


def _detected(table: Table, kind: str, layout: str | None = None) -> str:
    """How far detection gets: to a "layout", to a "question", or to the option that it lacks."""
    try:
        offer = registry.detect(table, request_for(kind, {}))
    except AmbiguousError:
        return "question"
    except InputError as error:
        return next((f"{part.name}=" for part in error.parts if isinstance(part, Option)), "")
    return "layout" if offer and layout in (None, offer[0].name) else ""
