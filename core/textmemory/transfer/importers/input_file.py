"""The file to be imported: its size, its text, and where in it a fault lies."""

import codecs
import gzip
import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile, ZipFile, ZipInfo
from zlib import error as DeflateError

from charset_normalizer import from_bytes

from textmemory.errors import InvalidInputError
from textmemory.support import checks

FILE_BYTES = 256 << 20
STREAMED_BYTES = 2 << 30
RECORDS = 1_000_000

HEAD = 4096
"""How much of a file's start is read to find its format."""

_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "big5", "cp949"),
]
_GARBLED = 0.1  # below this, charset-normalizer trusts a reading


@contextmanager
def blaming(where: str, *, joint: str = ": ") -> Iterator[None]:
    """Put a place, such as "Line 3", in front of any complaint about the input."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{where}{joint}{error}") from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InvalidInputError(f"{path.name!r} is not a regular file. Name a file that is saved on disk.")
        yield
    except (OSError, UnicodeError) as error:
        raise InvalidInputError(f"{path.name!r} cannot be read: {getattr(error, 'strerror', error)}.") from None
    except (BadZipFile, DeflateError, EOFError, RuntimeError) as error:  # the last is for a password
        raise InvalidInputError(f"The zip cannot be unpacked: {error}. Download it again, or unpack it.") from None


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InvalidInputError(f"{name!r} is over the limit of {limit >> 20:,} MiB. Split it.")


def check_count(count: int, what: str) -> None:
    if count > RECORDS:
        raise InvalidInputError(f"It has more {what} than the limit of {RECORDS:,}. Split it.")


@dataclass
class InputFile:
    """A path, with the caller's options for reading it. Reading `text` sets `encoding`, if none was given."""

    path: Path
    text_column: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    member: tuple[ZipFile, ZipInfo] | None = None
    """The file to read, if the path is a zip."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with reading(self.path), self.member[0].open(self.member[1]) if self.member else self.path.open("rb") as file:
            yield file

    @property
    def name(self) -> str:
        return self.member[1].filename if self.member else self.path.name

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @cached_property
    def size(self) -> int:
        with reading(self.path):
            return self.member[1].file_size if self.member else self.path.stat().st_size

    @cached_property
    def start(self) -> bytes:
        with self.open() as file:
            return file.read(HEAD)

    @property
    def is_folder(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112 - pathlib's raises on a name that is too long

    def read_bytes(self, limit: int = FILE_BYTES) -> bytes:
        check_size(self.name, self.size, limit)
        with self.open() as file:
            return file.read(self.size)

    @cached_property
    def text(self) -> str:
        """The whole file, with no byte order marks and with every line ending in a line feed."""
        data = self.read_bytes()
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-", b"\x1f\x8b", b"{\\rtf")):
            raise InvalidInputError("It is an archive, a workbook or a document. Unpack it, or save it as CSV or text.")
        self.encoding = self.encoding or _encoding_of(data)
        text = _decode(data, self.encoding)
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise InvalidInputError(
                f'Line {line} has a NUL character. Remove it, or pass an encoding, such as "utf-16".'
            )
        if re.fullmatch("[\ufeff \t\r\n]*+", text):
            raise InvalidInputError("It is empty. Check the export that wrote it.")
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        # Files that were joined keep their marks, and DOS tools end a file with Ctrl-Z.
        return text.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")


class GzippedFile(InputFile):
    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with super().open() as packed, gzip.open(packed) as file:
            try:
                yield cast(IO[bytes], file)
            except (OSError, EOFError, DeflateError) as error:
                raise InvalidInputError(f"It cannot be read: {error}. Pack it again.") from None

    @cached_property
    def size(self) -> int:
        """Unpacked, and counted only until it is past the limit."""
        with self.open() as file:
            return file.seek(FILE_BYTES + 1)


def _encoding_of(data: bytes) -> str:
    """Of charset-normalizer's readings: UTF-8, or else the cleanest, with Windows-1252 winning a tie.

    Its own `best()` takes Spanish for Polish, and UTF-8 with a few emoji for a code page.
    """
    readings = from_bytes(data, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    best = min(
        (each for each in readings if each.encoding == "utf_8" or each.chaos < _GARBLED),
        key=lambda each: (
            each.encoding != "utf_8" or 0 in data[:2],  # UTF-16 with no byte order mark can be valid UTF-8 too
            round(each.chaos, 2),
            "cp1252" not in each.could_be_from_charset,
        ),
        default=None,
    )
    return codecs.lookup(best.encoding if best else "utf-8").name


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InvalidInputError(
            f"Line {line} is not valid {encoding}. Save the file as UTF-8, or pass its encoding, such as "
            'encoding="cp1252" (Western), "cp1250" (Central European), "cp1251" (Cyrillic) or "shift_jis".'
        ) from None
    except (LookupError, ValueError):
        raise InvalidInputError(f"encoding must name a text encoding, not {checks.brief(encoding)}.") from None
