"""tastemix study: the tables that an analyst hands to a client."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

import tastemix as tm
from tastemix.cli.models import read_for, side_files
from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags
from tastemix.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from tastemix import Fit

study = App("study", "Scores, importance, shares, TURF and other tables for a client.")

Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@Parameter(name="*", group="Intervals")
@dataclass(frozen=True, kw_only=True)
class Intervals:
    """How errors are worked out."""

    level: float | None = None
    """How often an interval should hold the truth, such as 0.95."""
    errors: Literal["clustered", "classical"] = "clustered"
    """Whether errors allow for one person's answers being alike."""

    def options(self, **others: Any) -> dict[str, Any]:
        """The flags that were given, as keyword arguments."""
        return {name: value for name, value in (asdict(self) | others).items() if value is not None}


USUAL = Intervals()


@study.command(sort_key=0)
def scores(
    model: Path,
    file: Path | None = None,
    /,
    *,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Score the items from 0 to 100, for everybody and by segment.

    For example:

      tastemix study scores hotel.tmx maxdiff.csv --level 0.95 -o scores.xlsx

    Args:
        model: A model saved by fit.
        file: Answers, whose counts of best, worst and shown are added.
    """
    _emit(model, file, reading, output, lambda fit, data: fit.scores(data, **intervals.options()))


@study.command(sort_key=1)
def importance(
    model: Path,
    file: Path | None = None,
    /,
    *,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Say how much each attribute matters, with intervals.

    For example:

      tastemix study importance laptops.tmx

    Args:
        model: A model with attributes, saved by fit.
        file: The data that it was fitted to, if the model is too large to hold its errors.
    """
    options = intervals.options()
    _emit(model, file, None, output, lambda fit, data: fit.importance(data=data, **options))


@study.command(sort_key=2, alias="wtp")
def willingness_to_pay(
    model: Path,
    file: Path | None = None,
    /,
    *,
    price: str | None = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Say what people would pay for each attribute, with intervals.

    For example:

      tastemix study willingness-to-pay laptops.tmx --price price

    Args:
        model: A model with attributes, saved by fit.
        file: The data that it was fitted to, if the model is too large to hold its errors.
        price: The attribute that is the price, if its name does not say so.
    """
    options = intervals.options(price=price)
    _emit(model, file, None, output, lambda fit, data: fit.willingness_to_pay(data=data, **options))


@study.command(sort_key=3)
def people(
    model: Path, file: Path, /, *, output: Output = PRINT, reading: AnyFlags | None = None
) -> None:
    """Give each person's segment and scores, and flag answers that are no better than random.

    For example:

      tastemix study people hotel.tmx maxdiff.csv -o people.csv

    Args:
        model: A model saved by fit.
        file: People's answers. It is read as the model's own file was.
    """
    _emit(model, file, reading, output, lambda fit, data: fit.people(data))


@study.command(sort_key=4)
def profiles(
    model: Path,
    file: Path,
    /,
    *,
    by: Several = None,
    codes: Several = None,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Describe the segments by columns such as age or region.

    For example:

      tastemix study profiles laptops.tmx laptops.csv --by age use

    Args:
        model: A model saved by fit.
        file: People's answers, with columns about them.
        by: Which of those columns. By default all.
        codes: Columns whose numbers stand for categories.
    """
    _emit(
        model,
        file,
        reading,
        output,
        lambda fit, data: fit.profiles(data, by, categorical=codes or ()),
    )


@study.command(sort_key=5)
def shares(
    model: Path,
    file: Path | None = None,
    /,
    *,
    items: Several = None,
    products: Path | None = None,
    none: Annotated[bool | None, Parameter(negative="--no-none")] = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Simulate the share that each item or product of a line-up would win.

    For example:

      tastemix study shares hotel.tmx --items Gym Pool "Free parking"
      tastemix study shares laptops.tmx --products shelf.csv --level 0.95

    Args:
        model: A model saved by fit.
        file: Simulate these people, placed by their answers, and not the model's population.
        items: The items on offer. By default all.
        products: A table with a row per product: its name and its attributes.
        none: Whether people may pick nothing. By default they may if the study let them.
    """
    output.guard(products)
    offer, options = _line_up(items, products), intervals.options(none=none)
    _emit(model, file, None, output, lambda fit, data: fit.shares(offer, data, **options))


@study.command(sort_key=6)
def turf(
    model: Path,
    file: Path | None = None,
    /,
    *,
    size: Annotated[int, Parameter(alias="-k")],
    items: Several = None,
    products: Path | None = None,
    top: int | None = None,
    include: Several = None,
    output: Output = PRINT,
) -> None:
    """Find the line-up that reaches most people.

    For example:

      tastemix study turf hotel.tmx --size 3 --include "Fast wifi"

    Args:
        model: A model saved by fit.
        file: Reach these people, placed by their answers, and not the model's population.
        size: How many items the line-up has.
        items: The candidates. By default all.
        products: A table with a row per candidate product: its name and its attributes.
        top: Count a person as reached if the line-up has one of this many favourites.
        include: Items that the line-up must have.
    """
    output.guard(products)
    offer, options = _line_up(items, products), dict[str, Any](top=top, include=include or ())
    _emit(model, file, None, output, lambda fit, data: fit.turf(size, offer, data, **options))


@study.command(sort_key=7, alias="typing")
def questionnaire(
    model: Path,
    file: Path | None = None,
    /,
    *,
    tasks: int = 4,
    offered: int | None = None,
    worst: Annotated[bool | None, Parameter(negative="--no-worst")] = None,
    seed: int = 0,
    output: Output = PRINT,
) -> None:
    """Choose the few tasks that best place a new person in a segment.

    For example:

      tastemix study questionnaire hotel.tmx --tasks 3
      tastemix study questionnaire laptops.tmx laptops.csv

    Args:
        model: A model saved by fit.
        file: For a model with attributes, the tasks to choose from.
        tasks: How many.
        offered: The items in a task. By default as in the study, up to 5.
        worst: Whether people also pick a worst. By default, if they did in the study.
        seed: The same seed gives the same questionnaire.
    """
    options = dict[str, Any](offered=offered, worst=worst, seed=seed)
    _emit(model, file, None, output, lambda fit, data: fit.questionnaire(tasks, data, **options))


@study.command(sort_key=8, name="intervals")
def estimates(
    model: Path,
    table: Literal["coefficients", "tastes", "segments", "odds"],
    file: Path | None = None,
    /,
    *,
    reference: str | None = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
) -> None:
    """Give the model's own numbers with their standard errors and intervals.

    For example:

      tastemix study intervals laptops.tmx coefficients --errors classical
      tastemix study intervals laptops.tmx segments --level 0.9

    Args:
        model: A model saved by fit.
        table: Coefficients, items' weights, segments' shares, or covariates' effects on their odds.
        file: The data that it was fitted to, if the model is too large to hold its errors.
        reference: For coefficients with no attributes, the item whose log weight is 0.
    """
    methods = {"tastes": "taste_intervals", "segments": "segment_intervals", "odds": "segment_odds"}
    if reference is not None and table in methods:
        raise InputError("--reference applies to coefficients only. Leave it out.")
    method = methods.get(table, table)
    options = intervals.options(reference=reference)
    _emit(model, file, None, output, lambda fit, data: getattr(fit, method)(data=data, **options))


def _line_up(items: list[str] | None, products: Path | None) -> list[str] | Path | None:
    if items and products:
        raise InputError("Give --items or --products, not both.")
    return items or products


def _emit(
    model: Path,
    file: Path | None,
    reading: AnyFlags | None,
    output: Output,
    make: Callable[["Fit", Any], "pl.DataFrame"],
) -> None:
    """Where people will read the table, everybody's rows say "all" and not null."""
    output.guard(model, file, *side_files(reading))
    fit = tm.load(model)
    table = make(fit, read_for(fit, file, reading) if file and reading else file)
    typed = output.json or (output.output and output.output.suffix.lower() in (".json", ".parquet"))
    if not typed and "segment" in table and table["segment"].has_nulls():
        table = table.with_columns(table["segment"].cast(str).fill_null("all"))
    output.emit(table)
