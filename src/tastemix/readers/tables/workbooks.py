"""A workbook as a table for each sheet."""

import io
import re
import zipfile
from pathlib import Path

from tastemix.errors import InputError
from tastemix.readers.tables import limits
from tastemix.readers.tables.header import SAMPLE, find_header
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.questions import not_found
from tastemix.readers.tables.table import Table

# A cell that holds something. One that only has a format closes at once, and takes no memory.
_FILLED = re.compile(rb' r="([A-Z]{1,4})(\d{1,12})"[^>/]*>(?!</)')
_FAR = re.compile(rb' r="(?:[A-Z]{3}|[A-Z]+\d{6})')  # within these, a sheet is under the limit


def workbook_tables(path: Path, sheet: str | int | None, headed: bool | None) -> dict[str, Table]:
    """The sheet that is named or numbered, or else every sheet that is not hidden."""
    import fastexcel

    book = fastexcel.read_excel(_checked(path) if zipfile.is_zipfile(path) else path.read_bytes())
    names = book.sheet_names
    if sheet is not None:
        chosen = [name for name in names if name == sheet]
        chosen += [name for name in names if squash(name) == squash(sheet)]
        chosen += [name for at, name in enumerate(names, 1) if str(at) == str(sheet)]
        if not chosen:
            raise not_found(path.name, "sheet", sheet, "sheet", names)
        names = chosen[:1]
    sheets = {}
    for name in names:
        loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet is None and loaded.visible != "visible":
            continue
        cells = loaded.to_polars()
        header = find_header(cells.head(SAMPLE).rows(), headed)
        if header and cells.height > header.end:
            frame = cells[header.end :, : len(header.names)]
            frame.columns = header.names
            sheets[name] = header.over(frame, path.name)
    if not sheets:
        raise InputError(f"{path.name} has no sheet with rows below a header.")
    return sheets


def _checked(path: Path) -> bytes:
    """A workbook within the limits, with errors such as #DIV/0! as text, not as empty."""
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.check_unpacked(path.name, size, path.stat().st_size, limits.WORKBOOK_BYTES)
        mended = {}
        for part in archive.namelist():
            if "worksheets/" in part and part.endswith(".xml"):
                _check_extent(path.name, xml := archive.read(part))
                if b' t="e">' in xml or b' t="e" ' in xml:
                    mended[part] = re.sub(rb'(<(?:\w+:)?c [^>]*)t="e"', rb'\1t="str"', xml)
        if not mended:
            return path.read_bytes()
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as written:
            for part in archive.namelist():
                written.writestr(part, mended.get(part) or archive.read(part))
        return copy.getvalue()


def _check_extent(name: str, xml: bytes) -> None:
    """A sheet is unpacked into a full rectangle, so two far-apart cells can end memory."""
    cells = _FILLED.findall(xml) if _FAR.search(xml) else []
    last = max({letters for letters, _ in cells}, key=lambda word: (len(word), word), default=b"")
    width = sum((letter - 64) * 26**at for at, letter in enumerate(last[::-1]))
    height = max(map(int, {row for _, row in cells}), default=0)
    limits.check(name, width * height, limits.WORKBOOK_CELLS, "cells in a sheet")
