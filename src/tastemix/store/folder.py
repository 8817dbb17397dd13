"""The temporary folder. Dask may run a task twice, so writing anything again does no harm."""

import os
import secrets
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix import temporary
from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.store.arrays import Span, leaves

_ALIGNMENT = 64  # bytes in a cache line, and in the widest vector


class Store:
    """A new folder inside `parent`, which goes with the store or with the process.

    A worker's copy of a store only points at the folder.
    """

    def __init__(self, parent: str | os.PathLike[str] | None = None) -> None:
        with _explained(parent or tempfile.gettempdir()):
            if parent is not None:
                Path(parent).mkdir(parents=True, exist_ok=True)
            self.folder = Path(tempfile.mkdtemp(prefix="tastemix-", dir=parent)).resolve()
        temporary.track(self.folder, swept=True)
        weakref.finalize(self, temporary.discard, self.folder)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not os.access(self.folder, os.W_OK):
            raise InputError(
                f"A worker cannot write in {self.folder}. Workers must run as the same user as "
                "you, and see the output's folder and ",
                *(Option("store"), " under the same paths."),
            )

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *error: object) -> None:
        """An error that is kept, as a notebook keeps its last, would keep the folder too."""
        self.discard()

    def beside(self) -> "Store":
        """Another store in the same place."""
        return Store(self.folder.parent)

    def discard(self) -> None:
        """Delete the folder now."""
        temporary.discard(self.folder)

    def write(self, name: str, frame: pl.DataFrame) -> Path:
        """Keep a table, compressed unless it is all numbers."""
        plain = all(dtype.is_numeric() or dtype.is_temporal() for dtype in frame.dtypes)
        packed = frame.write_ipc(None, compression="uncompressed" if plain else "lz4")
        with self.replacing(name) as stream:
            stream.write(packed.getbuffer())  # Python's write, whose errors say what went wrong
        return self.folder / name

    def read(self, name: str) -> pl.DataFrame:
        """A table that was written."""
        return self.scan(name).collect()

    def scan(self, name: str) -> pl.LazyFrame:
        """The same, of which only a part may be wanted."""
        return pl.scan_ipc(self.folder / name, glob=False, hive_partitioning=False)

    def write_arrays(self, name: str, values: list[Any]) -> list[Any]:
        """Put the arrays among the values' `leaves` in one file, and spans in their places."""

        def written(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return value
            stream.write(bytes(-stream.tell() % _ALIGNMENT))
            span = Span(self.folder / name, value.dtype, value.shape, stream.tell(), writable=True)
            stream.write(_bytes_of(value))
            return span

        with self.replacing(name) as stream:
            return [leaves(written, value) for value in values]

    def write_at(self, name: str, start: int, array: NDArray[Any]) -> None:
        """Fill in a stretch of one long array, from this position on."""
        with self.opened(name) as stream:
            stream.seek(start * array.itemsize)
            stream.write(_bytes_of(array))

    @contextmanager
    def opened(self, name: str) -> Iterator[BinaryIO]:
        """A file to write in, which keeps whatever it holds."""
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        with (
            _explained(self.folder.parent),
            os.fdopen(os.open(self.folder / name, flags, 0o666), "wb") as stream,
        ):
            yield stream

    @contextmanager
    def replacing(self, name: str) -> Iterator[BinaryIO]:
        """A file that gets its name only once it is whole."""
        with self.opened(draft := f".{secrets.token_hex(8)}") as stream:
            yield stream
        (self.folder / draft).replace(self.folder / name)


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).ravel().view(np.uint8).data


@contextmanager
def _explained(folder: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot keep the data in {folder}: {error.strerror}. Make room there, or name another "
            "folder with ",
            *(Option("store"), "."),
        ) from error
