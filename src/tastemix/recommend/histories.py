"""One person's history as plain Python values, which is what an application has at hand."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tastemix.data import Choices, Data, Labels, Purchases, Rankings
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.readers import read_again
from tastemix.readers.tables.names import USUAL, squash

_NAMES = {
    "purchases": ("item", "time", "quantity"),
    "rankings": ("task", "item", "rank"),
    "choices": ("task", "item", "chosen", "best", "worst"),
}
_MEANINGS = {
    "unranked",
    "count",
    "dates",
    "attributes",
    "categorical",
    "constants",
    "none",
    "worst_from",
}
_OPTION = re.compile(r", or [^.]* \(--[^.]*\.$")  # a history has no reading options to offer
_SHORT = 5_000  # lines; beyond this the reader's fixed cost no longer matters
_NOBODY = Labels.numbered(1)


def is_one_history(source: object) -> bool:
    """A flat list, as opposed to a list with a ranking for each person."""
    nested = (list, tuple, range, np.ndarray)
    return isinstance(source, list | tuple) and not any(isinstance(e, nested) for e in source[:1])


def read_history(estimate: Estimate, history: Sequence[Any]) -> Data:
    """Item ids, or a mapping for each row. The person is number 0."""
    kind, remembered = estimate.design.kind, estimate.source.options
    if not history:
        return _empty(estimate)
    # Types are tested once each, since `isinstance(entry, Mapping)` is slow on a long history.
    mappings = {form for form in set(map(type, history)) if issubclass(form, Mapping)}
    if kind == Rankings.kind and not mappings:
        return read_again(kind, [history], remembered)
    columns = {"item": list(history)}
    if mappings:
        rows = [entry if type(entry) in mappings else {"item": entry} for entry in history]
        fields = dict.fromkeys(chain.from_iterable(rows))
        columns = {name: [row.get(name) for row in rows] for name in fields}
    names = list(columns)
    _check(estimate, columns)
    if kind == Purchases.kind and (data := _from_columns(estimate, columns)):
        return data
    texts = {name: [None if v is None else str(v) for v in columns[name]] for name in names}
    frame = pl.DataFrame(texts, dict.fromkeys(names, pl.String))
    if kind != Purchases.kind and "task" not in names:
        frame = frame.with_columns(task=1)
    frame = frame.with_columns(person=0)
    roles = {name: name for name in ("person", *_NAMES[kind]) if name in frame}
    meanings = {name: remembered[name] for name in _MEANINGS if name in remembered}
    try:
        read = read_again(kind, frame, meanings, **roles)
    except InputError as error:
        message = _OPTION.sub(".", str(error).replace("the frame", "The history", 1))
        raise InputError(message) from error
    return read if len(read.people) else _empty(estimate)


def read_short_log(estimate: Estimate, source: object) -> Purchases | None:
    """One person's lines from a tidy frame, without the reader's search for its layout."""
    options = estimate.source.options
    if not isinstance(source, pl.DataFrame) or not 0 < len(source) <= _SHORT:
        return None
    roles = {role: options[role] for role in ("person", *_NAMES["purchases"]) if options.get(role)}
    # The reader might find a part for another column, such as one that marks returns.
    spare = {squash(name) for name in source.columns if name not in roles.values()}
    if (
        not {"person", "item"} <= roles.keys()
        or not set(roles.values()) <= set(source.columns)
        or estimate.design.covariates is not None
        or options.get("weight")
        or any(spare.intersection(v) for role, v in USUAL["purchases"].items() if role not in roles)
    ):
        return None
    columns = {role: source[name] for role, name in roles.items()}
    person = columns.pop("person")
    if any(c.has_nulls() for c in (person, *columns.values())) or not (person == person[0]).all():
        return None
    if not (person.dtype.is_integer() or re.fullmatch(r"[A-Za-z]+[-_]?\d+", str(person[0]))):
        return None
    data = _from_columns(estimate, columns)
    return data and replace(data, people=Labels(person.head(1)))


def _from_columns(estimate: Estimate, columns: Mapping[str, Any]) -> Purchases | None:
    """None unless every line is an ordinary purchase of a known item: the reader does the rest."""
    if not columns.keys() <= set(_NAMES["purchases"]):
        return None
    ids = columns["item"]
    item = estimate.items.find(ids.to_list() if isinstance(ids, pl.Series) else ids)
    quantity, time = np.asarray(columns.get("quantity", 1)), None
    if (item < 0).any() or quantity.dtype.kind not in "iuf":
        return None
    if not ((quantity > 0) & (quantity < 1e9)).all():
        return None
    if "time" in columns and (time := _times(columns["time"])) is None:
        return None
    order = np.argsort(item, kind="stable") if time is None else np.lexsort((time, item))
    units = estimate.source.options.get("count") == "units"
    return Purchases(
        people=_NOBODY,
        items=estimate.items,
        weight=np.ones(1),
        line_bounds=np.array([0, len(item)]),
        item=item[order],
        count=np.full(len(item), quantity if units else 1, np.float32)[order],
        time=None if time is None else time[order],
    )


def _times(values: Any) -> Any:
    """ISO dates, and numbers too small to be dates in disguise. Anything else is None."""
    try:
        times = pl.Series(values)
        if times.dtype == pl.String:
            parsed = {text: datetime.fromisoformat(text) for text in set(values) if text[4] == "-"}
            place = {text: number for number, text in enumerate(parsed)}
            times = pl.Series([*parsed.values()]).gather(np.array([place[text] for text in values]))
    except (TypeError, ValueError, LookupError, OverflowError, pl.exceptions.PolarsError):
        return None
    if times.has_nulls():
        return None
    if times.dtype in (pl.Date, pl.Datetime):
        return times.to_numpy().astype("datetime64[us]")
    numbers = times.to_numpy()
    plain = numbers.dtype.kind in "iuf" and (np.abs(numbers) < 30_000).all()
    return numbers.astype(np.float64) if plain else None


def _check(estimate: Estimate, columns: dict[str, list[Any]]) -> None:
    design = estimate.design
    known = [*_NAMES[design.kind], *(estimate.source.options.get("attributes") or ())]
    known += [] if design.covariates is None else design.covariates.coding.levels
    if unknown := [name for name in columns if name not in known]:
        raise InputError(
            f"A history of {design.kind} has no field {listed(unknown)}. "
            f"Its fields are {listed(known, 30)}."
        )
    forms = list(map(type, columns.get("item", [None])))
    if wrong := [f for f in set(forms) if f is bool or not issubclass(f, str | Real | date)]:
        place = min(map(forms.index, wrong))
        raise InputError(f"Entry {place} of the history (counting from 0) needs an item id.")
    if design.kind == Choices.kind and not {"chosen", "best", "worst"} & columns.keys():
        raise InputError(
            "A history of choices has a row for each item on offer, as in "
            '{"task": 1, "item": "A", "chosen": 1}, or with "best" and "worst".'
        )


def _empty(estimate: Estimate) -> Data:
    """A person of whom nothing is known."""
    design, nothing = estimate.design, np.zeros(0, np.int32)
    bounds = np.zeros(2, np.int64)
    fields: dict[str, Any] = {"people": _NOBODY, "weight": np.ones(1)}
    fields |= {"items": estimate.items, "item": nothing}
    if design.kind == Purchases.kind:
        return Purchases(**fields, line_bounds=bounds, count=np.zeros(0, np.float32))
    fields |= {"task_bounds": bounds, "entry_bounds": bounds[:1], "tasks": pl.Series(nothing)}
    if design.coding is not None:
        levels, names = design.coding.levels, estimate.source.options["attributes"]
        types = {
            name: pl.String if levels[name] else pl.Float64 for name in names if name in levels
        }
        fields["attributes"] = pl.DataFrame(schema=types)
    if design.kind == Rankings.kind:
        return Rankings(**fields, rank=nothing, unranked="unseen")
    return Choices(**fields, pick=np.zeros(0, np.int8))
