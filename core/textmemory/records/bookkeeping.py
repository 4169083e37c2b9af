"""What the core notes on a fact or a note. It is stored in `Record.extra`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from textmemory.records import Record
from textmemory.records.origins import Can, can

RESERVED = "textmemory."
"""What the core's keys start with, apart from those of format 1."""
ZONE = f"{RESERVED}zone"
"""The key for the name of a turn's time zone, by which its facts are dated."""
FORMERLY = f"{RESERVED}formerly"
"""The key for a checksum of the text that a turn had before `update` changed it."""
_OWN_EXPIRY = f"{RESERVED}expires_at"
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_OLDER_KEYS = {"quote": "quote", "merged": "merged", "occurrences": f"{RESERVED}sayings"}


class Occurrence(NamedTuple):
    """One time that a fact was said. It outlives the turn."""

    turn: str | None
    at: datetime
    session: str | None


class Bookkeeping(NamedTuple):
    quote: bool = False
    """The fact is in its turn's own words."""
    merged: bool = False
    """It gave way to a record that says the same, rather than to a change."""
    corrected: bool = False
    """`update` has changed its text, so its turns no longer say it."""
    occurrences: Sequence[tuple[str | None, datetime, str | None]] = ()
    """The fields of each `Occurrence`, as stored, since there may be thousands. Only kept once there have been two."""
    updated_by: tuple[str, ...] = ()
    """The later facts that probably change it."""
    statement: str | None = None
    """Shared by the facts that say the same under different metadata."""
    asked_in: str | None = None
    """For a short answer, the turn whose question it has as its description."""
    by_llm: bool = False
    """An LLM extracted it."""
    pinned: bool = False
    """`update` gave it high importance, so it stands whatever its category."""


def key_of(field: str) -> str:
    return _OLDER_KEYS.get(field, RESERVED + field)


_FIELDS = {key_of(field): field for field in Bookkeeping._fields}


def is_quote(record: Record) -> bool:
    return record.origin == "fact" and "quote" in record.extra


def is_verbatim(fact: Record) -> bool:
    """Whether it has its turn's own words, as a statement or as a short answer."""
    return is_quote(fact) or bool(question_of(fact))


def is_corrected(record: Record) -> bool:
    """Whether `update` has changed the text of a turn or a fact."""
    return key_of("corrected") in record.extra


def updates_of(record: Record) -> tuple[str, ...]:
    ids = record.extra.get(key_of("updated_by"))
    return tuple(ids) if ids and can(record, Can.RECONCILE) else ()


def text_of(fact: Record) -> str:
    """A short answer is read with its question."""
    return f"{question} {fact.text}" if (question := question_of(fact)) else fact.text


def question_of(fact: Record) -> str | None:
    return fact.description if fact.origin == "fact" and fact.embedded else None


def bookkeeping(record: Record) -> Bookkeeping:
    if not record.extra or not can(record, Can.RECONCILE):
        return Bookkeeping()
    stored: dict[str, Any] = {field: record.extra[key] for key, field in _FIELDS.items() if key in record.extra}
    stored["quote"] = is_quote(record)  # on a note, this key may be the caller's own
    stored["updated_by"] = tuple(stored.get("updated_by", ()))
    return Bookkeeping(**stored)


def changed(record: Record, **fields: Any) -> Record:
    """A copy with other values for some of the record's fields, or of its bookkeeping's."""
    extra = dict(fields.pop("extra", record.extra))
    for field in fields.keys() & Bookkeeping._fields:
        extra.pop(key_of(field), None)
        if value := fields.pop(field):
            extra[key_of(field)] = _as_json(value)
    return record.model_copy(update={**fields, "extra": extra})


def state_of(record: Record) -> str:
    """Why a record is not current, or nothing."""
    if record.hidden_at:
        return "hidden"
    if record.replaced_by:
        return "replaced"
    return "expired" if record.expires_at and record.expires_at <= datetime.now(UTC) else ""


def hidden(record: Record, at: datetime) -> Record:
    """A copy that is hidden from that time, and expired by any clock. Its own expiry is put aside for `unhidden`."""
    own = {_OWN_EXPIRY: record.expires_at} if record.expires_at else {}
    fields = {"hidden_at": at, "expires_at": _LONG_AGO, "extra": record.extra | own}
    return record if record.hidden_at else record.model_copy(update=fields)


def unhidden(record: Record) -> Record:
    extra = dict(record.extra)
    return record.model_copy(update={"hidden_at": None, "expires_at": extra.pop(_OWN_EXPIRY, None), "extra": extra})


def _as_json(value: Any) -> Any:
    return [_as_json(item) for item in value] if isinstance(value, tuple | list) else value
