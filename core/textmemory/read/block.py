"""Lines within a budget, and the text that they make."""

import math
from collections.abc import Hashable, Iterable, Sequence
from datetime import date, datetime
from itertools import groupby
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
        self._options, self._at, self._notice = options, at, notice
        self._count = options.count_tokens or estimate_tokens
        self.room = options.max_tokens - self._count(self._text([]))
        self._lines_left = math.inf if options.k is None else options.k  # standing lines do not count
        self._rows: dict[Hashable, _Row] = {}
        self._undo: list[dict[Hashable, _Row | None]] = []  # for each group, the rows as they were
        self._days: set[date] = set()
        self._said: set[Hashable] = set()
        self._left_out: dict[str, LeftOut] = {}

    @property
    def has_lines(self) -> bool:
        return bool(self._rows)

    def says(self, candidate: Candidate) -> bool:
        return candidate.wording in self._said

    def add(self, group: Sequence[Choice], *, keep_free: float = 0) -> bool:
        """Add what is new in a group, if all of that fits and leaves `keep_free` tokens. Return whether it did."""
        rows = self._changed_rows(group)
        previous = {key: self._rows.get(key) for key in rows}
        new_rows = len(rows.keys() - self._rows.keys())
        new_days = {row.line.record.local_at.date() for row in rows.values()} - self._days

        cost = sum(row.cost for row in rows.values()) - sum(row.cost for row in previous.values() if row)
        cost += sum(self._count(f" {day}") for day in new_days)
        if len(self._rows) <= 1 < len(self._rows) + new_rows:
            cost += self._count(IN_ORDER)
        lines = 0 if group[0].reason == "standing" else new_rows
        if rows and (self.room - cost < max(keep_free, 0) or lines > self._lines_left):
            self.leave_out(group[0].candidate.record, "budget")
            return False

        self._rows |= rows
        self._undo.append(previous)
        self._days |= new_days
        self._said |= {each.candidate.wording for each in group}
        self.room -= cost
        self._lines_left -= lines
        return True

    def _changed_rows(self, group: Sequence[Choice]) -> dict[Hashable, _Row]:
        unsaid = {each.candidate.wording: each for each in group if not self.says(each.candidate)}
        rows: dict[Hashable, _Row] = {}
        for candidate, reason in unsaid.values():
            parts, remarks = [candidate], remarks_on(candidate, self._at)
            source = candidate.turn if candidate.turn and candidate.span else candidate.record
            key = source.id, candidate.record.at, not_shared(remarks), reason == "standing"
            if old := rows.get(key) or self._rows.get(key):
                parts = sorted([*old.parts, candidate], key=lambda part: part.span or ())
                remarks = tuple(dict.fromkeys(each for part in parts for each in remarks_on(part, self._at)))
                reason = old.line.reason
            line = line_of(parts, reason, remarks)
            rows[key] = _Row(parts, line, self._count(f"{rendered(line, dated=False)}\n"))
        return rows

    def leave_out(self, record: Record, reason: LeftOutReason) -> None:
        self._left_out.setdefault(record.id, LeftOut(record, reason))

    def briefing(self) -> Briefing:
        """The finished block. A tokenizer may count it as more than its parts, and then the last groups are undone."""
        text = self._text(self._rows.values())
        while self._count(text) > self._options.max_tokens and self._undo:
            for key, row in self._undo.pop().items():
                self.leave_out(self._rows[key].line.record, "budget")
                if row:
                    self._rows[key] = row
                else:
                    del self._rows[key]
            text = self._text(self._rows.values())
        lines = [row.line for row in self._rows.values()]
        given = {line.record.id for line in lines} | {p.record.id for row in self._rows.values() for p in row.parts}
        missed = [each for id, each in self._left_out.items() if id not in given]
        has_content = lines or (self._notice and self._count(text) <= self._options.max_tokens)
        return Briefing(text if has_content else "", lines, missed[:_MOST_LEFT_OUT])

    def _text(self, rows: Iterable[_Row]) -> str:
        """The lines in order of time, in their frame. Only the first line of each day has the date."""
        lines = [row.line for row in sorted(rows, key=lambda row: row.time)]
        days = groupby(lines, key=lambda line: line.record.local_at.date())
        shown = [rendered(line, dated=index == 0) for _, of_a_day in days for index, line in enumerate(of_a_day)]
        opening = OPENING + IN_ORDER if len(lines) > 1 else OPENING
        today = f"Today is {WEEKDAYS[self._at.weekday()].title()} {self._at.date()}."
        return "\n".join(filter(None, [self._options.header, opening, today, *shown, CLOSING, self._notice]))
