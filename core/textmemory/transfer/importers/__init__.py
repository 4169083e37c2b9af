"""Reading files that other programs, or people, wrote. A reader makes a checked `Plan`, and only then is it written."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile

from textmemory.embedding.records import Progress
from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.transfer import archive
from textmemory.transfer.importers import (
    chat,
    claude_code,
    dialects,
    langchain_faiss,
    lines,
    markdown,
    mcp_memory,
    mem0,
    table,
    whatsapp,
)
from textmemory.transfer.importers.dates import ORDERS
from textmemory.transfer.importers.detect import detect
from textmemory.transfer.importers.input_file import InputFile, blaming
from textmemory.transfer.importers.plan import Imported, Plan, Target, imported, write
from textmemory.transfer.importers.unpacking import parts

__all__ = ["FORMATS", "Imported", "Target", "import_file"]

_READERS: dict[str, Callable[[InputFile, Plan], None]] = {
    **dict.fromkeys(("chat", *dialects.TRANSLATORS), chat.read),
    "claude-code": claude_code.read,
    "whatsapp": whatsapp.read,
    "markdown": markdown.read,
    "csv": table.read,
    "text": lines.read,
    "mem0": mem0.read,
    "mcp-memory": mcp_memory.read,
    "faiss": langchain_faiss.read,
}
FORMATS = (*_READERS, "textmemory")


def import_file(
    target: Target,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    progress: Progress | None = None,
) -> Imported:
    """Import chats, notes, another tool's memories, a LangChain FAISS folder or an export.

    The whole file is checked before anything is written, and importing it again adds nothing.

    Args:
        format: One of `FORMATS`. By default the name and content decide.
        text_column: The CSV column that holds the notes.
        encoding: The file's encoding, which is otherwise detected.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2025.
        progress: Is called with the number of records done, and their total.
    """
    progress = checks.optional(checks.function, progress, "progress")
    format = None if format is None else checks.choice(format, "format", FORMATS)
    source = InputFile(
        checks.path(path, "path"),
        text_column=checks.optional(checks.name, text_column, "text_column"),
        encoding=checks.optional(checks.name, encoding, "encoding"),
        date_order=None if date_order is None else checks.choice(date_order, "date_order", ORDERS),
    )
    with SpooledTemporaryFile(8 << 20) as spool:
        with blaming(f"Nothing was imported from {str(source.path)!r}", joint=". "), ExitStack() as stack:
            files = [source] if format in ("faiss", "textmemory") else parts(source, stack)
            format = format or detect(files[0])
            if text_column is not None and format != "csv":
                raise InvalidInputError(f'text_column is for CSV, and this was read as {format}. Pass format="csv".')
            plan = Plan(format, progress or (lambda done, total: None), spool)
            while format != "textmemory" and files:
                file = files.pop(0)  # so that only one file's text is in RAM
                _READERS[format](file, plan)
                encoding = file.encoding
            if plan.first_damage and not plan.messages:
                raise InvalidInputError(plan.first_damage)
        if format != "textmemory":
            return write(target, plan, encoding)
    return imported(format, archive.load(target.scope, source.path, rename=not target.is_root, progress=progress))
