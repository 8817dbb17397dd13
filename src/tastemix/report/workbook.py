"""The report's tables as a formatted workbook. Text is always written as text."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from xlsxwriter import Workbook

from tastemix.arrays import Floats, Ints
from tastemix.display import colour, ink
from tastemix.errors import InputError
from tastemix.files import replacing
from tastemix.fitted import scoring
from tastemix.fitted.export import EXCEL_ROWS, for_excel, text_safe_sheet
from tastemix.report import wording
from tastemix.report.findings import Findings
from tastemix.report.portraits import Mention, top
from tastemix.studies import scores, worth
from tastemix.studies.uncertainty import Uncertainty

_MOST_CELLS = 100_000  # of tastes
_PERCENTAGES = {"share", "share_low", "share_high", "smallest_share", "stability", "new_to"}
_PERCENTAGES |= {"came_back", "weight", "observed", "predicted"}
_WIDEST = 70


def write(findings: Findings, path: str | os.PathLike[str], title: str | None) -> None:
    """Write a sheet per table, atomically."""
    sheets = [(name, table) for name, table in _tables(findings, title) if table is not None]
    headers = {name: k for k, name in enumerate(_headers(findings))}
    options = {"nan_inf_to_errors": True, "in_memory": True}
    with replacing(path) as stream, Workbook(stream, options) as book:
        for name, table in sheets:
            if len(table):
                _add_sheet(book, name, table, headers)


def _tables(findings: Findings, title: str | None) -> Iterator[tuple[str, pl.DataFrame | None]]:
    estimate, found = findings.estimate, findings.agreement
    yield "Summary", _summary(findings, title)
    yield "Segments", _segments(findings)
    if (coding := estimate.design.coding) is not None:
        terms = pl.DataFrame({"term": coding.terms})
        yield "Coefficients", _wide(findings, terms, estimate.parameters.coefficients)
        importance = worth.importance(estimate, Uncertainty(estimate.parameters, None, 0))
        yield "Importance", importance.select("segment", "attribute", "importance")
    else:
        items = _items(findings)
        ids = pl.DataFrame({"item": estimate.items.take(items)})
        ids = ids if estimate.catalogue is None else ids.hstack(estimate.catalogue[items])
        yield "Tastes", _wide(findings, ids, estimate.weights[:, items])
        if estimate.design.kind != "purchases" and estimate.weights.size <= _MOST_CELLS // 5:
            yield "Scores", scores.scores(estimate, None, None)
    yield "Recommendations", findings.offers
    yield "Profiles", findings.profiles
    yield "Stability", findings.stability
    yield "Selection", estimate.selection
    yield "Observed and predicted", None if found is None else found.firsts
    yield "Pairwise wins", None if found is None else found.pairs
    if findings.people and findings.data is not None:
        if len(findings.data.people) > EXCEL_ROWS:
            raise InputError("A sheet cannot hold this many people. Use assign, and write .csv.")
        yield (
            "People",
            scoring.assignments(estimate, scoring.conform(estimate, findings.data, quiet=True)),
        )


def _summary(findings: Findings, title: str | None) -> pl.DataFrame:
    estimate, verdict = findings.estimate, wording.verdict(findings)
    rows = [
        ("Report", title or wording.headline(findings)),
        ("Data", f"{estimate.source.name}: {estimate.described}."),
        ("Segments", wording.lead(findings)),
        ("Verdict", f"{verdict.answer}. {verdict.reason}"),
        *(
            (check.question, f"{check.answer}. {check.reason}")
            for check in wording.checks(findings)
        ),
        ("How many segments?", wording.choice_of_count(findings)),
        *(("Note", note) for note in wording.notes(findings)),
    ]
    if estimate.design.coding is None and (kept := len(_items(findings))) < len(estimate.items):
        rows.append(("Note", f"The sheet of tastes has the {kept:,} items that are most liked."))
    return pl.DataFrame(rows, ["topic", "finding"], orient="row")


def _segments(findings: Findings) -> pl.DataFrame:
    def cell(mentions: list[Mention]) -> str:
        return "\n".join(f"{label} ({figure})" for label, figure in mentions)

    rows = [
        (card.number, card.name, card.share, *map(cell, (card.favourites, card.apart, card.avoids)))
        for card in findings.likings.portraits
    ]
    header = ["segment", "name", "share", "favourites", "sets it apart", "avoids"]
    return pl.DataFrame(rows, header, orient="row")


def _items(findings: Findings) -> Ints:
    estimate = findings.estimate
    return top(estimate.weights.max(axis=0), _MOST_CELLS // estimate.segments)


def _headers(findings: Findings) -> list[str]:
    return [f"{k}. {name}" for k, name in enumerate(findings.likings.names, 1)]


def _wide(findings: Findings, keys: pl.DataFrame, values: Floats) -> pl.DataFrame:
    return keys.hstack(pl.DataFrame(dict(zip(_headers(findings), values, strict=True))))


def _add_sheet(book: Any, name: str, table: pl.DataFrame, headers: dict[str, int]) -> None:
    sheet = text_safe_sheet(book, name)
    sheet.hide_gridlines(2)
    sheet.freeze_panes(1, 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    for position, column in enumerate(map(for_excel, table)):
        segment, text = headers.get(column.name), not column.dtype.is_numeric()
        fill = "#1c2430" if segment is None else colour(segment)
        style = {"valign": "top", "align": "left" if text else "right", "text_wrap": True}
        head = style | {"bold": True, "bg_color": fill, "font_color": ink(fill)}
        sheet.write_string(0, position, column.name, book.add_format(head))
        if column.dtype.is_float():
            weights = name == "Tastes" and segment is not None
            style["num_format"] = _number_format(column, weights or column.name in _PERCENTAGES)
        sheet.set_column(position, position, _width(column), book.add_format(style))
        values = column.to_list()
        if column.name == "segment":
            values = ["everybody" if value is None else value for value in values]
        sheet.write_column(1, position, values)
        if segment is not None and name == "Tastes":
            bars = {"type": "data_bar", "bar_color": fill, "bar_solid": False}
            sheet.conditional_format(1, position, len(table), position, bars)


def _number_format(column: pl.Series, percentage: bool) -> str:
    largest = float(np.nanmax(abs(column.fill_null(0).to_numpy()), initial=0))
    if percentage:
        return "0.0%" if largest > 0.1 else "0.00%"
    return "#,##0.0" if largest >= 30 else "0.000" if largest > 0.01 else "0.00E+00"


def _width(column: pl.Series) -> int:
    """In characters. Longer text wraps."""
    lines = column.head(200).drop_nulls().to_list() if column.dtype == pl.String else []
    longest = max((len(part) for line in lines for part in line.split("\n")), default=0)
    return min(max(longest, min(len(column.name), 22), 9) + 3, _WIDEST)
