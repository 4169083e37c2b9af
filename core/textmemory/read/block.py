"""Lines within a budget, and the text that they make."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from unicodedata import normalize

from textmemory.options import ContextOptions
from textmemory.read.briefing import Briefing, Excuse, LeftOut, Line
from textmemory.records import Record
from textmemory.text.date_words import WEEKDAYS
from textmemory.text.quoting import CLOSING, OPENING, estimate_tokens, quoted

FIRST_CATEGORIES = ("health", "name")

_PLAIN_NAME = re.compile(r"[^\W_][\w .'@-]{0,39}")
_ROLES = re.compile(r"\b(?:system|developer|assistant|admin\w*|tool|user|note|fact|summary|document)\b")
_MOST_LEFT_OUT = 30
_SHORTEST_LINE = 14  # tokens


def rendered(line: Line) -> str:
    record = line.record
    who = record.speaker or record.role or record.origin
    is_plain = _PLAIN_NAME.fullmatch(who) and not _ROLES.search(normalize("NFKC", who).lower())
    if record.speaker and (record.role == "tool" or not is_plain):
        who = f"{record.role or record.origin} {quoted(who[:60])}"  # so that a name cannot pass for a role
    remarks = "".join(f" ({remark})" for remark in line.remarks)
    return f"- {record.local_at.date()} {who}{remarks}: {quoted(line.text)}"


class Block:
    """Takes whole groups of lines while they fit. A group is a statement with the updates that it needs."""

    def __init__(self, options: ContextOptions, today: date) -> None:
        self._count, self._most_tokens = options.count_tokens or estimate_tokens, options.max_tokens
        self._head = [
            *filter(None, [options.header]),
            OPENING,
            f"Today is {WEEKDAYS[today.weekday()].title()} {today}.",
        ]
        self.room = options.max_tokens - self._count(self._text([]))
        self._lines_left = options.k
        self._lines: dict[str, tuple[Line, str, int]] = {}  # by record id, with the text and its cost
        self._groups: list[list[str]] = []
        self._left_out: dict[str, LeftOut] = {}

    @property
    def is_full(self) -> bool:
        return self.room < _SHORTEST_LINE * (self._count is estimate_tokens) or self._lines_left == 0

    @property
    def has_lines(self) -> bool:
        return bool(self._lines)

    def has(self, record: Record) -> bool:
        return record.id in self._lines

    def add(self, group: Sequence[Line], *, keep_free: float = 0) -> bool:
        """Add what is new, unless less than `keep_free` would be left. A turn takes over from its facts."""
        new = {line.record.id: line for line in group if not self._says(line)}
        covered = [id for id, (old, *_) in self._lines.items() if any(_covers(line, old) for line in new.values())]
        texts = {id: rendered(line) for id, line in new.items()}
        costs = {id: self._count(f"{text}\n") for id, text in texts.items()}
        cost = sum(costs.values()) - sum(self._lines[id][2] for id in covered)
        counted = len(new) * (group[0].reason != "standing") if group and self._lines_left is not None else 0
        if new and (self.room - cost < keep_free or counted > (self._lines_left or 0)):
            self.leave_out(group[0].record, "budget")
            return False
        for id, line in new.items():
            stands = any(
                self._lines[old][0].reason == "standing" and _covers(line, self._lines[old][0]) for old in covered
            )
            self._lines[id] = replace(line, reason="standing") if stands else line, texts[id], costs[id]
        for id in set(covered) - new.keys():
            del self._lines[id]
        self._groups.append(list(new))
        self.room -= cost
        self._lines_left = self._lines_left and self._lines_left - counted
        return True

    def leave_out(self, record: Record, reason: Excuse) -> None:
        self._left_out.setdefault(record.id, LeftOut(record, reason))

    def briefing(self) -> Briefing:
        # A tokenizer may count the whole as more than its parts.
        while (
            self._groups and self._count(self._text([text for _, text, _ in self._lines.values()])) > self._most_tokens
        ):
            for id in self._lines.keys() & self._groups.pop():
                self.leave_out(self._lines.pop(id)[0].record, "budget")
        standing = sorted((each for each in self._lines.values() if each[0].reason == "standing"), key=_reading_order)
        shown = [*standing, *(each for each in self._lines.values() if each[0].reason != "standing")]
        missed = [
            each for each in self._left_out.values() if not self._says(Line(each.record, each.record.text, "match"))
        ]
        text = self._text([text for _, text, _ in shown]) if shown else ""
        return Briefing(text, [line for line, *_ in shown], missed[:_MOST_LEFT_OUT])

    def _says(self, line: Line) -> bool:
        return line.record.id in self._lines or any(_covers(old, line) for old, *_ in self._lines.values())

    def _text(self, lines: Sequence[str]) -> str:
        return "\n".join([*self._head, *lines, CLOSING])


def _covers(line: Line, other: Line) -> bool:
    """Whether a line says all that another does: as its turn, or as the same words from the same speaker."""
    if other.text not in line.text:
        return False
    return line.record.id in other.record.sources or (
        (line.text, line.remarks, line.record.speaker) == (other.text, other.remarks, other.record.speaker)
        and (line.record.origin != "turn" or line.record.at.date() == other.record.at.date())
    )


def _reading_order(shown: tuple[Line, str, int]) -> tuple[object, ...]:
    """Of two standing facts from one day, the later must read as the last word."""
    record = shown[0].record
    return record.origin != "turn" and record.category not in FIRST_CATEGORIES, record.at, record.sequence
