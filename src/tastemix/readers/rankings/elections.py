"""Telling an election's table from a survey's. On a ballot, every candidate was on offer."""

import re
from collections.abc import Iterable

import polars as pl

from tastemix.readers.framework import Draft
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import words

_HEADING = re.compile(
    r"precinct.*|castvoterecord.*|(rctab)?cvr(id|number)|ballot(style|type|id).*|tabulator.*"
)


def has_election_headings(table: Table) -> bool:
    return any(_HEADING.fullmatch(squash(column)) for column in table.columns)


def find_election(draft: Draft, answers: Iterable[str]) -> bool:
    """Whether a table holds one contest's ballots, by its headings or an "undervote" in a cell.

    If so, its unranked candidates are worse, unless the caller said otherwise.
    """
    table = draft.table
    election = has_election_headings(table)
    if not election:
        text = [c for c in answers if table.frame[c].dtype in (pl.String, pl.Categorical, pl.Enum)]
        table.code(text)
        spoiled = (
            words(table.cells(c).values).str.contains(r"^(ov|und)er[ _-]*vote|'~'") for c in text
        )
        election = any(cells.any() for cells in spoiled)
    if election and (contest := draft.usual("task")):
        election = len(table.cells(contest).distinct()) < 2
    draft.details["election"] = election
    if election and "unranked" not in draft.options:
        draft.options["unranked"], draft.details["unranked_implied"] = "worse", True
    return election
