"""JSON and JSON Lines, read alike."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.support import checks

_CONTENT = re.compile(r"(?P<aside>```\w*|//.*)|\S")  # code fences and comments may stand between values


def values(text: str) -> Iterator[tuple[str, Any]]:
    """Each top-level value, after the name of the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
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


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value and found[key] != value:
            raise InvalidInputError(f"An object has the key {checks.brief(key)} twice. Keep one.")
    return found
