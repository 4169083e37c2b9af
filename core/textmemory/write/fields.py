"""The fields of a record that a caller or the `before_store` hook may set, and their checks."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, get_args

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Skipped
from textmemory.records import Importance, Kind, Record
from textmemory.scope import Scope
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


def screened(scope: Scope, records: Sequence[Record], skipped: list[Skipped]) -> list[Record]:
    """The records as `before_store` has edited them, without those that it cancelled."""
    hook = scope.options.before_store
    if hook is None or not records:
        return list(records)
    given = {record.id: record for record in records}
    returned = hook([record.model_copy(deep=True) for record in records])
    kept = {}
    for edited in checks.many(returned, "What before_store returns"):
        if not isinstance(edited, Record) or edited.id not in given:
            raise InvalidInputError(
                "before_store must return some of the records that it was given, or copies of them made with "
                f"model_copy(update=...), not {checks.brief(edited)}."
            )
        if not isinstance(edited.text, str) or edited.text.strip():
            fields = checked_fields({name: getattr(edited, name) for name in EDITABLE})
            fields["speaker"] = checks.optional(checks.name, edited.speaker, "speaker")
            kept[edited.id] = given[edited.id].model_copy(update=fields)
    skipped += [Skipped("cancelled by before_store", "", id) for id in given if id not in kept]
    return [kept[id] for id in given if id in kept]
