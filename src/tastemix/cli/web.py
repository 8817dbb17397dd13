"""tastemix app."""

from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from tastemix.cli.spelling import as_flag, quoted
from tastemix.errors import require
from tastemix.messages import Option

if TYPE_CHECKING:
    from tastemix.web.recipes import Query
    from tastemix.web.script import Steps


def app(
    *, port: int = 0, browser: Annotated[bool, Parameter(negative="--no-browser")] = True
) -> None:
    """Do the whole job in your browser: read a file, fit, name the segments, get the report.

    For example:

      tastemix app
      tastemix app --port 8080 --no-browser

    Args:
        port: By default, any that is free.
        browser: Open the address, as well as printing it.
    """
    for module in ("python_multipart", "starlette", "uvicorn"):
        require(module, "app")
    from tastemix.web.server import run

    def announce(address: str) -> None:
        print(f"Open {address}\nKeep this window open while you work. Ctrl-C stops.", flush=True)

    run(port, browser, announce, as_commands)


def as_commands(steps: "Steps") -> str:
    """The commands that repeat what was done in the app."""
    from tastemix.web.script import (
        FIRST,
        PEOPLE,
        REPORT,
        SAVED,
        WITHOUT_DATA,
        WORKBOOK,
        arguments_of,
    )

    ends = FIRST, SAVED, REPORT, WORKBOOK, PEOPLE
    first, saved, page, workbook, people = (quoted(steps.prefix + end) for end in ends)
    data, reading = ([quoted(steps.source)], _flags(steps.reading)) if steps.source else ([], [])
    model, lines = quoted(steps.opened) if steps.opened else first if steps.segments else saved, []
    if not steps.opened:
        fitting = dict(steps.fitting)
        if isinstance(counts := fitting.get("segments"), list):
            fitting["segments"] = f"{counts[0]}-{counts[-1]}"
        lines.append(["fit", steps.kind, *data, *reading, *_flags(fitting), "-o", model])
    if steps.segments:
        lines.append(["switch", model, str(steps.segments), "-o", model := saved])
    if steps.names:
        names = [quoted(f"{number}={name}") for number, name in steps.names.items()]
        lines.append(["rename", model, *names, *(["-o", saved] if model != saved else [])])
        model = saved
    title = _flags({"title": steps.title} if steps.title else {})
    lines += [["report", model, *data, *reading, *title, "-o", name] for name in (page, workbook)]
    lines += [["assign", model, *data, *reading, "-o", people]] * len(data)
    for name, query in steps.tables.items():
        given = [*data, *reading] * (query.table not in WITHOUT_DATA)
        line = [*_table(query, model, given), *_flags(arguments_of(query)), "-o", quoted(name)]
        lines.append(line + ["--", quoted(query.subject)] * (query.table == "audience"))
    return "\n".join(" ".join(["tastemix", *line]) for line in lines)


def _table(query: "Query", model: str, given: list[str]) -> list[str]:
    from tastemix.cli.app import COMMANDS

    if (name := query.table.replace("_", "-")) == "tastes":
        return ["show", model, name]
    return [*([] if name in COMMANDS else ["study"]), name, model, *given]


def _flags(options: dict[str, Any]) -> list[str]:
    return [as_flag(Option(name, value)) for name, value in options.items()]
