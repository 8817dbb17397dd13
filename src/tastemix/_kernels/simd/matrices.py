"""NumPy matrices laid out for vectors."""

from typing import Any

import numpy as np

from tastemix.arrays import Floats

LANES = 8
SINGLE_LANES = 16
COLUMNS = 4  # a table for `gather` and `scatter` is padded to a multiple of these


def padded(columns: int, lanes: int = LANES) -> int:
    """Round up to whole vectors."""
    return -(-columns // lanes) * lanes


def empty(rows: int, columns: int, dtype: type[np.floating[Any]] = np.float64) -> Floats:
    """A matrix that starts on a cache line, so that no vector in it straddles two."""
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray((rows, columns), dtype, memory, -memory.ctypes.data % 64)


def zeros(rows: int, columns: int, dtype: type[np.floating[Any]] = np.float64) -> Floats:
    """`empty`, filled with zeros."""
    matrix = empty(rows, columns, dtype)
    matrix.fill(0)
    return matrix


def in_lanes(rows: Floats, fill: float = 0.0) -> Floats:
    """Transpose (lanes, n) to (n, whole vectors), with `fill` in the spare lanes."""
    table = empty(rows.shape[1], padded(len(rows)))
    table[:, : len(rows)] = rows.T
    table[:, len(rows) :] = fill
    return table


def single(values: Floats, lanes: int = SINGLE_LANES) -> Floats:
    """A matrix in single precision, padded with zeros to a multiple of `lanes`."""
    table = zeros(len(values), padded(values.shape[1], lanes), np.float32)
    table[:, : values.shape[1]] = values
    return table
