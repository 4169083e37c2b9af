"""Which format a file is in."""

import os
import re

from textmemory.errors import InvalidInputError
from textmemory.transfer.importers import mem0, table
from textmemory.transfer.importers.source import Source

_EXPORT = re.compile(r'\s*\{[^{\n]*"format"\s*:\s*"textmemory"')
_JSON = re.compile(r"""\s*(\[\s*)*\{\s*["']""")


def detect(source: Source) -> str:
    suffix = source.path.suffix.lower()
    if os.path.isdir(source.path) or suffix in (".faiss", ".pkl"):
        return "faiss"
    head = source.head()
    if _EXPORT.match(head):
        return "textmemory"
    if suffix in (".csv", ".tsv"):
        return "csv"
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(head):
        return "mem0" if mem0.matches(source) else "chat"
    if source.text_column is not None or table.matches(source):
        return "csv"
    if suffix in ("", ".txt", ".text", ".md"):
        return "text"
    raise InvalidInputError('Its format is not known. Pass format="chat", "csv", "text" or "mem0".')
