"""Writing memories as a block of text that fits a budget."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping
from textmemory.text.quoting import CLOSING, OPENING, quoted

FIRST_CATEGORIES = ("health", "name")

_PLAIN_NAME = re.compile(r"\w[\w .'@-]{0,39}")


class Memory(NamedTuple):
    """What one line says."""

    record: Record
    text: str
    question: str | None = None
    """What it is an answer to."""
    outdated: bool = False


def line(memory: Memory) -> str:
    record = memory.record
    who = record.speaker or record.role or record.origin
    answering = f" (asked {quoted(memory.question)})" if memory.question else ""
    outdated = " (outdated, since changed)" if memory.outdated else ""
    outdated += " (corrected afterwards, not their words)" * bookkeeping(record).corrected
    name = who if _PLAIN_NAME.fullmatch(who) else quoted(who[:60])
    return f"- {record.at.date()} {name}{answering}{outdated}: {quoted(memory.text)}"


def pack(
    standing: Sequence[Memory], relevant: Sequence[Memory], *, header: str, max_tokens: int, count: Callable[[str], int]
) -> str:
    """Take whole lines in order while they fit. Standing ones leave half the budget to the rest."""

    def block(lines: Sequence[str]) -> str:
        return "\n".join([*filter(None, [header]), OPENING, *lines, CLOSING])

    frame = count(block([]))
    lines: dict[str, int] = {}
    for memories, limit in ((standing, min(max_tokens // 2, max_tokens - frame)), (relevant, max_tokens - frame)):
        used = sum(lines.values())
        for text in map(line, memories):
            if text not in lines and used + (cost := count(f"{text}\n")) <= limit:
                lines[text] = cost
                used += cost
    # A tokenizer may count the whole as more than its parts.
    while lines and count(block(list(lines))) > max_tokens:
        lines.popitem()
    # Of two standing facts from one day, the later must read as the last word.
    in_order = sorted(standing, key=lambda memory: _reading_order(memory.record))
    shown = dict.fromkeys([*(text for text in map(line, in_order) if text in lines), *lines])
    return block(list(shown)) if shown else ""


def _reading_order(record: Record) -> tuple[bool, datetime, int]:
    return record.category not in FIRST_CATEGORIES, record.at, record.sequence
