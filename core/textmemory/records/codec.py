"""Records as JSON, the form in which every store and every export keeps them.

JSON has no dates, so one in `metadata` or `extra` is written `{"$date": ...}` or `{"$datetime": ...}`.
A key of the user's that starts with `$` gets a second one.
"""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from textmemory.records import Record

_TAGS: dict[str, Callable[[str], date]] = {"$date": date.fromisoformat, "$datetime": datetime.fromisoformat}


def encode(record: Record) -> bytes:
    if _needs_tags(record.metadata) or (record.extra and _needs_tags(record.extra)):
        record = _convert(record, _tag)
    return Record.__pydantic_serializer__.to_json(record, exclude_none=True)


def decode(body: bytes | str) -> Record:
    record = Record.model_validate_json(body)
    tagged = b'"$' in body if isinstance(body, bytes) else '"$' in body
    return _convert(record, _untag) if tagged else record


def _convert(record: Record, convert: Callable[[Any], Any]) -> Record:
    return record.model_copy(update={"metadata": convert(record.metadata), "extra": convert(record.extra)})


def _needs_tags(value: Any) -> bool:
    if isinstance(value, dict):
        for key, item in value.items():
            if key[:1] == "$" or (type(item) is not str and _needs_tags(item)):
                return True
    return any(map(_needs_tags, value)) if isinstance(value, list) else isinstance(value, date)


def _tag(value: Any) -> Any:
    if isinstance(value, date):
        return {"$datetime" if isinstance(value, datetime) else "$date": value.isoformat()}
    if isinstance(value, dict):
        return {"$" + key if key.startswith("$") else key: _tag(item) for key, item in value.items()}
    return [_tag(item) for item in value] if isinstance(value, list) else value


def _untag(value: Any) -> Any:
    if not isinstance(value, dict):
        return [_untag(item) for item in value] if isinstance(value, list) else value
    if len(value) == 1 and (tag := next(iter(value))) in _TAGS:
        return _TAGS[tag](value[tag])
    return {key[1:] if key.startswith("$$") else key: _untag(item) for key, item in value.items()}
