"""From the conversations that a reader found to a checked plan. Every chat format takes this path."""

import json
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.text.cleaning import words_of
from textmemory.transfer.importers.dates import Dates
from textmemory.transfer.importers.dialects import ACCOUNT, LeftOut
from textmemory.transfer.importers.input_file import blaming
from textmemory.transfer.importers.json_values import as_name, first_of
from textmemory.transfer.importers.plan import Plan
from textmemory.write.messages import as_turns

_TIME = ("at", "timestamp", "created_at", "create_time", "created", "date", "time")
_SESSION = ("session", "session_id", "conversation_id", "thread_id")
_NOT_METADATA = {"messages", "metadata", "tools", "functions", "id", ACCOUNT, *_TIME, *_SESSION}
_LONGEST_VALUE = 2000  # characters of JSON


@dataclass
class Log:
    """A conversation's own keys, and its messages in OpenAI's style, each after its place in the file."""

    where: str
    fields: dict[str, Any]
    messages: list[tuple[str, dict[str, Any] | LeftOut]]
    is_exported: bool = False

    def kept(self) -> list[dict[str, Any]]:
        return [message for _, message in self.messages if isinstance(message, dict)]

    def times(self) -> list[object]:
        return [first_of(each, _TIME) for each in (self.fields, *self.kept())]


def add_logs(plan: Plan, logs: Iterable[Log], dates: Dates) -> None:
    """Add one user's chats. Several people's unnamed turns would count as one's, and replace each other's facts."""
    for log in logs:
        for message in log.kept():
            if message["role"] in ("user", "human") and not message.get("name"):
                user = first_of(message, ("user_id",)) or first_of(log.fields, ("user_id", ACCOUNT))
                plan.users.update([] if user is None else [str(user)])
        if len(plan.users) > 1:
            key = "account.uuid" if ACCOUNT in log.fields else "user_id"
            raise InvalidInputError(
                f"It has the chats of several users, {checks.brief(sorted(plan.users))}. Split it by {key}, and import "
                "each part into that user's collection. For a group chat, give each message a 'name'."
            )
        with plan.skipping_damage() if log.is_exported else nullcontext():
            _add(plan, log, dates)


def _add(plan: Plan, log: Log, dates: Dates) -> None:
    with blaming(log.where):
        session = as_name(first_of(log.fields, (*_SESSION, "id")), "The session")
        started = dates.as_written(first_of(log.fields, _TIME), "The time")
        metadata = _metadata(plan, log)
    sessions: dict[str | None, list[dict[str, Any]]] = {}
    for where, message in log.messages:
        if isinstance(message, LeftOut):
            plan.skip(message.reason, where)
            continue
        with blaming(where):
            name = as_name(first_of(message, _SESSION), "The session") or session
            at = dates.as_written(first_of(message, _TIME), "The time")
            turn = _turn(plan, where, {**message, "id": None, "at": None})
            if turn is not None:
                earlier = sessions.setdefault(name, [])
                # With no time of its own, a message is known by what led up to it, so a log that grew keeps its ids.
                before = earlier[-1] if earlier else {"id": None, "at": started}
                utc, start = (checks.optional(checks.moment, each, "The time") for each in (at, started))
                id = plan.derive_id(name, turn, utc or before["id"] or start)
                earlier.append({**turn, "id": id, "at": at or before["at"]})
    for name, messages in sessions.items():
        plan.add_conversation(name or f"import-{messages[0]['id']}", metadata, messages)


def _metadata(plan: Plan, log: Log) -> dict[str, Any]:
    """The conversation's other keys, but no copy of the chat: it would outlive any turn that is forgotten."""
    metadata = checks.metadata({key: each for key, each in log.fields.items() if key not in _NOT_METADATA}, "metadata")
    said = [json.dumps(text) for message in log.kept() if (text := words_of(message.get("content")))]
    for key, value in list(metadata.items()):
        is_nested = isinstance(value, list | dict)
        written = json.dumps(value) if is_nested else str(value)
        if len(written) > _LONGEST_VALUE or (is_nested and any(text in written for text in said)):
            plan.skip(f"the key {checks.brief(key)} may be a copy of the chat", log.where)
            del metadata[key]
    return metadata | checks.metadata(log.fields.get("metadata"), "metadata")


def _turn(plan: Plan, where: str, message: dict[str, Any]) -> dict[str, Any] | None:
    """The message as `observe` will read it, or None if it is not a turn."""
    try:
        turns, skipped = as_turns([message], session=None, at=None, metadata=None)
    except InvalidInputError as error:
        raise InvalidInputError(str(error).replace("Message 0", "The message", 1)) from None
    plan.skipped += [replace(each, text=where) for each in skipped]
    return next(({"role": turn.role, "name": turn.speaker, "content": turn.text} for turn in turns), None)
