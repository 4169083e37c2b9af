"""Every judgement of language that reading and writing need. Each method takes a batch."""

from collections.abc import Collection, Sequence
from datetime import date
from enum import Enum, auto
from typing import NamedTuple, Protocol

from textmemory.language.claims import Claim, Exchange, Skipped
from textmemory.language.query import Query
from textmemory.records import Record


class Likeness(Enum):
    IDENTICAL = auto()
    REWORDED = auto()
    UNCLEAR = auto()
    DIFFERENT = auto()


class Bearing(Enum):
    """What a later statement does to an earlier one."""

    NONE = auto()
    PROBABLY_UPDATES = auto()
    REPLACES = auto()


class Pair(NamedTuple):
    earlier: Record
    later: Record
    nearness: float
    """How far their cosine is from that of unrelated texts, at 0, to that of the same text, at 1."""


class Understanding(Protocol):
    def extract(self, exchanges: Sequence[Exchange]) -> list[list[Claim | Skipped]]:
        """What lasts in each turn."""

    def topics(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        """Keys that a fact shares with the facts that could change it."""

    def likeness(self, pairs: Sequence[tuple[str, str]]) -> list[Likeness]: ...

    def bearings(self, pairs: Sequence[Pair]) -> list[Bearing]: ...

    def traits(self, texts: Sequence[str]) -> list[int]:
        """The bits of `traits.Trait`."""

    def read_query(self, text: str, speakers: Collection[str], today: date) -> Query: ...
