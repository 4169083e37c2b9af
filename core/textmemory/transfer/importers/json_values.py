"""JSON and JSON Lines, read alike, and long JSON lists, read an item at a time."""

import codecs
import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import IO, Any

import ijson

from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.transfer.importers.input_file import STREAMED_BYTES, InputFile, check_size

_CONTENT = re.compile(r"(?P<aside>```\w*|//.*)|\S")  # code fences and comments may stand between values
_LIST_OF_OBJECTS = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[\s*\{")
_LONE_SURROGATE = re.compile(rb"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")
_WORTH_STREAMING = 8 << 20
_ITEM_BYTES = 64 << 20
_FIRST = 50


def is_long_list(source: InputFile) -> bool:
    is_utf_8 = source.encoding in (None, "utf-8")
    return source.size > _WORTH_STREAMING and is_utf_8 and bool(_LIST_OF_OBJECTS.match(source.start))


def items(source: InputFile) -> Iterator[Any]:
    """The items of a list, or of several, of which only one at a time is in RAM."""
    check_size(source.name, source.size, STREAMED_BYTES)
    with source.open() as file:
        stream, count = _Stream(file), 0
        try:
            for count, item in enumerate(ijson.items(stream, "item", use_float=True, multiple_values=True), 1):  # noqa: B007
                stream.in_item = 0
                yield item
        except (ijson.JSONError, UnicodeError) as error:
            problem = str(error).partition("\n")[0][:100]
            raise InvalidInputError(f"It is not valid JSON after item {count:,}: {problem}. Export it again.") from None


class _Stream:
    """Limits the size of one item, and mends the escapes of half an emoji, which the parser would refuse."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.in_item = file, 0
        self._held = file.read(3).removeprefix(codecs.BOM_UTF8)

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        data, self._held = self._held + self._file.read(size), b""
        while b"\\" in data[-12:] and len(data) < _ITEM_BYTES and (more := self._file.read(len(data) // 8 + 16)):
            data += more  # so that no escape is cut in two
        self.in_item += len(data)
        if self.in_item > _ITEM_BYTES:
            raise InvalidInputError(f"One of its items is over the limit of {_ITEM_BYTES >> 20} MiB. Remove it.")
        return _LONE_SURROGATE.sub(lambda found: b"?" if found[1] else found[0], data) if b"\\u" in data else data


def first_values(source: InputFile) -> Iterator[Any]:
    """The values by which a file is known or, of a list, the items."""
    if is_long_list(source):
        return islice(items(source), _FIRST)
    lists = (value if isinstance(value, list) else [value] for _, value in values(source.text))
    return islice(chain.from_iterable(lists), _FIRST)


def values(text: str) -> Iterator[tuple[str, Any]]:
    """Each top-level value, after the name of the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)
    line, start, end = 1, 0, 0
    while found := _CONTENT.search(text, end):
        if found["aside"]:
            end = found.end()
            continue
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = text[max(start, error.pos - 10) : error.pos + 10]
            hint = " Write it with json.dump, not print." if text.startswith("'", error.pos) else ""
            raise InvalidInputError(
                f"Line {line} starts a value that is not valid JSON: {error.msg.removesuffix(' at')} "
                f"at line {error.lineno}, column {error.colno}, near {near!r}.{hint}"
            ) from None
        except InvalidInputError as error:
            raise InvalidInputError(f"Line {line}: {error}") from None
        except (RecursionError, ValueError):
            raise InvalidInputError(f"Line {line} is nested too deeply, or has too long a number.") from None
        yield f"Line {line}", value


def first_of(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """The value of the first of these keys that has one."""
    return next((fields[key] for key in keys if fields.get(key) not in (None, "")), None)


def as_name(value: object, what: str) -> str | None:
    """An id or a name, which files often give as a number."""
    return checks.optional(checks.name, str(value) if type(value) is int else value, what)


def described(value: object) -> str:
    """A value for an error message, without what an object or a list holds."""
    if isinstance(value, dict) and value:
        return f"an object with the keys {', '.join(map(checks.brief, islice(value, 8)))}"
    return "a list" if isinstance(value, list) else checks.brief(value)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value and found[key] != value:
            raise InvalidInputError(f"An object has the key {checks.brief(key)} twice. Keep one.")
    return found
