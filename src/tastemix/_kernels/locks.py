"""Taking turns with other processes. The system frees a lock however its holder ends."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _set(file: int, held: bool) -> None:
        msvcrt.locking(file, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set(file: int, held: bool) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)


@contextmanager
def turn(path: Path, patience: float) -> Iterator[bool]:
    """Hold the lock at `path`. Gives False if another still has it after `patience` seconds.

    Where a folder is read-only or has no locks, everybody has their turn at once.
    """
    deadline, mine = time.monotonic() + patience, True
    with ExitStack() as stack:
        with suppress(OSError):
            file = stack.enter_context(path.open("ab")).fileno()
            while not (mine := _taken(file)) and time.monotonic() < deadline:
                time.sleep(0.005)
            if mine:
                stack.callback(_set, file, False)  # a forked child would keep it past the close
        yield mine


def _taken(file: int) -> bool:
    try:
        _set(file, True)
    except (BlockingIOError, PermissionError):
        return False
    return True
