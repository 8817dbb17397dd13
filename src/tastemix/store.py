"""Arrays too large for memory, kept in a temporary folder and mapped from there."""

import os
import tempfile
import weakref
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tastemix import temporary
from tastemix.errors import InputError
from tastemix.messages import Option

_mapped: weakref.WeakValueDictionary[Path, NDArray[Any]] = weakref.WeakValueDictionary()


class Span(NamedTuple):
    """Where an array lies on disk. Any process that sees the file can open it."""

    path: Path
    dtype: np.dtype[Any]
    start: int  # in bytes
    stop: int

    def open(self) -> NDArray[Any]:
        """A read-only view, which the system pages in and out. The file must be complete."""
        if self.start == self.stop:
            return np.empty(0, self.dtype)
        try:
            whole = _mapped.get(self.path)  # one mapping per file, as each takes a descriptor
            if whole is None:
                whole = _mapped[self.path] = np.memmap(self.path, mode="r")
        except FileNotFoundError:
            raise InputError(
                f"A worker cannot see {self.path.parent}. Read the log with ",
                Option("store"),
                " set to a folder that all the machines share.",
            ) from None
        return np.asarray(whole[self.start : self.stop]).view(self.dtype)

    def read(self) -> NDArray[Any]:
        """A copy in memory."""
        count = (self.stop - self.start) // self.dtype.itemsize
        return np.fromfile(self.path, self.dtype, count, offset=self.start)


class Store:
    """A new folder inside `parent`, which goes with the store or with the process."""

    def __init__(self, parent: str | os.PathLike[str] | None = None) -> None:
        try:
            if parent is not None:
                Path(parent).mkdir(parents=True, exist_ok=True)
            self.folder = Path(tempfile.mkdtemp(prefix="tastemix-", dir=parent)).resolve()
        except OSError as error:
            raise _no_room(parent or tempfile.gettempdir(), error) from error
        temporary.track(self.folder, swept=True)
        weakref.finalize(self, temporary.discard, self.folder)

    def append(self, name: str, array: NDArray[Any]) -> Span:
        """Add to the end of a file, which should hold one type only."""
        try:
            with (self.folder / name).open("ab") as stream:
                start = stream.tell()
                stream.write(np.ascontiguousarray(array).view(np.uint8).data)
        except OSError as error:
            raise _no_room(self.folder.parent, error) from error
        return Span(self.folder / name, array.dtype, start, start + array.nbytes)


def _no_room(folder: object, error: OSError) -> InputError:
    return InputError(
        f"Cannot keep the log in {folder}: {error.strerror}. Make room there, or name another "
        "folder with ",
        Option("store"),
        ".",
    )
