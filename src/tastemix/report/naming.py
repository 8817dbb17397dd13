"""Names for segments, and for the levels on their cards, as a person would write them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tastemix.arrays import Floats
from tastemix.report.numbers import percent
from tastemix.utility import AttributeUtility
from tastemix.utility.grouping import FEATURE, Attribute

_LENGTH = 50  # of a name, unless it takes more to tell two segments apart
_MOST_TRAITS = 3
_UNIT = re.compile(r" (?:[kmgt]b|[kmc]?[gm]|ml|oz|lbs?|usd|eur|gbp|pct)$| ?[(\[].*", re.IGNORECASE)
_ASIDE = re.compile(r" \(.*|, .*|; .*| - .*")
_ABSENT = re.compile(r"no|none|without|blank|absent|false|n/?a|-", re.IGNORECASE)
_PRESENT = re.compile(r"yes|with|included|present|true", re.IGNORECASE)
# Levels that mean nothing until their attribute follows, as in "standard sugar".
_DEGREE = re.compile(
    r"(very |extra )?(standard|regular|normal|basic|premium|low|medium|high|small|large|short|long"
    r"|light|heavy|slow|fast|good|poor|average|full|half|free|other)|[\d.,]+ ?%",
    re.IGNORECASE,
)


class Trait(NamedTuple):
    """Something that sets a segment apart: "prefers" and "Hershey", or with no verb "tea"."""

    verb: str
    subject: str


def named(
    traits: Sequence[Sequence[Trait]], runners_up: Callable[[int], list[str]], shares: Floats
) -> tuple[str, ...]:
    """A distinct name for each segment, from its traits, best first.

    Namesakes are told apart by what each likes next, as in "Tea, then milk", or else by size.
    """
    names: list[str] = []
    for some in traits:
        some = list(dict.fromkeys(some)) or [Trait("", "close to the average")]
        least = 2 if len(_phrase(some[:2])) <= _LENGTH else 1
        options = [_phrase(some[:count]) for count in range(least, _MOST_TRAITS + 1)]
        names.append(next((one for one in options if one not in names), options[0]))
    for name in [name for name, uses in Counter(names).items() if uses > 1]:
        group = [k for k, one in enumerate(names) if one == name]
        said = {trait.subject for k in group for trait in traits[k] if trait.subject in name}
        liked = [[item for item in runners_up(k) if item not in said] for k in group]
        endings = [[f", then {' + '.join(x[:count])}" for x in liked] for count in (1, 2)]
        endings = endings if all(liked) else []
        endings.append([f" ({percent(shares[k])} of people)" for k in group])
        endings.append([f" (segment {k + 1})" for k in group])
        for k, ending in zip(group, next(x for x in endings if len({*x}) == len(x)), strict=True):
            names[k] += ending
    return tuple(names)


def spoken(attribute: Attribute) -> str:
    """An attribute's name within a sentence: "memory" from "memory_gb"."""
    words = re.sub(r"[_.]+", " ", attribute.name).strip()
    words = _UNIT.sub("", re.sub("^(?:is|has) ", "", words)) or attribute.name
    return words[0].lower() + words[1:] if words[1:].islower() else words


def row_labels(attribute: Attribute) -> list[str]:
    """What a card calls a number, a feature, or each level: "higher price", "brand: Sony"."""
    name = spoken(attribute)
    if attribute.levels is None:
        return [f"higher {name}"]
    if attribute.levels is FEATURE:
        return [name]
    levels = _shortened(attribute.levels)
    return [f"{name}: {one}" if attribute.named and not _says(one, name) else one for one in levels]


def level_of(utility: AttributeUtility, term: str) -> tuple[Attribute | None, str | None]:
    """The attribute of one of the model's main terms, and the level that it marks if any."""
    coding = utility.coding
    for one in utility.main_attributes:
        for at, column in enumerate(one.columns):
            if term not in (terms := coding.terms_of(column)):
                continue
            if levels := coding.levels[column]:
                others = [x for i, x in enumerate(levels) if i != coding.base_of(column)]
                return one, others[terms.index(term)]
            return one, one.levels[at] if one.levels and len(one.columns) > 1 else None
    return None, None


def leaning(utility: AttributeUtility, term: str) -> str:
    """What people lean to who weigh a term more than others: "Sony", "minding price less"."""
    attribute, level = level_of(utility, term)
    if attribute is None:
        return "buying nothing" if term == "none" else term
    if attribute.name == getattr(utility.likely_price, "name", None):
        return "minding price less"
    if level is None or attribute.levels is None:
        return row_labels(attribute)[0]
    return level_phrases(attribute, utility.main_attributes)[attribute.levels.index(level)]


def level_phrases(attribute: Attribute, others: Sequence[Attribute]) -> list[str]:
    """Each level within a sentence: "Hershey", "no nuts", "standard sugar", "brand A"."""
    name, levels = spoken(attribute), _shortened(attribute.levels or [])
    taken = {level for one in others if one is not attribute for level in one.levels or ()}

    def phrase(level: str) -> str:
        if not attribute.named or _says(level, name):
            return level
        if _ABSENT.fullmatch(level):
            return f"no {name}"
        if _PRESENT.fullmatch(level):
            return name
        if _DEGREE.fullmatch(level):
            return f"{level.lower()} {name}"
        is_code = len(level) < 3 or not re.search(r"[^\W\d]|[$€£¥₹]", level)
        return f"{name} {level}" if is_code or level in taken else level

    return [phrase(level.strip("()") if level == "(other)" else level) for level in levels]


def avoiding(level: str) -> Trait:
    """The dislike of a level's phrase, with no double negative."""
    return Trait("wants", level[3:]) if level.startswith("no ") else Trait("avoids", level)


def _phrase(traits: Sequence[Trait]) -> str:
    """Items are joined by "+", as their own names may hold an "and". A verb is said once."""
    text = ""
    for before, (verb, subject) in zip([None, *traits], traits, strict=False):
        if before is None or before.verb != verb:
            text += f"{', ' if before else ''}{verb} {subject}".rstrip()
        else:
            text += f" {'and' if verb else '+'} {subject}"
    text = text.strip()
    return text[0].upper() + text[1:] if text.split()[0].islower() else text


def _shortened(levels: Sequence[str]) -> list[str]:
    """Without their asides, such as "(sailing from Oslo)", unless those tell two levels apart."""
    short = [_ASIDE.sub("", level) or level for level in levels]
    return [one if short.count(one) == 1 else full for one, full in zip(short, levels, strict=True)]


def _says(level: str, name: str) -> bool:
    """Whether a level already names its attribute, as "7 days" and "Sugar free" do."""
    return bool(re.search(rf"{re.escape(name)}\b", level, re.IGNORECASE)) and len(name) > 2
