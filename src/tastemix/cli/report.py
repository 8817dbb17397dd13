"""tastemix report and tastemix rename."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tastemix as tm
from tastemix.cli.models import read_for, side_files
from tastemix.cli.output import guard, say, wrote
from tastemix.cli.reading import AnyFlags
from tastemix.errors import InputError


def report(
    model: Path,
    file: Path | None = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    title: str | None = None,
    resamples: int | None = None,
    people: bool = False,
    reading: AnyFlags | None = None,
) -> None:
    """Write a page or workbook to send to a client, which says whether to trust the segments.

    With a conjoint study, --price names the attribute that is the price, if its name does not say.

    For example:

      tastemix report ballots.tmx ballots.soi -o ballots.html
      tastemix report shop.tmx orders.csv --title "Our shoppers" -o shop.xlsx

    Args:
        model: A model saved by fit.
        file: The people to describe. The map, the profiles and the counted figures need them.
        output: An .html page or an .xlsx workbook. By default, the model's name with .html.
        title: The heading.
        resamples: Add this many bootstrap refits to the section on method.
        people: Show people's ids on the map, or list each person's segment in the workbook.
    """
    output = output or model.with_suffix(".html")
    guard([output], (model, file, *side_files(reading)))
    fit, price = tm.load(model), None
    if reading is not None and fit.kind != "purchases":  # whose reader has a price of its own
        price, reading = reading.price, replace(reading, price=None)
    data = None if file is None else read_for(fit, file, reading)
    fit.report(output, data, title=title, resamples=resamples, people=people, price=price)
    wrote(output, "the report")


def rename(
    model: Path, /, *names: str, output: Annotated[Path | None, Parameter(alias="-o")] = None
) -> None:
    """Name a model's segments, for its reports and tables. With no names, list them.

    For example:

      tastemix rename drinks.tmx 1="Coffee purists" 3="Sweet tooth"

    Args:
        model: A model saved by fit. The names are saved in it.
        names: Each a segment's number, an equals sign and its name.
        output: Save a copy here, and leave the model as it is.
    """
    guard([output], (model,))
    fit = tm.load(model)
    if names:
        fit.rename(dict(map(_numbered, names))).save(output or model)
        wrote(output or model, "the names")
    for number, name in enumerate(fit.segment_names(), 1):
        say(f"{number}  {name}")


def _numbered(argument: str) -> tuple[int, str]:
    number, equals, name = argument.partition("=")
    if not equals or not number.strip().isdecimal():
        raise InputError(f'Cannot read {argument!r} as a name. Write it as in 1="Coffee purists".')
    return int(number), name
