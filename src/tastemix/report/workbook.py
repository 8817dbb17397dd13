"""The report's tables as a formatted workbook. Text is always written as text."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from tastemix.analysis import worth
from tastemix.arrays import Floats, Ints, top
from tastemix.display import colour
from tastemix.errors import InputError
from tastemix.files import replacing
from tastemix.fitted import scoring
from tastemix.fitted.sheets import MOST_ROWS, add_sheet, workbook
from tastemix.fitted.tables import with_catalogue
from tastemix.report import charts, method, numbers, wording
from tastemix.report.contents import contents
from tastemix.report.exhibits import EVERYBODY, Exhibit, by_segment
from tastemix.report.findings import Findings
from tastemix.report.summaries import listing
from tastemix.report.vocabulary import SHOP

_MOST_CELLS = 100_000  # of tastes
_ENDS = {"lower": "Overall: 95% from", "upper": "Overall: 95% to"}
_SHADED = {"Tastes", "Scores", "Importance", "Precincts", "Moves"}


def write(findings: Findings, path: str | os.PathLike[str], title: str | None) -> None:
    """Write a sheet per table, atomically."""
    *for_client, for_analyst = contents(findings)
    every = [_segments(findings), *chain(*for_client), *_details(findings), *for_analyst]
    every += _estimates(findings)
    fills = {label: colour(k) for k, label in enumerate(findings.summaries.headings)}
    with replacing(path) as stream, workbook(stream) as book:
        add_sheet(book, "Summary", _summary(findings, title, every)).hide_gridlines(2)
        for one in every:
            parts = [name for name in one.table.columns if one.writer(name)(0.5).endswith("%")]
            table = one.table.rename(_ENDS, strict=False)
            sheet = add_sheet(book, one.sheet, table, fills | {EVERYBODY: "#5d6877"}, parts)
            if one.sheet in _SHADED and fills.keys() <= set(one.table.columns):
                _shade(sheet, one.table, fills)


def _details(findings: Findings) -> Iterator[Exhibit]:
    """The page's heat map at both ends of its control, and its profiles."""
    for sheet, heat in zip(
        ("Likes", "Sets apart"), findings.heats[:: len(findings.heats) - 1 or 1], strict=False
    ):
        table = _beside(findings, pl.DataFrame({"about": heat.labels}), heat.values.T)
        if heat.write is numbers.points:
            table = table.with_columns(pl.selectors.float() * 100)
        yield Exhibit(sheet, "What each segment likes", heat.caption, table, heat.write)
    if findings.profiles is not None:
        profiles = findings.profiles.with_columns(pl.col("p_value").round(4))
        table = by_segment(
            profiles, ["column", "level", "p_value"], "value", findings.summaries.headings
        )
        caption = (
            "The percentage at each level, or the mean. A p_value under 0.01 is a clear difference "
            "between segments. A cell with under ten people is empty."
        )
        yield Exhibit("Profiles", "Who is in each segment", caption, table, numbers.figure)


def _estimates(findings: Findings) -> Iterator[Exhibit]:
    """What an analyst wants beyond the page."""
    estimate, headings, plain = findings.estimate, findings.summaries.headings, numbers.figure
    if findings.products is not None:
        table = worth.mean_part_worths(estimate, findings.uncertainty)
        table = by_segment(table, ["attribute", "level"], "utility", headings)
        yield Exhibit(
            "Part-worths", "Mean part-worths", "As zero-centred differences.", table, plain
        )
        terms = pl.DataFrame({"term": estimate.utility.term_names(estimate.items)})
        table = _beside(findings, terms, estimate.parameters.coefficients)
        caption = "What each term adds to a product's utility. Levels are against their base."
        yield Exhibit("Coefficients", "Logit coefficients", caption, table, plain)
    else:
        items: Ints = top(estimate.weights.max(axis=0), _MOST_CELLS // estimate.segments)
        ids = with_catalogue(estimate, estimate.items.take(items).to_frame("item"), items)
        caption = f"For the {len(items):,} most liked items."
        table = _beside(findings, ids, estimate.weights[:, items])
        yield Exhibit("Tastes", "Each item's weight in a segment's taste", caption, table)
        if findings.words is not SHOP and estimate.weights.size <= _MOST_CELLS // 5:
            table = by_segment(findings.scores, ids.columns, "score", headings)
            yield Exhibit("Scores", "How much each item is liked", "", table, plain)
    if len(estimate.selection) and charts.selection(findings) is None:
        table = estimate.selection.cast({pl.Boolean: pl.String})
        yield Exhibit("Selection", "How well the model fits", "", table, plain)
    if findings.people and findings.data is not None:
        if len(findings.data.people) > MOST_ROWS:
            raise InputError("A sheet cannot hold this many people. Use assign, and write .csv.")
        table = scoring.assignments(
            findings.fitted, scoring.conform(estimate, findings.data, quiet=True)
        )
        caption = "With their part in each (p1, p2...)."
        yield Exhibit("People", "Each person's likeliest segment", caption, table, plain)


def _summary(findings: Findings, title: str | None, sheets: list[Exhibit]) -> pl.DataFrame:
    rows = [
        ("Report", title or wording.headline(findings)),
        ("Data", wording.source(findings)),
        ("Overall", wording.lead(findings)),
        *(
            (asked, f"{one.answer}. {one.reason}")
            for asked, one in wording.checks(findings).items()
        ),
        *((f"Sheet: {one.sheet}", f"{one.title}. {one.caption}".strip()) for one in sheets),
        *((f"Method: {topic.lower()}", text) for topic, text in method.topics(findings)),
        *(("Note", note) for note in method.notes(findings)),
    ]
    return pl.DataFrame(rows, ["topic", "finding"], orient="row")


def _segments(findings: Findings) -> Exhibit:
    rows = [
        (card.number, card.name, card.share, tag and tag[1], *listing(card, "\n"))
        for card, tag in zip(findings.summaries.cards, wording.tags(findings), strict=True)
    ]
    header = ["segment", "name", "share", "stability", "favourites", "sets it apart", "avoids"]
    table = pl.DataFrame(rows, header, schema_overrides={"stability": pl.String}, orient="row")
    return Exhibit("Segments", "Each segment's size and tastes", findings.summaries.legend, table)


def _beside(findings: Findings, keys: pl.DataFrame, values: Floats) -> pl.DataFrame:
    return keys.hstack(pl.DataFrame(dict(zip(findings.summaries.headings, values, strict=True))))


def _shade(sheet: Any, table: pl.DataFrame, fills: dict[str, str]) -> None:
    """All on one scale from zero, so that segments can be compared."""
    most = max(table[heading].fill_null(0).to_numpy().max() for heading in fills)
    scale = {"type": "2_color_scale", "min_type": "num", "min_value": 0, "min_color": "#ffffff"}
    scale |= {"max_type": "num", "max_value": 1.6 * most}  # pale enough for black figures
    for heading, fill in fills.items():
        at = table.get_column_index(heading)
        sheet.conditional_format(1, at, len(table), at, scale | {"max_color": fill})
