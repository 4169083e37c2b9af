"""The understanding that needs no LLM."""

from collections.abc import Sequence

from textmemory.language import changes, duplicates, rules
from textmemory.language.base import Bearing, Likeness, Pair, Understanding
from textmemory.language.claims import Claim, Exchange, Skipped
from textmemory.language.query import read_query
from textmemory.language.traits import traits


class _BuiltIn:
    read_query = staticmethod(read_query)

    def extract(self, exchanges: Sequence[Exchange]) -> list[list[Claim | Skipped]]:
        return list(map(rules.extract, exchanges))

    def topics(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        return list(map(changes.topics, texts))

    def likeness(self, pairs: Sequence[tuple[str, str]]) -> list[Likeness]:
        return [_likeness(*pair) for pair in pairs]

    def bearings(self, pairs: Sequence[Pair]) -> list[Bearing]:
        return [Bearing.REPLACES if changes.supersedes(old.text, new.text) else Bearing.NONE for old, new, _ in pairs]

    def traits(self, texts: Sequence[str]) -> list[int]:
        return list(map(traits, texts))


def _likeness(one: str, other: str) -> Likeness:
    if duplicates.same(one, other):
        return Likeness.IDENTICAL if duplicates.identical(one, other) else Likeness.REWORDED
    return Likeness.DIFFERENT if duplicates.differs(one, other) else Likeness.UNCLEAR


UNDERSTANDING: Understanding = _BuiltIn()
