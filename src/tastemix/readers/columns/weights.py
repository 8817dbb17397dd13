"""Finding people's weights, and telling them from a survey question that is called "Weight"."""

import re

import numpy as np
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
# Whole numbers that describe a person or a row, and never count it.
_NO_COUNT = re.compile(
    r"(.*[^a-z])?(age|alter|edad|years?|born|sex|gender|income|region|ward|precinct|district|zip"
    r"|group|segment|wave|version|duration|seconds|score|id|index|row|code)([^a-z].*)?",
    re.IGNORECASE,
)
_FEW_ROWS = 30  # a table this short is more often a tally than a survey, whatever its numbers
_VOTES = re.compile(r".*(vote|ballots|wins|papers).*")


def find_weights(draft: Draft) -> None:
    """Give the role of weight, once all the other roles are given.

    Weights count copies (`details["copies"]`) only under a heading that says count, or in a tally:
    a table that names nobody, and has nothing but distinct answers and a whole number for each.
    """
    table, given = draft.table, draft.options.get("weight")
    column = draft.usual("weight") or (None if given == "" else _lone_count(draft))
    if column is None:
        if given is None and draft.answered and not draft.later and (found := _like_counts(draft)):
            meanings = {found: "how many people gave each ranking", "": "each row is one person"}
            problem = f"{table.name} has no ranking twice, so its column {found!r} has two readings"
            raise question(problem, "weight", meanings)
        return
    values, name = _numbers(table, column), squash(column)
    relative = name in WEIGHTS or _SHARE.fullmatch(name)
    tally = not relative and are_whole(values) and _is_tally(draft, column)
    tally = tally or (bool(given) and not relative and column == _like_counts(draft))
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


def _like_counts(draft: Draft) -> str | None:
    """In distinct rankings by nobody, the one column whose numbers could count them.

    Row numbers rise in small steps. A long tally has a few rankings far commoner than the rest,
    whereas a survey's codes and ages are spread evenly.
    """

    def could_count(column: str) -> bool:
        if _NO_COUNT.fullmatch(column):
            return False
        values, codes = table.cells(column)
        parsed = parse_numbers(table, values, ask=False).fill_null(-1).to_numpy()[codes]
        if (parsed < 0).any() or (parsed % 1).any() or parsed.max() < 2:
            return False
        if (np.diff(parsed) > 0).all() and np.ptp(parsed) < 2 * len(parsed):
            return False
        return bool(len(parsed) <= _FEW_ROWS or parsed.max() >= 3 * np.median(parsed))

    table = draft.table
    if draft.request.kind != "rankings" or draft.column("person") or len(table) < 2:
        return None
    found = list(filter(could_count, draft.others(draft.candidates("person"))))
    return found[0] if len(found) == 1 and _are_distinct(draft) else None


def _is_tally(draft: Draft, column: str) -> bool:
    return not draft.column("person") and not draft.others([column]) and _are_distinct(draft)


def _are_distinct(draft: Draft) -> bool:
    """Whether no two rows have the same answer."""
    answers = [c for c, role in draft.roles.items() if role not in (ABOUT, UNUSED, "task")]
    return bool(answers) and draft.table.frame[answers].n_unique() == len(draft.table)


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
