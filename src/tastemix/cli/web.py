"""tastemix app."""

from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from tastemix.cli.spelling import as_flag, quoted
from tastemix.errors import require
from tastemix.messages import Option

if TYPE_CHECKING:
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
    from tastemix.web.script import PEOPLE, REPORT, SAVED, WORKBOOK

    data = [quoted(steps.source)] if steps.source else []
    model, reading, lines = quoted(steps.opened or SAVED), _flags(steps.reading), []
    if not steps.opened:
        fitting = dict(steps.fitting)
        if isinstance(counts := fitting.get("segments"), list):
            fitting["segments"] = f"{counts[0]}-{counts[-1]}"
        lines.append(["fit", steps.kind, *data, *reading, *_flags(fitting), "-o", SAVED])
    if steps.names:
        names = [quoted(f"{number}={name}") for number, name in steps.names.items()]
        lines.append(["rename", model, *names, *(["-o", SAVED] if model != SAVED else [])])
        model = SAVED
    title = _flags({"title": steps.title} if steps.title else {})
    given = [model, *data, *(reading if data else [])]
    lines += [["report", *given, *title, "-o", name] for name in (REPORT, WORKBOOK)]
    lines += [["assign", *given, "-o", PEOPLE]] * len(data)
    return "\n".join(" ".join(["tastemix", *line]) for line in lines)


def _flags(options: dict[str, Any]) -> list[str]:
    return [as_flag(Option(name, value)) for name, value in options.items()]
