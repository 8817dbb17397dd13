"""Which exhibits a report has, section by section. The page and the workbook both read this."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from tastemix.report import advice, charts, conjoint, differences, method, numbers, rankings, shops
from tastemix.report.exhibits import Exhibit
from tastemix.report.findings import Findings
from tastemix.report.summaries import ItemSummaries


class Contents(NamedTuple):
    """In the order of the page."""

    overall: list[Exhibit]
    segments: list[Exhibit]
    people: list[Exhibit]
    actions: list[Exhibit]
    trust: list[Exhibit]
    method: list[Exhibit]


def contents(findings: Findings) -> Contents:
    """Whatever the model and the data can support."""
    return Contents(
        _kept(_overall(findings)),
        _kept(shops.worth(findings)),
        _kept([*differences.by_degrees(findings), rankings.by_precinct(findings)]),
        _kept([advice.offers(findings)]),
        _kept([_holdouts(findings), _first_choices(findings), *differences.runners_up(findings)]),
        _kept(method.exhibits(findings)),
    )


def _kept(exhibits: Iterable[Exhibit | None]) -> list[Exhibit]:
    return [one for one in exhibits if one is not None and len(one.table)]


def _overall(findings: Findings) -> Iterator[Exhibit]:
    if findings.products is not None:
        yield from conjoint.exhibits(findings, findings.products)
    if isinstance(findings.summaries, ItemSummaries):
        yield from rankings.exhibits(findings, findings.summaries)
        yield from shops.pairs(findings)


def _first_choices(findings: Findings) -> Exhibit | None:
    if (table := charts.first_choices_of(findings)) is None:
        return None
    what = f"each {findings.words.item}'s part of all {findings.words.picks}"
    if findings.products is not None:
        what = "how often the product that people chose had each level"
    elif (
        findings.recount is None
        and isinstance(findings.summaries, ItemSummaries)
        and findings.summaries.scored
    ):
        what += ", made among the few that were on offer each time"
    return _compared("Observed and predicted", "The model beside what happened", what, table)


def _holdouts(findings: Findings) -> Exhibit | None:
    if findings.holdouts is None:
        return None
    table = findings.holdouts.select(
        pl.format("Question {}", "task").alias("task"),
        pl.format("Option {}", "item").alias("item"),
        "observed",
        "predicted",
    )
    what = "the answers to questions that were kept from the model, as a test"
    return _compared("Holdouts", "Questions that the model never saw", what, table)


def _compared(sheet: str, title: str, what: str, table: pl.DataFrame) -> Exhibit:
    return Exhibit(
        sheet,
        title,
        f"This compares {what}.",
        table,
        numbers.fine_percent,
        bar="observed",
        mark="predicted",
        grouped="task" in table,
        legend="Where the model is right, its dark tick is at the end of the bar.",
    )
