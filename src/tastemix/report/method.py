"""The closing section, for the analyst: the model, the tests behind the verdict, and the notes."""

import math
from collections.abc import Iterator

import polars as pl

from tastemix.errors import counted, listed
from tastemix.fitted.summary import CRITERIA, FINDINGS
from tastemix.report import charts, numbers
from tastemix.report.exhibits import MOST_DETAILED, Exhibit, named
from tastemix.report.findings import Findings
from tastemix.selection.stability import FAIR, STABLE

_OF_THE_VERDICT = {"gradual", "other-count", "unstable"}  # notes that `topics` has in full
_CLOSE = {
    "first choices": "Largest miss",
    "transfers": "Largest miss",
    "lengths": "Total variation",
}


def topics(findings: Findings) -> list[tuple[str, str]]:
    """A heading and a paragraph for each."""
    estimate = findings.fitted
    model = f"\u201c{estimate.model_name}\u201d. {estimate.model.story}"
    every = {
        "Data": f"{estimate.described[:1].upper()}{estimate.described[1:]}.",
        "Model": f"{model} {_refinement(findings)}",
        "Number of segments": _count(findings),
        "The test": _test(findings),
        "The search": _search(findings),
        "Advice": _advice(findings),
    }
    return [(topic, text.strip()) for topic, text in every.items() if text]


def notes(findings: Findings) -> Iterator[str]:
    """What the reader dropped, what the fit said, and whom the checks rest on."""
    estimate, data, sample = findings.fitted, findings.data, findings.sample
    read = [*estimate.source.notes, *(data.source.notes if data else ())]
    if estimate.selection.height and not read:
        yield "Nothing was dropped or merged when the data was read."
    told = (note for note in (*read, *estimate.notes) if note.code not in _OF_THE_VERDICT)
    yield from dict.fromkeys(note.fact for note in told)
    if len(charges := findings.summaries.charges):
        names = listed([estimate.item_names[item] for item in charges], 10)
        yield f"The lists leave out postage, fees and the like: {names}."
    if findings.products is not None and findings.products.price is None:
        yield "No attribute was named as the price, so there is nothing on what people would pay."
    if findings.is_subgroup:
        yield (
            f"The segments come from {estimate.described}. Their sizes and tastes were then "
            "estimated again for the people in this report."
        )
    if data and sample and len(sample.people) < len(data.people):
        yield (
            f"The map, the profiles and the checks rest on a random {len(sample.people):,} of the "
            f"{len(data.people):,} people."
        )


def exhibits(findings: Findings) -> Iterator[Exhibit]:
    """The figures behind the checks."""
    yield from _stability(findings)
    if (ballots := findings.ballot_agreement) is not None:
        table = ballots.checks.select(
            "check", Measure=pl.col("check").replace_strict(_CLOSE), Miss="miss", Limit="limit"
        )
        caption = "As parts of all the ballots. The match is close if each is within its limit."
        yield Exhibit("Agreement", "Agreement with the count", caption, table, "{:.2%}".format)
    if (chart := charts.selection(findings)) is not None:
        yield Exhibit(
            "Selection",
            "Choosing the number of segments",
            "How each number of segments scored.",
            findings.fitted.selection.cast({pl.Boolean: pl.String}),
            numbers.figure,
            legend="A large dot marks the one in this report." * (findings.fitted.segments > 1),
            chart=chart,
        )
    if (chart := charts.pairwise_wins(findings)) is not None and findings.agreement:
        yield Exhibit(
            "Pairwise wins",
            "Pairwise wins",
            "For each pair, how often one comes out ahead of the other.",
            findings.agreement.pairs,
            legend="Where the model is right, the dot lies on the diagonal.",
            chart=chart,
        )


def _stability(findings: Findings) -> Iterator[Exhibit]:
    names = findings.summaries.names
    if (halves := findings.verdict.stability) is not None:
        table = pl.DataFrame({"segment": range(1, len(halves) + 1), "Overlap": halves})
        caption = (
            "The Jaccard overlap of each segment's people with those that a half of the people "
            f"gives it. From {STABLE:.0%} it is called stable, and under {FAIR:.0%} unstable."
        )
        yield Exhibit(
            "Halves",
            "Stability in halves of the people",
            caption,
            named(table, names),
            bar="Overlap",
            most_rows=MOST_DETAILED,
        )
    if findings.stability is not None:
        caption = (
            f"The same overlap in {findings.resamples} refits to bootstrap resamples, the part of "
            "them that found the segment again, and the range of its share in those."
        )
        yield Exhibit(
            "Stability",
            "Stability over resamples",
            caption,
            named(findings.stability.drop("verdict"), names),
            numbers.percent,
            bar="stability",
            most_rows=MOST_DETAILED,
        )


def _refinement(findings: Findings) -> str:
    if (gain := findings.verdict.refinement_gain or 0) < 0.001:
        return ""
    return f"That makes each held-out pick {math.expm1(gain):.1%} likelier than segments alone do."


def _count(findings: Findings) -> str:
    estimate = findings.fitted
    if estimate.selection.is_empty():
        return "The segments were stated, not fitted to data."
    if estimate.criterion is None:
        return f"This report has {counted(estimate.segments, 'segment')}, as the analyst chose."
    tried = estimate.selection["segments"]
    return (
        f"From {tried[0]} to {tried[-1]} segments were tried, and "
        f"{CRITERIA[estimate.criterion]} chose {estimate.segments}."
    )


def _test(findings: Findings) -> str:
    verdict, count = findings.verdict, findings.fitted.segments
    text = FINDINGS[verdict.finding]
    if verdict.reproducibility is not None and count > 1:
        text += (
            f" On the weakest, the halves' memberships correlate at {verdict.reproducibility:.2f}."
        )
    if verdict.gain is not None and verdict.gain_error is not None and count > 1:
        low, mid, high = (
            math.expm1(verdict.gain + z * verdict.gain_error) for z in (-1.96, 0, 1.96)
        )
        text += (
            f" For held-out people, {count} segments make each pick {abs(mid):.1%} "
            f"{'more' if mid > 0 else 'less'} likely than one taste does (95% interval {low:+.1%} "
            f"to {high:+.1%})."
        )
    return text


def _search(findings: Findings) -> str:
    table = findings.fitted.selection
    if table.is_empty():
        return ""
    row = table.filter("chosen").row(0, named=True)
    if not row["converged"]:
        return "The fit was stopped before it had converged."
    if row["finished"] == 1 or findings.fitted.segments == 1:
        return "The fit converged."
    return f"Of {row['finished']} runs taken to the end, {row['agreed']} reached the best fit."


def _advice(findings: Findings) -> str:
    """One piece at most, which follows from the verdict."""
    verdict = findings.verdict
    if verdict.finding == "unsplit":
        return f"Fit {verdict.suggested} segments."
    if verdict.finding == "unstable":
        return "Leave the number of segments to the fit, which keeps only those that come back."
    if verdict.finding == "untested" and findings.thin:
        return "Leave the number of segments to the fit, which then tests them on everybody."
    return ""
