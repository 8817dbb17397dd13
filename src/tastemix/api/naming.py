"""The segments' names, and the short table of them that a notebook shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tastemix import display
from tastemix.errors import InputError, listed
from tastemix.learning.options import whole
from tastemix.report import summaries
from tastemix.report.numbers import percent

if TYPE_CHECKING:
    from tastemix.api.results import Fit


def segment_names(fit: Fit) -> list[str]:
    """The names given by `rename`, or else made from what sets each segment apart.

    Returns:
        A name for each segment, in order.

    Examples:
        >>> fit = tm.from_tastes([{"tea": 3, "milk": 1}, {"tea": 1, "milk": 3}], [0.6, 0.4])
        >>> fit.segment_names()
        ['Tea', 'Milk']
    """
    return list(summaries.summarise(fit.estimate).names)


def rename(fit: Fit, names: Mapping[int, str] | Sequence[str]) -> Fit:
    """Name the segments, for reports and tables. `save` keeps the names.

    Args:
        names: Some by their numbers, or all in order.

    Returns:
        This fit, which is changed in place.

    Raises:
        InputError: A name is blank or used twice, or there is no such segment.

    Examples:
        >>> fit = tm.from_tastes([{"tea": 3, "milk": 1}, {"tea": 1, "milk": 3}], [0.6, 0.4])
        >>> fit.rename({1: "Purists"}).segment_names()
        ['Purists', 'Milk']
    """
    current = fit.segment_names()
    if not isinstance(names, Mapping):
        if isinstance(names, str) or len(names) != len(current):
            raise InputError(
                f"Give {len(current)} names, or name some by number, as in {{1: 'Loyalists'}}."
            )
        names = dict(enumerate(names, 1))
    for number, name in names.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"Segment {number} needs some text as its name, not {name!r}.")
        current[whole("A segment's number", number, 1, len(current)) - 1] = name.strip()
    if twice := [name for name, uses in Counter(current).items() if uses > 1]:
        raise InputError(f"Two segments would be called {listed(twice)}. Give each its own name.")
    fit.estimate = replace(fit.estimate, names=tuple(current))
    return fit


def as_html(fit: Fit) -> str:
    """What a notebook shows."""
    estimate = fit.estimate
    rows = [
        [f"{card.number}. {card.name}", percent(card.share), *summaries.listing(card, "; ")]
        for card in summaries.summarise(estimate).cards[: summaries.MOST_SHOWN]
    ]
    header = ["Segment", "Share", "Favourites", "Sets it apart", "Avoids"]
    body = display.table(header, rows, segments=True)
    return display.panel(f"Model '{fit.model}' of {estimate.described}", fit.notes, body)
