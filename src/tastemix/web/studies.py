"""A study: the files that were dropped together, and all that has been chosen about them."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from tastemix.web.jobs import Job
from tastemix.web.recipes import UNUSED, Model, Query, Reading, Upload

_LONGEST_NAME = 200  # bytes; file systems allow 255


@dataclass
class Study:
    number: int
    reading: Reading = field(default_factory=Reading)
    fitting: dict[str, Any] = field(default_factory=dict)  # the arguments of the latest `tm.fit`
    run: tuple[Job, Model] | None = None  # a fit under way, or one that came to nothing
    names: dict[str, dict[int, str]] = field(default_factory=dict)  # by each solution's key
    title: str = ""
    named_at: float = 0  # when those were typed
    query: Query | None = None  # the table that was looked at last
    downloaded: dict[Query, None] = field(default_factory=dict)  # tables, in order
    _fitted: Model | None = None
    _solutions: dict[Path, int | None] = field(default_factory=dict)

    @property
    def model(self) -> Model | None:
        """The uploaded model, or else the latest fit that succeeded, with its own reading."""
        if self.run and self.run[0].done and not self.run[0].outcome.problem:
            self._fitted, self.run = self.run[1], None
        saved = self.reading.saved_model
        if (model := Model(saved, self.reading) if saved else self._fitted) is None:
            return None
        model = replace(model, segments=self._solutions.get(model.path))
        return replace(model, names=self.names.get(model.key, {}))

    def choose(self, model: Model, segments: int | None) -> None:
        """Take a runner-up or, with None, the fit's own solution."""
        self._solutions[model.path] = segments

    def add(self, uploads: Iterable[Upload]) -> None:
        """A file takes the place of one with its name, and sets aside any other with its use."""
        files = list(self.reading.files)
        for path, use in uploads:
            for earlier in [file for file in files if file.path.name == path.name]:
                files.remove(earlier)
                use = earlier.use
            rivals = [f for f in files if f.use == use and f in self.reading.files]
            files = [f._replace(use=UNUSED) if f in rivals else f for f in files]
            files.append(Upload(path, use))
        self.reading = replace(self.reading, files=tuple(files))


def store(folder: Path, files: Iterable[tuple[str, IO[bytes]]]) -> list[Path]:
    """Keep files side by side in a new folder, under names that cannot lead out of it."""
    batch, paths = Path(tempfile.mkdtemp(dir=folder)), []
    for given, stream in files:
        name = re.sub(r'[\x00-\x1f\x7f<>:"|?*]', "_", re.split(r"[/\\]", given)[-1])
        name = name.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")
        path = batch / (name.lstrip(".~- ").rstrip(". ") or "file")
        while path.exists():
            path = path.with_stem(f"{path.stem}_")
        with path.open("wb") as kept:
            shutil.copyfileobj(stream, kept)
        paths.append(path)
    return paths
