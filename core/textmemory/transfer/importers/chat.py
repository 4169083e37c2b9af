"""Chat logs in OpenAI's style, as JSON or JSON Lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Skipped
from textmemory.support import checks
from textmemory.transfer.importers.dates import Dates
from textmemory.transfer.importers.input_file import InputFile, blaming, check_count
from textmemory.transfer.importers.json_values import as_name, first_of, values
from textmemory.transfer.importers.plan import Conversation, Plan
from textmemory.write.messages import as_turns

_TIME = ("at", "timestamp", "created_at", "create_time", "created", "date", "time")
_SESSION = ("session", "session_id", "conversation_id", "thread_id")
_NOT_METADATA = {"messages", "metadata", "tools", "functions", *_TIME, *_SESSION}


@dataclass
class _Log:
    """A conversation as the file has it: its own keys, and its messages with their places."""

    where: str
    fields: dict[str, Any]
    messages: list[tuple[str, Any]]


def read(source: InputFile) -> Plan:
    logs = list(_logs(source.text))
    check_count(sum(len(log.messages) for log in logs), "messages")
    _check_one_user(logs)
    dicts = [each for log in logs for each in (log.fields, *(message for _, message in log.messages))]
    dates = Dates((first_of(each, _TIME) for each in dicts), source.date_order)
    plan = Plan()
    for log in logs:
        _add(plan, log, dates)
    return plan


def _logs(text: str) -> Iterator[_Log]:
    loose = _Log("", {}, [])
    for line, value in values(text):
        if _is_conversation(value):
            yield _log(line, value)
        elif isinstance(value, list):
            yield from (_log(f"{line}, conversation {number}", each) for number, each in enumerate(value, 1))
        else:
            loose.messages.append((line, _message(line, value)))
    yield loose


def _is_conversation(value: object) -> bool:
    if isinstance(value, list):
        return not any(isinstance(each, list) or _has_messages(each) for each in value[:1])
    return _has_messages(value)


def _has_messages(value: object) -> bool:
    return isinstance(value, dict) and "messages" in value


def _log(where: str, value: Any) -> _Log:
    fields = value if isinstance(value, dict) else {"messages": value}
    if not isinstance(fields.get("messages"), list):
        raise InvalidInputError(f"{where} must have a list of messages, not {checks.brief(value)}.")
    labels = (f"{where}, message {number}" for number in range(1, len(fields["messages"]) + 1))
    return _Log(where, fields, [(at, _message(at, each)) for at, each in zip(labels, fields["messages"], strict=True)])


def _message(where: str, value: object) -> dict[str, Any]:
    message = {key.strip().lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    if not isinstance(message.get("role"), str):
        raise InvalidInputError(f"{where} must be a message with 'role' and 'content', not {checks.brief(value)}.")
    return {**message, "role": message["role"].strip().lower()}


def _check_one_user(logs: list[_Log]) -> None:
    """Several people's unnamed turns would count as one person's, and replace each other's facts."""
    users = {
        str(user)
        for log in logs
        for _, message in log.messages
        if message["role"] in ("user", "human") and not message.get("name")
        if (user := first_of(message, ("user_id",)) or first_of(log.fields, ("user_id",))) is not None
    }
    if len(users) > 1:
        raise InvalidInputError(
            f"It has the chats of several users, {checks.brief(sorted(users))}. Split it by user_id, and import each "
            "part into that user's collection. For a group chat, give each message a 'name'."
        )


def _add(plan: Plan, log: _Log, dates: Dates) -> None:
    with blaming(log.where):
        session = as_name(first_of(log.fields, (*_SESSION, "id")), "The session")
        started = dates.read(first_of(log.fields, _TIME), "The time")
        others = {key: value for key, value in log.fields.items() if key not in _NOT_METADATA and key != "id"}
        metadata = checks.metadata({**others, **checks.metadata(log.fields.get("metadata"), "metadata")}, "metadata")
    sessions: dict[str | None, list[dict[str, Any]]] = {}
    for where, message in log.messages:
        with blaming(where):
            name = as_name(first_of(message, _SESSION), "The session") or session
            at = dates.read(first_of(message, _TIME), "The time")
            turn = _turn(plan, where, {**message, "id": None, "at": None})
            if turn is not None:
                earlier = sessions.setdefault(name, [])
                # With no time of its own, a message is known by what led up to it, so a log that grew keeps its ids.
                before = earlier[-1] if earlier else {"id": None, "at": started}
                id = plan.derive_id(name, turn, at or before["id"] or started)
                earlier.append({**turn, "id": id, "at": at or before["at"]})
    plan.conversations += [
        Conversation(name or f"import-{messages[0]['id']}", metadata, messages) for name, messages in sessions.items()
    ]


def _turn(plan: Plan, where: str, message: dict[str, Any]) -> dict[str, Any] | None:
    """The message as `observe` will read it, or None if it is not a turn."""
    try:
        turns, skipped = as_turns([message], session=None, at=None, metadata=None)
    except InvalidInputError as error:
        raise InvalidInputError(str(error).replace("Message 0", "The message", 1)) from None
    plan.skipped += [Skipped(each.reason, where) for each in skipped]
    return next(({"role": turn.role, "name": turn.speaker, "content": turn.text} for turn in turns), None)
