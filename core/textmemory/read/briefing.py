"""What a model is told, with the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from textmemory.records import Record
from textmemory.support.display import html_table
from textmemory.text.secrets import masked

Reason = Literal["standing", "match", "update", "profile", "session", "agenda"]
LeftOutReason = Literal["budget", "irrelevant", "outdated", "seen", "pasted"]


@dataclass(frozen=True, slots=True)
class Line:
    record: Record
    text: str
    """The words that are quoted: all of the record's or a part, with any secret in a turn masked."""
    reason: Reason
    remarks: Sequence[str] = field(default=(), repr=False)
    """What is said of it in brackets, such as the question that it answers."""


@dataclass(frozen=True, slots=True)
class LeftOut:
    record: Record
    reason: LeftOutReason


@dataclass(frozen=True, slots=True)
class Briefing:
    text: str
    """What `context` returns."""
    lines: list[Line] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    """The nearest misses."""

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        cells = [_cells("given", line, line.text) for line in self.lines]
        cells += [_cells("left out", each, masked(each.record.text[:400])) for each in self.left_out]
        return html_table(cells) if cells else "<p>Nothing was recalled.</p>"


def _cells(fate: str, entry: Line | LeftOut, text: str) -> dict[str, object]:
    who = entry.record.speaker or entry.record.role
    return {"": fate, "why": entry.reason, "said": entry.record.local_at.date(), "from": who, "text": text}
