"""The table of commands. Each is the function of that name in its file."""

from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, Parameter

_HELP = """\
Learn the kinds of taste in a population, say which a person has, and recommend to them.

For example:

  tastemix fit rankings ballots.soi --unranked worse -o ballots.tmx
  tastemix assign ballots.tmx ballots.soi -o people.csv
  tastemix recommend ballots.tmx ballots.soi -n 3"""

COMMANDS = {
    "app": "web",
    "design": "design",
    "check": "check",
    "fit": "fit",
    "show": "show",
    "switch": "show",
    "assign": "assign",
    "recommend": "recommend",
    "audience": "recommend",
    "also-bought": "recommend",
    "pairs": "recommend",
    "segment-value": "recommend",
    "segment-moves": "recommend",
    "predict": "assign",
    "study": "study",
    "evaluate": "evaluate",
    "report": "report",
    "rename": "report",
    "simulate": "simulate",
    "cluster": "cluster",
    "serve": "serve",
}


def app_for(arguments: Sequence[str]) -> App:
    """An app with the command that the arguments name, or else with all of them."""
    quiet = Parameter(negative=(), show_default=lambda value: str(value) if value else None)
    app = App("tastemix", _HELP, version=_version, help_format="plaintext", default_parameter=quiet)
    for order, name in enumerate([name for name in arguments[:1] if name in COMMANDS] or COMMANDS):
        module = import_module(f"tastemix.cli.{COMMANDS[name]}")
        app.command(getattr(module, name.replace("-", "_")), name)
        app[name].sort_key = order
    return app


def _version() -> str:
    from importlib.metadata import version

    return version("tastemix")
