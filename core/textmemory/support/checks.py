"""Checks on what callers pass in. Each returns the value in the form that is stored, or says what is wrong with it."""

import math
import os
import re
import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import UTC, date, datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, Strict, TypeAdapter, ValidationError

from textmemory.errors import InvalidInputError
from textmemory.support import limits

T = TypeVar("T")

_FROM_NUMPY = BeforeValidator(lambda value: value.item() if isinstance(value, np.generic) else value)
Whole = Annotated[int, Strict(), _FROM_NUMPY, AfterValidator(lambda value: min(value, 2**53))]
Number = Annotated[float, Strict(), _FROM_NUMPY]
_PLAINER_WORDING = {
    "missing": "is missing",
    "too_short": "is empty",
    "string_pattern_mismatch": "is blank",
    "datetime_from_date_parsing": "must be like 2026-03-14 or 2026-03-14T09:30",
}


def validated(kind: type[T] | Any, value: object, what: str = "", **constraints: Any) -> T:
    """The value as pydantic reads it for a type. An error names `what`, followed by the field that is wrong."""
    adapter: TypeAdapter[T] = _adapter(cast(Hashable, kind), **constraints)
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
    if isinstance(cause := problem.get("ctx", {}).get("error"), InvalidInputError):
        raise cause
    place = what + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    wording = f"{re.sub('^[A-Za-z]+ should', 'must', problem['msg'])}, not {brief(problem['input'])}"
    raise InvalidInputError(f"{place.removeprefix('.')} {_PLAINER_WORDING.get(problem['type'], wording)}.")


@cache
def _adapter(kind: Any, **constraints: Any) -> TypeAdapter[Any]:
    return TypeAdapter(Annotated[kind, Field(**constraints)])


def brief(value: object) -> str:
    """Show a value in an error message, however large it is."""
    try:
        return repr(value) if isinstance(value, str) and len(value) < 80 else reprlib.repr(value)
    except ValueError:  # Python refuses to write out an integer of thousands of digits
        return f"a huge {type(value).__name__}"


def string(value: object, what: str, limit: int = limits.TEXT_CHARS) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"{what} must be a string, not {type(value).__name__}.")
    if len(value) > limit:
        raise InvalidInputError(f"{what} has {len(value):,} characters, and the limit is {limit:,}.")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise InvalidInputError(
                f"{what} has a lone surrogate at index {error.start}, which is not valid Unicode. "
                "Clean it with text.encode(errors='replace').decode()."
            ) from None
    return str.__str__(value)  # a plain string, even for an enum's member


def text(value: object, what: str, limit: int = limits.TEXT_CHARS) -> str:
    checked = string(value, what, limit)
    if not checked or checked.isspace():
        raise InvalidInputError(f"{what} is blank.")
    return checked


def name(value: object, what: str) -> str:
    checked = string(value, what, limits.NAME_CHARS)
    if not checked:
        raise InvalidInputError(f"{what} must not be empty.")
    return checked


def optional(check: Callable[[Any, str], T], value: object, what: str) -> T | None:
    return None if value is None else check(value, what)


def choice(value: T, what: str, allowed: tuple[str, ...]) -> T:
    return validated(Literal[allowed], value, what)


def whole(value: object, what: str, least: int = 0) -> int:
    return validated(Whole, value, what, ge=least)


def number(value: object, what: str, least: float = -1, most: float = 1) -> float:
    return validated(Number, value, what, ge=least, le=most)


def function(value: T, what: str) -> T:
    return validated(Callable, value, what)


def many(value: Iterable[T], what: str) -> list[T]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise InvalidInputError(f"{what} must be a list, not {type(value).__name__}.")
    return list(value)


def path(value: Any, what: str) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value).strip() or "\0" in os.fsdecode(value):
        raise InvalidInputError(f"{what} must be a file's path, not {brief(value)}.")
    return Path(os.path.expanduser(os.fsdecode(value)))  # noqa: PTH111 - pathlib's raises on an unknown user


def moment(value: object, what: str) -> datetime:
    """Read a datetime, a date or an ISO 8601 string as a time in UTC. A naive time is UTC already."""
    try:
        read = datetime.fromisoformat(value) if isinstance(value, str) else value
        if isinstance(read, datetime):
            return read.replace(tzinfo=UTC) if read.utcoffset() is None else read.astimezone(UTC)
        if isinstance(read, date):
            return datetime(read.year, read.month, read.day, tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    raise InvalidInputError(f"{what} must be a datetime or an ISO 8601 string such as 2025-03-14, not {brief(value)}.")


def zone(value: object, what: str) -> tzinfo:
    try:
        return value if isinstance(value, tzinfo) else ZoneInfo(name(value, what))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInputError(f"{what} must name a time zone, such as Europe/Berlin, not {brief(value)}.") from None


def local_moment(value: object, what: str, where: tzinfo | None) -> datetime:
    """A time on its speaker's clock: with its own offset or, if it has none or is in UTC, in the given zone."""
    utc = moment(value, what)
    read = datetime.fromisoformat(value) if isinstance(value, str) else value
    try:
        if isinstance(read, datetime) and (offset := read.utcoffset()) is not None:
            return read if offset else utc.astimezone(where or UTC)
        local = utc.replace(tzinfo=where or UTC)
        return local.astimezone(UTC).astimezone(local.tzinfo)
    except OverflowError:
        return utc


def metadata(value: object, what: str) -> dict[str, Any]:
    if value is None:
        return {}
    if type(value) is dict and len(value) <= 32 and all(map(_is_plain, value.items())):
        return value.copy()
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"{what} must be a dict, not {type(value).__name__}.")
    copy: dict[str, Any] = json_value(value, what)
    return copy


def _is_plain(item: tuple[Any, Any]) -> bool:
    """Whether a key and its value need no closer look, as most do not."""
    key, value = item
    if type(key) is not str or len(key) > 1000 or not key.isascii():
        return False
    return len(value) <= 1000 and value.isascii() if type(value) is str else type(value) is int and abs(value) < 2**63


def json_value(value: object, what: str) -> Any:
    """Copy a value that is made of JSON's types and dates."""
    return _JsonCopier(what).copy(value, what, 0)


class _JsonCopier:
    def __init__(self, what: str) -> None:
        self._what = what
        self._room = limits.METADATA_SIZE

    def copy(self, value: Any, path: str, depth: int) -> Any:
        self._room -= 1 + (len(value) if isinstance(value, str) else 0)
        if self._room < 0:
            raise InvalidInputError(f"{self._what} is over the limit of {limits.METADATA_SIZE:,} characters.")
        if isinstance(value, str):
            return string(value, path, limits.METADATA_SIZE)
        if isinstance(value, np.bool_ | np.integer | np.floating):
            value = value.item()
        if isinstance(value, int) and value.bit_length() > 1000:
            raise InvalidInputError(f"{path} is too large a number. Store it as a string.")
        if value is None or isinstance(value, int | date) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if depth >= limits.NESTING:
            raise InvalidInputError(f"{path} is nested past the limit of {limits.NESTING} levels.")
        if isinstance(value, list | tuple):
            return [self.copy(item, f"{path}[{index}]", depth + 1) for index, item in enumerate(value)]
        if isinstance(value, Mapping):
            return {
                self._key(key, path): self.copy(item, f"{path}[{brief(key)}]", depth + 1) for key, item in value.items()
            }
        raise InvalidInputError(
            f"{path} is {brief(value)}, which is not JSON. Use strings, numbers, booleans, dates, lists or dicts."
        )

    def _key(self, key: object, path: str) -> str:
        checked = string(key, f"The key {brief(key)} of {path}", limits.METADATA_SIZE)
        self._room -= len(checked)
        return checked
