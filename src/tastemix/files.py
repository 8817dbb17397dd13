"""Writing a file so that it appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tastemix.errors import InputError

_unfinished: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, and move it into place once the block has ended well."""
    target = Path(path).resolve()
    draft = target.with_name(f".tastemix-{secrets.token_hex(6)}.part")
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe has no draft
            with Path(path).open("wb") as stream:
                yield stream
            return
        _unfinished.add(draft)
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
        _unfinished.discard(draft)


def discard_drafts() -> None:
    """Delete the files being written, before a process exits without unwinding."""
    for draft in list(_unfinished):
        draft.unlink(missing_ok=True)
