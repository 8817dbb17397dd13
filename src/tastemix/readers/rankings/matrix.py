"""A NumPy matrix with a row for each ranking, whose numbers are ranks or items."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.data import Rankings
from tastemix.readers.framework import SURE, Layout, Reading, Request
from tastemix.readers.rankings.orders import OPTIONS
from tastemix.readers.rankings.places import from_places
from tastemix.readers.rankings.questions import which_cells
from tastemix.readers.rankings.ranks import from_ranks
from tastemix.readers.rankings.survey import SAMPLE, Question, orderliness
from tastemix.readers.tables import limits
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.table import Table


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    """Lists are best first by definition, so they come here only if something says otherwise."""
    value, remembered = origin.value, request.options.get("layout") == "matrix"
    if origin.text and re.fullmatch(r"\s*-?\d[-+\d.e \r\n]+", origin.text.head[:5_000]):
        with suppress(ValueError):  # as `numpy.savetxt` writes a matrix
            saved = np.loadtxt(io.BytesIO(origin.text.data))
            value = saved if could_be_ranks(saved) else value
    if listed := isinstance(value, list | tuple):
        of_ranks = remembered and request.options.get("cells") == "ranks"
        if request.given.get("cells") or _may_be_ranks(value, of_ranks):
            value = as_numbers(value)
    if not isinstance(value, np.ndarray) or value.ndim != 2 or value.dtype.kind not in "iuf":
        return
    if not value.size:
        return
    options = request.only("a matrix", "cells", *OPTIONS) | {"layout": "matrix"}
    # What a file's cells held says nothing of a matrix, and a list may name a matrix's items.
    doubtful = not remembered or (listed and not (value >= value.shape[1]).any())
    if doubtful and "cells" not in request.given:
        options.pop("cells", None)
    limits.check(origin.name, value.shape[1], limits.RANKING, "columns")
    if isinstance(value, np.ma.MaskedArray):
        value = np.ma.filled(value.astype(float), np.nan)
    value = np.asarray(value, float if value.dtype.kind == "f" else np.int64)
    columns = [str(at) for at in range(value.shape[1])]
    frame = pl.from_numpy(value, columns, orient="row")
    table = Table(frame, origin.name, typed=True, first_row=0)
    question = Question("", "", columns, columns, "", SURE)
    if "cells" not in options and could_be_ranks(value):
        raise which_cells(table, question._replace(labels=[f"column {c}" for c in columns]))
    ranks = options.setdefault("cells", "items") == "ranks"
    shape = "a column of ranks for each item" if ranks else "a column of items for each place"
    details = {"table": table, "question": question}
    yield Reading(f"A row for each ranking and {shape}", options=options, details=details)


def build(origin: Origin, reading: Reading) -> Rankings:
    table = reading.details["table"].working_copy()
    read = from_ranks if reading.options["cells"] == "ranks" else from_places
    orders = read(table, reading, reading.details["question"])
    origin.notes += table.notes
    return orders.one_each(origin, reading, 0)


def as_numbers(lists: Any) -> NDArray[Any] | None:
    """Lists of numbers that are equally long as a matrix, in which None is NaN."""
    try:
        matrix = np.array(lists)
        return matrix.astype(float) if matrix.dtype == object and matrix.ndim == 2 else matrix
    except (ValueError, TypeError, OverflowError):
        return None


def could_be_ranks(matrix: NDArray[Any] | None) -> bool:
    """Whether most rows run 1, 2, 3 in some order, allowing for ties and for unranked items."""
    if matrix is None or matrix.ndim != 2 or matrix.shape[1] < 2 or matrix.dtype.kind not in "iuf":
        return False
    sample = matrix[:: -(-len(matrix) // SAMPLE)].astype(float)
    return orderliness(np.where(sample < 0, np.nan, sample))[1] >= 0.7


def _may_be_ranks(lists: Any, expected: bool) -> bool:
    """Whether lists could be ranks, which are `expected` or would explain a repeat or a gap."""
    sample = as_numbers(lists[:SAMPLE])
    if sample is None or not could_be_ranks(sample):
        return False
    return expected or bool(np.isnan(sample).any() or (np.diff(np.sort(sample)) == 0).any())


LAYOUT = Layout("matrix", detect, build, takes="origin")
