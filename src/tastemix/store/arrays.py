"""Arrays that are mapped from files, and that travel between processes as their addresses."""

import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

for_a_worker = ContextVar("for_a_worker", default=False)
_mapped: weakref.WeakValueDictionary[tuple[Path, bool], NDArray[Any]]
_mapped = weakref.WeakValueDictionary()


class Span(NamedTuple):
    """Where an array lies on disk. Any process that sees the file can open it."""

    path: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    start: int = 0  # in bytes
    writable: bool = False  # Numba compiles a kernel again for arrays that are not

    def open(self, keeping: object = None) -> NDArray[Any]:
        """A view of a complete file, which the system pages in and out.

        The store that it is `keeping` lasts as long as the view does.
        """
        if not (size := prod(self.shape) * self.dtype.itemsize):
            return np.empty(self.shape, self.dtype)
        if (whole := _mapped.get(key := (self.path, self.writable))) is None:
            _allow_open_files(2 * len(_mapped))  # each mapping keeps a descriptor
            whole = _mapped[key] = np.memmap(self.path, mode="r+" if self.writable else "r")
            vars(whole)["keeping"] = keeping
        cut = np.asarray(whole)[self.start : self.start + size]
        return cut.view(self.dtype).reshape(self.shape)


@contextmanager
def by_address() -> Iterator[None]:
    """Within this block, data on disk is copied for a worker, who sees the same files."""
    token = for_a_worker.set(True)
    try:
        yield
    finally:
        for_a_worker.reset(token)


class Addressed:
    """An object whose mapped arrays are copied and sent as spans, not as their contents."""

    def __getstate__(self) -> dict[str, Any]:
        return dict(leaves(_address, vars(self)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(leaves(lambda v: v.open() if isinstance(v, Span) else v, state))


def leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to all that dicts and named tuples hold, at any depth."""
    if type(value) is dict:
        return {name: leaves(function, part) for name, part in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_make") and not isinstance(value, Span):
        return value._make(leaves(function, part) for part in value)
    return function(value)


def _address(value: Any) -> Any:
    """The span of an array that `Span.open` gave. Anything else stays as it is."""
    if not (isinstance(value, np.ndarray) and value.flags.c_contiguous):
        return value
    whole = value
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if not isinstance(whole, np.memmap) or not whole.filename:
        return value
    path, writable = Path(whole.filename), whole.flags.writeable
    if _mapped.get((path, writable)) is not whole:
        return value
    return Span(path, value.dtype, value.shape, value.ctypes.data - whole.ctypes.data, writable)


def _allow_open_files(count: int) -> None:
    """Raise the process's own soft limit, which is only 256 on macOS."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < count:
            with suppress(ValueError, OSError):
                wanted = 2 * count if hard < 0 else min(2 * count, hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
