"""Files and folders that must not outlive the process, since they may hold people's answers.

A process cannot always clear up after itself. SIGHUP and SIGKILL skip Python's exit handlers, a
library may not take over its host's signals, and Windows refuses to delete a file that is open or
mapped. So a path can have a sweeper: this file, run as a second process, which deletes the path
once its pipe from the first one closes. `multiprocessing` frees shared memory in the same way.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

_PATIENCE = 10  # seconds that a sweeper keeps trying; a guess, generous for a virus scanner's lock
_sweepers: dict[Path, subprocess.Popen[bytes] | None] = {}

if sys.platform != "win32":  # a forked child must not delete what its parent is still using
    os.register_at_fork(after_in_child=_sweepers.clear)


def track(path: Path, *, swept: bool = False) -> None:
    """Take charge of `path`. With `swept`, it goes even if this process is killed."""
    _sweepers[path] = _start_sweeper(path) if swept else None


def discard(path: Path) -> None:
    """Delete a tracked path now or, if the system refuses, just after this process ends."""
    if path not in _sweepers:
        return
    if not _delete(path):
        _sweepers[path] = _sweepers.get(path) or _start_sweeper(path)
    elif sweeper := _sweepers.pop(path, None):
        sweeper.kill()
        sweeper.communicate()


def discard_all() -> None:
    """Clear up before a process exits without unwinding."""
    for path in list(_sweepers):
        discard(path)


def _delete(path: Path) -> bool:
    """Whether the path is gone."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
    return not os.path.lexists(path)


def _start_sweeper(path: Path) -> subprocess.Popen[bytes] | None:
    """None where no second Python can be started, as in a frozen application."""
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return None
    try:
        return subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            # Apart from the terminal, whose Ctrl-C or hang-up would end the sweeper too.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError:
        return None


def _sweep(path: Path) -> None:
    sys.stdin.buffer.read()  # returns when the other process has ended
    deadline = time.monotonic() + _PATIENCE
    while not _delete(path) and time.monotonic() < deadline:
        time.sleep(0.05)


if __name__ == "__main__":
    _sweep(Path(sys.argv[1]))
