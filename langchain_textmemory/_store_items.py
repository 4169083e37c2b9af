"""How a LangGraph item is laid out as a record.

The value is the record's metadata, and as JSON its text. The namespace's labels, the key and the TTL are in `extra`.
The time of the last put is `at`, as a TTL refresh moves `updated_at`.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import PutOp, get_text_at_path

from textmemory import Draft, InvalidInputError, Record

Namespace = tuple[str, ...]

_LABELS_IN_ID = 16


def labels(namespace: object) -> Namespace:
    if not isinstance(namespace, tuple | list) or not all(isinstance(label, str) for label in namespace):
        raise InvalidInputError(f"A namespace is a tuple of strings, such as ('users', 'alice'), not {namespace!r}.")
    return tuple(namespace)


def paths(fields: object) -> list[str]:
    if not isinstance(fields, tuple | list) or not all(isinstance(path, str) for path in fields):
        raise InvalidInputError(f"The fields to index are a list of paths, such as ['text'], not {fields!r}.")
    return list(fields)


def record_id(namespace: Namespace, key: str) -> str:
    """An id of bounded length. Those under one namespace prefix start alike."""
    return _id_prefix(namespace) + _digest([namespace, key], 16)


def under(prefix: Namespace) -> dict[str, Any]:
    """The filter for the items under a prefix, in the form that a vector search looks up."""
    return {"@origin": "item", **{f"@extra.label{index}": label for index, label in enumerate(labels(prefix))}}


def stored_under(prefix: Namespace) -> dict[str, Any]:
    """The same for listing and erasing, where a range of ids saves reading the other namespaces' records."""
    start = _id_prefix(prefix)
    return {**under(prefix), "@id": {"$gte": start, "$lt": f"{start}g"}}  # "g" follows every hexadecimal digit


def as_draft(op: PutOp, fields: Sequence[str]) -> Draft:
    """The record for a put, with a vector for each text at the paths in `fields`."""
    text = _as_json(op.value)
    plain = json.loads(text)
    embedded = list(dict.fromkeys(found for path in fields for found in get_text_at_path(plain, path)))
    indexes = {f"label{index}": label for index, label in enumerate(op.namespace)}
    return Draft(
        id=record_id(op.namespace, op.key),
        origin="item",
        text=text,
        metadata=op.value,
        embedded=None if embedded == [text] else embedded,
        expires_at=expiry(op.ttl),
        extra={"namespace": op.namespace, "key": op.key, "ttl": op.ttl, **indexes},
    )


def item_fields(record: Record) -> dict[str, Any]:
    """The arguments of `Item` and `SearchItem`."""
    return {
        "namespace": tuple(record.extra["namespace"]),
        "key": record.extra["key"],
        "value": record.metadata,
        "created_at": record.created_at,
        "updated_at": record.at,
    }


def is_live(record: Record) -> bool:
    return record.origin == "item" and (record.expires_at is None or record.expires_at > datetime.now(UTC))


def expiry(minutes: float | None) -> datetime | None:
    """The time that is so many minutes from now."""
    if minutes is None:
        return None
    with suppress(TypeError, OverflowError):
        if minutes >= 0:
            return datetime.now(UTC) + timedelta(minutes=minutes)
    raise InvalidInputError(f"{minutes!r} is not a usable number of minutes. Pass 0 or more, or None for never.")


def _as_json(value: object) -> str:
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"An item's value must be a dict, not {type(value).__name__}.")
    try:
        # What `str` lets through here and cannot be stored, the memory refuses by name.
        return json.dumps(dict(value), sort_keys=True, ensure_ascii=False, default=str)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"An item's value must be JSON, with strings as keys: {error}.") from None


def _id_prefix(namespace: Namespace) -> str:
    return "item" + "".join(_digest(label, 4) for label in labels(namespace)[:_LABELS_IN_ID])


def _digest(value: object, size: int) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=size).hexdigest()
