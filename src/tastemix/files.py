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
        if is_device(Path(path)):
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
        if not is_device(Path(path)):
            with _draft(Path(path)) as (draft, _):
                draft.touch(exist_ok=False)


def move(ready: Path, path: str | os.PathLike[str]) -> None:
    """Put a finished file, which lies on the same disk, in the place of `path`."""
    with _explained(path), _draft(Path(path)) as (_, target):
        if target.exists():
            ready.chmod(target.stat().st_mode)
        ready.replace(target)


def is_numbered(path: Path) -> bool:
    """Whether a name such as people/*.parquet asks for a folder of numbered files."""
    return "*" in path.name


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Make a draft beside `path`, and move it into place once the block has ended well."""
    with _explained(path):
        check_new_folder(path)
        target = Path(os.path.realpath(path))
        temporary.track(draft := _draft_for(target), swept=True)
        try:
            draft.mkdir()
            yield draft
            if target.exists():
                draft.chmod(target.stat().st_mode)
                target.rmdir()
            draft.rename(target)
        finally:
            temporary.discard(draft)


def check_new_folder(path: Path) -> None:
    """No folder can be replaced in one step, so one that holds anything is refused."""
    with _explained(path):
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(
                f"Cannot make the folder {path}: something is there already. Delete it, or choose "
                "another name."
            )
        # Replacing these would fail, or leave the user's shell in a folder that is gone.
        if path.exists() and (path.samefile(".") or path.resolve().is_mount()):
            raise InputError(
                f"Cannot make the folder {path}: it is the working folder, or the top of a disk. "
                f"Name a new one inside it, such as {path / 'parts'}."
            )
    check_writable(_draft_for(Path(os.path.realpath(path))) if path.exists() else path)


def _draft_for(target: Path) -> Path:
    return target.with_name(DRAFTS.replace("*", secrets.token_hex(6)))


def is_device(path: Path) -> bool:
    """Whether a path is a device or a pipe, which can only be written to directly."""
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
    temporary.track(draft := _draft_for(target))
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
