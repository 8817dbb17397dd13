"""The Python that repeats a study. The command line writes its version from the same `Steps`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tastemix.messages import Option, in_python
from tastemix.web.recipes import DATA, Model, Reading

REPORT, WORKBOOK, PEOPLE, SAVED = "report.html", "workbook.xlsx", "people.csv", "model.tmx"
FIRST = "first.tmx"  # the fit, before another of its solutions is taken
FOLDER = "data"  # in which several files of answers are to be put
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
    prefix: str  # of the files to write

    @property
    def source(self) -> str | None:
        return FOLDER if self.files[1:] else next(iter(self.files), None)


AsCommands: TypeAlias = Callable[[Steps], str]


def steps_of(model: Model, kind: str, title: str) -> Steps:
    reading = model.reading
    return Steps(
        kind,
        [path.name for path in reading.paths(DATA)],
        {use: path.name for use, path in reading.side_files.items()} | reading.options,
        model.path.name if model.fitting is None else None,
        model.fitting or {},
        model.segments,
        model.names,
        title,
        prefix_of(reading),
    )


def prefix_of(reading: Reading) -> str:
    """What the names of a study's results start with, such that none can replace an input."""
    inputs = {file.path.name.casefold() for file in reading.files}
    prefix = f"{Path(reading.name).stem}-"
    while inputs & {
        f"{prefix}{end}".casefold() for end in (REPORT, WORKBOOK, PEOPLE, SAVED, FIRST)
    }:
        prefix += "new-"
    return prefix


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
    return "\n".join([*lines, f"fit.save({saved})"])


def _literal(value: Any) -> str:
    return in_python(Option("", value)).removeprefix("=")


def _call(function: str, positional: list[str], named: dict[str, Any] | None = None) -> str:
    arguments = [*positional, *(in_python(Option(*pair)) for pair in (named or {}).items())]
    if len(line := f"{function}({', '.join(arguments)})") <= _WIDTH:
        return line
    return "\n".join([f"{function}(", *(f"    {argument}," for argument in arguments), ")"])
