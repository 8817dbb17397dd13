"""A few people's answers in words, for checking a reading by eye."""

import numpy as np

from tastemix.arrays import Ints
from tastemix.data import Choices, Data, Purchases, Rankings
from tastemix.data.choices import BEST, SECOND, WORST
from tastemix.errors import counted
from tastemix.readers.rankings.orders import in_words


def examples(data: Data, most: int = 3) -> list[str]:
    """A line for each of the first people who have an answer."""
    people = np.flatnonzero(np.diff(data.person_bounds))[:most]
    return [
        f"Person {data.people.values[int(person)]}{_answer(data.take(np.array([person])))}"
        for person in people
    ]


def _answer(one: Data) -> str:
    if isinstance(one, Purchases):
        return _basket(one)
    first = slice(0, one.entry_bounds[1])
    task = f", in the first of {counted(len(one.tasks), 'task')}," if len(one.tasks) > 1 else ""
    if isinstance(one, Rankings):
        return f"{task} ranks {in_words(one.items, one.item[first], one.rank[first])}"
    return f"{task} {_choice(one, first)}"


def _names(data: Data, item: Ints) -> list[str]:
    named = data.catalogue is not None and "name" in data.catalogue
    names = data.catalogue["name"] if data.catalogue is not None and named else data.items.values
    return [str(name) for name in names.gather(item)]


def _some(names: list[str], most: int = 6) -> str:
    return "; ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def _basket(one: Purchases) -> str:
    _, item, count = one.cells()
    order = np.argsort(-count, kind="stable")
    names = zip(_names(one, item[order]), count[order], strict=True)
    return f" bought {_some([f'{name} x {times:g}' for name, times in names])}"


def _choice(one: Choices, entries: slice) -> str:
    names, picks = _names(one, one.item[entries]), one.pick[entries].tolist()

    def described(end: int) -> str:
        at = picks.index(end)
        if one.attributes is None or one.item[at] == one.none:
            return names[at]
        about = {name: v for name, v in one.attributes.row(at, named=True).items() if v is not None}
        numbers = {
            k: one.units.get(k, "{}").replace("{}", f"{v:g}")
            for k, v in about.items()
            if isinstance(v, float)
        }
        terms = [f"{name} {value}" for name, value in (about | numbers).items()]
        return f"{names[at]} ({_some(terms, 8)})" if terms else names[at]

    if SECOND in picks:
        return f"picks {described(SECOND)} from {_some(names)}, but would not buy it"
    words = {BEST: " as best" if one.best_worst else "", WORST: " as worst"}
    parts = [described(end) + word for end, word in words.items() if end in picks]
    return f"picks {' and '.join(parts) or 'nothing'} from {_some(names)}"
