"""A frame as the text of a page's table."""

import math
from typing import Any, NamedTuple

import polars as pl

from tastemix.report.numbers import figure, percent, times

MOST_ROWS = 200  # on a page; the download has them all
_PARTS = ("observed", "probability", "score", "weight")  # shown as percentages in a list
_COUNTS = ("customers", "purchases", "orders", "evidence")
_HEADINGS = {
    "score": "Chance",
    "evidence": "Picks",
    "weight": "Share",
    "recency": "Since last order",
}
_ABSENT = "\N{EN DASH}"


class Crossed(NamedTuple):
    """A cross-tab, with a column for each segment or each group."""

    rows: tuple[str, ...]
    value: str


def crossed(frame: pl.DataFrame, layout: Crossed, names: list[str], split: bool) -> dict[str, Any]:
    """A split table leads with its group and their number. It shows each group as a whole."""
    heads: dict[Any, dict[str, Any]] = {}
    rows: dict[tuple[Any, ...], dict[Any, dict[str, Any]]] = {}
    for row in (frame.filter(pl.col("segment").is_null()) if split else frame).iter_rows(
        named=True
    ):
        key = row[frame.columns[0] if split else "segment"]
        if split:
            heads[key] = _head("(blank)" if key is None else key, note=f"{row['people']:,} people")
        else:
            heads[key] = _head("Everybody") if key is None else _head(names[key - 1], key)
        rows.setdefault(tuple(row[name] for name in layout.rows), {})[key] = row
    keys = list(heads) if split else sorted(heads, key=lambda key: key or 0)
    body = [
        [_cell(_label(name, label)) for name, label in zip(layout.rows, labels, strict=True)]
        + [_figure(cells.get(key, {}), layout.value) for key in keys]
        for labels, cells in list(rows.items())[:MOST_ROWS]
    ]
    leading = [_head(name.capitalize(), numeric=False) for name in layout.rows]
    return {"head": leading + [heads[key] for key in keys], "body": body, "rows": len(rows)}


def listed(frame: pl.DataFrame, names: list[str]) -> dict[str, Any]:
    leanings = {f"p{number}": number for number in range(1, len(names) + 1)}

    def head(column: str) -> dict[str, Any]:
        if number := leanings.get(column):
            return _head("", number)
        numeric = frame[column].dtype.is_float() or column in _COUNTS
        return _head(_HEADINGS.get(column, column.replace("_", " ").capitalize()), numeric=numeric)

    def cell(column: str, value: Any) -> dict[str, Any]:
        if column == "segment" and value is not None:
            return _cell(names[value - 1], segment=value)
        if column in _COUNTS and isinstance(value, int):
            return _cell(f"{value:,}", numeric=True)
        if not isinstance(value, float):
            return _cell("" if value is None else value)
        part = column in leanings or column in _PARTS or column.endswith("_share")
        spell = percent if part else times if column == "lift" else figure
        return _cell(spell(value) if math.isfinite(value) else _ABSENT, numeric=True)

    if "name" in frame and "item" in frame:  # beside the id, not at the far end
        before = frame.columns[: frame.columns.index("item") + 1]
        frame = frame.select(*dict.fromkeys([*before, "name", *frame.columns]))
    rows = frame.head(MOST_ROWS).iter_rows(named=True)
    body = [[cell(column, value) for column, value in row.items()] for row in rows]
    return {"head": list(map(head, frame.columns)), "body": body, "rows": len(frame)}


def _label(column: str, value: Any) -> str:
    return ("(nobody)" if column == "target" else "") if value is None else value


def _figure(row: dict[str, Any], column: str) -> dict[str, Any]:
    value, *bounds = (row.get(name) for name in (column, "lower", "upper"))
    if value is None or not math.isfinite(value):
        return _cell(_ABSENT, numeric=True)
    spell = percent if column in _PARTS and column != "score" else _number
    known = [spell(bound) for bound in bounds if bound is not None and math.isfinite(bound)]
    return _cell(spell(value), note=" to ".join(known) if len(known) == 2 else "", numeric=True)


def _number(value: float) -> str:
    text = f"{value:,.1f}" if 1 <= abs(value) < 100 else figure(round(value, 2) + 0.0)
    return text.replace("-", "\N{MINUS SIGN}")


def _cell(text: Any, segment: int = 0, note: str = "", numeric: bool = False) -> dict[str, Any]:
    return {"text": str(text), "segment": segment, "note": note, "numeric": numeric}


def _head(text: Any, segment: int = 0, note: str = "", numeric: bool = True) -> dict[str, Any]:
    return _cell(text, segment, note, numeric)
