"""An SPSS file as a table."""

import re
from collections.abc import Set
from pathlib import Path
from typing import Any

import polars as pl

from tastemix.errors import require
from tastemix.readers.tables import limits
from tastemix.readers.tables.table import Table


def spss_table(path: Path) -> Table:
    """Cells become their value labels, and variable labels the columns' titles."""
    pyreadstat = require("pyreadstat", "spss")
    about = pyreadstat.read_sav(str(path), metadataonly=True, output_format="dict")[1]
    limits.check(path.name, (about.number_rows or 0) * about.number_columns, limits.CELLS, "cells")
    columns, about = pyreadstat.read_sav(str(path), output_format="dict")
    labels = about.variable_value_labels
    frame = pl.DataFrame(_labelled(name, columns[name], labels.get(name, {})) for name in columns)
    titles = {name: title for name, title in about.column_names_to_labels.items() if title}
    return Table(frame, path.name, titles=titles)


def _labelled(name: str, values: Any, labels: dict[Any, str]) -> pl.Series:
    present = [None if value != value else value for value in values]
    plain = {v: _written(v) for v in set(present) - {None}}
    words = plain | labels if _say_more(labels, plain.keys()) else plain
    return pl.Series(name, [words.get(value) for value in present], pl.String)


def _say_more(labels: dict[Any, str], codes: Set[Any]) -> bool:
    """Whether labels name things, as opposed to the ends of a scale or the places of a ranking."""
    known = codes & labels.keys()
    if 2 * len(known) <= len(codes) or any(min(known) < c < max(known) for c in codes - known):
        return False
    second = r"(?i)(second|2nd|zweite[rs]?|deuxième|segund[oa])($| most| best)"
    return not re.match(second, labels.get(2, ""))


def _written(value: object) -> str:
    """Whole numbers keep every digit, as they may be ids."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"
