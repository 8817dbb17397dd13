"""Writing a file so that it appears whole or not at all."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tastemix import temporary
from tastemix.errors import InputError

DRAFTS = ".tastemix-*.part"
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, and move it into place once the block has ended well.

    A draft can also be read and rewound. A device or a pipe has none, and is written directly.
    """
    with _explained(path):
        if _is_device(Path(path)):
            with Path(path).open("wb") as stream:
                yield stream
            return
        with _draft(Path(path)) as (draft, target):
            with draft.open("x+b") as stream:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now, before long work, the error that `replacing(path)` would raise after it."""
    with _explained(path):
        if not _is_device(Path(path)):
            with _draft(Path(path)) as (draft, _):
                draft.touch(exist_ok=False)


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def _draft(path: Path) -> Iterator[tuple[Path, Path]]:
    """A name for a draft, which goes with the block, and the file that it may replace."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file in it.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if os.path.lexists(target):
        # A rename asks only for the folder's permission, so the file's own is tested here.
        if not target.stat().st_mode & _WRITE_BITS:
            raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
        os.close(os.open(target, os.O_WRONLY))  # fails if it is another's, or is open in Excel
    draft = target.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    temporary.track(draft)
    try:
        yield draft, target
    finally:
        temporary.discard(draft)


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Close any program that has it open, or choose another place. "
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            f"{advice if isinstance(error, PermissionError) else ''}Nothing was changed there."
        ) from error
