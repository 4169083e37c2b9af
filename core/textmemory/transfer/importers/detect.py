"""Which format a file is in, and which files in a zip or a folder hold the chats."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from textmemory.errors import InvalidInputError
from textmemory.transfer.importers import table, whatsapp
from textmemory.transfer.importers.input_file import STREAMED_BYTES, InputFile, check_size
from textmemory.transfer.importers.json_values import first_value

_EXPORT = re.compile(r'\s*\{[^\n]*"format"\s*:\s*"textmemory"')
_JSON = re.compile(r"""\s*(\[\s*)*\{\s*["']""")
_CHATS = re.compile(r"conversations(?:-\d+)?\.json|_chat\.txt|[^.].*WhatsApp.*\.txt|WhatsApp.*\.txt")
# The keys by which a format is known: of its first value, or of that value's first message.
_NOT_READ = {
    "Slack": [{"ts", "text"}, {"team_id", "real_name"}],
    "Telegram": [{"date_unixtime"}, {"text_entities"}, {"from_id", "text"}, {"about", "chats"}],
    "Discord": [{"guild", "channel"}, {"ID", "Timestamp", "Contents"}],
    "Messenger or Instagram": [{"sender_name", "timestamp_ms"}],
    "Google Takeout": [{"header", "products", "time"}],
}


def parts(source: InputFile) -> list[InputFile]:
    """The files to read: the source itself or, of a data export, those with its conversations."""
    if source.is_folder:
        found = sorted(path for path in source.path.glob("*.*") if _CHATS.fullmatch(path.name))
        return [replace(source, path=path) for path in found] or [source]
    if source.suffix != ".zip":
        return [source]
    sizes = source.sizes_in_zip()
    names = {name: PurePosixPath(name).name for name in sorted(sizes)}
    if members := [name for name, last in names.items() if _CHATS.fullmatch(last)]:
        check_size(f"{source.path.name}, unpacked,", sum(sizes[name] for name in members), STREAMED_BYTES)
        return [replace(source, member=name) for name in members]
    if {"channels.json", "users.json"} <= set(names.values()):
        raise _not_read("Slack")
    raise InvalidInputError(
        "The zip has no conversations.json, as ChatGPT's and Claude's have, and no WhatsApp chat. "
        "Unpack it, and import the file that you want."
    )


def detect(source: InputFile) -> str:
    suffix = source.suffix
    if source.is_folder or suffix in (".faiss", ".pkl"):
        return "faiss"
    if _EXPORT.match(head := source.head()) and '"messages"' not in head.lstrip().partition("\n")[0]:
        return "textmemory"
    if suffix in (".csv", ".tsv"):
        return "csv"
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(head):
        return _of_json(first_value(source))
    if whatsapp.matches(source):
        return "whatsapp"
    if source.text_column is not None or table.matches(source):
        return "csv"
    if suffix in (".md", ".markdown"):
        return "markdown"
    if suffix in ("", ".txt", ".text") and not source.member:
        return "text"
    raise InvalidInputError('Its format is not known. Pass format="chat", "csv", "text", "markdown" or "mem0".')


def _of_json(first: object) -> str:
    if not isinstance(first, dict):
        return "chat"
    messages = first["messages"] if isinstance(first.get("messages"), list) else []
    for keys in (set(each) for each in (first, *messages[:1]) if isinstance(each, dict) and "role" not in each):
        for name, signs in _NOT_READ.items():
            if any(sign <= keys for sign in signs):
                raise _not_read(name)
    return "mem0" if first.keys() & {"results", "memory"} and "messages" not in first else "chat"


def _not_read(name: str) -> InvalidInputError:
    return InvalidInputError(
        f"It is an export from {name}, which textmemory does not read. Write its messages as JSON Lines, each like "
        '{"role": "user", "name": "Ann", "content": "Hello", "at": "2025-03-14T09:30"}, and import that.'
    )
