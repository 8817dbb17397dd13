"""Compiling on a second core, ahead of a first fit.

Numba compiles one function at a time in a process, and only once it has seen the arguments. So a
second process rehearses a *scene*: the same kind of job on a toy (`tastemix.rehearsal`), with the
last steps first. Its kernels land in the cache, where the real job finds them. That job needs
nothing else from it, so a rehearsal that fails or never starts costs only time.

A marker in the cache says that a scene needs no rehearsal again.
"""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

_begun: set[str] = set()
_running: list[subprocess.Popen[bytes]] = []

if sys.platform != "win32":  # a forked child must not end what its parent started
    os.register_at_fork(after_in_child=_running.clear)


def scene_of(kind: str, is_open: bool = False, tied: bool = False) -> str:
    """The scene's name. Open and tied rankings have kernels of their own."""
    return "-".join([kind, *["open"] * is_open, *["tied"] * tied])


def is_worthwhile(model: str | None, threads: int | None) -> bool:
    """Whether a fit with these options has much to compile beyond its first pass, and a core."""
    return model in (None, "hierarchical", "lda") and threads != 1


def begin(*scenes: str) -> None:
    """Start rehearsing those of the scenes that this installation has not been through."""
    new = [scene for scene in scenes if scene not in _begun]
    _begun.update(new)
    markers = [str(marker) for scene in new if (marker := _marker(scene)) and not marker.exists()]
    if not markers or not Path(sys.executable or "").name.lower().startswith("python"):
        return
    path = os.pathsep.join(str(folder) for folder in sys.path if folder)
    with suppress(OSError):
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tastemix.rehearsal", *markers],
            env=os.environ | {"PYTHONPATH": path},
            stdin=subprocess.PIPE,  # it ends when this closes, even if this process was killed
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C in a notebook is meant for the cell
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        _running.append(process)
        Thread(target=_reap, args=(process,), daemon=True).start()


def finish() -> None:
    """A fit has ended well, so it has compiled whatever its rehearsal did not."""
    for scene in list(_begun):
        if (marker := _marker(scene)) and not marker.exists():
            with suppress(OSError):
                marker.touch()


def _reap(process: subprocess.Popen[bytes]) -> None:
    process.wait()
    with process:  # closes the pipe
        _running.remove(process)


@atexit.register
def _end() -> None:
    for process in list(_running):
        process.kill()
        process.wait()


@cache
def _marker(scene: str) -> Path | None:
    """Its name changes when this package or Numba is installed. None where nothing is cached."""
    numba = find_spec("numba")
    installed = (
        int(Path(file).stat().st_mtime) for file in (__file__, numba and numba.origin) if file
    )
    name = ".".join([scene, sys.implementation.cache_tag, *map(str, installed), "rehearsed"])
    return folder / name if (folder := _cache()) else None


def _cache() -> Path | None:
    """Numba's first choice of folder is known without waiting for its import."""
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).with_name("__pycache__"))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    from tastemix._kernels.jit import cache_folder

    return cache_folder()
