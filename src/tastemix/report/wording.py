"""The report's sentences, which the page and the workbook share."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from tastemix.errors import counted
from tastemix.fitted.summary import CRITERIA
from tastemix.report.findings import Findings
from tastemix.report.numbers import percent

Tone = Literal["good", "fair", "poor", "unknown"]

STORIES = {
    "mixture": "Each person belongs to one segment.",
    "shared": "Each answer comes from one segment's taste, with the same odds for everybody.",
    "plsa": "Each person is a blend of the segments.",
    "lda": "Each person is a blend of the segments.",
    "hierarchical": "Each person has a taste of their own, near their segment's.",
}
_NEEDS_DATA = "Not checked: this needs people's answers, which a model file does not hold."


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
    return f"{count} segments, not borne out" if unfounded(findings) else f"{count} kinds of taste"


def lead(findings: Findings) -> str:
    """The segments in a sentence or two."""
    cards = findings.likings.portraits
    if len(cards) == 1:
        liked = [mention.label for mention in cards[0].favourites]
        return f"This model has one segment. Its favourites are {_joined(liked)}." if liked else ""
    first, last = cards[0], cards[-1]
    return (
        f"The largest segment is \u201c{first.name}\u201d, at {percent(first.share)}, and the "
        f"smallest is \u201c{last.name}\u201d, at {percent(last.share)}. "
        f"{STORIES[findings.estimate.model]}"
    )


def unfounded(findings: Findings) -> bool:
    """Whether a single taste explains the data as well as several."""
    return findings.evidence is not None and findings.evidence.segments == 1


def verdict(findings: Findings) -> Check:
    """Whether to trust the segments, all things considered."""
    real, table = _existence(findings), findings.stability
    if real.tone != "good" or table is None:
        return real
    stable = _steadiness(findings)
    advice = " Act on the stable ones first." if 0 < _stable(table) < len(table) else ""
    if not _stable(table):
        advice = " Read them as a sketch, or fit fewer segments."
    answer = "The segments hold up" if stable.tone == "good" else "Tastes differ, but take care"
    tone: Tone = "good" if stable.tone == "good" else "fair"
    return Check(real.question, tone, answer, f"{real.reason} {stable.reason}{advice}")


def checks(findings: Findings) -> list[Check]:
    """Each question in turn."""
    several = [_steadiness(findings), _search(findings)] if findings.estimate.segments > 1 else []
    return [_existence(findings), *several, _match(findings)]


def choice_of_count(findings: Findings) -> str:
    """How the number of segments came about."""
    estimate = findings.estimate
    if estimate.criterion is None:
        return "One number of segments was fitted, so there is no curve to compare it with others."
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
    yield from dropped
    yield from estimate.notes
    if data and estimate.selection.height and data.describe() != estimate.described:
        yield f"The map, the profiles and the checks use {data.describe()}."
    if data and sample and len(sample.people) < len(data.people):
        yield (
            f"The map, the profiles and the checks rest on a random {len(sample.people):,} of the "
            f"{len(data.people):,} people, so they understate how sure the whole fit is."
        )


def _existence(findings: Findings) -> Check:
    question, evidence, count = "Are there segments?", findings.evidence, findings.estimate.segments
    if evidence is None:
        return Check(question, "unknown", "The segments were not checked", _unchecked(findings))
    gain = _gain(findings)
    if evidence.segments == 1:
        advice = " The segments shown here may be noise: do not act on them." if count > 1 else ""
        reason = f"One taste explains these answers as well as several do. {gain}{advice}"
        return Check(question, "poor", "There is no evidence of segments", reason)
    if count == 1 and findings.estimate.model == "hierarchical":
        reason = "This model describes that as a spread around one average, not as segments."
        return Check(question, "good", "People differ in taste", reason)
    if count == 1:
        reason = f"This model has one segment, but two describe people better. {gain}"
        return Check(question, "fair", "One segment hides real differences", reason)
    if evidence.segments < count:
        reason = f"Two segments do better than one, but {count} do not. {gain} Fit fewer."
        return Check(question, "fair", "Tastes differ, but these are too many segments", reason)
    return Check(question, "good", "People really do differ in taste", gain)


def _gain(findings: Findings) -> str:
    assert findings.evidence is not None
    lift, real = findings.evidence.lift, findings.evidence.segments > 1
    if lift is None:
        why = (
            "No people were held out" if findings.problem is None else "Too few people to hold out"
        )
        criterion = CRITERIA[findings.estimate.criterion or "bic"]
        return f"{why}, so this rests on {criterion}, which weighs fit against complexity."
    low, middle, high = (math.expm1(lift.mean + z * lift.error) for z in (-1.96, 0, 1.96))
    sentence = (
        f"For {counted(lift.people, 'person', 'people')} kept out of the fit, {lift.segments} "
        f"segments make each pick {abs(middle):.1%} {'more' if middle > 0 else 'less'} likely than "
        f"one taste does (95% interval {low:+.1%} to {high:+.1%})."
    )
    if real and not lift.clear and findings.evidence.segments == lift.segments:
        sentence += " That alone is slight, but the data as a whole favours the segments."
    return sentence


def _steadiness(findings: Findings) -> Check:
    question, table = "Would another sample give the same segments?", findings.stability
    if table is None:
        skipped = "Not checked: this report was written with no resamples."
        return Check(
            question, "unknown", "Unknown", skipped if findings.problem else _unchecked(findings)
        )
    stable, unstable = _stable(table), int((table["verdict"] == "unstable").sum())
    refits = f"In {findings.refits} refits on resampled people"
    if stable == len(table):
        return Check(question, "good", "Yes", f"{refits}, every segment was stable.")
    parts = {
        "stable": stable,
        "fairly stable": len(table) - stable - unstable,
        "unstable": unstable,
    }
    counts = [f"{n} {'was' if n == 1 else 'were'} {word}" for word, n in parts.items() if n]
    reason = f"{refits}, of the {len(table)} segments {_joined(counts)}."
    if unstable > len(table) / 2:
        return Check(question, "poor", "Mostly not", reason)
    return Check(question, "fair", "In part", reason)


def _search(findings: Findings) -> Check:
    question, table = "Did the search find the best fit?", findings.estimate.selection
    if table.is_empty():
        return Check(question, "unknown", "Unknown", "These tastes were given, not fitted.")
    row = table.filter("chosen").row(0, named=True)
    if not row["converged"]:
        return Check(question, "poor", "No", "The fit was stopped before it had settled.")
    if row["finished"] == 1:
        return Check(question, "unknown", "Unknown", "One run was taken to the end, with no rival.")
    reason = (
        f"{row['starts']} starts raced, and {row['agreed']} of the {row['finished']} runs taken to "
        "the end agreed on the best fit."
    )
    if row["agreed"] > 1:
        return Check(question, "good", "Very likely", reason)
    return Check(question, "fair", "Perhaps", f"{reason} More starts may find a better one.")


def _match(findings: Findings) -> Check:
    question, found = "Does the model match what people did?", findings.agreement
    if found is None or found.firsts.is_empty():
        return Check(question, "unknown", "Unknown", _unchecked(findings))
    picks = "purchases" if findings.estimate.design.kind == "purchases" else "first choices"
    miss = _miss(found.firsts)
    reason = f"Predicted shares of {picks} are off by {miss:.1f} percentage points on average"
    if len(found.pairs):
        reason += f", and pairwise wins by {_miss(found.pairs):.1f}"
    relative = miss / (100 * found.firsts["observed"].to_numpy().mean() + 1e-300)
    if relative < 0.1:
        return Check(question, "good", "Closely", f"{reason}.")
    if relative < 0.3:
        return Check(question, "fair", "Roughly", f"{reason}.")
    return Check(question, "poor", "Loosely", f"{reason}. With few people, part of that is chance.")


def _unchecked(findings: Findings) -> str:
    return _NEEDS_DATA if findings.data is None else "Not checked: the data says too little."


def _miss(table: pl.DataFrame) -> float:
    return 100 * float(abs((table["observed"] - table["predicted"]).to_numpy()).mean())


def _stable(table: pl.DataFrame) -> int:
    return int((table["verdict"] == "stable").sum())


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
