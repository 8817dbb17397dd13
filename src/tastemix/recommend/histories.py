"""One person's history as plain Python values, which is what an application has at hand."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import chain, takewhile
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tastemix.data import Choices, Data, Labels, Purchases, Rankings
from tastemix.errors import InputError, listed
from tastemix.fitted.estimate import Estimate
from tastemix.readers import read_again
from tastemix.readers.tables.table import Table
from tastemix.recommend import clean_lines

_FIELDS = {
    "purchases": ("item", "time", "quantity", "order", "amount"),
    "rankings": ("task", "item", "rank"),
    "choices": ("task", "item", "chosen", "best", "worst"),
}
# The remembered options that say what answers mean, as opposed to where a file has them.
_MEANINGS = (
    *("unranked", "count", "dates", "worst_from", "none"),
    *("attributes", "categorical", "numeric", "levels", "constants", "base", "interactions"),
)


def read_for(estimate: Estimate, source: Any, **where: Any) -> Data:
    """People's answers or one person's history, read as a model's own data was.

    `where` may give the readers a `client` and a `store`.
    """
    kind = estimate.design.kind
    if len(getattr(source, "shape", ())) == 1:
        source = _row_or_ids(estimate, source)
    nested = (list, tuple, range, np.ndarray, os.PathLike)
    if isinstance(source, list | tuple) and not any(isinstance(e, nested) for e in source[:1]):
        return read_history(estimate, source)
    return read_again(kind, source, estimate.source.options, **where)


def _row_or_ids(estimate: Estimate, flat: Any) -> Any:
    """A flat array is a list of ids, unless it is a row of the counts that the model knows."""
    if hasattr(flat, "tocsr"):
        return flat.reshape((1, -1))
    values, index = np.asarray(flat), getattr(flat, "index", None)
    if estimate.design.kind == Purchases.kind and values.dtype.kind in "biuf":
        if index is not None and index.dtype.kind == "O" and estimate.items.find(index).max() >= 0:
            return flat.to_frame().T
        if estimate.source.name == "the matrix" and len(values) == len(estimate.items):
            return values[None]
    return values.tolist()


def read_history(estimate: Estimate, history: Sequence[Any]) -> Data:
    """Item ids, or a mapping for each row, through the reader of tables. The person is number 0."""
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
    _check(estimate, columns)
    if kind == Purchases.kind and (clean := clean_lines.from_fields(estimate, columns)):
        return clean
    cells = {name: pl.Series(list(map(_text, columns[name])), dtype=pl.String) for name in columns}
    ids = {"person": 0} | ({} if kind == Purchases.kind or "task" in cells else {"task": 1})
    frame = pl.DataFrame(cells | {name: np.full(len(history), n) for name, n in ids.items()})
    options = {name: name for name in ("person", *_FIELDS[kind]) if name in frame}
    options |= {"layout": "log"} if kind == Purchases.kind else {}
    meanings = {name: remembered[name] for name in _MEANINGS if name in remembered}
    try:
        read = read_again(kind, Table(frame, "The history", True, 0), meanings, **options)
    except InputError as error:
        raise _without_options(error) from error
    return read if len(read.people) else _empty(estimate)


def _text(value: object) -> str | None:
    """JSON and NumPy may give the id 7 as 7.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value)


def _without_options(error: InputError) -> InputError:
    """A history has no reading options, so the clause that offers one is left out."""
    text = [*takewhile(lambda part: isinstance(part, str), error.parts)]
    if len(text) == len(error.parts):
        return InputError(*text)
    said = "".join(map(str, text))
    end = max(said.rfind(", or "), said.rfind(". "))
    return InputError((said[:end] if end > 0 else said.rstrip(": \n")) + ".")


def _check(estimate: Estimate, columns: dict[str, list[Any]]) -> None:
    design = estimate.design
    known = [*_FIELDS[design.kind], *(estimate.source.options.get("attributes") or ())]
    known += [] if design.covariates is None else design.covariates.coding.levels
    known += [] if design.utility.by_item else design.utility.with_attributes().interactions.people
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
    fields: dict[str, Any] = {"people": Labels.numbered(1), "weight": np.ones(1)}
    fields |= {"items": estimate.items, "item": nothing}
    if design.kind == Purchases.kind:
        return Purchases(**fields, line_bounds=bounds, count=np.zeros(0, np.float32))
    fields |= {"task_bounds": bounds, "entry_bounds": bounds[:1], "tasks": pl.Series(nothing)}
    if not estimate.utility.by_item:
        levels = estimate.utility.with_attributes().coding.levels
        names = [name for name in estimate.source.options.get("attributes", ()) if name in levels]
        types = {name: pl.String if levels[name] else pl.Float64 for name in names}
        fields["attributes"] = pl.DataFrame(schema=types)
    if design.kind == Rankings.kind:
        return Rankings(**fields, rank=nothing, unranked="unseen")
    return Choices(**fields, pick=np.zeros(0, np.int8))
