"""Notices that count things, and that add up over the pieces of a large file."""

from collections.abc import Iterable

from tastemix.errors import counted
from tastemix.messages import Notice, Part


class Count(Notice):
    """A notice whose fact is its `template` filled with its counts."""

    template: str


def counting(code: str, template: str, *advice: Part, **counts: float) -> Count:
    """Make "Dropped 2 rows." from `counting("no-item", "Dropped {rows}.", rows=2)`."""
    fact = template
    for things, number in counts.items():  # not `format`: a template may quote a user's braces
        many = things.replace("_", " ")
        one = "person" if many == "people" else many.removesuffix("s")
        fact = fact.replace(f"{{{things}}}", counted(number, one, many))
    notice = Count(code, fact, advice, **counts)
    notice.template = template
    return notice


def summed(notices: Iterable[Notice]) -> list[Notice]:
    """One notice for all that differ only in their counts."""
    totals: dict[str, Notice] = {}
    for notice in notices:
        if not isinstance(notice, Count):
            totals[notice] = notice
        elif (earlier := totals.setdefault(notice.template, notice)) is not notice:
            counts = {name: count + earlier.counts[name] for name, count in notice.counts.items()}
            total = counting(notice.code, notice.template, *notice.advice, **counts)
            totals[notice.template] = total
    return list(totals.values())
