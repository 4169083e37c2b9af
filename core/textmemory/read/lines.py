"""How a line reads, so that it does not mislead: whose words it has, what they answer, and whether they still hold."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from unicodedata import normalize

from textmemory.language.recurrence import recurrence
from textmemory.read.agenda import next_time
from textmemory.read.briefing import Line, Reason
from textmemory.read.candidates import Candidate
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, is_verbatim
from textmemory.text.quoting import on_one_line, quoted
from textmemory.text.secrets import masked
from textmemory.text.terms import terms

_PLAIN_NAME = re.compile(r"[^\W_][\w .'@-]{0,39}")
_ROLES = re.compile(r"\b(?:system|developer|assistant|admin\w*|tool|user|note|fact|inferred|summary|document)\b")
_SHORT_GAP = 8  # characters between two parts that are kept, or twice as many if all are small words: "its over"
_ONE_OFF = ("plan", "event", "people", "health", "commitment", None)  # in the others, a date may be a beginning


def line_of(parts: Sequence[Candidate], reason: Reason, remarks: tuple[str, ...]) -> Line:
    """The line for one candidate, or for several parts of a turn, with an ellipsis where much lies between them."""
    first, text = parts[0], parts[0].text
    source = first.turn or first.record
    for one, other in pairwise(parts):
        gap = None
        if one.span and other.span and one.span[1] <= other.span[0]:
            gap = source.text[one.span[1] : other.span[0]]
        is_next = gap is not None and len(gap) <= (_SHORT_GAP if terms(gap) else 2 * _SHORT_GAP)
        text += f"{gap if is_next else ' … '}{other.text}"
    return Line(first.record if len(parts) == 1 else source, on_one_line(text), reason, remarks)


def remarks_on(candidate: Candidate, at: datetime) -> tuple[str, ...]:
    """What goes in brackets before a candidate's words."""
    record, question = candidate.record, candidate.question
    asked = [f"{'asked' if question[-1] in '?？' else 'after'} {quoted(masked(question))}"] if question else []
    warnings = {
        "their wish": record.origin == "fact" and record.category == "instruction",
        "outdated, since changed": candidate.outdated,
        "corrected afterwards, not their words": bookkeeping(record).corrected,
        "may quote or play someone else": candidate.is_borrowed,
    }
    timing = [] if candidate.outdated else _timing(record, at)
    return (*asked, *(warning for warning, applies in warnings.items() if applies), *timing)


def not_shared(remarks: tuple[str, ...]) -> tuple[str, ...]:
    """The remarks that would mislead about the rest of a turn, which therefore gets a line of its own."""
    return tuple(remark for remark in remarks if not remark.startswith(("for ", "may quote")))


def rendered(line: Line, *, dated: bool) -> str:
    day = f" {line.record.local_at.date()}" if dated else ""
    return f"-{day} {_who(line.record)}{''.join(f' ({remark})' for remark in line.remarks)}: {quoted(line.text)}"


def _who(record: Record) -> str:
    """A fact in other words than the speaker's is "inferred"."""
    who = record.speaker or record.role or record.origin
    is_plain = _PLAIN_NAME.fullmatch(who) and not _ROLES.search(normalize("NFKC", who).lower())
    if record.speaker and (record.role == "tool" or not is_plain):
        who = f"{record.role or record.origin} {quoted(who[:60])}"  # so that a name cannot pass for a role
    if record.origin == "fact" and not (is_verbatim(record) or bookkeeping(record).corrected):
        return f"inferred of {who}" if record.speaker or record.role == "assistant" else "inferred"
    return who


def _timing(record: Record, at: datetime) -> list[str]:
    """When a plan is for, as its own words may count from the day when it was told."""
    if record.origin in ("fact", "note") and recurrence(record):
        start = next_time(record, at, at.tzinfo).happens_at
        return [f"next on {start.date()}"] if start else []
    if not (record.happens_at and record.happens_until):
        return []
    first, last = record.happens_at.date(), record.happens_until.date()
    if (last if record.category == "plan" else first) <= record.local_at.date():  # it was no longer ahead
        return []
    days = str(first) if first == last else f"{first} to {last}"
    is_over = record.happens_until < at and record.category in _ONE_OFF
    return [f"was for {days}, now past" if is_over else f"for {days}"]
