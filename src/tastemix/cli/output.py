"""Results go to a file or to standard output: a table on a terminal, CSV in a pipe, or JSON."""

import glob
import json
import os
import sys
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from tastemix.cli import streams
from tastemix.errors import InputError, counted
from tastemix.files import check_new_folder, check_writable, is_numbered
from tastemix.text import aligned, harmless

if TYPE_CHECKING:
    import polars as pl

    from tastemix.fitted.export import Parts

_ROWS_ON_A_TERMINAL = 60


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where a table goes."""

    output: Annotated[Path | None, Parameter(alias="-o")] = None
    """Write a .csv, .tsv, .parquet, .json or .xlsx file."""
    json: bool = False
    """Print JSON."""

    def guard(self, *inputs: object, parts: bool = False) -> None:
        """Refuse, before any work, an output that cannot or must not be written.

        A table that comes in `parts` may go to a folder of numbered files.
        """
        folder = parts and self.output is not None and is_numbered(self.output)
        if folder and self.json:
            raise InputError("--json prints one table. Leave out either it or the * in -o.")
        guard_tables([self.output], inputs, folder)

    def emit(self, table: "Parts") -> None:
        """Write or print a table, which may come in parts."""
        from tastemix.fitted import export
        from tastemix.fitted.parts import TableParts

        if self.output and not self.json and isinstance(table, TableParts):
            wrote(self.output, counted(table.write(self.output), "row"))
            return
        parts = export.parts_of(table)
        if self.output:
            parts = list(parts) if self.json else parts
            wrote(self.output, counted(export.write(parts, self.output), "row"))
        sys.stdout.flush()
        parts = takewhile(lambda _: not streams.has_ended(), parts)
        if self.json:
            export.write_json(parts, sys.stdout.buffer)
        elif self.output:
            return
        elif sys.stdout.isatty():
            first = next(iter(parts))
            say(as_text(first.head(_ROWS_ON_A_TERMINAL)))
            if len(first) > _ROWS_ON_A_TERMINAL:
                say("... and more rows. Write them all with -o FILE.")
        else:
            export.write_csv(parts, sys.stdout.buffer)


PRINT = Output()


def guard(outputs: list[Path | None], inputs: tuple[object, ...], folder: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written or that would spoil an input.

    An output never replaces an input or another output, under any name for the same file. Nor does
    it join a folder or a pattern of inputs, where the next run would read it as data.
    """
    from tastemix.readers.tables.folders import files_of

    named = [Path(path) for path in inputs if isinstance(path, str | Path)]
    taken = [file for path in named for file in files_of(path) or [path]]
    for output in filter(None, outputs):
        if folder:
            check_new_folder(output.parent)
        else:
            check_writable(output)
        for other in taken:
            if other.resolve() == output.resolve() or (
                output.exists() and other.exists() and output.samefile(other)
            ):
                raise InputError(f"Writing {output} would replace {other}. Choose another name.")
        for source in named:
            if _would_join(source, output):
                raise InputError(
                    f"{output} could be read as data the next time that {source} is read. "
                    "Write it somewhere else."
                )
        taken.append(output)


def _would_join(source: Path, output: Path) -> bool:
    """Whether an output would be among the files of a folder or a pattern."""
    source = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises on an unknown user)
    folder = output.parent.resolve()
    if source.is_dir():
        never_data = output.suffix.lower() in (".tmx", ".html", ".htm")
        return not never_data and folder.is_relative_to(source.resolve())
    if source.exists() or not fnmatch(output.name, source.name):
        return False
    return _matches(source if source.name == "**" else source.parent, folder)


def _matches(pattern: Path, folder: Path) -> bool:
    """Whether a pattern names a folder, or will once that is made."""
    if not folder.exists() and fnmatch(folder.name, pattern.name):
        return _matches(pattern if pattern.name == "**" else pattern.parent, folder.parent)
    found = glob.glob(f"{pattern}{os.sep}", recursive=True)  # noqa: PTH207 (as the readers match)
    return folder in {Path(name).resolve() for name in [str(pattern), *found]}


def guard_tables(
    outputs: list[Path | None], inputs: tuple[object, ...], folder: bool = False
) -> None:
    """`guard`, for outputs whose ending must also name a format for tables."""
    from tastemix.fitted.export import format_of

    guard(outputs, inputs, folder)
    for output in filter(None, outputs):
        format_of(output)


def wrote(path: Path, what: str) -> None:
    """Tell the user, on standard error."""
    print(harmless(f"Wrote {what} to {path}."), file=sys.stderr)


def say(text: str) -> None:
    """Print text that may hold users' labels."""
    print(harmless(text))


def print_json(value: Any) -> None:
    """Print for programs."""
    print(json.dumps(value, default=str))


def as_text(table: "pl.DataFrame") -> str:
    """A table in aligned columns."""
    rows = [[_cell(value) for value in row] for row in table.iter_rows()]
    return aligned([table.columns, *rows], [not dtype.is_numeric() for dtype in table.dtypes])


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 1000 else f"{value:.4f}"
    return "" if value is None else str(value)
