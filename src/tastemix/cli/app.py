"""The table of commands. Each loads only when it is run."""

from cyclopts import App, Parameter

_HELP = """\
Learn the kinds of taste in a population, say which a person has, and recommend to them.

For example:

  tastemix fit rankings ballots.soi --unranked worse -o ballots.tmx
  tastemix assign ballots.tmx ballots.soi -o people.csv
  tastemix recommend ballots.tmx ballots.soi -n 3"""

_COMMANDS = {
    "check": ("check:check", "Show how a file would be read, without fitting."),
    "fit": ("fit:fit", "Learn segments from rankings, choices or purchases."),
    "show": ("show:show", "Print a model's summary or one of its tables."),
    "assign": ("assign:assign", "Say which segment each person is in."),
    "recommend": ("recommend:recommend", "List what each person will like."),
    "predict": ("assign:predict", "Give the chance of each alternative in new tasks."),
    "study": ("study:study", "Scores, importance, shares, TURF and other tables for a client."),
    "evaluate": ("evaluate:evaluate", "Score a model on held-out data, beside simple baselines."),
    "report": ("report:report", "Write a page or workbook to send to a client."),
    "simulate": ("simulate:simulate", "Draw simulated people from a model."),
    "serve": ("serve:serve", "Answer assign and recommend over HTTP."),
}


def _version() -> str:
    from importlib.metadata import version

    return version("tastemix")


app = App(
    "tastemix",
    _HELP,
    version=_version,
    help_format="plaintext",
    default_parameter=Parameter(
        negative=(), show_default=lambda value: str(value) if value else None
    ),
)
for _order, (_name, (_home, _help)) in enumerate(_COMMANDS.items()):
    app.command(f"tastemix.cli.{_home}", _name, help=_help, sort_key=_order)
