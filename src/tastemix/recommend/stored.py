"""Checking the arrays that a model file gives the recommender, since kernels trust them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, NDArray[Any]]
Layout: TypeAlias = Mapping[str, tuple[str, tuple[int | None, ...]]]


def check(arrays: Arrays, layout: Layout) -> None:
    """Require finite arrays of these types ("U" is any text) and shapes (None is any length)."""
    for name, (dtype, shape) in layout.items():
        array = arrays[name]
        require(array.dtype.kind == "U" if dtype == "U" else array.dtype == dtype)
        require(array.ndim == len(shape))
        require(all(size in (None, found) for size, found in zip(shape, array.shape, strict=True)))
        require(array.dtype.kind != "f" or np.isfinite(array).all())


def require(sound: object) -> None:
    """Raise what `Part.from_arrays` should, unless this is true."""
    if not sound:
        raise ValueError("its recommender does not fit the rest")
