"""The Python that repeats a study. The command line writes its version from the same `Steps`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tastemix.messages import Option, in_python
from tastemix.web.recipes import DATA, LISTED, Model, Query, Reading

REPORT, WORKBOOK, PEOPLE, SAVED = "report.html", "workbook.xlsx", "people.csv", "model.tmx"
FIRST = "first.tmx"  # the fit, before another of its solutions is taken
FOLDER = "data"  # in which several files of answers are to be put
WITHOUT_DATA = ("tastes", "also_bought")  # the tables that a model alone gives
_TABLE = "table-"
_WIDTH = 88


class Steps(NamedTuple):
    """What was done, with every file under the name that the user knows."""

    kind: str
    files: list[str]  # of answers or purchases
    reading: dict[str, Any]
    opened: str | None  # the saved model, if there was no fit
    fitting: dict[str, Any]
    segments: int | None
    names: dict[int, str]
    title: str
    tables: dict[str, Query]  # those that were downloaded, by the file to write
    prefix: str  # of the files to write

    @property
    def source(self) -> str | None:
        return FOLDER if self.files[1:] else next(iter(self.files), None)


AsCommands: TypeAlias = Callable[[Steps], str]


def steps_of(model: Model, kind: str, title: str, tables: Iterable[Query] = ()) -> Steps:
    reading, prefix = model.reading, prefix_of(model.reading)
    numbered = enumerate((query for query in tables if query.table != "assign"), 1)
    return Steps(
        kind,
        [path.name for path in reading.paths(DATA)],
        {use: path.name for use, path in reading.side_files.items()} | reading.options,
        model.path.name if model.fitting is None else None,
        model.fitting or {},
        model.segments,
        model.names,
        title,
        {f"{prefix}{_TABLE}{number}.csv": query for number, query in numbered},
        prefix,
    )


def prefix_of(reading: Reading) -> str:
    """What the names of a study's results start with, such that none can replace an input."""
    inputs = [file.path.name.casefold() for file in reading.files]
    prefix, ends = f"{Path(reading.name).stem}-", (REPORT, WORKBOOK, PEOPLE, SAVED, FIRST, _TABLE)
    while any(name.startswith((prefix + end).casefold()) for name in inputs for end in ends):
        prefix += "new-"
    return prefix


def arguments_of(query: Query) -> dict[str, Any]:
    """A customer's list is repeated for every customer, and a cart for every product."""
    listed = {"n": LISTED} if query.table in ("recommend", "also_bought") else {}
    return listed | {name: value for name in ("by", "repeats") if (value := getattr(query, name))}


def as_python(steps: Steps) -> str:
    lines, data = ["import tastemix as tm", ""], ["data"] if steps.source else []
    source = _literal(steps.source)
    if not steps.opened:
        lines.append(_call(f"data = tm.read_{steps.kind}", [source], steps.reading))
        lines.append(_call("fit = tm.fit", data, steps.fitting))
    else:
        lines.append(_call("fit = tm.load", [_literal(steps.opened)]))
        if data and steps.reading:
            lines.insert(1, "from tastemix.readers import read_again")
            given = ["fit.kind", source, "fit.estimate.source.options"]
            lines.append(_call("data = read_again", given, steps.reading))
        elif data:
            lines.append(f"data = {source}")
    if steps.segments:
        lines.append(f"fit = fit.with_segments({steps.segments})")
    if steps.names:
        names = ", ".join(f"{number}: {_literal(name)}" for number, name in steps.names.items())
        lines.append(_call("fit.rename", [f"{{{names}}}"]))
    title = {"title": steps.title} if steps.title else {}
    ends = REPORT, WORKBOOK, PEOPLE, SAVED
    page, workbook, people, saved = (_literal(steps.prefix + end) for end in ends)
    lines += [_call("fit.report", [name, *data], title) for name in (page, workbook)]
    lines += [f"fit.assign(data).write_csv({people})"] * len(data)
    for name, query in steps.tables.items():
        subject = [f"[{_literal(query.subject)}]"] * (query.table == "audience")
        given = subject + ["data=data"] * (bool(data) and query.table not in WITHOUT_DATA)
        table = _call(f"fit.{query.table}", given, arguments_of(query))
        lines.append(f"{table}.write_csv({_literal(name)})")
    return "\n".join([*lines, f"fit.save({saved})"])


def _literal(value: Any) -> str:
    return in_python(Option("", value)).removeprefix("=")


def _call(function: str, positional: list[str], named: dict[str, Any] | None = None) -> str:
    arguments = [*positional, *(in_python(Option(*pair)) for pair in (named or {}).items())]
    if len(line := f"{function}({', '.join(arguments)})") <= _WIDTH:
        return line
    return "\n".join([f"{function}(", *(f"    {argument}," for argument in arguments), ")"])
