"""How people differ by degrees, and the other ways to divide them that were tried."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from tastemix.analysis import scores, worth
from tastemix.analysis.distribution import TasteDistribution
from tastemix.arrays import Floats, top
from tastemix.errors import counted
from tastemix.fitted import summary
from tastemix.fitted.verdict import RunnersUp
from tastemix.report import naming, numbers, summaries, wording
from tastemix.report.exhibits import MOST_DETAILED, Exhibit
from tastemix.report.findings import Findings

_MOST = (0.1, 0.9)  # the quantiles between which "most people" lie
_MOST_ITEMS = 200
_NEIGHBOURS = 1  # solutions to each side of the chosen one
_STREAM = 0.15  # of a segment's people, which is worth naming as coming from another


def by_degrees(findings: Findings) -> Iterator[Exhibit]:
    """The range of personal tastes, and their principal components."""
    if findings.estimate.model.personal:
        yield _ranges(findings)
    if directions := summary.as_values(findings.fitted, 3)["directions"]:
        yield _directions(findings, directions)


def _ranges(findings: Findings) -> Exhibit:
    estimate, people = findings.estimate, TasteDistribution.of(findings.estimate)
    if findings.products is None:
        listed = estimate.utility.listed(len(estimate.items))
        names = [estimate.item_labels[item] for item in listed]
        values, what = (
            scores.scored(estimate, people.tastes),
            f"score for each {findings.words.item}",
        )
    else:
        names = [one.name for one in findings.products.utility.attributes]
        values = worth.importances(findings.products.utility, people.tastes)
        what = "importance of each attribute"
    mean = people.mean(values)[0]
    order = top(np.nan_to_num(mean), _MOST_ITEMS)
    low, high = _quantiles(values[:, order], people.mass.sum(axis=1))
    columns = {"about": pl.Series(names).gather(order), "Average": mean[order]}
    return Exhibit(
        "Spread",
        f"How far {findings.words.people} differ",
        f"The average {what}, and the range that holds eight in ten {findings.words.people}.",
        pl.DataFrame(columns | {"From": low, "To": high}, nan_to_null=True),
        numbers.score,
        bar="Average",
        ends=("From", "To"),
        overhang=np.inf,
        legend="A long line marks something that they disagree about.",
    )


def _quantiles(values: Floats, mass: Floats) -> Floats:
    weights = np.broadcast_to(mass[:, None], values.shape)
    ends: Floats = np.quantile(values, _MOST, axis=0, weights=weights, method="inverted_cdf")
    return ends


def _directions(findings: Findings, directions: list[dict[str, list[str]]]) -> Exhibit:
    products = findings.products

    def liked(terms: list[str]) -> str:
        names = (naming.leaning(products.utility, x) if products else x for x in terms)
        return "; ".join(dict.fromkeys(names)) or "the opposite"

    rows = [(liked(one["more"]), liked(one["less"]), one["variance"]) for one in directions]
    header = ["some lean to", "Others lean to", "Part of all the differences"]
    caption = (
        f"The main ways in which {findings.words.people} differ. Each is a scale, and somebody can "
        "stand anywhere between its two ends."
    )
    table = pl.DataFrame(rows, header, orient="row")
    return Exhibit(
        "Directions", "What divides them", caption, table, bar=header[2], corner="Some lean to"
    )


def runners_up(findings: Findings) -> Iterator[Exhibit]:
    """The solutions next to the chosen one, and where each segment's people were in the last."""
    estimate, segment = findings.fitted, findings.words.segment
    if (kept := estimate.part(RunnersUp)) is None or estimate.segments > MOST_DETAILED:
        return
    counts = sorted([estimate.segments, *kept.parameters])
    at = counts.index(estimate.segments)
    start = max(at - _NEIGHBOURS, 0)
    rows, before, earlier = [], None, tuple[str, ...]()
    for count in counts[start : start + 2 * _NEIGHBOURS + 1]:
        chosen = count == estimate.segments
        other = (
            estimate if chosen else replace(estimate, parameters=kept.parameters[count], names=None)
        )
        verdict = findings.verdict if chosen else kept.verdicts[count]
        group = counted(count, segment) + " (this report)" * chosen
        standing = wording.judged(verdict, findings.words).answer.lower()
        if verdict.finding == "reproducible" and count > (verdict.suggested or count) > 1:
            standing = "these come back too, but were not clearly better"
        group += f": {standing}" * (count > 1)
        summary_of = summaries.summarise(other)
        for k, heading in enumerate(summary_of.headings):
            origin = "" if before in (None, 1) else _origins(kept.flows[before][:, k], earlier)
            rows.append((group, heading, other.parameters.shares[k], origin))
        before, earlier = count, summary_of.names
    caption = (
        f"The same {findings.words.people}, cut into fewer or more {segment}s. The last column "
        f"traces each {segment} to those of the cut above it."
    )
    table = pl.DataFrame(rows, ["solution", "segment name", "Share", "Drawn from"], orient="row")
    title = f"Other ways to divide the {findings.words.people}"
    yield Exhibit("Runners-up", title, caption, table, bar="Share", grouped=True, most_rows=60)


def _origins(flow: Floats, names: tuple[str, ...]) -> str:
    parts = flow / (flow.sum() + 1e-300)
    return "; ".join(
        f"{parts[k]:.0%} from {names[k]}" for k in top(parts, 3) if parts[k] >= _STREAM
    )
