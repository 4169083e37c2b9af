"""Chat messages as turns."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, tzinfo
from typing import Any, Protocol, TypeAlias
from zoneinfo import ZoneInfo

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Skipped
from textmemory.options import KeptTools, tool_texts
from textmemory.records import Record, new_id
from textmemory.records.bookkeeping import ZONE
from textmemory.scope import now
from textmemory.support import checks, limits
from textmemory.text.cleaning import is_text_part, real_role, spoken, storable, texts_of, words_of
from textmemory.write.fields import said_at


class FrameworkMessage(Protocol):
    """LangChain's or LlamaIndex's."""

    @property
    def content(self) -> Any: ...


Message: TypeAlias = Mapping[str, Any] | FrameworkMessage

_SPEAKING = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot"), "assistant"),
}
_RESULTS = ("tool", "function")
_SILENT = ("system", "developer", *_RESULTS)
_LATEST = 6  # the messages of a history that tell what a query means


def as_turns(
    messages: Iterable[Message],
    *,
    session: str | None,
    at: datetime | str | None,
    metadata: object,
    zone: tzinfo | None = None,
    tools: KeptTools = (),
) -> tuple[list[Record], list[Skipped]]:
    """The turns among the messages, and what was left out and why."""
    time, kept_tools = now(), tool_texts(tools)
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
    for what, role, message in _parsed(messages, "messages", "Message"):
        id = checks.optional(checks.name, message.get("id"), f"{what}'s id")
        name = message.get("name") or None
        if role in _SILENT and not (role in _RESULTS and isinstance(name, str) and name in kept_tools):
            skipped.append(Skipped(f"{role} message", "", id))
            continue
        role, whole = _SPEAKING.get(role, "tool"), _whole_text(message, what)
        if role == "tool":
            made = kept_tools[str(name)](whole)
            whole = checks.optional(checks.string, made, f"The text for the tool {name!r}") or ""
            text = storable(spoken(whole, role), limits.TOOL_RESULT_CHARS)
        else:
            text = spoken(whole, role)
        if not text.strip():
            skipped.append(Skipped("no text", "", id))
            continue
        if text != whole:
            skipped.append(Skipped("part of the message is reasoning, data or a program's output", "", id))
        speaker = checks.optional(checks.name, name, f"{what}'s name")
        when = said if message.get("at") is None else checks.local_moment(message["at"], f"{what}'s at", zone)
        fields = said_at(when)
        fields["extra"] = {ZONE: when.tzinfo.key} if isinstance(when.tzinfo, ZoneInfo) and when.tzinfo.key else {}
        turns.append(Record(id=id or new_id(), text=text, role=role, speaker=speaker, **fields, **shared))
    return turns, skipped


def read_history(recent: Iterable[Message], seen: Iterable[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The role and text of a chat's last turns, and the texts of all of it. No text in it is refused."""
    texts = checks.many(seen, "seen")
    if stray := [text for text in texts if not isinstance(text, str)]:
        raise InvalidInputError(f"seen must be a list of strings, and has a {type(stray[0]).__name__}.")
    turns = []
    for what, role, message in _parsed(recent, "recent", "Recent message"):
        if role in _SPEAKING and (text := words_of(_content(message, what))).strip():
            turns.append((_SPEAKING[role], text))
    latest = [(role, spoken(storable(text), role)) for role, text in turns[-_LATEST:]]
    texts += [text for _, text in turns[:-_LATEST]]
    texts += [spoken(text, "assistant") for text in texts if "</" in text]
    return latest, [*texts, *(text for _, text in latest)]


def _parsed(messages: Iterable[Message], argument: str, noun: str) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
    """For each message, or for a single one: what errors call it, its role, and its fields."""
    is_single = isinstance(messages, Mapping) or hasattr(messages, "content")
    for index, given in enumerate([messages] if is_single else checks.many(messages, argument)):
        what = f"{noun} {index}"
        message = _as_dict(given, what)
        role = checks.choice(message["role"], f"{what}'s role", (*_SPEAKING, *_SILENT))
        yield what, real_role(role, message.get("content")), message


def _as_dict(message: Any, what: str) -> Mapping[str, Any]:
    if isinstance(message, Mapping) and "role" in message:
        return message
    role = getattr(message, "role", None) or getattr(message, "type", None)
    if not isinstance(role, str) or not hasattr(message, "content"):
        raise InvalidInputError(f"{what} must be a dict with 'role' and 'content', not {checks.brief(message)}.")
    more = getattr(message, "additional_kwargs", {})
    role = str.__str__(role).removesuffix("MessageChunk").lower()
    return {
        # LangChain's middleware marks the summaries that it writes in the user's role, and LlamaIndex's agents repeat
        # a tool's output in their own.
        "role": "system" if "lc_source" in more else "tool" if "tool_call_id" in more else role,
        "content": message.content,
        "name": getattr(message, "name", None) or more.get("name"),
        "id": getattr(message, "id", None),
    }


def _whole_text(message: Mapping[str, Any], what: str) -> str:
    texts = texts_of(_content(message, what))
    if len(texts) > 1 and sum(map(len, texts)) > limits.TEXT_CHARS:
        raise InvalidInputError(f"{what}'s parts are over the limit of {limits.TEXT_CHARS:,} characters.")
    return checks.string("\n".join(texts), f"{what}'s content")


def _content(message: Mapping[str, Any], what: str) -> object:
    if "content" not in message and (stray := message.keys() & {"text", "message", "body", "parts", "blocks"}):
        raise InvalidInputError(f"{what} has {stray.pop()!r}, but its words belong under 'content'.")
    content = message.get("content")
    if not (content is None or isinstance(content, str | list | tuple)):
        raise InvalidInputError(f"{what}'s content must be a string, not {type(content).__name__}.")
    for part in content if isinstance(content, list | tuple) else ():
        if not isinstance(part, str | Mapping):
            raise InvalidInputError(f"{what} has a part that is neither a string nor a dict: {checks.brief(part)}.")
        if isinstance(part, Mapping) and is_text_part(part) and not isinstance(part.get("text") or "", str):
            raise InvalidInputError(f"{what}'s text must be a string, not {type(part['text']).__name__}.")
    return content
