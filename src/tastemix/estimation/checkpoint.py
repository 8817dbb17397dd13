"""A folder from which a killed fit resumes.

A fit is a fixed sequence of ascents. Each leaves its state here as it goes, so a second run replays
the finished ascents from disk, takes up the interrupted one, and ends on the same bits.
"""

import hashlib
import json
import os
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tastemix.arrays import Floats
from tastemix.data import Data, Labels
from tastemix.errors import InputError
from tastemix.files import DRAFTS, replacing

Arrays = Mapping[str, NDArray[Any]]


class Checkpoint:
    """`identity` holds whatever decides the result, by a name that the user would know."""

    def __init__(self, folder: str | os.PathLike[str], identity: dict[str, Any]) -> None:
        self.folder, self._ascents = Path(folder), 0
        record = self.folder / "tastemix-checkpoint.json"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            earlier = json.loads(record.read_bytes()) if record.exists() else None
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot use {folder} as a checkpoint ({error}). Name another folder."
            ) from error
        if earlier is None:
            with replacing(record) as stream:
                stream.write(json.dumps(identity).encode())
        elif differing := [name for name, value in identity.items() if earlier.get(name) != value]:
            raise InputError(
                f"The checkpoint {folder} belongs to another fit, which differed in its "
                f"{', '.join(differing)}. Name another folder, or delete that one to start afresh."
            )
        for draft in self.folder.glob(DRAFTS):
            draft.unlink()

    def next_slot(self, theta: Floats) -> "Slot":
        """The file of the next ascent, which starts from `theta`."""
        self._ascents += 1
        start = hashlib.sha256(theta.tobytes()).hexdigest()[:16]
        return Slot(self.folder / f"ascent-{self._ascents}-{start}.npz")


class Slot:
    """One ascent's latest state."""

    def __init__(self, path: Path) -> None:
        self._path, self._due = path, time.monotonic() + 1

    @property
    def due(self) -> bool:
        """Saves come at least a second apart, and take at most a twentieth of the time."""
        return time.monotonic() >= self._due

    def save(self, arrays: Arrays) -> None:
        began = time.monotonic()
        with replacing(self._path) as stream:
            np.savez(stream, allow_pickle=False, **arrays)
        self._due = time.monotonic() + max(20 * (time.monotonic() - began), 1)

    def load(self) -> dict[str, NDArray[Any]]:
        """Nothing if the file is missing or damaged, so that the ascent is simply made again."""
        try:
            with self._path.open("rb") as stream, np.load(stream) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return {}


def fingerprint(*values: Any) -> str:
    """A digest of data or parameters, field by field."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, Data | Labels):
            value = fingerprint(
                *(
                    v
                    for k, v in vars(value).items()
                    if k[0] != "_" and k not in ("source", "store", "workers", "catalogue")
                )
            )
        if isinstance(value, pl.Series | pl.DataFrame):
            value = pl.DataFrame(value).hash_rows().to_numpy()
        if isinstance(value, np.ndarray):
            for first in range(0, len(value), 2**22):
                digest.update(value[first : first + 2**22].tobytes())
        else:
            digest.update(repr(value).encode())
    return digest.hexdigest()
