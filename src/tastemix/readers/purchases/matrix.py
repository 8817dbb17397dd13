"""A NumPy or SciPy matrix of counts, with a row for each person and a column for each item."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tastemix.arrays import owners
from tastemix.data import Labels, Purchases
from tastemix.errors import InputError
from tastemix.readers.framework import Layout, Reading, Request
from tastemix.readers.purchases.lines import MOST_UNITS
from tastemix.readers.tables import limits
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.questions import question


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    matrix, named = origin.value, request.options.get("layout")
    if not (isinstance(matrix, np.ndarray) or hasattr(matrix, "tocsr")) or named == "log":
        return
    shape = "A row for each person and a column of counts for each item"
    if not named and not request.later and isinstance(matrix, np.ndarray) and _may_be_a_log(matrix):
        meanings = {"matrix": shape.lower(), "log": "a row for each line: person, item and so on"}
        raise question("The matrix has two readings", "layout", meanings)
    request.only("a matrix", "count")
    yield Reading(shape)


def _may_be_a_log(matrix: np.ndarray) -> bool:
    """Whether the first of a few columns is in order and repeats, or two look like ids."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "iuf" or matrix.shape[1] not in (2, 3, 4):
        return False
    if len(matrix) >= 20 and all(
        (ids > 0).mean() > 0.9 and len(np.unique(ids)) >= 15 for ids in matrix[:1_000, :2].T
    ):
        return True
    steps = np.diff(matrix[:, 0].astype(np.float64))
    return bool(len(steps) >= 10 and (steps >= 0).all() and 1 < (steps > 0).sum() <= len(steps) / 2)


def purchases_from_matrix(matrix: Any) -> Purchases:
    """People are the rows and items the columns, both numbered from 0."""
    from scipy import sparse

    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            "The matrix must hold counts, with a row per person and a column per item."
        )
    limits.check("The matrix", matrix.shape[0], limits.PEOPLE, "rows")
    limits.check("The matrix", matrix.shape[1], limits.ITEMS, "columns")
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    if (wrong := ~((rows.data >= 0) & (rows.data <= MOST_UNITS))).any():
        cell = wrong.argmax()
        raise InputError(
            f"The matrix, row {owners(rows.indptr)[cell]}, column {rows.indices[cell]} (counting "
            f"from 0): {rows.data[cell]} is not a count. Counts are finite and 0 or more."
        )
    rows = rows.astype(np.float32)
    rows.eliminate_zeros()
    return Purchases(
        people=Labels.numbered(rows.shape[0]),
        items=Labels.numbered(rows.shape[1]),
        weight=np.ones(rows.shape[0]),
        line_bounds=rows.indptr.astype(np.int64),
        item=rows.indices.astype(np.int32),
        count=rows.data,
    )


LAYOUT = Layout("matrix", detect, lambda origin, _: purchases_from_matrix(origin.value), "origin")
