"""Whatever was given to a reader, opened only as far as a layout asks."""

import gzip
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tastemix.messages import Notice
from tastemix.readers.tables import folders, load
from tastemix.readers.tables.joined import Joined
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.text import Text, decoded, read_text
from tastemix.workers import HERE, Workers


@dataclass(eq=False)
class Origin:
    """A file, several files, or a value in memory.

    Attributes:
        value: What the caller gave.
        options: Those of the reader's options that say how bytes become cells.
        notes: What a layout that takes the origin itself has to say.
        preview: The first rows of the table that was read, if there was one.
        workers: Who reads the files.
    """

    value: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: list[Notice] = field(default_factory=list)
    preview: Table | None = None
    workers: Workers = HERE

    def show(self, table: Table) -> None:
        """Keep the first rows of the table that is being read."""
        self.preview = table.head(20)

    @cached_property
    def files(self) -> list[Path] | None:
        """The files of a folder, a pattern or a list of paths. None for anything else."""
        return folders.files_of(self.value, self.notes)

    @cached_property
    def path(self) -> Path | None:
        """The file, if it is a single one."""
        return None if self.files else load.as_path(self.value)

    @cached_property
    def name(self) -> str:
        """What messages call it."""
        if self.files and isinstance(self.value, list | tuple):
            return self.files[0].name + f" and {len(self.files) - 1} more" * (len(self.files) > 1)
        if self.files or self.path:
            return Path(self.value).name or str(self.value)
        if isinstance(self.value, Table):
            return self.value.name
        if isinstance(self.value, list | tuple):
            return "the list"
        array = hasattr(self.value, "ndim") and not hasattr(self.value, "columns")
        return "the matrix" if array else "the frame"

    @cached_property
    def text(self) -> Text | None:
        """The text of a single file, or None if it is something else."""
        if self.path is None or (form := load.form_of(self.path)) not in ("text", "gzip"):
            return None
        with load.damage(self.name, form):
            return read_text(self.path, self.options.get("encoding"))

    def opening(self) -> "Origin | None":
        """A single file of text, as if it had only its first lines."""
        if self.path is None or (form := load.form_of(self.path)) not in ("text", "gzip"):
            return None
        opener = gzip.open if form == "gzip" else open
        with load.damage(self.name, form), opener(self.path, "rb") as stream:
            start = stream.read(2**16)
            start += b"" if b"\0" in start else stream.readline(2**20)  # UTF-16 is cut in pairs
        opening = replace(self, notes=[])
        opening.text = decoded(self.name, start, self.options.get("encoding"))
        return opening

    def sheets(self) -> load.Sheets:
        """The tables, by sheet. Several files are one table."""
        if self.files:
            return {"": Joined.of(list(self.pieces()), self.name)}
        return self._sheets

    @cached_property
    def _sheets(self) -> load.Sheets:
        sheets = load.tables_of(self.text or self.value, self.options)
        del self.text  # that of a large file is as big as its table
        return sheets

    def pieces(self) -> Iterator[Table]:
        """The files as a run of tables, none of them too large for memory."""
        return folders.pieces(self.located, self.options, self.notes)

    @property
    def paths(self) -> list[Path]:
        """Every file, or none for a value in memory."""
        return self.files or ([self.path] if self.path else [])

    @cached_property
    def located(self) -> list[folders.File]:
        """The same, ready for any process to read."""
        return folders.located(self.paths)

    @cached_property
    def is_large(self) -> bool:
        """Whether the files are too many or too long to read at once."""
        return bool(self.paths) and folders.is_large(self.paths, 1 if self.stays else folders.LARGE)

    @property
    def stays(self) -> bool:
        """Whether its data is to stay on disk, however little there is."""
        return bool(self.paths) and (self.workers.remote or "store" in self.options)
