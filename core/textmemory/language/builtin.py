"""The understanding that needs no LLM."""

from collections.abc import Sequence
from datetime import datetime

from textmemory.language import bearing, changes, duplicates, statements, timing, voices
from textmemory.language.base import Likeness, Understanding
from textmemory.language.classifiers import is_english
from textmemory.language.query import read_query
from textmemory.language.traits import traits
from textmemory.records import Record
from textmemory.records.bookkeeping import text_of
from textmemory.support.pacing import paced
from textmemory.text.terms import stems, telling


class _BuiltIn:
    extract = staticmethod(statements.extract)
    bearings = staticmethod(bearing.bearings)
    read_query = staticmethod(read_query)

    def framings(self, texts: Sequence[str]) -> list[str | None]:
        return [voices.framing(text[:600]) for text in texts]

    def topics(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        return list(map(changes.topics, texts))

    def happenings(self, records: Sequence[Record]) -> list[tuple[datetime, datetime] | None]:
        return list(map(timing.happening, records))

    def urgencies(self, facts: Sequence[Record]) -> list[float]:
        return [bearing.urgency(text_of(fact)[:400]) for fact in facts]

    def likeness(self, pairs: Sequence[tuple[str, str]]) -> list[Likeness]:
        return [_likeness(*pair) for pair in pairs]

    def restates(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        return [changes.supersedes(old, new) or telling(old) <= stems(new) for old, new in pairs]

    def are_english(self, texts: Sequence[str]) -> list[bool]:
        return list(map(is_english, texts))

    def traits(self, texts: Sequence[str]) -> list[int]:
        return list(map(traits, paced(texts)))


def _likeness(one: str, other: str) -> Likeness:
    if duplicates.same(one, other):
        return Likeness.IDENTICAL if duplicates.identical(one, other) else Likeness.REWORDED
    return Likeness.DIFFERENT if duplicates.differs(one, other) else Likeness.UNCLEAR


UNDERSTANDING: Understanding = _BuiltIn()
