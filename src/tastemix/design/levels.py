"""What a study is about: its attributes and levels or its items, and the pairs that never meet."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from tastemix.arrays import Bools, Ints
from tastemix.errors import InputError, listed
from tastemix.messages import Option
from tastemix.readers.tables.load import side_table

MOST_LEVELS = 500  # the searches keep matrices of levels x levels


@dataclass(frozen=True)
class Levels:
    """The labels of each attribute's levels. Items are the levels of a single attribute."""

    labels: Mapping[str, Sequence[str]]

    def __post_init__(self) -> None:
        _check_count(sum(self.sizes))
        for name, labels in self.labels.items():
            if len(labels) < 2:
                raise InputError(f"{name!r} needs two levels or more. Add one, or leave it out.")
            if not name or not all(labels):
                raise InputError(f"{name!r} has an empty name or label. Fill it in.")
            if twice := [label for label, count in Counter(labels).items() if count > 1]:
                raise InputError(f"{name!r} has {listed(twice)} twice. Give each its own label.")

    @property
    def sizes(self) -> list[int]:
        return [len(labels) for labels in self.labels.values()]

    @property
    def starts(self) -> Ints:
        """Where each attribute begins in the list of all levels, and where the last one ends."""
        return np.cumsum([0, *self.sizes])

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The attribute and the label of every level."""
        return [(name, label) for name, labels in self.labels.items() for label in labels]

    def named(self, codes: Iterable[Any]) -> str:
        """Some levels, for a message."""
        pairs, alone = self.pairs, len(self.labels) == 1
        return listed((pairs[c][1] if alone else "=".join(pairs[c]) for c in codes), 8)

    def find(self, wanted: object) -> int:
        """The code of "label", "attribute=label" or (attribute, label). A number may stand in."""
        both = isinstance(wanted, tuple | list)
        text = "=".join(map(str, wanted)) if both else str(wanted)  # type: ignore[call-overload]
        name, _, label = (part.strip() for part in text.partition("="))
        found, code = [], 0
        for attribute, labels in self.labels.items():
            numbered = not any(map(str.isdecimal, labels))  # or else "2" could mean two things
            for number, own in enumerate(labels, 1):
                spellings = (own, str(number)) if numbered else (own,)
                bare = spellings if len(self.labels) == 1 else (own,)
                if text.strip() in bare or (name == attribute and label in spellings):
                    found.append(code)
                code += 1
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                Option("prohibited"), f" names {text!r}. Say which: {self.named(found)}."
            )
        near = [code for code, pair in enumerate(self.pairs) if pair[0] == name] or range(code)
        raise InputError(
            Option("prohibited"), f" names {text!r}, which is not among {self.named(near)}."
        )

    def prohibitions(self, prohibited: Iterable[object] | None) -> Bools:
        """(levels, levels): whether two may not appear together."""
        banned = np.zeros((sum(self.sizes),) * 2, bool)
        for rule in prohibited or ():
            sides = list(rule) if _is_list(rule) else []  # type: ignore[call-overload]
            groups = [[side] for side in sides]
            if isinstance(rule, Mapping):
                groups = [[(k, x) for x in (v if _is_list(v) else [v])] for k, v in rule.items()]
            if len(groups) != 2:
                raise InputError(Option("prohibited"), f" is a list of pairs, but holds {rule!r}.")
            for one, other in product(*([self.find(x) for x in group] for group in groups)):
                rivals = len(self.labels) > 1 and self.pairs[one][0] == self.pairs[other][0]
                if one == other or rivals:
                    raise InputError(
                        Option("prohibited"),
                        f" pairs {self.named([one, other])}. A pair is two different items, or "
                        "levels of two different attributes.",
                    )
                banned[one, other] = banned[other, one] = True
        return banned


def attributes_from(source: object) -> Levels:
    """From a mapping of attributes to labels or counts, or a table of attribute, level, label."""
    if isinstance(source, Mapping) and not {"attribute", "label"} <= source.keys():
        labels = {str(name).strip(): _labels(name, levels) for name, levels in source.items()}
    else:
        name, columns = _columns(source)
        words = columns.get("label", columns.get("level"))
        if "attribute" not in columns or words is None:
            raise InputError(f"{name} needs the columns attribute and label, with a row per level.")
        numbers = columns.get("level") if "label" in columns else None
        attribute = columns["attribute"].forward_fill().fill_null("")  # merged cells leave gaps
        labels = {}
        for one in attribute.unique(maintain_order=True):
            rows = attribute == one
            own = None if numbers is None else numbers.filter(rows)
            labels[one] = _in_order(f"{name}: the levels of {one!r}", words.filter(rows), own)
    if len(labels) < 2:
        raise InputError(f"A conjoint needs two attributes or more, not {len(labels)}.")
    return Levels(labels)


def items_from(source: object) -> Levels:
    """From a count, a list of labels, or a table with a label and perhaps a number for each."""
    if isinstance(source, Integral) or (_is_list(source) and not hasattr(source, "columns")):
        labels = _labels("items", source)
    else:
        name, columns = _columns(source)
        words = next((columns[key] for key in ("label", "name", "item") if key in columns), None)
        if words is None:
            raise InputError(f"{name} needs a column headed label, with a row for each item.")
        numbers = columns.get("item")
        numbered = numbers is not None and numbers is not words
        labels = _in_order(f"{name}: the items", words, numbers if numbered else None)
    if len(labels) < 3:
        raise InputError(f"A MaxDiff needs three items or more, not {len(labels)}.")
    return Levels({"items": labels})


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(
        value, str | bytes | Mapping | os.PathLike
    )


def _check_count(count: int) -> None:
    if count > MOST_LEVELS:
        raise InputError(f"A design takes up to {MOST_LEVELS} items or levels, not {count:,}.")


def _labels(name: object, levels: Any) -> list[str]:
    if isinstance(levels, Integral):
        _check_count(int(levels))
        levels = range(1, int(levels) + 1)
    if not _is_list(levels) or isinstance(levels, set | frozenset):
        raise InputError(f"{name!r} needs a count or a list of labels in order, not {levels!r}.")
    return ["" if level is None else str(level).strip() for level in levels]


def _columns(source: object) -> tuple[str, dict[str, pl.Series]]:
    """A table's name, and its columns as text under their headings in lower case."""
    table = side_table(source)
    frame = table.frame.select(pl.all().cast(pl.String).str.strip_chars().replace("", None))
    frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    _check_count(len(frame))
    return table.name, {column.name.strip().lower(): column for column in frame}


def _in_order(what: str, labels: pl.Series, numbers: pl.Series | None) -> list[str]:
    """A design file holds numbers from 1, so the table's own numbers must be those."""
    if numbers is not None:
        order = numbers.cast(pl.Float64, strict=False)
        if order.sort().to_list() != list(range(1, len(labels) + 1)):
            raise InputError(
                f"{what} are numbered {listed(numbers.fill_null(''), 8)}. Number them from 1 to "
                f"{len(labels)}, or delete that column."
            )
        labels = labels.gather(order.arg_sort())
    return labels.fill_null("").to_list()
