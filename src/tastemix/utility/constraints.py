"""Constraints on signs and on the order of levels.

Each becomes *gaps*: differences in utility between a better product and a worse one, which are
linear in the coefficients and may not be negative. `likelihoods.constrained` keeps them so in a
segment, and `models.links` in a person.
"""

from collections.abc import Iterable, Mapping
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tastemix.arrays import Bools, Floats
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.utility.grouping import FEATURE, Attribute

if TYPE_CHECKING:
    from tastemix.utility.attributes import AttributeUtility

# For each attribute, a direction or its levels from the worst to the best.
Constraints: TypeAlias = dict[str, str | list[str]]

INCREASING, DECREASING, FREE = "increasing", "decreasing", "free"
_DIRECTIONS = {"positive": INCREASING, "negative": DECREASING} | {
    word: word for word in (INCREASING, DECREASING, FREE)
}
_MOST_CONTEXTS = 1_000  # more could not be independent, as there are no more terms


def as_constraints(given: Any) -> Constraints:
    """What a user gave, as JSON values."""
    if not isinstance(given, Mapping):
        example = Option("constraints", {"price": DECREASING})
        raise InputError("Give a rule for each attribute, as in ", example, f", not {given!r}.")
    rules: Constraints = {}
    for name, rule in given.items():
        if isinstance(rule, str) and rule.casefold() in _DIRECTIONS:
            rules[str(name)] = _DIRECTIONS[rule.casefold()]
        elif isinstance(rule, list | tuple) and len(rule) > 1:
            rules[str(name)] = [str(level) for level in rule]
        else:
            raise _refusal(
                f"{name!r} needs 'increasing', 'decreasing', 'free', or a list of two or more "
                f"levels from the worst to the best, not {rule!r}."
            )
    return rules


def spelt(utility: "AttributeUtility", rules: Constraints) -> Constraints:
    """The rules with attributes and levels as the utility spells them."""
    known, found = _constrainable(utility), Constraints()
    for given, rule in rules.items():
        name = _match(given, known)
        if name is None or name in found:
            problem = "is no attribute" if name is None else "comes twice"
            raise _refusal(f"{given!r} {problem}. The attributes are {listed(known, 20)}.")
        found[name] = _levels(known[name], rule) if isinstance(rule, list) else rule
    return found


def gaps_of(utility: "AttributeUtility", rules: Constraints) -> Floats:
    """(gaps, terms), independent rows. An attribute that interacts is held in every context."""
    known, rows = _constrainable(utility), [np.zeros((0, utility.size))]
    for name, rule in rules.items():
        order, own = _order(known[name], rule), utility.blocks_of(known[name])
        for context in _contexts(utility, known[name]) if order else ():
            fixed = {column: np.tile(row, (len(order), 1)) for column, row in context.items()}
            levels = utility.from_blocks(fixed | {c: block[order] for c, block in own.items()})
            steps = np.diff(levels, axis=0)
            rows.append(steps / np.maximum(abs(steps).max(axis=1, keepdims=True), 1e-300))
    gaps = np.unique(np.vstack(rows) + 0.0, axis=0)
    gaps = gaps[gaps.any(axis=1)]
    scaled = gaps / np.maximum(abs(gaps).max(axis=0, initial=0), 1e-300)
    if len(gaps) and np.linalg.matrix_rank(scaled) < len(gaps):
        raise _refusal(
            f"the rules for {listed(rules)} overlap. A constrained attribute may interact with "
            "one other column, which must itself be free. Leave out a rule or an interaction."
        )
    return gaps


def on_bounds(gaps: Floats, coefficients: Floats, held: Bools) -> Floats:
    """One taste with its `held` gaps, which are 0 but for rounding, made exact ties or zeros."""
    exact = coefficients.copy()
    ties = [np.flatnonzero(gap) for gap in gaps[held] if gap.sum() == 0 or (gap != 0).sum() == 1]
    for terms in [terms for terms in ties if len(terms) < 3] * len(ties):  # along runs of ties
        exact[terms] = min(exact[terms], key=abs) if len(terms) == 2 else 0.0
    return exact


def nearest_allowed(gaps: Floats, coefficients: Floats) -> Floats:
    """Each row's projection on the cone of tastes with no negative gap (Moreau's decomposition)."""
    if (coefficients @ gaps.T >= 0).all():
        return coefficients
    from scipy.optimize import nnls

    pushes = [nnls(gaps.T, -taste)[0] for taste in coefficients]
    moved = zip(coefficients + pushes @ gaps, pushes, strict=True)
    return np.array([on_bounds(gaps, taste, push > 0) for taste, push in moved])


def _constrainable(utility: "AttributeUtility") -> dict[str, Attribute]:
    """The attributes, and each of the 0/1 columns that together code one."""
    known = {one.name: one for one in utility.main_attributes}
    for one in utility.main_attributes:
        for column, term in zip(one.columns, one.terms, strict=False):
            alone = Attribute(column, [column], np.array([term]), np.array([[0.0], [1.0]]), FEATURE)
            known.setdefault(column, alone)
    return known


def _levels(attribute: Attribute, given: list[str]) -> list[str]:
    if attribute.levels is None:
        raise _refusal(f"{attribute.name!r} is a number, so give 'increasing' or 'decreasing'.")
    numbers = zip(attribute.amounts or (), attribute.levels, strict=False)
    by_amount = {form: level for n, level in numbers for form in (f"{n:g}", str(n))}
    found: list[str] = []
    for text in given:
        level = text if text in attribute.levels else by_amount.get(text)
        level = level or _match(text, attribute.levels, by_start=not attribute.amounts)
        if level is None or level in found:
            problem = "names no single level" if level is None else "comes twice in the order"
            raise _refusal(
                f"{text!r} {problem} of {attribute.name!r}. Its levels are "
                f"{listed(attribute.levels, 20)}."
            )
        found.append(level)
    return found


def _match(text: str, names: Iterable[str], by_start: bool = False) -> str | None:
    """The one name that is the text, or is but for case, or else starts with it."""
    names, plain = list(names), text.strip().casefold()
    same = [n for n in names if n == text] or [n for n in names if n.casefold() == plain]
    same = same or [n for n in names if by_start and plain and n.casefold().startswith(plain)]
    return same[0] if len(same) == 1 else None


def _order(attribute: Attribute, rule: str | list[str]) -> list[int]:
    """Rows of the attribute's values, from the worst to the best."""
    levels = attribute.levels or []
    if isinstance(rule, list):
        return [levels.index(level) for level in rule]
    if rule == FREE:
        return []
    alphabetical = all(a.casefold() <= b.casefold() for a, b in pairwise(levels))
    unordered = alphabetical or levels == sorted(levels) or len(attribute.columns) > 1
    if unordered and not attribute.tested and levels != FEATURE:
        raise _refusal(
            f"the levels of {attribute.name!r} have no order of their own, so list them from the "
            f"worst to the best. They are {listed(levels, 20)}."
        )
    rising = np.argsort(attribute.amounts or range(len(attribute.values)), kind="stable").tolist()
    return list(rising if rule == INCREASING else rising[::-1])


def _contexts(utility: "AttributeUtility", attribute: Attribute) -> list[dict[str, Floats]]:
    """The terms of whatever the attribute interacts with, at each level or at each extreme."""
    sides = [{pair.first, pair.second} for pair in utility.interactions.pairs]
    partners = {c for pair in sides if pair & set(attribute.columns) for c in pair}
    partners -= set(attribute.columns)
    every = [utility.blocks_of(a) for a in utility.main_attributes if partners & set(a.columns)]
    others = utility.interactions.sides
    for name in (name for name in others.levels if name in partners):
        numeric = name in others.ranges
        every.append(
            {name: np.array([others.ranges[name]]).T if numeric else others.contrasts(name)}
        )
    corners = product(*(range(len(next(iter(blocks.values())))) for blocks in every))
    return [
        {
            c: block[row]
            for blocks, row in zip(every, rows, strict=True)
            for c, block in blocks.items()
        }
        for rows, _ in zip(corners, range(_MOST_CONTEXTS), strict=False)
    ]


def _refusal(problem: str) -> InputError:
    return InputError("In ", Option("constraints"), f", {problem}")
