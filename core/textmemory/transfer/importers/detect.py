"""Which format a file is in."""

import re
from collections.abc import Iterator

from textmemory.errors import InvalidInputError
from textmemory.transfer.importers import claude_code, mcp_memory, table, whatsapp
from textmemory.transfer.importers.input_file import InputFile
from textmemory.transfer.importers.json_values import first_values

_EXPORT = re.compile(r'\s*\{(?![^\n]*"messages")[^\n]*"format"\s*:\s*"textmemory"')
_JSON = re.compile(r"""\s*(\[\s*)*\{\s*["']""")
# The keys by which a format is known: of its first value, or of that value's first message.
_NOT_READ = {
    "Slack": [{"ts", "text"}, {"team_id", "real_name"}],
    "Telegram": [{"date_unixtime"}, {"text_entities"}, {"from_id", "text"}, {"about", "chats"}],
    "Discord": [{"guild", "channel"}, {"ID", "Timestamp", "Contents"}],
    "Messenger or Instagram": [{"sender_name", "timestamp_ms"}],
    "Google Takeout": [{"header", "products", "time"}],
    "Letta": [{"agents", "blocks"}, {"agent_type", "core_memory"}],
}


def detect(source: InputFile) -> str:
    suffix = source.suffix
    if source.is_folder or suffix in (".faiss", ".pkl"):
        return "faiss"
    if suffix == ".af":
        raise not_read("Letta")
    # Its ASCII alone, so that a file too large for RAM is not read to be known.
    if _EXPORT.match(head := source.start.replace(b"\0", b"").decode("ascii", "ignore")):
        return "textmemory"
    if suffix in (".csv", ".tsv"):
        return "csv"
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(head):
        return _of_json(first_values(source))
    if whatsapp.matches(source):
        return "whatsapp"
    if source.text_column is not None or table.matches(source):
        return "csv"
    if suffix in (".md", ".markdown"):
        return "markdown"
    if suffix in ("", ".txt", ".text") and not source.member:
        return "text"
    raise InvalidInputError('Its format is not known. Pass format="chat", "csv", "text", "markdown" or "mem0".')


def _of_json(values: Iterator[object]) -> str:
    if not isinstance(first := next(values, None), dict):
        return "chat"
    messages = first["messages"] if isinstance(first.get("messages"), list) else []
    for keys in (set(each) for each in (first, *messages[:1]) if isinstance(each, dict) and "role" not in each):
        for name, signs in _NOT_READ.items():
            if any(sign <= keys for sign in signs):
                raise not_read(name)
    if first.keys() >= {"data_files", "total_files"}:
        raise InvalidInputError(
            "It lists the files of a Claude export. Download its conversations zip, and import that."
        )
    if mcp_memory.matches(first):
        return "mcp-memory"
    if claude_code.matches(first) or ("type" in first and any(map(claude_code.matches, values))):
        return "claude-code"
    return "mem0" if first.keys() & {"results", "memory"} and "messages" not in first else "chat"


def not_read(name: str) -> InvalidInputError:
    return InvalidInputError(
        f"It is an export from {name}, which textmemory does not read. Write its messages as JSON Lines, each like "
        '{"role": "user", "name": "Ann", "content": "Hello", "at": "2025-03-14T09:30"}, and import that.'
    )
