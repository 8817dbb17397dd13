"""Writing a file so that it appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tastemix.errors import InputError

DRAFTS = ".tastemix-*.part"
temporary: set[Path] = set()  # the files and folders that must not outlive the process


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, and move it into place once the block has ended well."""
    target = Path(path).resolve()
    draft = target.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe has no draft
            with Path(path).open("wb") as stream:
                yield stream
            return
        temporary.add(draft)
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed there."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()
        temporary.discard(draft)


def discard_temporary() -> None:
    """Clear up before a process exits without unwinding."""
    for path in list(temporary):
        shutil.rmtree(path, ignore_errors=True)
        if path.is_file():
            path.unlink(missing_ok=True)
