"""Kernels check no bounds, so Python checks the arrays that it hands to them, once a call."""

from typing import Any

from numpy.typing import NDArray

from tastemix.arrays import Ints


def check_shape(array: NDArray[Any], *shape: int | None) -> None:
    """Require this shape. None stands for any length."""
    if array.ndim != len(shape) or any(
        wanted not in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    ):
        raise IndexError(f"A kernel needs the shape {shape}, and was given {array.shape}.")


def check_within(positions: Ints, size: int) -> None:
    """Require positions from 0 up to, but not including, `size`."""
    if positions.size and not 0 <= positions.min() <= positions.max() < size:
        raise IndexError(f"A kernel was given positions outside an array of {size}.")


def check_rows(array: NDArray[Any], least: int) -> None:
    """Require at least this many rows."""
    if len(array) < least:
        raise IndexError(f"A kernel needs {least} rows, and was given {len(array)}.")
