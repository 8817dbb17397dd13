"""What a client calls the things in their study. Ballots have voters and candidates."""

import re
from typing import NamedTuple

from tastemix.fitted.estimate import Estimate
from tastemix.fitted.verdict import verdict_of
from tastemix.models.ballots import lengths_of

_ELECTION_LAYOUTS = {"blt", "dominion", "preflib", "votekit"}
_OF_BALLOTS = {"unranked-worse", "overvotes-stopped", "write-ins"}  # the reader's notices
_ELECTORAL = re.compile(r"(?i)precinct|ballot|candidate|(?<![a-z])(election|vote|ward|cvr)")
_ELECTORATE = 1_000  # people; fewer who stop where they like are more often a survey's


class Vocabulary(NamedTuple):
    """Each noun takes an "s" in the plural, except `person`."""

    report: str
    person: str
    people: str
    item: str
    segment: str
    picks: str
    overall: str  # the headings of two sections
    actions: str


ELECTION = Vocabulary(
    "Election report", "voter", "voters", "candidate", "bloc", "first choices",
    "The count", "What if",
)  # fmt: skip
SHOP = Vocabulary(
    "Customer report", "customer", "customers", "product", "segment", "purchases",
    "What sells", "What to do",
)  # fmt: skip
SURVEY = Vocabulary(
    "Preference report", "person", "people", "option", "segment", "first choices",
    "What people want", "What to do",
)  # fmt: skip


def vocabulary_of(estimate: Estimate) -> Vocabulary:
    """The only guess is whether rankings are an election's, and it changes no figure."""
    if estimate.design.kind == "purchases":
        return SHOP
    return ELECTION if _is_electoral(estimate) else SURVEY


def _is_electoral(estimate: Estimate) -> bool:
    """By the file's format, by its name or headings, or as thousands stopped where they liked."""
    if estimate.design.unranked != "worse" or not estimate.utility.by_item:
        return False
    source = estimate.source
    free = estimate.model.stops and len(lengths_of(estimate.parameters)) > 1
    names = [re.split(r"[/\\]", source.name)[-1], *source.reading.get("roles", ())]
    return (
        source.reading.get("layout") in _ELECTION_LAYOUTS
        or any(note.code in _OF_BALLOTS for note in source.notes)
        or any(map(_ELECTORAL.search, names))
        or (free and (verdict_of(estimate).people or 0) >= _ELECTORATE)
    )
