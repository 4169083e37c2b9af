"""Chats in JSON or JSON Lines: in OpenAI's style, or in one of the `dialects`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.transfer.importers import dialects
from textmemory.transfer.importers.conversations import Log, add_logs
from textmemory.transfer.importers.dates import Dates
from textmemory.transfer.importers.input_file import InputFile, check_count
from textmemory.transfer.importers.json_values import described, first_values, is_long_list, items, values
from textmemory.transfer.importers.plan import Plan


def read(source: InputFile, plan: Plan) -> None:
    if is_long_list(source) and any(map(dialects.is_an_export, first_values(source))):
        source.encoding = "utf-8"
        exported = (_exported(plan, f"Conversation {number}", each) for number, each in enumerate(items(source), 1))
        add_logs(plan, exported, Dates((), source.date_order))
        return
    logs = list(_logs(plan, source.text))
    check_count(sum(len(log.messages) for log in logs), "messages")
    add_logs(plan, logs, Dates((time for log in logs for time in log.times()), source.date_order))


def _logs(plan: Plan, text: str) -> Iterator[Log]:
    loose = Log("", {}, [])
    for line, value in values(text):
        if (chats := dialects.chat_store(value)) is not None:
            plan.format = "llamaindex"
            yield from (_log(plan, f"{line}, chat {checks.brief(chat['id'])}", chat) for chat in chats)
        elif dialects.is_an_export(value):
            yield _exported(plan, line, value)
        elif isinstance(value, list) and any(map(dialects.is_an_export, value)):
            yield from (_exported(plan, f"{line}, conversation {number}", each) for number, each in enumerate(value, 1))
        elif _is_conversation(value):
            yield _log(plan, line, value)
        elif isinstance(value, list):
            yield from (_log(plan, f"{line}, conversation {number}", each) for number, each in enumerate(value, 1))
        else:
            loose.messages.append((line, _message(plan, line, value)))
    yield loose


def _is_conversation(value: object) -> bool:
    if isinstance(value, list):
        return not any(isinstance(each, list) or _is_conversation(each) for each in value[:1])
    return isinstance(value, dict) and "messages" in value


def _exported(plan: Plan, where: str, value: Any) -> Log:
    """Nobody can be asked to mend another program's export, so a damaged chat is only reported."""
    title = (value.get("title") or value.get("name")) if isinstance(value, dict) else None
    where += f" ({checks.brief(title)})" if title and isinstance(title, str) else ""
    with plan.skipping_damage():
        return replace(_log(plan, where, value), is_exported=True)
    return Log(where, {}, [])


def _log(plan: Plan, where: str, value: Any) -> Log:
    fields = value if isinstance(value, dict) else {"messages": value}
    if dialect := dialects.of_conversation(fields):
        with dialects.translating(dialect, where):
            plan.format, fields = dialect, dialects.TRANSLATORS[dialect](fields)
    if not isinstance(messages := fields.get("messages"), list):
        raise InvalidInputError(f"{where} must have a list of messages, not {described(value)}.")
    labelled = ((f"{where}, message {number}", each) for number, each in enumerate(messages, 1))
    return Log(where, fields, [(at, _message(plan, at, each)) for at, each in labelled])


def _message(plan: Plan, where: str, value: object) -> dict[str, Any] | dialects.LeftOut:
    if isinstance(value, dialects.LeftOut):
        return value
    message = {key.strip().lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    if dialect := dialects.of_message(message):
        with dialects.translating(dialect, where):
            plan.format, message = dialect, dialects.TRANSLATORS[dialect](message)
    if not isinstance(message.get("role"), str):
        raise InvalidInputError(f"{where} must be a message with 'role' and 'content', not {described(value)}.")
    return {**message, "role": message["role"].strip().lower()}
