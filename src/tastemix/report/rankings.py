"""The exhibits of a study of items: their overall ranking and, on ballots, where votes go next."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tastemix.analysis import ballots, precincts
from tastemix.arrays import top
from tastemix.report import numbers
from tastemix.report.exhibits import Exhibit
from tastemix.report.findings import Findings
from tastemix.report.groups import FEWEST_PEOPLE
from tastemix.report.summaries import ItemSummaries
from tastemix.report.vocabulary import ELECTION

PICKED = "Picked best when shown"
_MOST_ITEMS = 1_000  # in a sheet
_MOST_SOURCES = 12  # candidates in the table of transfers


def exhibits(findings: Findings, summaries: ItemSummaries) -> Iterator[Exhibit]:
    """The ranking is in the measure of the segments' cards, so that the page has only one."""
    yield _by_scores(findings, summaries) if summaries.scored else _by_shares(findings, summaries)
    countable = findings.recount is not None or findings.estimate.model.stops
    if findings.words is ELECTION and countable and len(summaries.labels) > 2:
        yield _transfers(findings, summaries)


def picked_when_shown(findings: Findings) -> pl.DataFrame:
    """Everybody's scores, highest first, with each item's position and what was observed of it."""
    estimate, table = findings.estimate, findings.scores.filter(pl.col("segment").is_null())
    counts = {PICKED: "best", "Picked worst when shown": "worst"}
    rates = {
        name: (pl.col(count) / pl.col("shown")).fill_nan(None)
        for name, count in counts.items()
        if count in table
    }
    return table.with_columns(position=estimate.items.find(table["item"]), **rates)


def _by_scores(findings: Findings, summaries: ItemSummaries) -> Exhibit:
    found = picked_when_shown(findings).head(_MOST_ITEMS)
    labels = pl.Series(findings.words.item, summaries.labels).gather(found["position"])
    table = found.select(labels, pl.col("score").alias("Score"), pl.col("^Picked .*|lower|upper$"))
    table = table.drop(column.name for column in table if column.is_null().all())
    scale = (
        "Scores add up to 100. Twice the score is twice as likely to be picked from a set like "
        "those that people were shown."
    )
    if findings.estimate.utility.anchor is not None:
        scale = "A score above 100 passes the bar that people were asked about."
    counted = " The percentages are counted from the answers." if PICKED in table else ""
    caption = f"{scale}{counted}"
    formats = dict.fromkeys(("Score", "lower", "upper"), numbers.score)
    return Exhibit("Ranking", "The overall ranking", caption, table, formats=formats, bar="Score")


def _by_shares(findings: Findings, summaries: ItemSummaries) -> Exhibit:
    words, recount = findings.words, findings.recount
    parts = summaries.overall if findings.sales is None else findings.sales
    order = top(parts * summaries.shown, min(_MOST_ITEMS, int(summaries.shown.sum())))
    heading = "Modelled" if recount is None and findings.sales is None else "Counted"
    table = pl.DataFrame(
        {words.item: pl.Series(summaries.labels).gather(order), heading: parts[order]}
    )
    if recount is not None and words is ELECTION:
        table = table.with_columns(Ballots=(summaries.overall[order] * recount.sizes.sum()).round())
    return Exhibit(
        "Ranking",
        f"Share of {words.picks}",
        f"Each {words.item}'s part of all {words.picks}.",
        table,
        numbers.fine_percent if len(parts) <= 100 else "{:.2%}".format,
        {"Ballots": numbers.whole},
        bar=heading,
        most_rows=30 if len(parts) <= 30 else 15,
    )


def _transfers(findings: Findings, summaries: ItemSummaries) -> Exhibit:
    """Among the leading candidates. The rest are one column."""
    estimate, recount = findings.estimate, findings.recount
    moves = ballots.transfers(estimate, recount.ballots if recount else None).filter(
        pl.col("segment").is_null()
    )
    items, leaders = len(estimate.items), top(summaries.overall, _MOST_SOURCES)
    flows = np.full((items, items + 1), np.nan)
    flows[~np.eye(items, items + 1, dtype=bool)] = moves["observed" if recount else "modelled"]
    columns = {f"to {summaries.labels[to]}": flows[leaders, to] for to in leaders}
    if len(rest := np.setdiff1d(np.arange(items), leaders)):
        columns["to others"] = flows[leaders][:, rest].sum(axis=1)
    columns["Nobody"] = flows[leaders, items]
    sources = {"first choice": [summaries.labels[one] for one in leaders]}
    caption = (
        "Each row is one candidate's voters, and shows whom they put second, "
        f"{'as counted' if recount else 'as modelled'}. \u201cNobody\u201d is the ballots that "
        "would be exhausted."
    )
    table = pl.DataFrame(sources | columns, nan_to_null=True)
    return Exhibit(
        "Transfers",
        "Where the votes go next",
        caption,
        table,
        shaded=list(columns),
        corner="First choice",
    )


def by_precinct(findings: Findings) -> Exhibit | None:
    """Each bloc's share of each precinct that has enough voters to hide any one of them."""
    estimate, recount, place = findings.estimate, findings.recount, findings.precinct
    if recount is None or place is None or estimate.segments == 1:
        return None
    table = precincts.blocs(estimate, recount.ballots, [place]).filter(
        pl.col("people") >= FEWEST_PEOPLE
    )
    if table.is_empty():
        return None
    shares = table["share"].to_numpy().reshape(-1, estimate.segments)
    each = table.filter(segment=1)
    wide = pl.DataFrame(
        {"precinct": each[:, 0].cast(pl.String).fill_null("(blank)"), "Voters": each["people"]}
        | dict(zip(findings.summaries.headings, shares.T, strict=True))
    )
    if len(wide) > Exhibit.most_rows:
        wide = wide.sort("Voters", descending=True, maintain_order=True)
    segment = findings.words.segment
    caption = f"Each {segment}'s modelled share of the voters in each {place.lower()}."
    title = f"Where each {segment} lives"
    return Exhibit("Precincts", title, caption, wide, formats={"Voters": numbers.whole})
