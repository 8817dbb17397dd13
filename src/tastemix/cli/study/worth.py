"""What items and attributes are worth, and how sure that is."""

from pathlib import Path
from typing import Literal

from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import AnyFlags
from tastemix.cli.study.common import USUAL, Intervals, Several, emit
from tastemix.errors import InputError


def scores(
    model: Path,
    file: Path | None = None,
    /,
    *,
    by: Several = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Score the items, for everybody and by segment.

    For example:

      tastemix study scores hotel.tmx maxdiff.csv --level 0.95 -o scores.xlsx
      tastemix study scores hotel.tmx maxdiff.csv --by trip

    Args:
        model: A model saved by fit.
        file: The answers of the people to score. It adds counts of best, worst and shown.
        by: Columns about those people, such as gender, to split the table by.
    """
    emit(model, file, output, "scores", intervals.options(by=by), reading)


def importance(
    model: Path,
    file: Path | None = None,
    /,
    *,
    by: Several = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Say how much each attribute matters, with intervals.

    For example:

      tastemix study importance laptops.tmx
      tastemix study importance laptops.tmx laptops.csv --by use

    Args:
        model: A model with attributes, saved by fit.
        file: The answers of the people whom the table is for. By default the study's.
        by: Columns about those people, such as gender, to split the table by.
    """
    emit(model, file, output, "importance", intervals.options(by=by), reading)


def mean_part_worths(
    model: Path,
    file: Path | None = None,
    /,
    *,
    by: Several = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Give each level's utility for everybody and by segment, with intervals.

    For example:

      tastemix study mean-part-worths laptops.tmx

    Args:
        model: A model with attributes, saved by fit.
        file: The answers of the people whom the table is for. By default the study's.
        by: Columns about those people, such as gender, to split the table by.
    """
    emit(model, file, output, "mean_part_worths", intervals.options(by=by), reading)


def willingness_to_pay(
    model: Path,
    file: Path | None = None,
    /,
    *,
    price: str | None = None,
    by: Several = None,
    intervals: Intervals = USUAL,
    output: Output = PRINT,
    reading: AnyFlags | None = None,
) -> None:
    """Say what people would pay for each attribute, with intervals.

    For example:

      tastemix study willingness-to-pay laptops.tmx --price price

    Args:
        model: A model with attributes, saved by fit.
        file: The answers of the people whom the table is for. By default the study's.
        by: Columns about those people, such as gender, to split the table by.
        price: The attribute that is the price, if its name does not say so.
    """
    emit(model, file, output, "willingness_to_pay", intervals.options(price=price, by=by), reading)


def estimates(
    model: Path,
    table: Literal["coefficients", "tastes", "segments", "odds", "effects"],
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
        table: Coefficients, items' weights, segments' shares, or what covariates do to the odds of
            the segments or (effects) to a person's taste.
        file: The data that it was fitted to, if the model is too large to hold its errors.
        reference: For coefficients with no attributes, the item whose log weight is 0.
    """
    methods = {
        "tastes": "taste_intervals",
        "segments": "segment_intervals",
        "odds": "segment_odds",
        "effects": "covariate_effects",
    }
    if reference is not None and table in methods:
        raise InputError("--reference applies to coefficients only. Leave it out.")
    emit(model, file, output, methods.get(table, table), intervals.options(reference=reference))
