"""Standard output and error that never interrupt a command, so that its files are still written."""

import errno
import io
import os
import sys
from typing import Any


class Outlet(io.RawIOBase):
    """Passes bytes on until a write fails, and drops the rest.

    Attributes:
        ended: Whether a write has failed.
        problem: Why, unless the reader had merely had enough, as `head` does.
    """

    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self.ended = False
        self.problem: str | None = None

    def write(self, data: Any) -> int | None:
        if not self.ended:
            try:
                return self._raw.write(data)
            except OSError as error:
                self.ended = True
                self.problem = None if _is_closed_pipe(error) else error.strerror or str(error)
        return len(data)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._raw.isatty()

    def fileno(self) -> int:
        return self._raw.fileno()


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports one as an invalid argument."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
    return on_windows or isinstance(error, BrokenPipeError | ConnectionResetError)


def protect() -> Outlet:
    """Put an outlet under each of the two streams, and return that of standard output."""
    sys.stdout, outlet = _protected(sys.stdout)
    sys.stderr, _ = _protected(sys.stderr)
    return outlet


def _protected(stream: Any) -> tuple[io.TextIOWrapper, Outlet]:
    if stream is None:
        # It was closed at the start. A descriptor that refuses writes takes the free number, which
        # would otherwise go to one of the command's files, along with whatever a library prints.
        outlet = Outlet(io.FileIO(os.open(os.devnull, os.O_RDONLY), "w"))
    else:
        outlet = Outlet(getattr(stream.buffer, "raw", stream.buffer))
    text = io.TextIOWrapper(
        io.BufferedWriter(outlet),
        encoding=getattr(stream, "encoding", "utf-8"),
        errors="backslashreplace",  # a label that the terminal lacks is spelled out
        line_buffering=True,
    )
    return text, outlet


def has_ended() -> bool:
    """Whether nothing more can reach standard output, so that making more is a waste."""
    raw = getattr(sys.stdout.buffer, "raw", None)
    return isinstance(raw, Outlet) and raw.ended
