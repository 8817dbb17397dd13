"""Telling the people's weights from a survey question that is called "Weight" or "Frequency"."""

import polars as pl

from tastemix.errors import InputError
from tastemix.readers.tables.names import WEIGHTS, squash
from tastemix.readers.tables.table import Table, two_readings
from tastemix.readers.tables.values import numbers, parse_numbers


def find_weights(table: Table, answers: set[str]) -> str | None:
    """The column of weights, once each is known to be a number from 0 up."""
    column, given = table.usual("weight"), table.options.get("weight")
    if column is None or (not given and column in answers):
        return None
    if not given and _may_be_a_question(table, column, answers):
        if not table.scoring and table.options.get("answered", True):
            low, high = _numbers(table, column)[[0, -1]]
            problem = f"{table.name}, column {column!r} ({low:g} to {high:g}) has two readings"
            weight = "how many people each person stands for"
            raise two_readings(problem, "weight", {column: weight, "": "an answer like any other"})
        table.notes.append(f"People are not weighted by {column!r}, which may be a question.")
        return None
    weights = numbers(table, column)
    table.refuse(weights < 0, column, "the weight {} is negative. Weights are 0 or more.")
    if len(weights) and not weights.any():
        raise InputError(f"{table.name}, column {column!r}: every weight is 0.")
    if not given and (weights != 1).any():
        table.notes.append(f"People are weighted by the column {column!r}.")
    return table.find("weight")


def _may_be_a_question(table: Table, column: str, answers: set[str]) -> bool:
    name, values, others = squash(column), _numbers(table, column), table.others(answers | {column})
    if {name, squash(table.title(column))} & {*WEIGHTS} or (values == 1).all():
        return False
    tally = answers and not others and "person" not in table.roles
    picks = {table.roles[role] for role in table.roles.keys() & {"chosen", "best", "worst"}}
    if tally and table.frame[[*answers | picks]].n_unique() == len(table):  # a count of each answer
        return False
    if name not in ("weight", "weights", "wt", "wgt", "count") or "?" in table.title(column):
        return True
    if name == "count" or len(values) < 2:
        return False
    if 10 * values.is_between(30, 700).sum() > 8 * len(values):  # kilograms or pounds
        return True
    scale = len(values) > 3 and values.is_in([*map(float, range(11))]).all()  # a rating of several
    return scale and sum(values.equals(_numbers(table, other)) for other in others) > 1


def _numbers(table: Table, column: str) -> pl.Series:
    return parse_numbers(table, table.cells(column).distinct(), ask=False).drop_nulls().sort()
