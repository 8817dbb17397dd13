"""The sentences for the client, which the page and the workbook share. They hold no statistics."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from tastemix.analysis.worth import mean_importances
from tastemix.arrays import top
from tastemix.errors import counted, joined
from tastemix.fitted.verdict import Verdict
from tastemix.report import charts, naming
from tastemix.report.findings import Findings
from tastemix.report.numbers import fine_percent, percent
from tastemix.report.summaries import ItemSummaries
from tastemix.report.vocabulary import ELECTION, SHOP, Vocabulary
from tastemix.selection.stability import FAIR, STABLE

Tone = Literal["good", "fair", "poor", "unknown"]

_NEEDS_DATA = "This needs people's answers, which a model file does not hold."
_COMPARED = {
    "first choices": "first choices",
    "transfers": "second choices",
    "lengths": "how many places were filled",
}
_MOST_NAMED = 6  # unstable segments that the verdict lists
_CLOSE, _ROUGH = 0.1, 0.3  # the mean miss of a share, as a part of the mean share
_CLOSE_PAIRS, _ROUGH_PAIRS = 0.05, 0.1  # and that of a pairwise win


class Check(NamedTuple):
    """A short answer to a question about trust, and the reason."""

    tone: Tone
    answer: str
    reason: str


def headline(findings: Findings) -> str:
    """The page's title."""
    count, words = findings.estimate.segments, findings.words
    if count == 1:
        return "How people voted" if words is ELECTION else f"What {words.people} like"
    if judged(findings.verdict, words).tone == "poor":
        return f"No clear {words.segment}s"
    return f"{count} kinds of {'taste' if words.person == 'person' else words.person}"


def source(findings: Findings) -> str:
    """Whom the report describes."""
    if findings.data is None:
        return f"From {findings.fitted.described}."
    words, people = findings.words, round(findings.data.head_count.sum())
    if words is ELECTION:
        people = round(findings.recount.sizes.sum()) if findings.recount else people
        candidates = counted(len(findings.fitted.items), "candidate")
        return f"From {counted(people, 'valid ballot')} for {candidates}."
    what = "orders" if words is SHOP else "answers"
    return f"From the {what} of {counted(people, words.person, words.people)}."


def lead(findings: Findings) -> str:
    """What matters most overall, in the figures of the first exhibit."""
    summaries, words = findings.summaries, findings.words
    if isinstance(summaries, ItemSummaries):
        parts = summaries.overall if findings.sales is None else findings.sales
        best = top(parts * summaries.shown, min(3, int(summaries.shown.sum())))
        names = [summaries.labels[item] for item in best]
        if not summaries.scored and words is not SHOP:
            shares = map(fine_percent, summaries.overall[best])
            names = [f"{name} ({share})" for name, share in zip(names, shares, strict=True)]
        if words is SHOP:
            return f"The best sellers are {joined(names)}." if names else ""
        opening = (
            "At the top of the ranking are" if summaries.scored else "The most first choices go to"
        )
        return f"{opening} {joined(names)}."
    assert findings.products is not None
    attributes, importance = (
        findings.products.utility.attributes,
        mean_importances(summaries.estimate)[0],
    )
    order = top(np.nan_to_num(importance, nan=np.inf), 3).tolist()
    names = [naming.spoken(attributes[at]) for at in order]
    rest = f", followed by {joined(names[1:])}" if names[1:] else ""
    text = f"What sways choices most is {names[0]}{rest}."
    if (price := findings.products.price) is not None and np.isfinite(importance[price]):
        text += f" Price makes up {importance[price]:.0f}% of what matters."
    return text


def shares(findings: Findings) -> str:
    """What introduces the list of segments, and says what their shares are of."""
    estimate, words = findings.estimate, findings.words
    segments = counted(estimate.segments, words.segment)
    if estimate.model.blends:
        return (
            f"Each {words.person} is a blend of {segments}. A share is the {words.segment}'s part "
            f"of the average {words.person}'s {words.picks}."
        )
    return f"The {words.people} are divided into {segments}:"


def verdict(findings: Findings) -> Check:
    """Whether to trust the segments. Everything else that the report says of that follows this."""
    found = judged(findings.verdict, findings.words)
    if found.tone == "unknown":
        return found._replace(reason=_unchecked(findings))
    if found.tone == "good" and not _converged(findings):
        return Check("fair", "These figures may still move", "The fit was stopped unfinished.")
    return found


def judged(found: Verdict, words: Vocabulary) -> Check:
    """A fit's verdict, in the client's words."""
    people, segments = words.people, f"{words.segment}s"
    test = f"We split the {people} into halves and searched each half afresh."
    if found.finding == "untested":
        return Check("unknown", f"No test for {segments} was made", "")
    if found.finding == "gradual":
        reason = f"{test} They differ, but do not fall into separate {segments}."
        return Check("good", "Tastes differ by degrees", reason)
    if found.finding == "alike":
        reason = f"{test} One taste described them as well as several did."
        return Check("good", f"There is no evidence of {segments}", reason)
    if found.finding == "unsplit":
        reason = (
            f"{test} Both halves hold {found.suggested} {segments}, which this report averages."
        )
        return Check("fair", "The average hides real differences", reason)
    overlaps = np.array(found.stability or ())
    count, shaky = len(overlaps), (np.flatnonzero(overlaps < FAIR) + 1).tolist()
    which = f"{len(shaky)} of the {count} {segments}"
    if 0 < len(shaky) <= _MOST_NAMED:
        which = f"{words.segment}{'s' * (len(shaky) > 1)} {joined(list(map(str, shaky)))}"
    if found.finding == "reproducible" and found.suggested == 1:
        reason = (
            f"{test} The same cut came back, but {people} on either side differ only by degrees."
        )
        return Check("fair", f"These {segments} are slices of one gradual spread", reason)
    if found.finding == "reproducible":
        blurred = f" Just who belongs to {which} is less certain." if shaky else ""
        return Check("good", f"The {segments} hold up", f"{test} The same ones came back.{blurred}")
    if (found.gain or 0) <= 2 * (found.gain_error or 0):
        reason = f"{test} One taste did as well, so these may be noise: do not act on them."
        return Check("poor", f"There is no evidence of {segments}", reason)
    if shaky and 2 * len(shaky) < count:
        reason = f"{test} {count - len(shaky)} of the {count} came back. Do not rely on {which}."
        return Check("fair", f"Most of the {segments} hold up", reason)
    lost = f"{len(shaky)} of the {count} did not come back" if shaky else "The halves disagreed"
    lost = f"None of the {count} came back" if len(shaky) == count else lost
    reason = f"{test} {lost}. Tastes do differ, but read this division only as a sketch."
    return Check("poor", f"These {segments} do not hold up", reason)


def tags(findings: Findings) -> list[tuple[Tone, str] | None]:
    """A word on each segment, which never says more for it than the verdict does."""
    found, tone = findings.verdict, judged(findings.verdict, findings.words).tone

    def tag(overlap: float) -> tuple[Tone, str] | None:
        if overlap < FAIR:
            return ("fair", "blurred") if tone == "good" else ("poor", "unstable")
        if tone == "poor":
            return None
        return "good", "stable" if overlap >= STABLE else "fairly stable"

    return list(map(tag, found.stability or ())) or [None] * findings.estimate.segments


def checks(findings: Findings) -> dict[str, Check]:
    """By their questions."""
    words = findings.words
    every = {
        f"Would other {words.people} give the same {words.segment}s?"
        if findings.estimate.segments > 1
        else f"Are there {words.segment}s?": verdict(findings),
        f"Does the model match what {words.people} did?": _match(findings),
    }
    if findings.holdouts is not None:
        every["Does it predict answers that it never saw?"] = _holdouts(findings.holdouts)
    return every


def _converged(findings: Findings) -> bool:
    table = findings.fitted.selection
    return table.is_empty() or table.filter("chosen")["converged"].all()


def _match(findings: Findings) -> Check:
    if (ballots := findings.ballot_agreement) is not None:
        over = (ballots.checks["miss"] / ballots.checks["limit"]).to_numpy().max()
        compared = joined([_COMPARED[check] for check in ballots.checks["check"]])
        reason = f"We compared {compared}. "
        if ballots.checks["miss"].to_numpy().max() < 0.001:
            reason += "None is off by as much as 0.1 of a percentage point."
        elif findings.words is ELECTION:
            reason += f"The worst miss: {ballots.sentence}"
        else:
            worst = ballots.worst
            reason += (
                f"The worst miss is in {_COMPARED[worst['check']]}: {_points(abs(worst['miss']))}."
            )
        # An election's count is the fact to be matched. A survey's is a sample, with its own noise.
        noise = ballots.by_chance and not ballots.close and findings.words is not ELECTION
        reason += " Chance alone can give that in a sample of this size." * noise
        return _graded(ballots.close, over <= 3 or noise, reason)
    found, firsts = findings.agreement, charts.first_choices_of(findings)
    if found is None or firsts is None or firsts.is_empty():
        return Check("unknown", "Unknown", _unchecked(findings))
    misses, pairs = _misses(firsts), _misses(found.pairs).mean() if len(found.pairs) else 0
    relative = misses.mean() / (firsts["observed"].to_numpy().mean() + 1e-300)
    item, observed, predicted = firsts.row(int(misses.argmax()))
    reason = (
        f"Its shares of {findings.words.picks} are off by {_points(misses.mean())} on average. The "
        f"worst miss is \u201c{item}\u201d: {fine_percent(observed)} in fact, and "
        f"{fine_percent(predicted)} in the model."
    )
    close = relative < _CLOSE and pairs < _CLOSE_PAIRS
    return _graded(close, relative < _ROUGH and pairs < _ROUGH_PAIRS, reason)


def _holdouts(table: pl.DataFrame) -> Check:
    miss, tasks = _misses(table).mean(), table.unique("task")
    relative = miss * len(table) / len(tasks)
    reason = (
        f"On {counted(len(tasks), 'question')} kept back as a test, its shares are off by "
        f"{_points(miss)} on average. It names a person's own pick "
        f"{percent(tasks['hit_rate'].to_numpy().mean())} of the time, where a guess would get "
        f"{percent(len(tasks) / len(table))}."
    )
    return _graded(relative < _CLOSE, relative < _ROUGH, reason)


def _graded(close: bool, rough: bool, reason: str) -> Check:
    if close:
        return Check("good", "Closely", reason)
    return Check("fair", "Roughly", reason) if rough else Check("poor", "Loosely", reason)


def _unchecked(findings: Findings) -> str:
    if findings.is_subgroup:
        return "This needs the answers that the model was fitted to, and these are others."
    if findings.thin:
        return "A sample that can be checked quickly is too thin for this many items."
    return _NEEDS_DATA if findings.data is None else "The data says too little to check this."


def _misses(table: pl.DataFrame) -> np.ndarray:
    return (table["observed"] - table["predicted"]).abs().to_numpy()


def _points(miss: float) -> str:
    return f"{100 * miss:.1f} percentage points" if miss >= 0.0005 else "under 0.1 of a point"
