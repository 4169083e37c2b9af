"""The file to be imported: its size, its encoding, and where in it a fault lies."""

import codecs
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile
from zlib import error as DeflateError

from textmemory.errors import InvalidInputError
from textmemory.support import checks

FILE_BYTES = 256 << 20
STREAMED_BYTES = 2 << 30
RECORDS = 1_000_000

_HEAD_BYTES = 4096
_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# What other code pages, and UTF-8 with a stray byte, look like when they are read as Windows-1252.
_NOT_WESTERN = re.compile(r"[À-ÿ]{4}|[^\x00-\x7f]{6}|[ÂÃ][\x80-\xbf]|â€|[ƒ†‡ˆ‰Ž˜¤¦¨¬¯¸Ððþ]|\w[¹³£¥¿¾¼±¶šž]\w")


@contextmanager
def blaming(where: str, *, joint: str = ": ") -> Iterator[None]:
    """Put a place, such as "Line 3", in front of any complaint about the input."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{where}{joint}{error}") from None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InvalidInputError(f"{path.name!r} is not a regular file. Name a file that is saved on disk.")
        yield
    except (OSError, UnicodeError) as error:
        raise InvalidInputError(f"{path.name!r} cannot be read: {getattr(error, 'strerror', error)}.") from None
    except (BadZipFile, DeflateError, EOFError, RuntimeError) as error:  # the last is for a password
        raise InvalidInputError(f"The zip cannot be unpacked: {error}. Download it again, or unpack it.") from None


def read_bytes(path: Path, *, limit: int = FILE_BYTES) -> bytes:
    with _reading(path), path.open("rb") as file:
        check_size(path.name, path.stat().st_size, limit)
        return file.read()


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InvalidInputError(f"{name!r} is over the limit of {limit >> 20:,} MiB. Split it.")


def check_count(count: int, what: str) -> None:
    if count > RECORDS:
        raise InvalidInputError(f"It has more {what} than the limit of {RECORDS:,}. Split it.")


@dataclass
class InputFile:
    """A path, and the caller's word on how to read it. Reading `text` settles `encoding`."""

    path: Path
    text_column: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    member: str | None = None
    """The file to read, if the path is a zip."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _reading(self.path):
            if self.member is None:
                with self.path.open("rb") as file:
                    yield file
            else:
                with ZipFile(self.path) as archive, archive.open(self.member) as file:
                    yield file

    @cached_property
    def size(self) -> int:
        with _reading(self.path):
            if self.member is None:
                return self.path.stat().st_size
            with ZipFile(self.path) as archive:
                return archive.getinfo(self.member).file_size

    @cached_property
    def start(self) -> bytes:
        with self.open() as file:
            return file.read(_HEAD_BYTES)

    @property
    def suffix(self) -> str:
        return Path(self.member or self.path).suffix.lower()

    def sizes_in_zip(self) -> dict[str, int]:
        with _reading(self.path), ZipFile(self.path) as archive:
            return {each.filename: each.file_size for each in archive.infolist()}

    def head(self) -> str:
        """The start of the file, roughly decoded."""
        return self.start.decode(self.unicode_form(), "replace").lstrip("\ufeff")

    def unicode_form(self) -> str:
        return _unicode_form(self.start) or "utf-8"

    @property
    def is_folder(self) -> bool:
        with suppress(OSError):
            return self.path.is_dir()
        return False

    @cached_property
    def text(self) -> str:
        """The whole file, with no byte order marks and with every line ending in a line feed."""
        check_size(self.member or self.path.name, self.size, FILE_BYTES)
        with self.open() as file:
            data = file.read()
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-", b"\x1f\x8b", b"{\\rtf")):
            raise InvalidInputError("It is an archive, a workbook or a document. Unpack it, or save it as CSV or text.")
        self.encoding = self.encoding or _unicode_form(data) or _unmarked_form(data)
        text = _decode(data, self.encoding)
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise InvalidInputError(
                f'Line {line} has a NUL character. Remove it, or pass an encoding, such as "utf-16".'
            )
        if not text.strip("\ufeff \t\r\n"):
            raise InvalidInputError("It is empty. Check the export that wrote it.")
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        # Files that were joined keep their marks, and DOS tools end a file with Ctrl-Z.
        return text.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")


def _unicode_form(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[:512:2], data[1:512:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    return "utf-16-be" if even.count(0) > len(even) / 2 > odd.count(0) else None


def _unmarked_form(data: bytes) -> str:
    try:
        data.decode()
    except UnicodeDecodeError:
        western = data.decode("cp1252", "replace")
        if "\ufffd" not in western and not _NOT_WESTERN.search(western):
            return "cp1252"
    return "utf-8"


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
