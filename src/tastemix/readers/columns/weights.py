"""Finding people's weights, and telling them from a survey question that is called "Weight"."""

import re

import polars as pl

from tastemix.readers.framework import ABOUT, UNUSED, Draft
from tastemix.readers.tables.names import WEIGHTS, squash
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import are_whole, parse_numbers

# Headings that say how many times a row was seen.
COUNT = re.compile(
    r"(n|no|nr|num|number|total)?(of)?(counts?|freq|frequency|voters|votes|ballots|papers|wins"
    r"|times|people|respondents|responses|occurrences|games|matches|copies"
    r"|anzahl|stimmen)(count)?|(vote|ballot|voter)count|n|number"
    r"|total|tally|cnt|num|multiplicity|nombre|qty|quantity"
)
_SHARE = re.compile(r"share|percent(age)?|pct|proportion|(vote|voter)share")
_VOTES = re.compile(r".*(vote|ballots|wins|papers).*")


def find_weights(draft: Draft) -> None:
    """Give the role of weight, once all the other roles are given.

    Weights count copies (`details["copies"]`) only under a heading that says count, or in a tally:
    a table that names nobody, and has nothing but distinct answers and a whole number for each.
    """
    table, given = draft.table, draft.options.get("weight")
    column = draft.usual("weight") or (None if given == "" else _lone_count(draft))
    if column is None:
        return
    values, name = _numbers(table, column), squash(column)
    relative = name in WEIGHTS or _SHARE.fullmatch(name)
    tally = not relative and are_whole(values) and _is_tally(draft, column)
    if not given and not tally and _may_be_a_question(draft, column):
        if draft.answered and not draft.later:
            problem = f"{table.name}, column {column!r} ({values[0]:g} to {values[-1]:g})"
            weight = "how many people each person stands for"
            meanings = {column: weight, "": "an answer like any other"}
            raise question(f"{problem} has two readings", "weight", meanings)
        fact = f"People are not weighted by {column!r}, which may be a question."
        draft.note("weight-passed-over", fact)
        return
    draft.options["weight"] = column
    draft.find("weight")
    draft.details["copies"] = tally or bool(COUNT.fullmatch(name))
    if not given and (values != 1).any():
        draft.note("weighted", f"People are weighted by the column {column!r}.")


def _lone_count(draft: Draft) -> str | None:
    """A column such as "votes", or in a table that names nobody one such as "n" or "share"."""
    person = draft.column("person")
    if draft.request.kind == "purchases" or (person and draft.table.repeats(person)):
        return None
    for column in draft.others():
        name = squash(column)
        counts = COUNT.fullmatch(name) and (not person or name == "n" or _VOTES.fullmatch(name))
        if counts or (_SHARE.fullmatch(name) and not person):
            values = _numbers(draft.table, column)
            if len(values) and values[0] >= 0 and (are_whole(values) or not counts):
                return column
    return None


def _is_tally(draft: Draft, column: str) -> bool:
    answers = [c for c, role in draft.roles.items() if role not in (ABOUT, UNUSED, "task")]
    if draft.column("person") or draft.others([column]) or not answers:
        return False
    return draft.table.frame[answers].n_unique() == len(draft.table)


def _may_be_a_question(draft: Draft, column: str) -> bool:
    table = draft.table
    name, values = squash(column), _numbers(table, column)
    if {name, squash(table.title(column))} & {*WEIGHTS} or (values == 1).all():
        return False
    if not draft.column("person") and _VOTES.fullmatch(name):  # by precinct, say
        return False
    if name not in ("weight", "weights", "wt", "wgt", "count") or "?" in table.title(column):
        return True
    if name == "count" or len(values) < 2:
        return False
    if 10 * values.is_between(30, 700).sum() > 8 * len(values):  # kilograms or pounds
        return True
    scale = len(values) > 3 and values.is_in([*map(float, range(11))]).all()  # a rating of several
    return scale and sum(values.equals(_numbers(table, c)) for c in draft.others([column])) > 1


def _numbers(table: Table, column: str) -> pl.Series:
    return parse_numbers(table, table.cells(column).distinct(), ask=False).drop_nulls().sort()
