"""The report's sentences, which the page and the workbook share."""

import math
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from tastemix.fitted.summary import CRITERIA, FINDINGS
from tastemix.report.findings import Findings
from tastemix.report.numbers import percent
from tastemix.report.portraits import picks_of

Tone = Literal["good", "fair", "poor", "unknown"]

STEADINESS = {"stable": "stable", "fair": "fairly stable", "unstable": "unstable"}
# A last sentence that names an option is for the analyst, and means nothing to their client.
_HOW_TO = re.compile(r"(?<=\.) [A-Z][^.]* \(--[^.]*\.$")
_EXISTENCE: dict[str, tuple[Tone, str, str]] = {
    "reproducible": ("good", "Tastes really do differ", ""),
    "unstable": ("poor", "These segments do not hold up", "They may be noise: do not act on them."),
    "gradual": ("good", "Tastes differ by degrees", ""),
    "alike": ("poor", "There is no evidence of segments", ""),
    "unsplit": ("fair", "One segment hides real differences", "Fit more."),
}
_NEEDS_DATA = "This needs people's answers, which a model file does not hold."


class Check(NamedTuple):
    """A question about trust, its short answer, and the reason."""

    question: str
    tone: Tone
    answer: str
    reason: str


def headline(findings: Findings) -> str:
    """The page's title."""
    count = findings.estimate.segments
    if count == 1:
        return "What people like"
    return "No clear segments" if unfounded(findings) else f"{count} kinds of taste"


def lead(findings: Findings) -> str:
    """The segments in a sentence or two."""
    cards = findings.likings.portraits
    if len(cards) == 1:
        liked = [mention.label for mention in cards[0].favourites]
        return f"This model has one segment. Its favourites are {_joined(liked)}." if liked else ""
    if unfounded(findings):
        return f"This model has {len(cards)} segments, and the data does not bear them out."
    first, last = cards[0], cards[-1]
    return (
        f"The largest segment is \u201c{first.name}\u201d, at {percent(first.share)}, and the "
        f"smallest is \u201c{last.name}\u201d, at {percent(last.share)}. "
        f"{findings.estimate.model.story}"
    )


def unfounded(findings: Findings) -> bool:
    """Whether segments were looked for, and these did not come back."""
    return findings.verdict.finding in ("unstable", "gradual", "alike")


def verdict(findings: Findings) -> Check:
    """Whether to trust the segments, all things considered, and with no statistics."""
    real, table = _existence(findings), findings.stability
    if real.tone != "good" or findings.estimate.segments == 1:
        return real
    if table is None:
        reason = f"{real.reason} Whether each segment is stable was not checked."
        return real._replace(reason=reason)
    stable = _stable(table)
    if stable == len(table):
        reason = f"{real.reason} When we resampled the people, {_returns(findings, table)}."
        return real._replace(answer="The segments hold up", reason=reason)
    advice = "Act on the stable ones first." if stable else "Read them as a sketch, or fit fewer."
    reason = f"{real.reason} But when we resampled the people, {_counts(table)}. {advice}"
    return Check(real.question, "fair", "Tastes differ, but take care", reason)


def checks(findings: Findings) -> list[Check]:
    """Each question in turn."""
    several = [_steadiness(findings), _search(findings)] if findings.estimate.segments > 1 else []
    real = _existence(findings)
    return [
        real._replace(reason=f"{real.reason} {_gain(findings)}".strip()),
        *several,
        _match(findings),
    ]


def choice_of_count(findings: Findings) -> str:
    """How the number of segments came about."""
    estimate = findings.estimate
    if estimate.criterion is None:
        return "The number of segments was set in advance, so no others were compared with it."
    tried = estimate.selection["segments"]
    return (
        f"From {tried[0]} to {tried[-1]} segments were tried, and "
        f"{CRITERIA[estimate.criterion]} chose {estimate.segments}."
    )


def notes(findings: Findings) -> Iterator[str]:
    """What the reader dropped, what the fit said, and whom the checks rest on."""
    estimate, data, sample = findings.estimate, findings.data, findings.sample
    dropped = dict.fromkeys([*estimate.source.notes, *(data.source.notes if data else ())])
    if estimate.selection.height and not dropped:
        yield "Nothing was dropped or merged when the data was read."
    for note in (*dropped, *estimate.notes):
        yield _HOW_TO.sub("", note)
    if data and estimate.selection.height and data.describe() != estimate.described:
        yield f"The map, the profiles and the checks use {data.describe()}."
    if data and sample and len(sample.people) < len(data.people):
        yield (
            f"The map, the profiles and the checks rest on a random {len(sample.people):,} of the "
            f"{len(data.people):,} people, so they understate how sure the whole fit is."
        )


def _existence(findings: Findings) -> Check:
    question, finding = "Are there segments?", findings.verdict.finding
    if finding == "untested":
        reason = _unchecked(findings)
        if findings.thin:
            reason += " Fit a range of segments from 1, which compares them on everybody."
        elif findings.problem is not None:
            reason = "There are too few people or answers to fit halves of them apart."
        return Check(question, "unknown", "The segments were not checked", reason)
    tone, answer, advice = _EXISTENCE[finding]
    return Check(question, tone, answer, f"{FINDINGS[finding]} {advice}".strip())


def _gain(findings: Findings) -> str:
    found, count = findings.verdict, findings.estimate.segments
    if found.gain is None or found.gain_error is None or count == 1:
        return ""
    low, middle, high = (math.expm1(found.gain + z * found.gain_error) for z in (-1.96, 0, 1.96))
    return (
        f"For people kept out of the fit, {count} segments make each pick {abs(middle):.1%} "
        f"{'more' if middle > 0 else 'less'} likely than one taste does (95% interval {low:+.1%} "
        f"to {high:+.1%})."
    )


def _steadiness(findings: Findings) -> Check:
    question, table = "Would another sample give the same segments?", findings.stability
    if table is None:
        skipped = findings.problem and not findings.thin
        reason = "This report was written with no resamples." if skipped else _unchecked(findings)
        return Check(question, "unknown", "Unknown", reason)
    reason = f"Over {findings.refits} refits on resampled people, {_counts(table)}."
    if _stable(table) == len(table):
        if (table["came_back"] == 1).all():
            return Check(question, "good", "Yes", reason)
        reason += " Some refits divided people another way, which suits the data about as well."
        return Check(question, "good", "Usually", reason)
    if (table["verdict"] == "unstable").sum() > len(table) / 2:
        return Check(question, "poor", "Mostly not", reason)
    return Check(question, "fair", "In part", reason)


def _returns(findings: Findings, table: pl.DataFrame) -> str:
    fewest = round(table["came_back"].to_numpy().min() * findings.refits)
    if fewest == findings.refits:
        return "each segment came back every time"
    return f"each segment came back at least {fewest} times in {findings.refits}"


def _counts(table: pl.DataFrame) -> str:
    found = {word: int((table["verdict"] == key).sum()) for key, word in STEADINESS.items()}
    parts = [f"{n} {'was' if n == 1 else 'were'} {word}" for word, n in found.items() if n]
    if len(parts) == 1:
        return f"every segment was {next(word for word, n in found.items() if n)}"
    return _joined(parts).replace(" ", " of the segments ", 1)


def _search(findings: Findings) -> Check:
    question, table = "Did the search find the best fit?", findings.estimate.selection
    if table.is_empty():
        return Check(question, "unknown", "Unknown", "These tastes were given, not fitted.")
    row = table.filter("chosen").row(0, named=True)
    if not row["converged"]:
        return Check(question, "poor", "No", "The fit was stopped before it had settled.")
    if row["finished"] == 1:
        return Check(question, "unknown", "Unknown", "One run was taken to the end, with no rival.")
    reason = f"Of {row['finished']} runs taken to the end, {row['agreed']} reached the best fit."
    if row["agreed"] > 1:
        return Check(question, "good", "Very likely", reason)
    return Check(question, "fair", "Perhaps", f"{reason} More starts may find a better one.")


def _match(findings: Findings) -> Check:
    question, found = "Does the model match what people did?", findings.agreement
    if found is None or found.firsts.is_empty():
        return Check(question, "unknown", "Unknown", _unchecked(findings))
    picks = picks_of(findings.estimate)
    miss = _miss(found.firsts)
    reason = f"Predicted shares of {picks} are off by {_points(miss)} percentage points on average"
    if len(found.pairs):
        reason += f", and pairwise wins by {_points(_miss(found.pairs))}"
    relative = miss / (100 * found.firsts["observed"].to_numpy().mean() + 1e-300)
    pairs = _miss(found.pairs) if len(found.pairs) else 0
    if relative < 0.1 and pairs < 5:
        return Check(question, "good", "Closely", f"{reason}.")
    if relative < 0.3 and pairs < 10:
        return Check(question, "fair", "Roughly", f"{reason}.")
    return Check(question, "poor", "Loosely", f"{reason}. With few people, part of that is chance.")


def _unchecked(findings: Findings) -> str:
    if findings.thin:
        return "A sample that can be refitted quickly is too thin for this many items."
    return _NEEDS_DATA if findings.data is None else "The data says too little to check this."


def _miss(table: pl.DataFrame) -> float:
    return 100 * float(abs((table["observed"] - table["predicted"]).to_numpy()).mean())


def _points(miss: float) -> str:
    return f"{miss:.1f}" if miss >= 0.05 else "under 0.1"


def _stable(table: pl.DataFrame) -> int:
    return int((table["verdict"] == "stable").sum())


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
