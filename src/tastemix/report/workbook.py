"""The report's tables as a formatted workbook. Text is always written as text."""

import os
from collections.abc import Iterator
from typing import Any

import polars as pl

from tastemix.analysis import scores, worth
from tastemix.arrays import Floats, Ints, top
from tastemix.display import colour
from tastemix.errors import InputError
from tastemix.files import replacing
from tastemix.fitted import scoring
from tastemix.fitted.sheets import MOST_ROWS, add_sheet, workbook
from tastemix.fitted.tables import with_catalogue
from tastemix.inference.uncertainty import Uncertainty
from tastemix.report import wording
from tastemix.report.findings import Findings
from tastemix.report.portraits import listing, picks_of

_MOST_CELLS = 100_000  # of tastes
_PERCENTAGES = {"share", "share_low", "share_high", "smallest_share", "stability", "new_to"}
_PERCENTAGES |= {"came_back", "weight", "observed", "predicted"}
_EVERYBODY = "Everybody"
_ABOUT = {
    "Segments": "Each segment's size, what it likes most, and how it differs from everybody.",
    "Coefficients": "What each term adds to a product's utility. Levels are against the first.",
    "Importance": "Each attribute's range of utility, as a percentage of all the ranges.",
    "Tastes": "Each item's part of a segment's {picks}.",
    "Scores": "How much each item is liked. A column sums to 100.",
    "Recommendations": "What to offer each segment, best first.",
    "Profiles": "The percentage at each level, or the mean. A p_value under 0.01 is a clear "
    "difference between segments. A cell with under ten people is empty.",
    "Stability": "How far a segment holds the same people in refits to resamples, the part of the "
    "refits that found it again, and the range of its share in those.",
    "Selection": "For analysts: how well each number of segments fits. A lower BIC is better.",
    "Observed and predicted": "Real shares of {picks} beside the model's.",
    "Pairwise wins": "How often the item beats the other, really and in the model.",
    "People": "Each person's likeliest segment, and their part in each (p1, p2...).",
}


def write(findings: Findings, path: str | os.PathLike[str], title: str | None) -> None:
    """Write a sheet per table, atomically."""
    tables = {name: table for name, table in _tables(findings) if table is not None and len(table)}
    fills = {label: colour(k) for k, label in enumerate(findings.likings.headings)}
    with replacing(path) as stream, workbook(stream) as book:
        add_sheet(book, "Summary", _summary(findings, title, list(tables))).hide_gridlines(2)
        for name, table in tables.items():
            weights = fills.keys() if name == "Tastes" else set()
            alike = fills | {_EVERYBODY: "#5d6877"}
            sheet = add_sheet(book, name, table, alike, _PERCENTAGES | weights)
            if name in ("Tastes", "Scores", "Importance"):
                _shade(sheet, table, fills)


def _tables(findings: Findings) -> Iterator[tuple[str, pl.DataFrame | None]]:
    estimate, found = findings.estimate, findings.agreement
    yield "Segments", _segments(findings)
    if not estimate.utility.by_item:
        terms = pl.DataFrame({"term": estimate.utility.term_names(estimate.items)})
        yield "Coefficients", _beside(findings, terms, estimate.parameters.coefficients)
        importance = worth.importance(estimate, Uncertainty(estimate.parameters, None, 0))
        yield "Importance", _wide(findings, importance, ["attribute"], "importance")
    else:
        items = _items(findings)
        ids = with_catalogue(estimate, estimate.items.take(items).to_frame("item"), items)
        yield "Tastes", _beside(findings, ids, estimate.weights[:, items])
        if estimate.design.kind != "purchases" and estimate.weights.size <= _MOST_CELLS // 5:
            table = scores.scores(estimate, None, None)
            yield "Scores", _wide(findings, table, ids.columns, "score")
    yield "Recommendations", _named(findings, findings.offers)
    if findings.profiles is not None:
        profiles = findings.profiles.with_columns(pl.col("p_value").round(4))
        yield (
            "Profiles",
            _wide(findings, profiles, ["column", "level", "p_value"], "value"),
        )
    if findings.stability is not None:
        yield "Stability", _named(findings, findings.stability)
    yield "Selection", estimate.selection.cast({pl.Boolean: pl.String})
    if found is not None:
        yield from (("Observed and predicted", found.firsts), ("Pairwise wins", found.pairs))
    if findings.people and findings.data is not None:
        if len(findings.data.people) > MOST_ROWS:
            raise InputError("A sheet cannot hold this many people. Use assign, and write .csv.")
        everybody = scoring.conform(estimate, findings.data, quiet=True)
        yield "People", scoring.assignments(estimate, everybody)


def _summary(findings: Findings, title: str | None, sheets: list[str]) -> pl.DataFrame:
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
    if estimate.utility.by_item and (kept := len(_items(findings))) < len(estimate.items):
        rows.append(("Note", f"The sheet of tastes has the {kept:,} items that are most liked."))
    rows += [(f"Sheet: {name}", _ABOUT[name].format(picks=picks_of(estimate))) for name in sheets]
    return pl.DataFrame(rows, ["topic", "finding"], orient="row")


def _segments(findings: Findings) -> pl.DataFrame:
    rows = [
        (card.number, card.name, card.share, *listing(card, "\n"))
        for card in findings.likings.portraits
    ]
    header = ["segment", "name", "share", "favourites", "sets it apart", "avoids"]
    return pl.DataFrame(rows, header, orient="row")


def _items(findings: Findings) -> Ints:
    estimate = findings.estimate
    return top(estimate.weights.max(axis=0), _MOST_CELLS // estimate.segments)


def _beside(findings: Findings, keys: pl.DataFrame, values: Floats) -> pl.DataFrame:
    return keys.hstack(pl.DataFrame(dict(zip(findings.likings.headings, values, strict=True))))


def _wide(findings: Findings, table: pl.DataFrame, keys: list[str], value: str) -> pl.DataFrame:
    """A column for everybody and for each segment, from a table with rows for them."""
    headings = dict(enumerate([_EVERYBODY, *findings.likings.headings]))
    segment = pl.col("segment").fill_null(0)
    return table.group_by(keys, maintain_order=True).agg(
        pl.col(value).filter(segment == k).first().alias(heading) for k, heading in headings.items()
    )


def _named(findings: Findings, table: pl.DataFrame) -> pl.DataFrame:
    names = pl.Series("name", findings.likings.names)
    return table.clone().insert_column(1, names[table["segment"] - 1])


def _shade(sheet: Any, table: pl.DataFrame, fills: dict[str, str]) -> None:
    """All on one scale from zero, so that segments can be compared."""
    most = max(table[heading].fill_null(0).to_numpy().max() for heading in fills)
    scale = {"type": "2_color_scale", "min_type": "num", "min_value": 0, "min_color": "#ffffff"}
    scale |= {"max_type": "num", "max_value": 1.6 * most}  # pale enough for black figures
    for heading, fill in fills.items():
        at = table.get_column_index(heading)
        sheet.conditional_format(1, at, len(table), at, scale | {"max_color": fill})
