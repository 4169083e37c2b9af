"""Every judgement of language that reading and writing need. Each method takes a batch."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from enum import Enum, auto
from typing import NamedTuple, Protocol

from textmemory.language.claims import Claim, Exchange, Skipped
from textmemory.language.classifiers import Embed
from textmemory.language.query import Query
from textmemory.records import Record
from textmemory.support.vectors import Vectors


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
    vector: Vectors | None = None
    """The later one's, if it comes from the default embedder."""


class Understanding(Protocol):
    def extract(self, exchanges: Sequence[Exchange], embed: Embed | None) -> list[list[Claim | Skipped]]:
        """What lasts in each turn."""

    def framings(self, texts: Sequence[str]) -> list[str | None]:
        """For each message that speaks in someone else's voice, the user's own words in it."""

    def topics(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        """Keys that a fact shares with the facts that could change it."""

    def happenings(self, records: Sequence[Record]) -> list[tuple[datetime, datetime] | None]:
        """When what each fact or note speaks of starts and ends."""

    def urgencies(self, facts: Sequence[Record]) -> list[float]:
        """From 0 to 1: how surely each is an allergy, a medical limit or the user's name."""

    def likeness(self, pairs: Sequence[tuple[str, str]]) -> list[Likeness]: ...

    def bearings(self, pairs: Sequence[Pair]) -> list[Bearing]: ...

    def restates(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """For a statement and the one that replaced it: whether the second leaves nothing to learn from the first."""

    def are_english(self, texts: Sequence[str]) -> list[bool]: ...

    def traits(self, texts: Sequence[str]) -> list[int]:
        """The bits of `traits.Trait`."""

    def read_query(
        self, text: str, earlier: Sequence[str], speakers: Collection[str], today: date, embed: Embed | None
    ) -> Query:
        """What a message asks for. `earlier` has the last exchange before it."""
