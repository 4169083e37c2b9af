"""The fields of a record that a caller may set, and their checks."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, get_args

from textmemory.records import Importance, Kind
from textmemory.support import checks

EDITABLE: dict[str, Any] = {
    "text": checks.text,
    "at": checks.moment,
    "metadata": checks.metadata,
    "description": partial(checks.optional, checks.string),
    "kind": partial(checks.choice, allowed=get_args(Kind)),
    "importance": partial(checks.choice, allowed=get_args(Importance)),
    "category": partial(checks.optional, checks.name),
    "expires_at": partial(checks.optional, checks.moment),
}


def checked_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: EDITABLE[name](value, name) for name, value in fields.items()}


def said_at(local: datetime) -> dict[str, Any]:
    """The fields for a time on the speaker's clock."""
    offset = local.utcoffset()
    return {"at": local.astimezone(UTC), "utc_offset": int(offset.total_seconds()) if offset else None}
