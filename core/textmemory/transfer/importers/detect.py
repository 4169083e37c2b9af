"""Which format a file is in."""

import re

from textmemory.errors import InvalidInputError
from textmemory.transfer.importers import mem0, table
from textmemory.transfer.importers.input_file import InputFile

_EXPORT = re.compile(r'\s*\{[^\n]*"format"\s*:\s*"textmemory"')
_JSON = re.compile(r"""\s*(\[\s*)*\{\s*["']""")


def detect(source: InputFile) -> str:
    suffix = source.path.suffix.lower()
    if source.is_folder or suffix in (".faiss", ".pkl"):
        return "faiss"
    if _EXPORT.match(head := source.head()) and '"messages"' not in head.lstrip().partition("\n")[0]:
        return "textmemory"
    if suffix in (".csv", ".tsv"):
        return "csv"
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(source.head()):
        return "mem0" if mem0.matches(source) else "chat"
    if source.text_column is not None or table.matches(source):
        return "csv"
    if suffix in ("", ".txt", ".text", ".md"):
        return "text"
    raise InvalidInputError('Its format is not known. Pass format="chat", "csv", "text" or "mem0".')
