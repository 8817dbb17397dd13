"""Text files as UTF-8."""

import codecs
import gzip
import io
import mmap
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tastemix.errors import InputError
from tastemix.messages import Notice, Option
from tastemix.readers.tables import limits

GZIP = b"\x1f\x8b"
_HEAD = 2**20  # bytes in which to look for the separator and the header

_ENCODINGS = [  # Unicode, and the code pages in which Windows saves text
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)),
    *("gb18030", "big5hkscs"),
]
# The head start of the commonest page. On invented lists of a few products, a wrong page led it by
# under this in Western languages, and the right page by more in others.
_WESTERN = 0.02


class Text(NamedTuple):
    """A file's text as UTF-8, with lines that end in LF or CRLF."""

    name: str
    data: bytes | mmap.mmap
    path: Path | None = None  # if the file is just that already, so that it need not be copied
    encoding: str | None = None  # that of the file, if it was given or is not UTF-8
    notes: tuple[Notice, ...] = ()

    @property
    def head(self) -> str:
        return self.data[:_HEAD].decode(errors="ignore")


def read_text(path: Path, encoding: str | None = None) -> Text:
    limits.check(path.name, size := path.stat().st_size, limits.FILE_BYTES, "bytes")
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size > _HEAD else file.read()
    text = decoded(path.name, unpack(data[:], path.name) if data[:2] == GZIP else data, encoding)
    return text._replace(path=path) if text.data is data and size > _HEAD else text


def decoded(name: str, data: bytes | mmap.mmap, encoding: str | None = None) -> Text:
    """Valid UTF-8 is UTF-8. Anything else is in the given `encoding`, or in the likeliest."""
    notes: tuple[Notice, ...] = ()
    if b"\0" in data[:_HEAD] or not _is_utf8(data):
        if encoding is None:
            encoding = _likeliest(data[:])
            fact = f"Read the text as {encoding}."
            advice = "If letters look wrong, give ", Option("encoding"), "."
            notes = () if "utf" in encoding.lower() else (Notice("encoding", fact, advice),)
        try:
            data = data[:].decode(encoding).encode()
        except LookupError:
            example = Option("encoding", "cp1250")
            raise InputError(
                f"There is no encoding {encoding!r}. An example is ", example
            ) from None
        except UnicodeError:
            data = b"\0"
    if b"\0" in data[:_HEAD]:
        raise InputError(
            f"{name} is not text in {encoding}: it has NULs or other bytes that text cannot have. "
            "Nor is it Excel, Parquet or SPSS. ",
            *("Save it as CSV in UTF-8, or give its ", Option("encoding"), "."),
        )
    if re.search(rb"\r[^\n]", data[:_HEAD]) or data[-1:] == b"\x1a":
        data = re.sub(rb"\r?\r\n|\r|\x1a$", b"\n", data)
    return Text(name, data[3:] if data[:3] == codecs.BOM_UTF8 else data, None, encoding, notes)


def _likeliest(data: bytes) -> str:
    import chardet

    if b"\0" not in data[:_HEAD]:  # Only cells with accents tell, and the first may come late.
        start = int((np.frombuffer(data, np.uint8) > 127).argmax())
        cells = re.split(rb'[,;\t\r\n"]', data[max(0, start - 100) : start + 4 * _HEAD])
        data = b" ".join(cell for cell in dict.fromkeys(cells) if not cell.isascii())
    found = chardet.detect_all(
        data, ignore_threshold=True, include_encodings=_ENCODINGS, prefer_superset=True
    )
    best = max(found, key=lambda f: f["confidence"] + _WESTERN * (f["encoding"] == "Windows-1252"))
    return best["encoding"] or "UTF-8"


def _is_utf8(data: bytes | mmap.mmap) -> bool:
    """What is valid UTF-8 is not put to a guess, which a few symbols could mislead."""
    with suppress(UnicodeDecodeError):
        return bool(np.frombuffer(data, np.uint8).max(initial=0) < 128 or str(data, "utf-8"))
    return False


def unpack(packed: bytes, name: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as file:
            while unpacked.write(file.read(2**24)):
                limits.check_unpacked(name, unpacked.tell(), len(packed), limits.FILE_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Fetch it again.") from None
    return unpacked.getvalue()
