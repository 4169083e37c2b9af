"""Lines within a budget, and the text that they make."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

from textmemory.options import ContextOptions
from textmemory.read.briefing import Briefing, LeftOut, LeftOutReason, Line, Reason
from textmemory.read.candidates import Candidate
from textmemory.read.lines import line_of, not_shared, remarks_on, rendered
from textmemory.records import Record
from textmemory.text.date_words import WEEKDAYS
from textmemory.text.quoting import CLOSING, IN_ORDER, OPENING
from textmemory.text.tokens import estimate_tokens

_MOST_LEFT_OUT = 30


class Choice(NamedTuple):
    candidate: Candidate
    reason: Reason


class _Row(NamedTuple):
    """One line of the text. The sentences of one turn share it, if the same remarks hold for them."""

    parts: list[Candidate]
    line: Line
    cost: int

    @property
    def time(self) -> tuple[object, ...]:
        first = self.parts[0]
        return self.line.record.at, (first.turn or first.record).sequence, first.span or ()


class Block:
    """Takes whole groups while they fit. A group is a statement with the updates that it needs."""

    def __init__(self, options: ContextOptions, at: datetime, notice: str = "") -> None:
        self._count, self._most_tokens, self._at = options.count_tokens or estimate_tokens, options.max_tokens, at
        self._header, self._today = options.header, f"Today is {WEEKDAYS[at.weekday()].title()} {at.date()}."
        self._notice = notice
        self.room = options.max_tokens - self._count(self._text([]))
        self._lines_left = options.k
        self._rows: dict[Hashable, _Row] = {}
        self._undo: list[dict[Hashable, _Row | None]] = []  # for each group, the rows as they were
        self._days: set[object] = set()
        self._said: set[Hashable] = set()
        self._left_out: dict[str, LeftOut] = {}

    @property
    def has_lines(self) -> bool:
        return bool(self._rows)

    def says(self, candidate: Candidate) -> bool:
        return candidate.wording in self._said

    def add(self, group: Sequence[Choice], *, keep_free: float = 0) -> bool:
        """Add what is new, unless less than `keep_free` would be left."""
        rows: dict[Hashable, _Row] = {}
        for candidate, reason in {each.candidate.wording: each for each in group if not self.says(each[0])}.values():
            remarks = remarks_on(candidate, self._at)
            source = candidate.turn if candidate.turn and candidate.span else candidate.record
            key = source.id, candidate.record.at, not_shared(remarks), reason == "standing"
            old = rows.get(key) or self._rows.get(key)
            parts = sorted([*(old.parts if old else ()), candidate], key=lambda part: part.span or ())
            if old:
                remarks = tuple(dict.fromkeys(each for part in parts for each in remarks_on(part, self._at)))
            line = line_of(parts, old.line.reason if old else reason, remarks)
            rows[key] = _Row(parts, line, self._count(f"{rendered(line, dated=False)}\n"))
        days = {row.line.record.local_at.date() for row in rows.values()} - self._days
        before = {key: self._rows.get(key) for key in rows}
        cost = sum(row.cost for row in rows.values()) - sum(row.cost for row in before.values() if row)
        cost += sum(self._count(f" {day}") for day in days)
        cost += self._count(IN_ORDER) if len(self._rows) <= 1 < len(self._rows.keys() | rows) else 0
        counted = [*before.values()].count(None) * (group[0].reason != "standing" and self._lines_left is not None)
        if rows and (self.room - cost < max(keep_free, 0) or counted > (self._lines_left or 0)):
            self.leave_out(group[0].candidate.record, "budget")
            return False
        self._rows |= rows
        self._undo.append(before)
        self._days |= days
        self._said |= {each.candidate.wording for each in group}
        self.room -= cost
        self._lines_left = self._lines_left and self._lines_left - counted
        return True

    def leave_out(self, record: Record, reason: LeftOutReason) -> None:
        self._left_out.setdefault(record.id, LeftOut(record, reason))

    def briefing(self) -> Briefing:
        # A tokenizer may count the whole as more than its parts.
        while self._count(text := self._text(list(self._rows.values()))) > self._most_tokens and self._undo:
            for key, row in self._undo.pop().items():
                self.leave_out(self._rows[key].line.record, "budget")
                if row:
                    self._rows[key] = row
                else:
                    del self._rows[key]
        given = {each.id for row in self._rows.values() for each in (row.line.record, *(p.record for p in row.parts))}
        missed = [each for id, each in self._left_out.items() if id not in given]
        return Briefing(
            text if self._rows or (self._notice and self._count(text) <= self._most_tokens) else "",
            [row.line for row in self._rows.values()],
            missed[:_MOST_LEFT_OUT],
        )

    def _text(self, rows: Sequence[_Row]) -> str:
        lines = [row.line for row in sorted(rows, key=lambda row: row.time)]
        days = [None, *(line.record.local_at.date() for line in lines)]
        shown = (rendered(line, dated=days[index] != days[index + 1]) for index, line in enumerate(lines))
        opening = OPENING + IN_ORDER * (len(lines) > 1)
        return "\n".join(
            [*filter(None, [self._header]), opening, self._today, *shown, CLOSING, *filter(None, [self._notice])]
        )
