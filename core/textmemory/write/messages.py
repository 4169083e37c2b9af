"""Chat messages as turns."""

from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from typing import Any, TypeAlias

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Skipped
from textmemory.records import Record, new_id
from textmemory.scope import now
from textmemory.support import checks, limits
from textmemory.write.fields import said_at

Message: TypeAlias = Mapping[str, Any]

_SPEAKING = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}
_SILENT = ("system", "developer", "tool", "function")


def as_turns(
    messages: Iterable[Mapping[str, Any]],
    *,
    session: str | None,
    at: datetime | str | None,
    metadata: object,
    zone: tzinfo | None = None,
) -> tuple[list[Record], list[Skipped]]:
    """The user and assistant turns among the messages, and why each other message is not one."""
    time = now()
    shared: dict[str, Any] = {
        "origin": "turn",
        "kind": "episodic",
        "session": checks.optional(checks.name, session, "session"),
        "metadata": checks.metadata(metadata, "metadata"),
        "created_at": time,
        "updated_at": time,
    }
    said = checks.local_moment(time if at is None else at, "at", zone)
    turns, skipped = [], []
    for index, message in enumerate(checks.many([messages] if isinstance(messages, Mapping) else messages, "messages")):
        what = f"Message {index}"
        if not isinstance(message, Mapping) or "role" not in message:
            raise InvalidInputError(f"{what} must be a dict with 'role' and 'content', not {checks.brief(message)}.")
        role = checks.choice(message["role"], f"{what}'s role", (*_SPEAKING, *_SILENT))
        id = checks.optional(checks.name, message.get("id"), f"{what}'s id")
        if role in _SILENT:
            skipped.append(Skipped(f"{role} message", "", id))
        elif not (text := _text(message, what)).strip():
            skipped.append(Skipped("no text", "", id))
        else:
            speaker = checks.optional(checks.name, message.get("name") or None, f"{what}'s name")
            when = said if message.get("at") is None else checks.local_moment(message["at"], f"{what}'s at", zone)
            turns.append(
                Record(id=id or new_id(), text=text, role=_SPEAKING[role], speaker=speaker, **said_at(when), **shared)
            )
    return turns, skipped


def read_history(recent: Iterable[Message], seen: Iterable[str]) -> tuple[list[Record], list[str]]:
    """The last turns of a chat, and the texts of all of it."""
    texts = checks.many(seen, "seen")
    if stray := [text for text in texts if not isinstance(text, str)]:
        raise InvalidInputError(f"seen must be a list of strings, and has a {type(stray[0]).__name__}.")
    turns, _ = as_turns(checks.many(recent, "recent"), session=None, at=None, metadata=None)
    return turns[-6:], [*texts, *(turn.text for turn in turns)]


def _text(message: Mapping[str, Any], what: str) -> str:
    """A message's words, without its images, tool calls or reasoning."""
    if "content" not in message and (stray := message.keys() & {"text", "message", "body", "parts"}):
        raise InvalidInputError(f"{what} has {stray.pop()!r}, but its words belong under 'content'.")
    content = message.get("content")
    if isinstance(content, list | tuple):
        texts = [checks.string(text, what) for part in content if (text := _part(part, what))]
        if sum(map(len, texts)) > limits.TEXT_CHARS:
            raise InvalidInputError(f"{what}'s parts are over the limit of {limits.TEXT_CHARS:,} characters.")
        content = "\n".join(texts)
    return "" if content is None else checks.string(content, f"{what}'s content")


def _part(part: object, what: str) -> object:
    if isinstance(part, str):
        return part
    if not isinstance(part, Mapping):
        raise InvalidInputError(f"{what} has a part that is neither a string nor a dict: {checks.brief(part)}.")
    return part.get("text") if part.get("type", "text") in ("text", "input_text", "output_text") else None
