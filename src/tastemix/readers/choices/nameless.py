"""ChoiceModelR's matrix, whose columns go by position: person, task, alternative, attributes, y."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from tastemix.readers.choices import long
from tastemix.readers.framework import Layout, Reading, Request
from tastemix.readers.tables.names import NAMELESS
from tastemix.readers.tables.questions import question
from tastemix.readers.tables.table import Table


def detect(table: Table, request: Request) -> Iterator[Reading]:
    """The third column must count up from 1 within the tasks that the first two tell apart."""
    if len(columns := table.columns) < 5:
        return
    headings = pl.Series([column.split(" (")[0] for column in columns])
    if (
        not (table.typed or "header" in request.options)
        and headings.str.contains(r"^-?[\d.]+$").all()
    ):
        problem = f"The first row of {table.name} is all numbers. If it is data"
        raise question(
            problem, "header", {False: "the person, the task, the alternative and so on"}
        )
    if not all(map(NAMELESS.fullmatch, columns)):
        return
    turn = pl.int_range(1, pl.len() + 1).over(columns[:2])
    if table.frame.select(pl.nth(2).cast(pl.Float64, strict=False).eq_missing(turn).all()).item():
        roles = zip(("person", "task", "item", "chosen"), [*columns[:3], columns[-1]], strict=True)
        yield from long.detect(table, replace(request, given={**dict(roles), **request.given}))


LAYOUT = Layout("nameless", detect, long.build, roles=long.LAYOUT.roles)
